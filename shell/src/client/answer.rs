//! A reply that has arrived whole.

use std::fmt;

use a2a_mote_core::json::{Out, Value};
use a2a_mote_core::model::{Event, Task};
use a2a_mote_core::wire::Version;
use a2a_mote_core::wire::client::{Binding, Page, Protocol};

use super::{CallError, Cause};
use crate::base::{Allowance, Buffer};

/// An agent's reply. It owns the bytes, and lends views of them.
pub struct Answer {
    pub(crate) body: Buffer,
    pub(crate) protocol: Protocol,
}

// Its content may be private, and megabytes long.
impl fmt::Debug for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Answer")
            .field("protocol", &self.protocol)
            .field("bytes", &self.body.len())
            .finish()
    }
}

impl Answer {
    /// One that mote has put together, in 1.0's JSON.
    pub(super) async fn written(
        allowance: &Allowance,
        write: impl Fn(Out<'_>),
    ) -> Result<Self, CallError> {
        let body = allowance.written(write).await;
        let body = body.map_err(|error| CallError::unheld(error, allowance.limit))?;
        Ok(Self { body, protocol: Protocol { version: Version::V1_0, binding: Binding::Rest } })
    }

    /// The answer to a send: a task or a message.
    pub fn event(&self) -> Result<Event<'_>, CallError> {
        self.read().map(|(_, event)| event)
    }

    /// The event, and the result that it was read from.
    pub(super) fn read(&self) -> Result<(Value<'_>, Event<'_>), CallError> {
        let result = self.result()?;
        Ok((result, self.protocol.event(result).map_err(CallError::invalid)?))
    }

    /// The task, from a get, a cancel, or a send that made one.
    pub fn task(&self) -> Result<Task<'_>, CallError> {
        match self.event()? {
            Event::Task(task) => Ok(task),
            _ => Err(CallError::new(Cause::Local, "the agent answered without a task")),
        }
    }

    /// The answer to a list.
    pub fn page(&self) -> Result<Page<'_>, CallError> {
        self.protocol.page(self.result()?).map_err(CallError::invalid)
    }

    pub(crate) fn result(&self) -> Result<Value<'_>, CallError> {
        self.protocol.result(200, &self.body).map_err(|error| CallError::remote(200, &error))
    }
}
