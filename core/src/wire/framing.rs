//! What goes around a result: the JSON-RPC envelope, the SSE event and the HTTP head.

use core::time::Duration;

use super::{Dialect, Version};
use crate::json::{Out, Value, write_number};
use crate::model::{Error, ErrorKind};

pub(super) const JSON: &str = "application/json";
pub(super) const A2A_JSON: &str = "application/a2a+json";

/// The longest JSON-RPC id, in bytes. Every event of a stream repeats it.
pub(super) const MAX_RPC_ID: usize = 128;

/// An SSE comment, for a stream that has been [waiting](crate::node::Progress::Waiting) a while.
pub const KEEP_ALIVE: &[u8] = b": keep-alive\n\n";

/// How long that while is. The official Python clients give up after five seconds of silence.
pub const KEEP_ALIVE_AFTER: Duration = Duration::from_secs(3);

/// All that a reply must remember of its request.
#[derive(Clone, Debug)]
pub(crate) struct Framing {
    pub(crate) dialect: Dialect,
    /// False if the request's version is not served.
    pub(super) settled: bool,
    pub(super) is_rpc: bool,
    /// The answer is a stream of events.
    pub(super) stream: bool,
    pub(crate) carrier: Carrier,
    rpc_id: heapless::Vec<u8, MAX_RPC_ID, u8>,
    /// The request's own JSON type: some clients accept no other.
    media_type: &'static str,
}

/// What brought a request. All but HTTP tell events apart by themselves, and need no SSE.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "mqtt"), expect(dead_code, reason = "only that module makes two"))]
pub(crate) enum Carrier {
    Http,
    Bare,
    /// All of a request is in its body, and a refusal has 1.0's shape in either version.
    Grpc,
    /// A task id that the node does not know is the requester's choice for a new task.
    Mqtt,
    /// The requester has said that its task id is an old one.
    MqttContinuing,
}

impl Carrier {
    pub(super) const fn is_grpc(self) -> bool {
        crate::GRPC && matches!(self, Self::Grpc)
    }

    pub(crate) const fn is_mqtt(self) -> bool {
        crate::MQTT && matches!(self, Self::Mqtt | Self::MqttContinuing)
    }
}

impl Framing {
    /// Bare 1.0 JSON, for the node's own agents.
    pub(crate) const PLAIN: Self = Self::new(Dialect::V1, false, JSON);

    pub(super) const fn new(dialect: Dialect, is_rpc: bool, media_type: &'static str) -> Self {
        Self {
            dialect,
            settled: true,
            is_rpc,
            stream: false,
            carrier: Carrier::Http,
            rpc_id: heapless::Vec::new(),
            media_type,
        }
    }

    /// The body of a push notification: in 0.3 the whole task, and in 1.0 an event.
    pub(crate) const fn notification(whole_task: bool) -> Self {
        if whole_task {
            Self::new(Dialect::Rpc03, false, JSON)
        } else {
            Self::new(Dialect::V1, false, A2A_JSON)
        }
    }

    pub(crate) fn webhook_list(&self) -> (&'static [u8], &'static [u8]) {
        if self.dialect == Dialect::Rpc03 {
            (b"[", b"]")
        } else {
            (br#"{"configs":["#, br#"],"nextPageToken":""}"#)
        }
    }

    pub(crate) fn nothing(&self) -> &'static [u8] {
        if self.dialect == Dialect::Rpc03 { b"null" } else { b"{}" }
    }

    pub(crate) fn no_extended_card(&self) -> Error {
        let kind = if self.dialect == Dialect::V1 {
            ErrorKind::UnsupportedOperation
        } else {
            ErrorKind::ExtendedCardNotConfigured
        };
        Error::new(kind, "this agent has no extended card")
    }

    pub(super) fn set_rpc_id(&mut self, id: Value<'_>) -> Option<()> {
        self.rpc_id.extend_from_slice(id.as_json().as_bytes()).ok()
    }

    pub(crate) fn open(&self, out: Out<'_>) {
        self.open_as("result", out);
    }

    pub(super) fn open_as(&self, key: &str, out: Out<'_>) {
        if self.is_sse() {
            out(b"data: ");
        }
        if self.is_rpc {
            out(br#"{"jsonrpc":"2.0","id":"#);
            out(if self.rpc_id.is_empty() { b"null" } else { &self.rpc_id });
            out(b",\"");
            out(key.as_bytes());
            out(b"\":");
        }
    }

    pub(crate) fn close(&self, out: Out<'_>) {
        if self.is_rpc {
            out(b"}");
        }
        if self.is_sse() {
            out(b"\n\n");
        }
    }

    const fn is_sse(&self) -> bool {
        self.stream && matches!(self.carrier, Carrier::Http)
    }

    /// 0.3 REST defines the list as a bare array, with no paging.
    fn is_paged(&self) -> bool {
        self.dialect != Dialect::Rest03
    }

    pub(crate) fn open_page(&self, out: Out<'_>) {
        out(if self.is_paged() { br#"{"tasks":["# } else { b"[" });
    }

    pub(crate) fn close_page(&self, next: Option<u64>, size: u8, total: u32, out: Out<'_>) {
        out(b"]");
        if self.is_paged() {
            out(br#","nextPageToken":""#);
            if let Some(next) = next {
                write_number(next.cast_signed(), out);
            }
            out(br#"","pageSize":"#);
            write_number(size.into(), out);
            out(br#","totalSize":"#);
            write_number(total.into(), out);
            out(b"}");
        }
    }

    pub(crate) fn head(&self) -> ResponseHead {
        let version = self.settled.then_some(self.dialect.version());
        if self.stream {
            ResponseHead {
                status: 200,
                media_type: "text/event-stream",
                version,
                extra: Extra::Stream,
            }
        } else {
            ResponseHead { status: 200, media_type: self.media_type, version, extra: Extra::None }
        }
    }
}

/// A response's status and headers, less those that frame the body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResponseHead {
    pub(super) status: u16,
    media_type: &'static str,
    version: Option<Version>,
    pub(super) extra: Extra,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Extra {
    None,
    Stream,
    Card,
    One(&'static str, &'static str),
}

impl ResponseHead {
    /// The head for a card, or a list of cards. The host adds the `ETag`.
    pub const fn card(version: Version) -> Self {
        Self { status: 200, media_type: JSON, version: Some(version), extra: Extra::Card }
    }

    /// The body's media type.
    pub const fn media_type(&self) -> &'static str {
        self.media_type
    }

    /// The HTTP status.
    pub const fn status(&self) -> u16 {
        self.status
    }

    /// Whether the body is a stream of events, which needs keep-alives.
    pub fn is_stream(&self) -> bool {
        self.extra == Extra::Stream
    }

    /// The headers, with their names in lower case.
    pub fn headers(&self) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
        let (first, second) = match self.extra {
            Extra::None => (None, None),
            // The second stops nginx from holding events back.
            Extra::Stream => {
                (Some(("cache-control", "no-store")), Some(("x-accel-buffering", "no")))
            }
            Extra::Card => (Some(("cache-control", "max-age=300")), Some(("vary", "A2A-Version"))),
            Extra::One(name, value) => (Some((name, value)), None),
        };
        let version = self.version.map(|version| ("a2a-version", version.as_str()));
        [Some(("content-type", self.media_type)), version, first, second].into_iter().flatten()
    }
}
