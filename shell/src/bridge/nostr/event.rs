//! NIP-01 events: reading other people's, and signing our own.

use std::time::SystemTime;

use a2a_mote_core::json::{Text, Value};
use k256::sha2::{Digest, Sha256};
use serde::{Serialize, Serializer, ser::Error};

use super::keys::{Key, PublicKey, from_hex};
use crate::base::{Json, List, json};

pub(super) const PROFILE: u16 = 0;
pub(super) const CHAT: u16 = 9;
pub(super) const JOIN: u16 = 9021;
pub(super) const AUTH: u16 = 22242;

/// In seconds since 1970.
pub(super) fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs().cast_signed())
}

/// What an event claims. It borrows the relay's message, so junk costs no memory.
pub(super) struct Event<'a> {
    pub(super) id: [u8; 32],
    pub(super) author: PublicKey,
    pub(super) created_at: i64,
    pub(super) kind: u16,
    tags: Value<'a>,
    pub(super) content: Text<'a>,
    pub(super) signature: [u8; 64],
}

impl<'a> Event<'a> {
    pub(super) fn read(json: Value<'a>) -> Option<Self> {
        let word = |key| json.get(key)?.as_text()?.as_str();
        Some(Self {
            id: from_hex(word("id")?)?,
            author: PublicKey::from_hex(word("pubkey")?)?,
            created_at: json.get("created_at")?.as_json().parse().ok()?,
            kind: json.get("kind")?.as_json().parse().ok()?,
            tags: json.get("tags")?,
            content: json.get("content")?.as_text()?,
            signature: from_hex(word("sig")?)?,
        })
    }

    /// The value and the marker of each tag of this name.
    pub(super) fn tags(&self, name: &str) -> impl Iterator<Item = (&'a str, Option<&'a str>)> {
        self.tags.elements().filter_map(move |tag| {
            let mut words = tag.elements().map(|word| word.as_text()?.as_str());
            words.next()?.filter(|found| *found == name)?;
            Some((words.next()??, words.nth(1).flatten()))
        })
    }

    /// Whether the id, which is all that is signed, is the hash of the rest.
    pub(super) fn has_true_id(&self) -> bool {
        let content = format_args!("{}", self.content);
        id_of(&self.author, self.created_at, self.kind, Strings(self.tags), content)
            == Some(self.id)
    }
}

/// Arrays of strings, with their escapes spelled anew as the hash needs them.
struct Strings<'a>(Value<'a>);

impl Serialize for Strings<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0.as_text() {
            Some(text) => out.collect_str(&text),
            None if self.0.as_json().starts_with('[') => {
                out.collect_seq(self.0.elements().map(Self))
            }
            None => Err(S::Error::custom("not a string")),
        }
    }
}

/// NIP-01 fixes how these bytes are escaped, and serde_json spells them so.
fn id_of(
    author: &PublicKey,
    created_at: i64,
    kind: u16,
    tags: impl Serialize,
    content: impl Serialize,
) -> Option<[u8; 32]> {
    let fields = serde_json::to_vec(&(0, author.hex(), created_at, kind, tags, content)).ok()?;
    Some(Sha256::digest(fields).into())
}

/// One of our own events, as it goes to the relay.
pub(super) struct Signed {
    pub(super) id: String,
    pub(super) created_at: i64,
    pub(super) json: String,
}

impl Signed {
    pub(super) fn new(
        key: &Key,
        created_at: i64,
        kind: u16,
        tags: &[&[&str]],
        content: &str,
    ) -> Result<Self, &'static str> {
        const FAILED: &str = "an event could not be signed";
        let id = id_of(&key.public, created_at, kind, tags, content).ok_or(FAILED)?;
        let (signature, id) = (hex::encode(key.sign(&id).ok_or(FAILED)?), hex::encode(id));
        let json = json!({
            "id": &id, "pubkey": key.public.hex(), "created_at": created_at, "kind": kind,
            "tags": List(tags.iter().map(|tag| List(*tag))), "content": content, "sig": signature,
        })
        .to_json();
        Ok(Self { id, created_at, json })
    }
}
