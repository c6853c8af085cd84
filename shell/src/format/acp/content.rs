//! ACP's content blocks as A2A's parts, and the reverse.

use a2a_mote_core::json::{Out, Text, Value};
use a2a_mote_core::model::{Content, Error, Event, Part, Parts};
use a2a_mote_core::wire::read_event;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::{excerpt, text};
use crate::base::{Allowance, Buffer, Sink};

/// How much is encoded at a time. A multiple of three, so that base64 pads only the end.
const STEP: usize = 1536;
const MAX_NAME: usize = 255;
const ESCAPED_IN_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

/// The blocks that the other side takes, beyond text and links.
#[derive(Clone, Copy, Default)]
pub(crate) struct Accepts {
    pub(crate) image: bool,
    pub(crate) audio: bool,
    pub(crate) embedded: bool,
}

/// The kind of block that carries a part.
#[derive(Clone, Copy)]
pub(crate) enum Block {
    Text,
    Link,
    Image,
    Audio,
    TextFile,
    BinaryFile,
}

impl Block {
    /// None if the other side takes no such thing.
    pub(crate) fn of(part: &Part<'_>, accepts: Accepts) -> Option<Self> {
        let is = |kind| excerpt(part.media_type_or_default(), MAX_NAME).starts_with(kind);
        match part.content {
            Content::Text(_) | Content::Data(_) => Some(Self::Text),
            Content::Url(_) => Some(Self::Link),
            _ if accepts.image && is("image/") => Some(Self::Image),
            _ if accepts.audio && is("audio/") => Some(Self::Audio),
            _ if is_text(part) => Some(if accepts.embedded { Self::TextFile } else { Self::Text }),
            _ => accepts.embedded.then_some(Self::BinaryFile),
        }
    }

    pub(crate) fn write(self, part: &Part<'_>, out: Out<'_>) {
        let (before, after) = self.frame(part);
        write!(Sink(out), "{{\"type\":{before}:\"");
        let (mut reader, mut buffer) = (part.reader(), [0; STEP]);
        while let len @ 1.. = reader.read(&mut buffer) {
            match self {
                Self::Text | Self::Link | Self::TextFile => escape(&buffer[..len], out),
                _ => out(BASE64.encode(&buffer[..len]).as_bytes()),
            }
        }
        write!(Sink(out), "\"{after}");
    }

    /// The JSON from the block's type to the key of its content, and what follows the content.
    fn frame(self, part: &Part<'_>) -> (String, &'static str) {
        let name = excerpt(part.filename.unwrap_or("file".into()), MAX_NAME);
        let media_type = format!(r#""mimeType":{},"#, part.media_type_or_default().quoted());
        let resource = |key| {
            let uri = format!("attachment:///{}", utf8_percent_encode(&name, ESCAPED_IN_NAME));
            (format!(r#""resource","resource":{{"uri":"{uri}",{media_type}"{key}""#), "}}")
        };
        match self {
            Self::Text => (r#""text","text""#.to_owned(), "}"),
            Self::Link => {
                let stated = if part.media_type.is_some() { &media_type } else { "" };
                let name = Text::new(&name).quoted();
                (format!(r#""resource_link","name":{name},{stated}"uri""#), "}")
            }
            Self::Image => (format!(r#""image",{media_type}"data""#), "}"),
            Self::Audio => (format!(r#""audio",{media_type}"data""#), "}"),
            Self::TextFile => resource("text"),
            Self::BinaryFile => resource("blob"),
        }
    }
}

/// Whether a file is UTF-8 without NULs. Its media type is often a guess, or missing.
fn is_text(part: &Part<'_>) -> bool {
    let (mut reader, mut buffer, mut kept) = (part.reader(), [0; STEP], 0);
    while let read @ 1.. = reader.read(&mut buffer[kept..]) {
        let len = kept + read;
        let valid = match str::from_utf8(&buffer[..len]) {
            _ if buffer[..len].contains(&0) => return false,
            Ok(_) => len,
            // A character may be split between two reads.
            Err(error) if error.error_len().is_none() => error.valid_up_to(),
            Err(_) => return false,
        };
        buffer.copy_within(valid..len, 0);
        kept = len - valid;
    }
    kept == 0
}

/// By bytes, because a step may end inside a character.
fn escape(text: &[u8], out: Out<'_>) {
    for run in text.split_inclusive(|&byte| matches!(byte, b'"' | b'\\' | ..b' ')) {
        let Some((&last, plain)) = run.split_last() else { continue };
        out(plain);
        match last {
            b'"' | b'\\' => out(&[b'\\', last]),
            b'\n' => out(b"\\n"),
            ..b' ' => write!(Sink(out), "\\u{last:04x}"),
            _ => out(&[last]),
        }
    }
}

/// Blocks, respelled as a message for the core to check and read.
pub(crate) struct Respelled(Buffer);

impl Respelled {
    /// A block with no text, bytes or link is left out.
    pub(crate) async fn new<'a>(
        blocks: impl Iterator<Item = Value<'a>> + Clone,
        allowance: &Allowance,
    ) -> Result<Self, Error> {
        let write = move |out: Out<'_>| {
            out(br#"{"message":{"parts":["#);
            for (index, (key, content, block)) in blocks.clone().filter_map(content_of).enumerate()
            {
                let comma = if index == 0 { "" } else { "," };
                write!(Sink(out), r#"{comma}{{"{key}":{}"#, content.quoted());
                if let Some(media_type) = text(block, "mimeType") {
                    write!(Sink(out), r#","mediaType":{}"#, media_type.quoted());
                }
                if let Some(name) = name_of(block) {
                    write!(Sink(out), r#","filename":{}"#, Text::new(&name).quoted());
                }
                out(b"}");
            }
            out(b"]}}");
        };
        allowance.written(write).await.map(Self)
    }

    pub(crate) fn parts(&self) -> Result<Parts<'_>, String> {
        let json = Value::parse(&self.0).map_err(|error| error.to_string())?;
        match read_event(json).map_err(|error| error.to_string())? {
            Event::Message(message) => Ok(message.parts),
            _ => Ok(Parts::from(&[])),
        }
    }
}

/// The key of the part's content, that content, and the object that describes it.
fn content_of(block: Value<'_>) -> Option<(&'static str, Text<'_>, Value<'_>)> {
    let block = block.get("resource").unwrap_or(block);
    let keys = [("data", "raw"), ("blob", "raw"), ("text", "text"), ("uri", "url")];
    keys.into_iter().find_map(|(theirs, ours)| Some((ours, text(block, theirs)?, block)))
}

fn name_of(block: Value<'_>) -> Option<String> {
    /// A longer URI is more likely to be content than to end in a name.
    const MAX_URI: usize = 4096;
    let from_uri = || {
        let uri = excerpt(text(block, "uri")?, MAX_URI);
        let last = uri.split(['?', '#']).next()?.rsplit('/').next()?;
        Some(excerpt((&*percent_decode_str(last).decode_utf8_lossy()).into(), MAX_NAME))
    };
    let name = text(block, "name").map(|name| excerpt(name, MAX_NAME)).or_else(from_uri);
    name.filter(|name| !name.is_empty())
}
