//! A request, with its version and binding stripped away.

use super::{Framing, Refusal, ResponseHead, Version};
use crate::json::{Out, Value};
use crate::model::{
    AgentId, CallerId, Error, Id, Message, Subject, TaskId, TaskState, Timestamp, Webhook,
};

/// The most tasks on a page, as the protocol sets it.
pub(crate) const MAX_PAGE: usize = 100;

/// A checked request, ready for [`Node::handle`](crate::node::Node::handle).
#[derive(Debug)]
pub struct Request<'a> {
    pub(crate) caller: CallerId,
    pub(crate) subject: Subject,
    pub(crate) agent: AgentId,
    pub(crate) framing: Framing,
    pub(crate) operation: Operation<'a>,
}

impl<'a> Request<'a> {
    /// Makes it the request of one of its caller's subjects.
    #[doc(hidden)]
    pub const fn set_subject(&mut self, subject: Subject) {
        self.subject = subject;
    }

    /// The message, if this is a send.
    pub fn message(&self) -> Option<&Message<'a>> {
        match &self.operation {
            Operation::Send(send) => Some(&send.message),
            _ => None,
        }
    }

    /// Whether a task id that the node does not know would start a task, as it does over MQTT.
    #[doc(hidden)]
    pub fn may_name_new_task(&self) -> bool {
        crate::MQTT && self.framing.carrier == super::Carrier::Mqtt
    }

    /// The webhook that this sets, if any. The host should check that it may post there.
    pub fn webhook(&self) -> Option<&Webhook<'a>> {
        match &self.operation {
            Operation::Send(send) => send.webhook.as_ref().map(|new| &new.webhook),
            Operation::Webhook(_, WebhookOperation::Create(new)) => Some(&new.webhook),
            _ => None,
        }
    }

    /// The version to write it in, if this asks for the extended card. A host that has one answers
    /// with [`answer_with`](Self::answer_with); the node refuses.
    pub fn wants_extended_card(&self) -> Option<Version> {
        matches!(self.operation, Operation::ExtendedCard).then_some(self.framing.dialect.version())
    }

    /// Writes the body of a reply whose result is the JSON `result`, and returns its head.
    pub fn answer_with(&self, result: &[u8], out: Out<'_>) -> ResponseHead {
        self.framing.open(out);
        out(result);
        self.framing.close(out);
        self.framing.head()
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
    Webhook(TaskId, WebhookOperation<'a>),
    ExtendedCard,
}

impl Operation<'_> {
    /// Whether it adds work or webhooks. A cancel only takes work away.
    pub(crate) const fn changes_tasks(&self) -> bool {
        matches!(
            self,
            Self::Send(_)
                | Self::Webhook(_, WebhookOperation::Create(_) | WebhookOperation::Delete(_))
        )
    }
}

#[derive(Debug)]
pub(crate) enum WebhookOperation<'a> {
    Create(NewWebhook<'a>),
    /// 0.3 lets the id be left out, for the first.
    Get(Option<Id>),
    List,
    Delete(Id),
}

#[derive(Debug)]
pub(crate) struct NewWebhook<'a> {
    pub(crate) webhook: Webhook<'a>,
    /// A webhook that was set in 0.3 expects the whole task each time.
    pub(crate) whole_task: bool,
}

#[derive(Debug)]
pub(crate) struct SendMessage<'a> {
    pub(crate) message: Message<'a>,
    pub(crate) stream: bool,
    pub(crate) blocking: bool,
    pub(crate) history: Option<u32>,
    pub(crate) metadata: Option<Value<'a>>,
    pub(crate) accepted_output_modes: Option<Value<'a>>,
    pub(crate) webhook: Option<NewWebhook<'a>>,
    pub(crate) prepared: Option<Prepared>,
}

/// What a host has worked out about a send before it gives it to the node.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Prepared {
    /// The hash of its parts, or 0 if none was taken.
    pub(crate) parts_key: u64,
    /// The most that its message takes in the store.
    pub(crate) len: usize,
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
