//! What a log is made of.
//!
//! A record is a fixed header and then runs of fields, each run ended by [`Field::Stop`]. A field
//! is one byte, and if it has a body, a four-byte length and the body as JSON spells it.
//!
//! | Record | First run | Second run |
//! |---|---|---|
//! | input | the caller's message | the request's configuration and metadata |
//! | status | the agent's message, if any | the event's metadata |
//! | artifact | its id, description and parts | the event's metadata |
//! | metadata | the task's metadata, or the host's note | |
//! | webhook | its settings | |

use bytemuck::{Contiguous, Pod, Zeroable};

use super::{Memory, Pos, Store, WebhookRecord};
use crate::json::Out;
use crate::model::{Field, TaskState, Timestamp};

/// What comes before a field's body.
pub(crate) const FIELD_HEAD: usize = 1 + size_of::<u32>();

#[derive(Clone, Copy, Debug, PartialEq, Eq, Contiguous)]
#[repr(u8)]
pub(crate) enum Kind {
    /// A caller's message, which is also the status `submitted`.
    Input,
    Status,
    Artifact,
    Metadata,
    Webhook,
}

#[derive(Clone, Copy)]
pub(crate) enum Flag {
    HasMessage = 1,
    Append = 2,
    LastChunk = 4,
    /// The first part runs on from the text before it.
    Joins = 8,
    NoParts = 16,
    /// The artifact has a name, a description, extensions or metadata.
    Described = 32,
    /// The caller's message named its context.
    NamedContext = 64,
    /// The metadata is the host's, and no caller sees it.
    Private = 128,
}

/// What a record that has [`Flag::Private`] holds. Only a note has fields.
#[derive(Clone, Copy)]
pub(crate) enum Private {
    Note,
    Origin,
    Descendant,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(crate) struct Header {
    /// The [`Kind`] in the low four bits, and in the high four a status's state or a [`Private`].
    kind: u8,
    flags: u8,
    /// The record's number in its log. A reader ignores records from after its snapshot.
    pub(crate) ordinal: u32,
    /// Where the next record starts.
    pub(crate) end: Pos,
    /// The next record with a message, the next update of the same artifact, the next webhook, or
    /// the next private record.
    pub(crate) sibling: Pos,
}

impl Header {
    pub(crate) fn new(kind: Kind) -> Self {
        Self { kind: kind as u8, ..Self::zeroed() }
    }

    pub(crate) fn private(sort: Private) -> Self {
        let kind = Kind::Metadata as u8 | (sort as u8) << 4;
        Self { kind, flags: Flag::Private as u8, ..Self::zeroed() }
    }

    pub(crate) fn is(&self, sort: Private) -> bool {
        self.has(Flag::Private) && self.kind >> 4 == sort as u8
    }

    pub(crate) fn with(mut self, flag: Flag, on: bool) -> Self {
        self.flags |= if on { flag as u8 } else { 0 };
        self
    }

    pub(crate) fn has(&self, flag: Flag) -> bool {
        self.flags & flag as u8 != 0
    }

    pub(crate) fn kind(&self) -> Kind {
        Kind::from_integer(self.kind & 0xf).unwrap_or(Kind::Metadata)
    }

    pub(super) fn size(&self) -> usize {
        match self.kind() {
            Kind::Input => size_of::<InputRecord>(),
            Kind::Status => size_of::<StatusRecord>(),
            Kind::Artifact => size_of::<ArtifactRecord>(),
            Kind::Metadata => size_of::<Self>(),
            Kind::Webhook => size_of::<WebhookRecord>(),
        }
    }
}

/// The low 48 bits of a number. As milliseconds they last beyond the year 10000.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct U48([u8; 6]);

impl U48 {
    pub(crate) const fn new(number: u64) -> Self {
        let [a, b, c, d, e, f, ..] = number.to_le_bytes();
        Self([a, b, c, d, e, f])
    }

