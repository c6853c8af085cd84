//! A request, read so that it can be made again of another agent.

use core::fmt;

use crate::json::Text;
use crate::model::{AgentId, CallerId, Id, Message, TaskId, TaskState, Timestamp};
use crate::wire::client::SendOptions;
use crate::wire::rest::Resource;
use crate::wire::{Call, Credentials, Operation, Refusal, Request, Site, Versions};

/// A call that no longer borrows its head, so that it can outlast it.
#[derive(Debug)]
pub struct Onward {
    call: Call<'static>,
    /// One that is all in its URL.
    read: Option<Request<'static>>,
    site: Open,
}

/// The agent beyond is the judge of media types and tenants. Nothing is pushed.
#[derive(Debug)]
struct Open(Versions);

impl Site for Open {
    fn versions(&self) -> Versions {
        self.0
    }

    fn max_body(&self) -> usize {
        usize::MAX
    }

    fn agent(&self, _: Option<&str>) -> Option<AgentId> {
        None
    }

    fn authenticate(&self, _: Credentials<'_>) -> Option<CallerId> {
        None
    }

    fn permits(&self, _: CallerId, _: AgentId) -> bool {
        false
    }

    fn input_modes(&self, _: AgentId) -> impl Iterator<Item = &str> {
        core::iter::once("*/*")
    }
}

impl Onward {
    /// `versions` are those that the call was routed by.
    pub fn new(call: &Call<'_>, versions: Versions) -> Result<Self, Refusal> {
        let Call { caller, agent, resource, max_body, lacks_extension, .. } = *call;
        let site = Open(versions);
        let is_in_url = resource.is_some_and(|resource| !resource.has_body());
        let read = is_in_url.then(|| call.read(&[], &site)).transpose()?;
        let (resource, framing) =
            (resource.map(|it| Resource::of(it.method)), call.framing.clone());
        let call = Call { caller, agent, resource, framing, max_body, lacks_extension };
        Ok(Self { call, read, site })
    }

    /// As [`Call::read`].
    pub fn read(self, body: &[u8]) -> Result<Request<'_>, Refusal> {
        self.read.map_or_else(|| self.call.read(body, &self.site), Ok)
    }
}

/// What a request asks.
#[derive(Clone, Copy, Debug)]
pub enum Asked<'a> {
    /// Send a message.
    Send(Message<'a>, SendOptions<'a>),
    /// Send a message, and stream the answer.
    Stream(Message<'a>, SendOptions<'a>),
    /// Get a task, with at most this much of its history.
    Get(Spelled, Option<u32>),
    /// List tasks.
    List(Listed<'a>),
    /// Cancel a task.
    Cancel(Spelled),
    /// Stream a task's events.
    Subscribe(Spelled),
}

/// A task's id, or a time. Show it to get its text.
#[derive(Clone, Copy, Debug)]
pub struct Spelled(Result<TaskId, Timestamp>);

impl fmt::Display for Spelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Ok(id) => id.fmt(f),
            Err(time) => time.spell(&mut [0; _]).unwrap_or_default().fmt(f),
        }
    }
}

/// Which tasks to list.
#[derive(Clone, Copy, Debug)]
pub struct Listed<'a> {
    /// Only this conversation's.
    pub context_id: Option<Text<'a>>,
    /// Only those in this state.
    pub state: Option<TaskState>,
    /// Only those whose status changed at or after this time.
    pub since: Option<Spelled>,
    /// The most on a page.
    pub page_size: u8,
    /// The number that ended the page before.
    pub page_token: Option<u64>,
    /// The most messages of history for each.
    pub history_length: Option<u32>,
    /// Whether to include their artifacts.
    pub include_artifacts: bool,
}

impl Request<'_> {
    /// Refuses what a gateway does not pass on: webhooks, and the extended card.
    pub fn asked(&self) -> Result<Asked<'_>, Refusal> {
        Ok(match &self.operation {
            Operation::Send(send) => {
                let options = SendOptions {
                    return_immediately: !send.blocking && !send.stream,
                    history_length: send.history,
                    metadata: send.metadata,
                    accepted_output_modes: send.accepted_output_modes,
                    webhook: None,
                };
                (if send.stream { Asked::Stream } else { Asked::Send })(send.message, options)
            }
            Operation::Get { id, history } => Asked::Get(Spelled(Ok(*id)), *history),
            Operation::List(filter) => Asked::List(Listed {
                context_id: filter.context.as_ref().map(Id::as_text),
                state: filter.state,
                since: filter.since.map(|time| Spelled(Err(time))),
                page_size: filter.page_size,
                page_token: filter.before,
                history_length: filter.history,
                include_artifacts: filter.artifacts,
            }),
            Operation::Cancel(id) => Asked::Cancel(Spelled(Ok(*id))),
            Operation::Subscribe(id) => Asked::Subscribe(Spelled(Ok(*id))),
            Operation::Webhook(..) => return Err(self.refuse(crate::model::Error::NO_PUSH)),
            Operation::ExtendedCard => return Err(self.refuse(self.framing.no_extended_card())),
        })
    }
}
