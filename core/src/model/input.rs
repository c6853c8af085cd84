//! An agent's view of the message that it is to answer.
//!
//! It reads the stored fields themselves, copied out of the blocks so that they lie together. Text
//! and files are viewed as they were stored; only data and metadata are parsed again.

use bytemuck::Contiguous;

use super::{Content, Field, Message, Part, Parts, Raw, Role};
use crate::json::{Text, Value, from_utf8};

/// What an agent is given for one turn.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Input<'a> {
    /// The caller's message, with its task and context ids filled in.
    pub message: Message<'a>,
    /// The request's own metadata, a JSON object.
    pub metadata: Option<Value<'a>>,
    /// The media types that the caller would like back, a JSON array.
    pub accepted_output_modes: Option<Value<'a>>,
}

impl<'a> Input<'a> {
    /// Views what [`Node::copy_input`](crate::node::Node::copy_input) wrote. The bytes are in no
    /// lasting format; other bytes give a meaningless view.
    pub fn new(copy: &'a [u8]) -> Self {
        let mut fields = Fields(copy);
        let mut message = Message::new(Role::User, &[]);
        while let Some((field, body)) = fields.next().filter(|&(field, _)| field != Field::Stop) {
            match field {
                Field::MessageId => message.id = text(body),
                Field::TaskId => message.task_id = text(body),
                Field::ContextId => message.context_id = text(body),
                Field::RoleAgent => message.role = Role::Agent,
                Field::MessageParts => {
                    message.parts = Parts::stored(fields);
                    fields.find(|&(field, _)| field == Field::EndList);
                }
                Field::Metadata => message.metadata = json(body),
                Field::Extensions => message.extensions = json(body),
                Field::ReferenceTaskIds => message.reference_task_ids = json(body),
                _ => {}
            }
        }
        let request = |wanted| {
            { fields }.find(|&(field, _)| field == wanted).and_then(|(_, body)| json(body))
        };
        Self {
            message,
            metadata: request(Field::Metadata),
            accepted_output_modes: request(Field::AcceptedOutputModes),
        }
    }
}

/// Stored fields that lie together.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fields<'a>(pub(super) &'a [u8]);

impl<'a> Iterator for Fields<'a> {
    type Item = (Field, &'a [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        let field = Field::from_integer(*self.0.split_off_first()?)?;
        if !field.has_body() {
            return Some((field, &[]));
        }
        let (len, rest) = self.0.split_first_chunk()?;
        let (body, rest) = rest.split_at_checked(u32::from_le_bytes(*len) as usize)?;
        self.0 = rest;
        Some((field, body))
    }
}

impl<'a> Fields<'a> {
    pub(super) fn next_part(&mut self) -> Option<Part<'a>> {
        let mut part = Part::text("");
        loop {
            let (field, body) = self.next()?;
            match field {
                Field::Text => part.content = Content::Text(text(body)?),
                Field::Raw => part.content = Content::Raw(Raw::base64(text(body)?)),
                Field::Url => part.content = Content::Url(text(body)?),
                Field::Data | Field::WrappedData => part.content = Content::Data(json(body)?),
                Field::MediaType | Field::FileMediaType => part.media_type = text(body),
                Field::Filename | Field::FileName => part.filename = text(body),
                Field::Metadata | Field::WrappedMetadata => part.metadata = json(body),
                Field::End => return Some(part),
                Field::EndList => {
                    self.0 = &[];
                    return None;
                }
                _ => {}
            }
        }
    }
}

pub(super) fn text(body: &[u8]) -> Option<Text<'_>> {
    from_utf8(body).ok().map(Text::escaped)
}

fn json(body: &[u8]) -> Option<Value<'_>> {
    Value::parse(body).ok()
}
