//! The events of one response.

use std::time::Duration;

use a2a_mote_core::wire::client::{Protocol, SseParser};
use bytes::{Buf, Bytes};

use super::{Answer, CallError};
use crate::hub::Allowance;
use crate::net::Response;

pub(super) struct Events {
    response: Response,
    protocol: Protocol,
    allowance: Allowance,
    parser: SseParser,
    unread: Bytes,
}

impl Events {
    pub(super) fn new(response: Response, protocol: Protocol, allowance: Allowance) -> Self {
        Self { response, protocol, allowance, parser: SseParser::default(), unread: Bytes::new() }
    }

    /// None at the end. A comment shows that the link is alive, so `patience` starts again with each.
    pub(super) async fn next(&mut self, patience: Duration) -> Result<Option<Answer>, CallError> {
        let (mut body, mut data) = (self.allowance.buffer(), Vec::new());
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
            } else if body.trim_ascii().is_empty() {
                body.clear();
            } else {
                return Ok(Some(Answer { body, protocol: self.protocol }));
            }
        }
    }
}
