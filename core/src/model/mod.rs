//! Version-neutral views of what A2A talks about.
//!
//! A view borrows its content, from validated JSON or from the caller's own values. None of them
//! knows how a protocol version spells it: each can be walked as a sequence of neutral fields,
//! which the store keeps and the wire layer spells.

mod card;
mod error;
mod field;
mod id;
mod input;
mod list;
mod message;
mod part;
mod raw;
mod reason;
mod subject;
mod task;
mod timestamp;
mod webhook;

pub use card::{Card, Extension, Provider, Skill};
pub use error::{Error, ErrorKind};
pub(crate) use field::{Body, Emit, Field};
pub use id::{AgentId, CallerId, MAX_ID};
pub(crate) use id::{Id, TaskId};
pub use input::Input;
pub(crate) use list::ReadPart;
pub use list::{Artifacts, Messages, Parts};
pub use message::{Artifact, Message, Role};
pub use part::{Content, ContentReader, Part};
pub use raw::Raw;
pub use reason::Reason;
#[doc(hidden)]
pub use subject::Subject;
pub use task::{ArtifactUpdate, Event, Status, StatusUpdate, Task, TaskState};
pub(crate) use timestamp::Timestamp;
pub use webhook::Webhook;
