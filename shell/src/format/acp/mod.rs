//! The Agent Client Protocol, for either side: JSON-RPC 2.0, a message to a line.
//!
//! What is written comes from the schema crate's types. What arrives is read in place, with the
//! core's scanner, because serde's trees take many times the size of their text.

pub(crate) mod content;
mod message;
mod outbox;

use a2a_mote_core::json::{Text, Value};
pub(crate) use agent_client_protocol_schema::{ProtocolVersion, v1 as schema};
pub(crate) use message::{Id, Message, Unreadable};
pub(crate) use outbox::Outbox;
use serde::de::DeserializeOwned;

/// The longest span that serde is given.
const MAX_WORD: usize = 64;

/// The member called `key`, if it is a value of one of the schema's enums.
pub(crate) fn word<T: DeserializeOwned>(object: Value<'_>, key: &str) -> Option<T> {
    let json = Some(object.get(key)?.as_json()).filter(|json| json.len() <= MAX_WORD)?;
    serde_json::from_str(json).ok()
}

/// The member called `key`, if it is a string.
pub(crate) fn text<'a>(object: Value<'a>, key: &str) -> Option<Text<'a>> {
    object.get(key)?.as_text()
}

/// A copy of at most `most` bytes, and an ellipsis if there was more.
pub(crate) fn excerpt(text: Text<'_>, most: usize) -> String {
    let mut copy = String::new();
    for next in text.chars() {
        if copy.len() + next.len_utf8() > most {
            return copy + "…";
        }
        copy.push(next);
    }
    copy
}

/// How mote names itself in the handshake.
pub(crate) fn implementation() -> schema::Implementation {
    schema::Implementation::new("mote", env!("CARGO_PKG_VERSION"))
}
