//! gRPC's messages and statuses, as the server and the client both need them.

mod protobuf;
mod status;

use std::time::Duration;

use a2a_mote_core::model::Error;
use bytes::Bytes;
use hyper::HeaderMap;
use hyper::header::{CONTENT_TYPE, HeaderValue};
pub(crate) use protobuf::{Fault, Shape, shapes_of, tenant_in};
use protobuf::{FromJson, most_lead, to_json};
pub(crate) use status::Status;

use crate::base::{Buffer, WINDOW, step_aside};

pub(crate) const MEDIA_TYPE: HeaderValue = HeaderValue::from_static("application/grpc");

/// What comes before each message: whether it is compressed, and its length.
const PREFIX: usize = 5;

/// Whether a request or response is gRPC with protobuf.
pub(crate) fn is_labelled(headers: &HeaderMap) -> bool {
    let sent = headers.get(CONTENT_TYPE).map_or(&[][..], HeaderValue::as_bytes);
    let essence = sent.split(|&byte| byte == b';').next();
    matches!(essence, Some(b"application/grpc" | b"application/grpc+proto"))
}

/// Why a message was not translated.
pub(crate) enum Untranslated {
    Faulty(Fault),
    /// Its buffer could not hold it.
    Unheld(Error),
}

impl From<Fault> for Untranslated {
    fn from(fault: Fault) -> Self {
        Self::Faulty(fault)
    }
}

impl From<Error> for Untranslated {
    fn from(error: Error) -> Self {
        Self::Unheld(error)
    }
}

/// Gathers a message's prefix, which may straddle frames.
#[derive(Default)]
pub(crate) struct Prefix {
    bytes: [u8; PREFIX],
    len: usize,
}

impl Prefix {
    /// Takes what it lacks from `chunk`, and says whether it is whole.
    pub(crate) fn fill(&mut self, chunk: &mut Bytes) -> bool {
        let taken = chunk.split_to(chunk.len().min(PREFIX - self.len));
        self.bytes[self.len..][..taken.len()].copy_from_slice(&taken);
        self.len += taken.len();
        self.len == PREFIX
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// None if the message is compressed, which mote never offers.
    pub(crate) fn message_len(&self) -> Option<usize> {
        let [is_compressed, len @ ..] = self.bytes;
        (is_compressed == 0).then_some(u32::from_be_bytes(len) as usize)
    }
}

/// About how long the JSON of a message is, if that is mostly a file or text.
pub(crate) const fn likely_json_len(message_len: usize) -> usize {
    message_len.saturating_add(message_len / 3).saturating_add(256)
}

/// Adds a message's JSON to an empty buffer.
pub(crate) async fn decode(
    shape: Shape,
    message: &[u8],
    json: &mut Buffer,
    patience: Duration,
) -> Result<(), Untranslated> {
    step_aside(message.len()).await;
    let mut len = 0;
    to_json(shape, message, &mut |bytes| len += bytes.len())?;
    json.reserve(len, patience).await?;
    step_aside(len).await;
    Ok(to_json(shape, message, &mut |bytes| json.extend_reserved(bytes))?)
}

/// The room to give a buffer that will hold this much JSON, so that [`encode`] seldom needs more.
pub(crate) const fn room_to_encode(json_len: usize) -> usize {
    let lead = if is_brief(json_len) { most_lead(json_len) } else { 1024 };
    json_len + PREFIX + lead
}

/// So short that the most room it could need is cheaper than a trial.
const fn is_brief(json_len: usize) -> bool {
    json_len <= WINDOW / 8
}

/// Turns the JSON in a buffer into a message with its prefix.
pub(crate) async fn encode(shape: Shape, mut buffer: Buffer) -> Result<Bytes, Untranslated> {
    let json_len = buffer.len();
    step_aside(json_len).await;
    let lead = match is_brief(json_len) {
        true => most_lead(json_len),
        false => FromJson::lead(shape, &mut buffer)?,
    };
    buffer.reserve(PREFIX + lead + json_len, Buffer::GROWTH_PATIENCE).await?;
    step_aside(json_len).await;
    buffer.resize_reserved(PREFIX + lead + json_len);
    buffer.copy_within(..json_len, PREFIX + lead);
    let (prefix, message) = buffer.split_at_mut(PREFIX);
    let len = FromJson::translate(shape, message, lead)?;
    prefix[0] = 0;
    prefix[1..].copy_from_slice(&(len as u32).to_be_bytes());
    buffer.resize_reserved(PREFIX + len);
    Ok(Bytes::from_owner(buffer))
}
