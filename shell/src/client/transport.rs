//! Where a client is cut: above, retries, versions and following a task; below, one binding.

use std::time::Duration;

use a2a_mote_core::wire::client::{Ask, Protocol};

use super::call::{RETRIES, pause};
use super::{Answer, CallError};
use crate::base::{Allowance, BoxFuture, Buffer, TraceParent};

/// Carries one operation to one agent, once.
pub(crate) trait Transport: Send + Sync {
    /// Returns once the reply, or a stream's first event, is whole. A refusal is an error.
    fn exchange<'a>(&'a self, attempt: Attempt<'a>) -> BoxFuture<'a, Result<Opened, CallError>>;

    /// Where the agent is, for the log. It holds no secret.
    fn place(&self) -> String;

    /// The pause before another try, after this many retries have failed. None to give up.
    fn pause(&self, retries: u32, error: &CallError) -> Option<Duration> {
        (retries < RETRIES).then(|| pause(retries, error))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Attempt<'a> {
    pub(crate) ask: &'a Ask<'a>,
    pub(crate) protocol: Protocol,
    /// Pays for the request's body, and for each reply.
    pub(crate) allowance: &'a Allowance,
    /// How long the reply may take to start.
    pub(crate) patience: Duration,
    pub(crate) trace: Option<TraceParent>,
}

pub(crate) struct Opened {
    pub(crate) first: Answer,
    /// None unless it is a stream.
    pub(crate) rest: Option<Box<dyn Events>>,
}

/// The rest of a stream. Dropping it ends the stream, and leaves the task running.
pub(crate) trait Events: Send {
    /// The next event, or None at the end. The link may be silent for `patience`.
    fn next(&mut self, patience: Duration) -> BoxFuture<'_, Result<Option<Buffer>, CallError>>;

    /// Whether the last `next` was dropped with part of an event.
    fn was_within_event(&self) -> bool {
        false
    }
}
