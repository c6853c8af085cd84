//! The version-neutral vocabulary that sits between views, the store and the wire.
//!
//! A view is walked as a flat sequence of fields. The store keeps that sequence, and a dialect
//! spells each field as a prefix and a suffix around its body. So any dialect can read what another
//! wrote, and writing a reply needs no tree and no stack.

use super::Raw;
use crate::json::{Out, Text, Value};

/// Receives a view's fields in order.
pub(crate) type Emit<'a> = &'a mut dyn FnMut(Field, Body<'_>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::Contiguous)]
#[repr(u8)]
pub(crate) enum Field {
    /// Ends a run of stored fields.
    Stop,
    /// Stands in a stored message for its task and context ids.
    Ids,
    Comma,
    End,
    EndList,
    /// Closes the object that 0.3 nests a file in.
    EndFile,
    RoleUser,
    RoleAgent,
    MessageParts,
    ArtifactParts,
    /// The metadata that marks wrapped data, on a part that has no other.
    WrappedMark,
    AsTask,
    AsMessage,
    AsStatusUpdate,
    AsArtifactUpdate,
    EndAs,
    StatusMessage,
    EventArtifact,
    Artifacts,
    History,
    /// The task beside the message in an agent's input.
    InputTask,
    Append,
    LastChunk,
    Final,
    NotFinal,
    HookWithoutId,
    /// Closes a webhook that the task's id went before.
    EndHook,

    // From here on, each field has a body.
    MessageId,
    ArtifactId,
    /// Opens a task, with its id.
    Task,
    /// Opens a status update, with its task's id.
    StatusUpdate,
    /// Opens an artifact update, with its task's id.
    ArtifactUpdate,
    /// Opens a status, with its state.
    Status,
    Timestamp,
    TaskId,
    ContextId,
    Name,
    Description,
    Extensions,
    ReferenceTaskIds,
    Metadata,
    /// The metadata of a part that holds wrapped data.
    WrappedMetadata,
    /// The same again, as bare members, for the dialects that add their mark to it.
    MarkedMetadata,
    AcceptedOutputModes,
    Text,
    Raw,
    Url,
    Data,
    /// Data that is not an object, which 0.3 has to wrap in one.
    WrappedData,
    MediaType,
    Filename,
    FileMediaType,
    FileName,
    /// Opens a webhook, with its id.
    HookId,
    HookUrl,
    HookToken,
    /// Opens a webhook's authentication.
    HookScheme,
    HookCredentials,
    /// The task's id, where it goes before its webhook.
    HookOfTask,
    /// The task's id, where it follows the webhook's own fields.
    HookTaskId,
    /// The webhook's id again, to complete its resource name.
    HookName,
}

impl Field {
    pub(crate) const fn has_body(self) -> bool {
        self as u8 >= Self::MessageId as u8
    }

    /// Emits a field that has no body.
    pub(crate) fn mark(self, emit: Emit<'_>) {
        emit(self, Body::None);
    }

    pub(crate) fn text(self, text: Option<Text<'_>>, emit: Emit<'_>) {
        if let Some(text) = text {
            emit(self, Body::Text(text));
        }
    }

    pub(crate) fn json(self, value: Option<Value<'_>>, emit: Emit<'_>) {
        if let Some(value) = value {
            emit(self, Body::Json(value));
        }
    }
}

/// What a field carries.
#[derive(Clone, Copy)]
pub(crate) enum Body<'a> {
    None,
    Text(Text<'a>),
    /// Text that will be compared byte for byte.
    Id(Text<'a>),
    Json(Value<'a>),
    Members(Value<'a>),
    Raw(Raw<'a>),
}

impl Body<'_> {
    /// Writes the JSON that is the same in every dialect.
    #[inline]
    pub(crate) fn write(self, out: Out<'_>) {
        match self {
            Self::None => {}
            Self::Text(text) => text.write(out),
            Self::Id(text) => text.write_canonical(out),
            Self::Json(value) => value.write(out),
            Self::Members(value) => value.write_members(out),
            Self::Raw(raw) => raw.write(out),
        }
    }
}
