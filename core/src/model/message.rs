//! Messages and artifacts: the two things that carry parts.

use super::{Body, Emit, Field, Parts};
use crate::json::{Text, Value};

/// Who wrote a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// The caller.
    User,
    /// The agent.
    Agent,
}

/// One turn of a conversation.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Message<'a> {
    /// Its id. An agent may leave this out, and the node makes one.
    pub id: Option<Text<'a>>,
    /// Who wrote it.
    pub role: Role,
    /// Its content.
    pub parts: Parts<'a>,
    /// The task it belongs to.
    pub task_id: Option<Text<'a>>,
    /// The conversation it belongs to.
    pub context_id: Option<Text<'a>>,
    /// A JSON object.
    pub metadata: Option<Value<'a>>,
    /// A JSON array of extension URIs.
    pub extensions: Option<Value<'a>>,
    /// A JSON array of the ids of related tasks.
    pub reference_task_ids: Option<Value<'a>>,
}

impl<'a> Message<'a> {
    /// A message with nothing but its parts.
    pub fn new(role: Role, parts: impl Into<Parts<'a>>) -> Self {
        Self {
            id: None,
            role,
            parts: parts.into(),
            task_id: None,
            context_id: None,
            metadata: None,
            extensions: None,
            reference_task_ids: None,
        }
    }

    /// The fields that follow the ids.
    pub(crate) fn content_fields(&self, emit: Emit<'_>) {
        match self.role {
            Role::User => Field::RoleUser.mark(emit),
            Role::Agent => Field::RoleAgent.mark(emit),
        }
        Field::MessageParts.mark(emit);
        self.parts.fields(emit);
        Field::EndList.mark(emit);
        Field::Metadata.json(self.metadata, emit);
        Field::Extensions.json(self.extensions, emit);
        Field::ReferenceTaskIds.json(self.reference_task_ids, emit);
        Field::End.mark(emit);
    }
}

/// Something that a task produced.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Artifact<'a> {
    /// Its id within the task.
    pub id: Text<'a>,
    /// A name for people.
    pub name: Option<Text<'a>>,
    /// A description for people.
    pub description: Option<Text<'a>>,
    /// Its content.
    pub parts: Parts<'a>,
    /// A JSON object.
    pub metadata: Option<Value<'a>>,
    /// A JSON array of extension URIs.
    pub extensions: Option<Value<'a>>,
}

impl<'a> Artifact<'a> {
    pub(crate) const DEFAULT_ID: Text<'static> = Text::new("output");

    /// An artifact with the id `output`.
    pub fn new(parts: impl Into<Parts<'a>>) -> Self {
        Self {
            id: Artifact::DEFAULT_ID,
            name: None,
            description: None,
            parts: parts.into(),
            metadata: None,
            extensions: None,
        }
    }

    /// The fields up to the last part. The list and the object stay open, for appended parts.
    pub(crate) fn open_fields(&self, emit: Emit<'_>) {
        emit(Field::ArtifactId, Body::Id(self.id));
        Field::Name.text(self.name, emit);
        Field::Description.text(self.description, emit);
        Field::Extensions.json(self.extensions, emit);
        Field::Metadata.json(self.metadata, emit);
        Field::ArtifactParts.mark(emit);
        self.parts.fields(emit);
    }
}
