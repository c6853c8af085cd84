//! Tasks, and the events that change them.

use super::{Artifact, Artifacts, Message, Messages};
use crate::json::{Text, Value};

/// Where a task stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, bytemuck::Contiguous)]
#[repr(u8)]
#[non_exhaustive]
pub enum TaskState {
    // The numbers are those of `a2a.proto`, which ProtoJSON accepts in place of the names.
    /// A peer did not say. A node's own tasks are never in this state.
    Unknown = 0,
    /// Accepted, and waiting for its agent.
    Submitted = 1,
    /// The agent is at work.
    Working = 2,
    /// Finished well.
    Completed = 3,
    /// Finished badly.
    Failed = 4,
    /// Stopped by its caller.
    Canceled = 5,
    /// Waiting for another message.
    InputRequired = 6,
    /// Declined by the agent.
    Rejected = 7,
    /// Waiting for the caller to authorise something.
    AuthRequired = 8,
}

impl TaskState {
    /// Whether the task has ended for good.
    pub const fn is_terminal(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Canceled | Self::Rejected)
    }

    /// Whether the task waits for its caller.
    pub const fn is_interrupted(self) -> bool {
        matches!(self, Self::InputRequired | Self::AuthRequired)
    }

    /// Whether the agent's turn is over: the task is terminal or interrupted.
    pub const fn is_settled(self) -> bool {
        self.is_terminal() || self.is_interrupted()
    }

    pub(crate) fn from_number(number: u8) -> Option<Self> {
        bytemuck::Contiguous::from_integer(number)
    }
}

/// A state, and what the agent says about it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Status<'a> {
    /// The state.
    pub state: TaskState,
    /// A question, a reason or a progress note.
    pub message: Option<Message<'a>>,
    /// When it began, in RFC 3339. A node ignores an agent's, and uses its own clock.
    pub timestamp: Option<Text<'a>>,
}

/// A task as of one moment.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Task<'a> {
    /// Its id. Empty if an agent left it out.
    pub id: Text<'a>,
    /// The conversation it belongs to.
    pub context_id: Option<Text<'a>>,
    /// Where it stands.
    pub status: Status<'a>,
    /// What it has produced.
    pub artifacts: Artifacts<'a>,
    /// Its messages, oldest first.
    pub history: Messages<'a>,
    /// A JSON object.
    pub metadata: Option<Value<'a>>,
}

/// A change of status.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct StatusUpdate<'a> {
    /// The task that changed.
    pub task_id: Option<Text<'a>>,
    /// Its conversation.
    pub context_id: Option<Text<'a>>,
    /// The new status.
    pub status: Status<'a>,
    /// A JSON object about this event.
    pub metadata: Option<Value<'a>>,
}

/// A new artifact, or more of one.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ArtifactUpdate<'a> {
    /// The task that changed.
    pub task_id: Option<Text<'a>>,
    /// Its conversation.
    pub context_id: Option<Text<'a>>,
    /// The artifact, or the parts to add to it.
    pub artifact: Artifact<'a>,
    /// Add to the artifact of the same id, instead of replacing it.
    pub append: bool,
    /// No more of this artifact will follow.
    pub last_chunk: bool,
    /// A JSON object about this event.
    pub metadata: Option<Value<'a>>,
}

/// What an agent reports, and what a stream carries.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A whole task.
    Task(Task<'a>),
    /// An answer that needs no task.
    Message(Message<'a>),
    /// A change of status.
    Status(StatusUpdate<'a>),
    /// A new artifact, or more of one.
    Artifact(ArtifactUpdate<'a>),
}

impl<'a> Event<'a> {
    /// Moves the task to `state`.
    pub const fn status(state: TaskState, message: Option<Message<'a>>) -> Self {
        let status = Status { state, message, timestamp: None };
        Self::Status(StatusUpdate { task_id: None, context_id: None, status, metadata: None })
    }

    /// The ids of its task and its context, where it has them.
    pub const fn ids(&self) -> (Option<Text<'a>>, Option<Text<'a>>) {
        match self {
            Self::Task(task) => (Some(task.id), task.context_id),
            Self::Message(message) => (None, message.context_id),
            Self::Status(StatusUpdate { task_id, context_id, .. })
            | Self::Artifact(ArtifactUpdate { task_id, context_id, .. }) => (*task_id, *context_id),
        }
    }

    /// Sets a whole artifact.
    pub const fn artifact(artifact: Artifact<'a>) -> Self {
        Self::Artifact(ArtifactUpdate::new(artifact, false))
    }

    /// Adds to an artifact, and creates it if need be.
    pub const fn append(artifact: Artifact<'a>) -> Self {
        Self::Artifact(ArtifactUpdate::new(artifact, true))
    }
}

impl<'a> ArtifactUpdate<'a> {
    pub(crate) const fn new(artifact: Artifact<'a>, append: bool) -> Self {
        Self {
            task_id: None,
            context_id: None,
            artifact,
            append,
            last_chunk: !append,
            metadata: None,
        }
    }
}
