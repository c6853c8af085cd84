//! A request, with its version and binding stripped away.

use super::{Framing, Refusal};
use crate::json::Value;
use crate::model::{AgentId, CallerId, Error, Id, Message, TaskId, TaskState, Timestamp};

/// The most tasks on a page, as the protocol sets it.
pub(crate) const MAX_PAGE: usize = 100;

/// A checked request, ready for [`Node::handle`](crate::node::Node::handle).
#[derive(Debug)]
pub struct Request<'a> {
    pub(crate) caller: CallerId,
    pub(crate) agent: AgentId,
    pub(crate) framing: Framing,
    pub(crate) operation: Operation<'a>,
}

impl<'a> Request<'a> {
    /// The message, if this is a send.
    pub fn message(&self) -> Option<&Message<'a>> {
        match &self.operation {
            Operation::Send(send) => Some(&send.message),
            _ => None,
        }
    }

    /// The id of the task, if this cancels one.
    pub fn cancels(&self) -> Option<impl core::fmt::Display + use<>> {
        if let Operation::Cancel(id) = self.operation { Some(id) } else { None }
    }

    /// Answers with `error`, in the request's own version and binding.
    pub fn refuse(&self, error: Error) -> Refusal {
        Refusal::new(self.framing.clone(), error)
    }
}

#[derive(Debug)]
pub(crate) enum Operation<'a> {
    Send(SendMessage<'a>),
    Get { id: TaskId, history: Option<u32> },
    List(Filter),
    Cancel(TaskId),
    Subscribe(TaskId),
}

#[derive(Debug)]
pub(crate) struct SendMessage<'a> {
    pub(crate) message: Message<'a>,
    pub(crate) stream: bool,
    pub(crate) blocking: bool,
    pub(crate) history: Option<u32>,
    pub(crate) metadata: Option<Value<'a>>,
    pub(crate) accepted_output_modes: Option<Value<'a>>,
}

#[derive(Debug)]
pub(crate) struct Filter {
    pub(crate) context: Option<Id>,
    pub(crate) state: Option<TaskState>,
    pub(crate) since: Option<Timestamp>,
    pub(crate) page_size: u8,
    /// The sequence number that the page starts below.
    pub(crate) before: Option<u64>,
    pub(crate) history: Option<u32>,
    pub(crate) artifacts: bool,
}
