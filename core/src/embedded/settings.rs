//! How a device presents itself.

use crate::model::{AgentId, CallerId, Card};
use crate::node::{AgentLimits, Limits};
use crate::wire::{Credentials, Site, Versions};

/// The most jobs that an agent can have at once.
pub(super) const MAX_JOBS: usize = 8;

/// A [`Server`](super::Server)'s card, callers and limits.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Settings<'a> {
    /// The agent's card. The agent is at the root, and under `/agents/NAME`.
    pub card: &'a Card<'a>,
    /// One bearer token for each caller. With none, anyone may call.
    pub tokens: &'a [&'a str],
    /// The base URL for the card to show, without a final slash. With none, it shows the host asked for.
    pub public_url: Option<&'a str>,
    /// The versions served.
    pub versions: Versions,
    /// The largest request body, in bytes.
    pub max_body: usize,
    /// The node's limits. The number of callers follows from `tokens`.
    pub limits: Limits,
    /// The agent's limits. At most 8 turns run at once.
    pub agent: AgentLimits,
}

impl<'a> Settings<'a> {
    /// Both versions for anyone, with bodies of 2 KiB, 16 tasks, 4 turns at once and 4 waiting.
    pub const fn new(card: &'a Card<'a>) -> Self {
        let agent = AgentLimits { queue: 4, ..AgentLimits::new(4) };
        Self {
            card,
            tokens: &[],
            public_url: None,
            versions: Versions::ALL,
            max_body: 2048,
            limits: Limits::new(16),
            agent,
        }
    }
}

impl Site for Settings<'_> {
    fn versions(&self) -> Versions {
        self.versions
    }

    fn max_body(&self) -> usize {
        self.max_body
    }

    fn agent(&self, name: Option<&str>) -> Option<AgentId> {
        name.is_none_or(|name| name == self.card.name).then_some(AgentId(0))
    }

    fn authenticate(&self, credentials: Credentials<'_>) -> Option<CallerId> {
        let number = if self.tokens.is_empty() {
            0
        } else {
            credentials.bearer?.position(self.tokens.iter().copied())?
        };
        number.try_into().ok().map(CallerId)
    }

    fn permits(&self, _: CallerId, _: AgentId) -> bool {
        true
    }

    fn input_modes(&self, _: AgentId) -> impl Iterator<Item = &str> {
        self.card.input_modes.iter().copied()
    }

    fn required_extensions(&self, _: AgentId) -> impl Iterator<Item = &str> {
        self.card
            .extensions
            .iter()
            .filter(|extension| extension.required)
            .map(|extension| extension.uri)
    }
}
