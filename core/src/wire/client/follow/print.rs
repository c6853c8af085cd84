//! Telling contents apart without keeping them.

use crate::json::Value;
use crate::model::{Content, Part};

/// Data below this depth is compared as it is spelt, which bounds the recursion.
const MAX_DATA_DEPTH: u8 = 8;

/// The length and FNV-1a hash of some content. Where it was cut into parts makes no difference.
///
/// A peer that contrives a collision only spoils its own answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Print {
    pub(super) len: usize,
    hash: u64,
}

impl Default for Print {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Print {
    pub(super) const EMPTY: Self = Self { len: 0, hash: 0xcbf2_9ce4_8422_2325 };

    pub(super) fn of<'a>(parts: impl Iterator<Item = Part<'a>>) -> Self {
        Self::between(parts, 0, usize::MAX)
    }

    /// Of the bytes from `start` up to `end`.
    pub(super) fn between<'a>(
        parts: impl Iterator<Item = Part<'a>>,
        start: usize,
        end: usize,
    ) -> Self {
        let (mut print, mut at) = (Self::EMPTY, 0_usize);
        for part in parts {
            each_piece(&part, &mut |piece| {
                let place = |edge: usize| edge.saturating_sub(at).min(piece.len());
                print.add_bytes(piece.get(place(start)..place(end)).unwrap_or_default());
                at = at.saturating_add(piece.len());
            });
            if at >= end {
                break;
            }
        }
        print
    }

    /// Of what a reader would take for the words: the text less its white space, or else the data.
    pub(super) fn of_words<'a>(parts: impl Iterator<Item = Part<'a>> + Clone) -> Self {
        let mut print = Self::EMPTY;
        print.add_words(parts);
        print
    }

    pub(super) fn of_id(id: crate::json::Text<'_>) -> u64 {
        let mut print = Self::EMPTY;
        id.write_canonical(&mut |bytes| print.add_bytes(bytes));
        print.hash
    }

    pub(super) fn add<'a>(&mut self, parts: impl Iterator<Item = Part<'a>>) {
        parts.for_each(|part| each_piece(&part, &mut |piece| self.add_bytes(piece)));
    }

    pub(super) fn add_words<'a>(&mut self, parts: impl Iterator<Item = Part<'a>> + Clone) {
        let has_text = parts.clone().any(|part| is_text(&part));
        for part in parts.filter(|part| is_words(part, has_text)) {
            each_piece(&part, &mut |piece| {
                self.add_each(piece.iter().filter(|byte| !byte.is_ascii_whitespace()));
            });
        }
    }

    /// Whether both are of the same thing, and that is not nothing.
    pub(super) fn matches(self, other: Self) -> bool {
        self.len > 0 && self == other
    }

    fn add_bytes(&mut self, bytes: &[u8]) {
        self.add_each(bytes.iter());
    }

    fn add_each<'a>(&mut self, bytes: impl Iterator<Item = &'a u8>) {
        let (len, hash) = bytes.fold((0, self.hash), |(len, hash), &byte| {
            (len + 1, (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
        });
        *self = Self { len: self.len.saturating_add(len), hash };
    }
}

pub(super) fn is_text(part: &Part<'_>) -> bool {
    matches!(part.content, Content::Text(_))
}

/// Whether [`Print::of_words`] counts the part.
pub(super) fn is_words(part: &Part<'_>, among_text: bool) -> bool {
    if among_text { is_text(part) } else { matches!(part.content, Content::Data(_)) }
}

pub(super) fn has_content<'a>(mut parts: impl Iterator<Item = Part<'a>>) -> bool {
    parts.any(|part| !matches!(part.content, Content::Text(text) if text.is_empty()))
}

/// What follows the first `len` bytes. It must be known that a part or a character ends there.
pub(super) fn after<'a>(
    parts: impl Iterator<Item = Part<'a>> + Clone,
    mut len: usize,
) -> impl Iterator<Item = Part<'a>> + Clone {
    let is_whole = len == 0;
    parts.filter_map(move |mut part| {
        if len == 0 {
            return (is_whole || has_content([part].into_iter())).then_some(part);
        }
        let mut own = 0_usize;
        each_piece(&part, &mut |piece| own = own.saturating_add(piece.len()));
        let skipped = own.min(len);
        len -= skipped;
        if let Content::Text(text) = part.content {
            part.content = Content::Text(text.after(skipped)?);
        }
        (skipped < own).then_some(part)
    })
}

/// Whether the first `len` bytes end with a part, or within text.
pub(super) fn can_split<'a>(parts: impl Iterator<Item = Part<'a>>, mut len: usize) -> bool {
    for part in parts {
        if len == 0 {
            break;
        }
        let mut own = 0_usize;
        each_piece(&part, &mut |piece| own = own.saturating_add(piece.len()));
        if own > len {
            return matches!(part.content, Content::Text(text) if text.after(len).is_some());
        }
        len -= own;
    }
    true
}

fn each_piece(part: &Part<'_>, take: &mut dyn FnMut(&[u8])) {
    if let Content::Data(data) = part.content {
        return take(&hash_data(data, MAX_DATA_DEPTH).to_le_bytes());
    }
    let (mut reader, mut buffer) = (part.reader(), [0; 192]);
    while let len @ 1.. = reader.read(&mut buffer) {
        take(&buffer[..len]);
    }
}

/// A server may order an object's members differently each time that it writes them.
fn hash_data(data: Value<'_>, depth: u8) -> u64 {
    let mut print = Print::EMPTY;
    if let Some(text) = data.as_text() {
        print.add_bytes(&Print::of_id(text).to_le_bytes());
    } else if depth > 0 && data.is_object() {
        let members = data.members().map(|(key, value)| {
            let mut member = Print { len: 0, hash: Print::of_id(key) };
            member.add_bytes(&hash_data(value, depth - 1).to_le_bytes());
            member.hash
        });
        print.add_bytes(&members.fold(0, u64::wrapping_add).to_be_bytes());
    } else if depth > 0 && data.is_array() {
        data.elements().for_each(|it| print.add_bytes(&hash_data(it, depth - 1).to_le_bytes()));
        print.add_bytes(b"]");
    } else {
        print.add_bytes(data.as_json().as_bytes());
    }
    print.hash
}
