//! The messages of one gRPC response, as JSON.

use std::time::Duration;

use a2a_mote_core::wire::grpc::remote_error;
use bytes::Bytes;

use crate::base::{Allowance, BoxFuture, Buffer};
use crate::client::{CallError, Cause, Events};
use crate::format::grpc::{
    Prefix, Shape, Status, Untranslated, decode, is_labelled, likely_json_len,
};
use crate::net::Response;

pub(super) struct Messages {
    response: Response,
    shape: Shape,
    allowance: Allowance,
    unread: Bytes,
    is_within_message: bool,
}

fn cut() -> CallError {
    CallError::new(Cause::Broken, "the reply ended within a message")
}

impl Messages {
    /// Refuses what a proxy or a web server answered.
    pub(super) fn new(
        response: Response,
        shape: Shape,
        allowance: Allowance,
    ) -> Result<Self, CallError> {
        let (status, headers) = (response.status(), response.headers());
        if status == 200 && is_labelled(headers) || Status::in_headers(headers).is_some() {
            return Ok(Self {
                response,
                shape,
                allowance,
                unread: Bytes::new(),
                is_within_message: false,
            });
        }
        let message = format_args!("the agent answered HTTP {status}, and not in gRPC");
        let error = CallError::new(Cause::Http, message).with_status(status);
        Err(error.with_retry_after(response.retry_after()))
    }

    /// Says whether there was more to read.
    async fn refill(&mut self, patience: Duration) -> Result<bool, CallError> {
        if let Some(chunk) = self.response.chunk(patience).await? {
            self.unread = chunk;
            return Ok(true);
        }
        let status = Status::in_headers(self.response.headers()).ok_or_else(|| {
            CallError::new(Cause::Broken, "the reply ended without a gRPC status")
        })?;
        if status.is_ok() {
            return Ok(false);
        }
        let (http, error) = remote_error(status.name(), &status.reason(), &status.message);
        let error = CallError::remote_as(&status.name(), http, &error);
        Err(error.with_retry_after(self.response.retry_after()))
    }

    async fn message(&mut self, patience: Duration) -> Result<Option<Buffer>, CallError> {
        let mut prefix = Prefix::default();
        while !prefix.fill(&mut self.unread) {
            self.is_within_message = !prefix.is_empty();
            if !self.refill(patience).await? {
                return if prefix.is_empty() { Ok(None) } else { Err(cut()) };
            }
        }
        self.is_within_message = true;
        let len =
            prefix.message_len().ok_or_else(|| CallError::invalid("it is compressed, unasked"))?;
        let limit = self.allowance.limit.min(self.allowance.most().saturating_sub(len));
        let unheld = |error| CallError::unheld(error, limit);
        let mut json = self.allowance.with_limit(limit).buffer();
        let mut message = self.allowance.with_limit(len.min(limit)).buffer();
        let likely = likely_json_len(len).min(limit);
        message
            .reserve_with(len, &mut json, likely, self.allowance.patience())
            .await
            .map_err(unheld)?;
        loop {
            let wanted = self.unread.len().min(len - message.len());
            message.extend_reserved(&self.unread.split_to(wanted));
            if message.len() == len {
                break;
            }
            if !self.refill(patience).await? {
                return Err(cut());
            }
        }
        match decode(self.shape, &message, &mut json, Buffer::GROWTH_PATIENCE).await {
            Ok(()) => Ok(Some(json)),
            Err(Untranslated::Unheld(error)) => Err(unheld(error)),
            Err(Untranslated::Faulty(fault)) => Err(CallError::invalid(fault)),
        }
    }
}

impl Events for Messages {
    fn next(&mut self, patience: Duration) -> BoxFuture<'_, Result<Option<Buffer>, CallError>> {
        Box::pin(self.message(patience))
    }

    fn was_within_event(&self) -> bool {
        self.is_within_message
    }
}
