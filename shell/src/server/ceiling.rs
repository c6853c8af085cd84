//! The most memory that the process will use, worked out from the limits.

use a2a_mote_core::node::AgentLimits;

use super::connection::HYPER_BUFFER;
use super::connections::SPARE;
use super::push::MAX_POSTS;
use super::{Directory, gateway, tls};
use crate::config::{AgentConfig, AgentKind, Limits, Size};
use crate::delegation::{self, MAX_DEPTH, Passes};
use crate::hub::WINDOW;

/// The code, the stack, the runtime and the allocator's slack.
const PROGRAM: Size = Size::mib(7);

/// hyper's read buffer, its write queue (which can pass the cap by one window), and the
/// connection's own state with a request's headers.
const PER_CONNECTION: usize = 2 * HYPER_BUFFER + WINDOW + 16 * 1024;

/// A turn's two pipe buffers, its log line and its own state.
const PER_TURN: usize = 2 * WINDOW + 16 * 1024;

/// A task's row number, and its entry in a transaction's list.
const PER_SAVED: usize = 128;

/// The mDNS thread, with its code, its stack and its cache of ordinary records.
const MDNS: Size = Size::mib(2);

/// An agent's mDNS records, and their probes on each interface.
const PER_ANNOUNCED: usize = 16 * 1024;

/// What the configured agents need, beyond a turn for each of their concurrency.
#[derive(Default)]
pub(super) struct Demand {
    /// How many connections they may have open at once.
    outgoing: usize,
    /// Whether a child process may delegate.
    pub(super) gateway: bool,
    /// Whether any passes work on.
    ledger: bool,
    bytes: usize,
    /// For connections to Nostr relays, which are outside `limits.connections`.
    relays: usize,
}

impl Demand {
    pub(super) fn of(agents: &[AgentConfig]) -> Self {
        let mut demand = Self::default();
        for AgentConfig { profile, limits, kind } in agents {
            let passes_on = !matches!(profile.passes, Passes::Nothing);
            let out_of_turn = if passes_on { MAX_DEPTH } else { 0 };
            let turns = limits.concurrency as usize + out_of_turn;
            demand.ledger |= passes_on;
            #[cfg(feature = "nostr")]
            if profile.nostr.is_some() {
                demand.relays += crate::bridge::nostr::MEMORY + tls::PER_CONNECTION;
            }
            demand.bytes += out_of_turn * PER_TURN + turns * kind.conversation().unwrap_or(0);
            #[cfg(feature = "acp")]
            if matches!(kind, AgentKind::Acp(_)) {
                demand.bytes += crate::agents::acp::MEMORY;
            }
            if kind.conversation().is_some() || matches!(kind, AgentKind::Remote(_)) {
                demand.outgoing += turns;
            } else {
                demand.gateway |= passes_on;
            }
        }
        demand
    }
}

pub(super) struct Ceiling {
    pub(super) parts: [(&'static str, usize); 9],
}

impl Ceiling {
    pub(super) fn new(
        limits: &Limits,
        agents: &[AgentLimits],
        directory: &Directory,
        demand: &Demand,
        state: bool,
    ) -> Self {
        let enabled = directory.enabled(None);
        let mdns = MDNS.0 + directory.published().count() * PER_ANNOUNCED;
        let turns: usize = agents.iter().map(|agent| agent.concurrency as usize).sum();
        let incoming = limits.connections + SPARE;
        // Outgoing connections count among `connections`, but may need TLS when the listener does not.
        let outgoing = demand.outgoing + if enabled.push { MAX_POSTS } else { 0 };
        let secured = if enabled.tls { incoming } else { outgoing.min(limits.connections) };
        let at_gateway = if demand.gateway { gateway::MAX_REQUESTS + SPARE } else { 0 };
        let ledger = if demand.ledger { delegation::MEMORY } else { 0 };
        Self {
            parts: [
                ("program", PROGRAM.0),
                ("store", limits.store.0),
                ("buffers", limits.buffers.0),
                ("connections", (incoming + at_gateway).saturating_mul(PER_CONNECTION)),
                ("TLS", secured.saturating_mul(tls::PER_CONNECTION)),
                (
                    "database",
                    if state {
                        crate::state::MEMORY + limits.tasks as usize * PER_SAVED
                    } else {
                        0
                    },
                ),
                ("turns", turns.saturating_mul(PER_TURN).saturating_add(demand.bytes + ledger)),
                ("discovery", if directory.server.discovery { mdns } else { 0 }),
                ("nostr", demand.relays),
            ],
        }
    }

    pub(super) fn total(&self) -> Size {
        Size(self.parts.iter().fold(0, |sum: usize, (_, bytes)| sum.saturating_add(*bytes)))
    }
}