    const fn get(self) -> u64 {
        let [a, b, c, d, e, f] = self.0;
        u64::from_le_bytes([a, b, c, d, e, f, 0, 0])
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(crate) struct StatusRecord {
    pub(crate) header: Header,
    /// 0 on a device that has no wall clock.
    timestamp: U48,
}

impl StatusRecord {
    pub(crate) fn new(header: Header, state: TaskState, timestamp: Option<Timestamp>) -> Self {
        let header = Header { kind: header.kind | (state as u8) << 4, ..header };
        Self { header, timestamp: U48::new(timestamp.map_or(0, |timestamp| timestamp.0)) }
    }

    pub(crate) fn state(&self) -> TaskState {
        TaskState::from_number(self.header.kind >> 4).unwrap_or(TaskState::Unknown)
    }

    pub(crate) fn timestamp(&self) -> Option<Timestamp> {
        Some(Timestamp(self.timestamp.get())).filter(|timestamp| timestamp.0 != 0)
    }

    /// An input's message belongs to the history, not to the status.
    pub(crate) fn has_own_message(&self) -> bool {
        self.header.kind() == Kind::Status && self.header.has(Flag::HasMessage)
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(crate) struct InputRecord {
    pub(crate) status: StatusRecord,
    /// Enough of the retry key to tell one task's messages apart.
    pub(crate) retry: U48,
    /// The length of its fields.
    pub(crate) len: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(crate) struct ArtifactRecord {
    pub(crate) header: Header,
    /// In an artifact's first record: the first record of the next artifact. In a later one: see
    /// [`Store::first_of_artifact`].
    pub(crate) next_artifact: Pos,
    /// In an artifact's first record: its latest record.
    pub(crate) latest: Pos,
    /// The artifact's last record before the unbroken stretch of its records that this one is in.
    /// A first record is in no stretch, so has here its link for finding artifacts by their ids.
    pub(super) before_stretch: Pos,
    /// The text field of the artifact's last part so far, if more text could join it.
    pub(crate) open_text: Pos,
}

impl<M: Memory> Store<M> {
    pub(crate) fn record<R: Pod>(&self, mut at: Pos) -> R {
        self.get(&mut at)
    }

    /// Where the fields of the record at `at` start.
    pub(crate) fn fields_of(&self, mut at: Pos) -> Pos {
        let len = self.record::<Header>(at).size();
        self.skip(&mut at, len);
        at
    }

    /// Reads a field and the length of its body, and stops at the body.
    #[inline]
    pub(crate) fn field(&self, at: &mut Pos) -> (Field, usize) {
        if crate::HAS_FLASH_TO_SPARE
            && let Some(&[field, len @ ..]) = self.peek::<FIELD_HEAD>(*at)
        {
            let field = Field::from_integer(field).unwrap_or(Field::Stop);
            let (head, len) = if field.has_body() { (FIELD_HEAD, len) } else { (1, [0; _]) };
            *at = at.within_block(head);
            return (field, u32::from_le_bytes(len) as usize);
        }
        self.field_across_blocks(at)
    }

    #[cfg_attr(feature = "boxed", cold)]
    fn field_across_blocks(&self, at: &mut Pos) -> (Field, usize) {
        let field = Field::from_integer(self.get(at)).unwrap_or(Field::Stop);
        (field, if field.has_body() { u32::from_le_bytes(self.get(at)) as usize } else { 0 })
    }

    /// Moves past one field.
    pub(crate) fn skip_field(&self, at: &mut Pos) -> Field {
        let (field, len) = self.field(at);
        self.skip(at, len);
        field
    }

    /// Whether the body of the field at `at` is what `write` writes.
    pub(crate) fn body_is(&self, mut at: Pos, write: &dyn Fn(Out<'_>)) -> bool {
        let (_, mut left) = self.field(&mut at);
        let mut same = true;
        write(&mut |mut bytes| {
            same &= bytes.len() <= left;
            if same {
                left -= bytes.len();
                self.pass(&mut at, bytes.len(), &mut |stored| {
                    same &= bytes.split_off(..stored.len()) == Some(stored);
                });
            }
        });
        same && left == 0
    }
}
