//! The events of one response.

use std::time::Duration;

use a2a_mote_core::json::Value;
use a2a_mote_core::wire::client::{Fed, StreamParser};
use bytes::{Buf, Bytes};

use crate::base::{Allowance, BoxFuture, Buffer, Gathering};
use crate::client::{CallError, Cause, Events};
use crate::net::Response;

/// How OpenAI's streams end, and so those of many who copy them.
const DONE: &[u8] = b"[DONE]";

pub(crate) struct EventStream {
    response: Response,
    allowance: Allowance,
    parser: StreamParser,
    unread: Bytes,
    is_within_event: bool,
}

async fn is_whole(event: &Gathering) -> bool {
    event.make_way().await;
    event.bytes().trim_ascii() == DONE || Value::parse(event.bytes()).is_ok()
}

impl EventStream {
    pub(crate) fn new(response: Response, allowance: Allowance) -> Self {
        let (parser, unread) = Default::default();
        Self { response, allowance, parser, unread, is_within_event: false }
    }

    /// The next event's data, or None at the end. A comment shows that the link is alive, so
    /// `patience` starts again with each.
    pub(crate) async fn next_data(
        &mut self,
        patience: Duration,
    ) -> Result<Option<Buffer>, CallError> {
        let (mut event, mut data) = (self.allowance.gather(), Vec::new());
        loop {
            let mut rest = &self.unread[..];
            let fed = self.parser.feed(&mut rest, &mut |bytes| data.extend_from_slice(bytes));
            self.unread.advance(self.unread.len() - rest.len());
            let pushed = event.push(&data).await;
            pushed.map_err(|error| CallError::unheld(error, self.allowance.limit))?;
            data.clear();
            let is_blank = event.bytes().trim_ascii().is_empty();
            self.is_within_event |= !is_blank;
            match fed {
                Fed::Event if is_blank => event = self.allowance.gather(),
                Fed::Event => {
                    event.make_way().await;
                    self.is_within_event = false;
                    return Ok(Some(event.into_buffer()));
                }
                Fed::Line if is_whole(&event).await => break,
                Fed::Line => {}
                Fed::All => match self.response.chunk(patience).await? {
                    Some(chunk) => self.unread = chunk,
                    None if is_whole(&event).await => break,
                    None => return Ok(None),
                },
            }
        }
        self.parser.end_event();
        self.is_within_event = false;
        Ok(Some(event.into_buffer()))
    }
}

impl Events for EventStream {
    fn next(&mut self, patience: Duration) -> BoxFuture<'_, Result<Option<Buffer>, CallError>> {
        Box::pin(async move {
            let data = self.next_data(patience).await?;
            if self.is_within_event {
                return Err(CallError::new(Cause::Broken, "the reply ended within an event"));
            }
            Ok(data.filter(|data| data.trim_ascii() != DONE))
        })
    }

    fn was_within_event(&self) -> bool {
        self.is_within_event
    }
}
