//! Protobuf to and from ProtoJSON, by a table of each message's fields.
//!
//! prost reads and writes the keys and numbers. Its generated types would hold a message as a tree,
//! which can be a hundred times the size of its bytes; here each direction fills one buffer.

mod from_json;
mod shapes;
mod to_json;

use std::fmt;

pub(crate) use from_json::{FromJson, most_lead};
pub(crate) use shapes::shapes_of;
pub(crate) use to_json::{tenant_in, to_json};

/// A kind of message.
pub(crate) type Shape = &'static [Field];

pub(crate) struct Field {
    /// Less than 32.
    tag: u8,
    /// In JSON.
    name: &'static str,
    count: Count,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Count {
    One,
    List,
    /// With strings as its keys.
    Map,
}

#[derive(Clone, Copy)]
enum Kind {
    Text,
    Bytes,
    Bool,
    Int,
    /// The names, by number.
    Enum(&'static [&'static str]),
    /// `google.protobuf.Timestamp`
    Time,
    /// `google.protobuf.Value`
    Json,
    Message(Shape),
    /// A message that JSON shows as the value of its only field.
    Just(&'static Field),
}

/// `google.protobuf.Struct`
const OBJECT: Kind = Kind::Just(&Field { tag: 1, name: "", count: Count::Map, kind: Kind::Json });
/// `google.protobuf.ListValue`
const ARRAY: Kind = Kind::Just(&Field { tag: 1, name: "", count: Count::List, kind: Kind::Json });

/// The tags in a `google.protobuf.Value`.
mod json_tag {
    pub(super) const NULL: u8 = 1;
    pub(super) const NUMBER: u8 = 2;
    pub(super) const TEXT: u8 = 3;
    pub(super) const BOOL: u8 = 4;
    pub(super) const OBJECT: u8 = 5;
    pub(super) const ARRAY: u8 = 6;
}

/// The tags in a map's entry.
const KEY: u8 = 1;
const VALUE: u8 = 2;
/// Those in a timestamp.
const SECONDS: u8 = 1;
const NANOSECONDS: u8 = 2;

/// How deep the objects and arrays of a message's JSON may lie. It bounds the recursion.
const MAX_DEPTH: u32 = a2a_mote_core::json::MAX_DEPTH;

/// Why a message cannot be translated. It holds none of the message's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    /// The innermost that has a name, or empty.
    pub(crate) field: &'static str,
    problem: &'static str,
}

impl Fault {
    const TOO_DEEP: Self = Self::new("is nested too deeply; flatten it");

    const fn new(problem: &'static str) -> Self {
        Self { field: "", problem }
    }

    fn within(self, field: &Field) -> Self {
        if self.field.is_empty() { Self { field: field.name, ..self } } else { self }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.field {
            "" => write!(f, "the message {}", self.problem),
            field => write!(f, "{field}: {}", self.problem),
        }
    }
}
