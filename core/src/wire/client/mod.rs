//! The calling side: reading a card, writing requests and reading replies, in any dialect.
//!
//! Like the rest of the crate this does no I/O, so firmware can call out too.
//!
//! ```
#![doc = include_str!("../../../examples/client.rs")]
//! ```

mod answer;
mod ask;
mod card;
mod follow;
pub(super) mod show;
mod sse;
mod stream;

pub use answer::{Page, RemoteError};
pub use ask::{Ask, ListOptions, SendOptions};
pub use card::{Interface, RemoteCard, RemoteSkill};
pub use follow::{
    ANSWER_ID, Fingerprint, Fingerprints, FixedTracker, News, Phase, Source, Tracker, is_plain,
    is_stock, recall, said, status_of,
};
pub use show::{write_event, write_part, write_task, write_webhook};
pub use sse::SseParser;
pub use stream::{Fed, StreamParser};

use super::{Dialect, Version};
use crate::json::Text;
use crate::model::ErrorKind;

/// How requests travel over HTTP.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Binding {
    /// `JSONRPC`
    JsonRpc,
    /// `HTTP+JSON`
    Rest,
    /// `GRPC`, as ProtoJSON that the host translates.
    #[doc(hidden)]
    Grpc,
}

impl Binding {
    pub(super) const ALL: [Self; 2] = [Self::JsonRpc, Self::Rest];

    /// As a card spells it.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::JsonRpc => "JSONRPC",
            Self::Rest => "HTTP+JSON",
            Self::Grpc => "GRPC",
        }
    }

    const fn is_grpc(self) -> bool {
        crate::GRPC && matches!(self, Self::Grpc)
    }

    /// Whether its messages have no envelope.
    const fn is_bare(self) -> bool {
        !matches!(self, Self::JsonRpc)
    }

    fn named(name: Text<'_>) -> Option<Self> {
        let listed = Self::ALL.into_iter().find(|binding| name.reads_as(binding.as_str()));
        listed.or(name.reads_as("rest").then_some(Self::Rest))
    }
}

/// A version and a binding: all that is needed to write a request and read its reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Protocol {
    /// Send it as the `A2A-Version` header of every request.
    pub version: Version,
    /// The binding.
    pub binding: Binding,
}

impl Protocol {
    const fn dialect(self) -> Dialect {
        Dialect::new(self.version, self.binding.is_bare())
    }

    /// What to try when a server that claims this protocol answers with `error`. Some put a 1.0 card
    /// in front of a server that knows only 0.3.
    pub fn fallback(self, error: Option<ErrorKind>) -> Option<Self> {
        let claimed = self.version == Version::V1_0 && self.binding != Binding::Rest;
        (claimed && error == Some(ErrorKind::MethodNotFound))
            .then_some(Self { version: Version::V0_3, ..self })
    }

    /// Whether a subscription is sure to open with the task, and so can show what was missed.
    ///
    /// 0.3 does not promise it. Its Python SDK sends none, and stores an appended chunk once more for
    /// each subscriber, so there even a try would damage the answer.
    pub const fn subscription_catches_up(self) -> bool {
        matches!(self.version, Version::V1_0)
    }

    /// The header that names the extensions which a request uses.
    pub const fn extensions_header(self) -> &'static str {
        self.version.extensions_header()
    }
}
