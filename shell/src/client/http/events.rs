//! The server-sent events of one response.

use std::time::Duration;

use a2a_mote_core::wire::client::SseParser;
use bytes::{Buf, Bytes};

use crate::base::{Allowance, BoxFuture, Buffer};
use crate::client::{CallError, Events};
use crate::net::Response;

pub(crate) struct EventStream {
    response: Response,
    allowance: Allowance,
    parser: SseParser,
    unread: Bytes,
}

impl EventStream {
    pub(crate) fn new(response: Response, allowance: Allowance) -> Self {
        Self { response, allowance, parser: SseParser::default(), unread: Bytes::new() }
    }

    /// The next event's data, or None at the end. A comment shows that the link is alive, so
    /// `patience` starts again with each.
    pub(crate) async fn next_data(
        &mut self,
        patience: Duration,
    ) -> Result<Option<Buffer>, CallError> {
        let (mut body, mut data) = (self.allowance.gather(), Vec::new());
        loop {
            let mut rest = &self.unread[..];
            let ended = self.parser.feed(&mut rest, &mut |bytes| data.extend_from_slice(bytes));
            self.unread.advance(self.unread.len() - rest.len());
            body.push(&data)
                .await
                .map_err(|error| CallError::unheld(error, self.allowance.limit))?;
            data.clear();
            if !ended {
                let Some(chunk) = self.response.chunk(patience).await? else { return Ok(None) };
                self.unread = chunk;
            } else if body.bytes().trim_ascii().is_empty() {
                body = self.allowance.gather();
            } else {
                return Ok(Some(body.finish().await));
            }
        }
    }
}

impl Events for EventStream {
    fn next(&mut self, patience: Duration) -> BoxFuture<'_, Result<Option<Buffer>, CallError>> {
        Box::pin(self.next_data(patience))
    }
}
