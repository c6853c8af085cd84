//! Identifiers.

use crate::json::{Out, Text};

/// The longest message, context or artifact id, in bytes as JSON writes it.
pub const MAX_ID: usize = 256;

/// One of a node's agents, numbered from 0 by the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AgentId(pub u16);

/// One of a node's callers, numbered from 0 by the host. Anonymous callers share one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallerId(pub u16);

/// An id that outlives the request it came in, in its canonical JSON spelling.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Id(heapless::Vec<u8, MAX_ID, u16>);

impl Id {
    pub(crate) fn new(text: Text<'_>) -> Option<Self> {
        let (mut id, mut fits) = (Self::default(), true);
        text.write_canonical(&mut |bytes| fits &= id.0.extend_from_slice(bytes).is_ok());
        fits.then_some(id)
    }

    pub(crate) fn fits(text: Text<'_>) -> bool {
        // No character's canonical spelling is more than six times as long as another of its.
        if text.source().len() <= MAX_ID / 6 {
            return true;
        }
        let mut len = 0;
        text.write_canonical(&mut |bytes| len += bytes.len());
        len <= MAX_ID
    }

    pub(crate) fn as_text(&self) -> Text<'_> {
        Text::escaped(core::str::from_utf8(&self.0).unwrap_or_default())
    }

    pub(crate) fn write(&self, out: Out<'_>) {
        out(&self.0);
    }
}

/// A UUID: of version 4 if the node made it, and of any if a requester over MQTT did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TaskId(pub(crate) [u8; 16]);

impl TaskId {
    pub(crate) const LEN: usize = uuid::fmt::Hyphenated::LENGTH;

    pub(crate) const fn from_random(bytes: [u8; 16]) -> Self {
        Self(uuid::Builder::from_random_bytes(bytes).into_uuid().into_bytes())
    }

    pub(crate) fn parse(text: Text<'_>) -> Option<Self> {
        // There is room for one character too many.
        let mut buffer = [0; Self::LEN + size_of::<char>()];
        let len = Some({ text }.read(&mut buffer)).filter(|&len| len == Self::LEN)?;
        uuid::Uuid::try_parse_ascii(&buffer[..len]).ok().map(|uuid| Self(uuid.into_bytes()))
    }

    pub(crate) fn spell(self, buffer: &mut [u8; Self::LEN]) -> Text<'_> {
        Text::escaped(uuid::Uuid::from_bytes(self.0).hyphenated().encode_lower(buffer))
    }
}

impl core::fmt::Display for TaskId {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(self.spell(&mut [0; _]).source())
    }
}
