//! The most memory that the process will use, worked out from the limits.

use a2a_mote_core::node::AgentLimits;

use super::compatibility::Enabled;
use super::connection::HYPER_BUFFER;
use super::connections::SPARE;
use super::push::MAX_POSTS;
use super::tls;
use crate::config::{Limits, Size};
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

pub(super) struct Ceiling {
    pub(super) parts: [(&'static str, usize); 7],
}

impl Ceiling {
    pub(super) fn new(
        limits: &Limits,
        agents: &[AgentLimits],
        enabled: &Enabled,
        outgoing: usize,
        state: bool,
    ) -> Self {
        let turns: usize = agents.iter().map(|agent| agent.concurrency as usize).sum();
        let incoming = limits.connections + SPARE;
        // Outgoing connections count among `connections`, but may need TLS when the listener does not.
        let outgoing = outgoing + if enabled.push { MAX_POSTS } else { 0 };
        let secured = if enabled.tls { incoming } else { outgoing.min(limits.connections) };
        Self {
            parts: [
                ("program", PROGRAM.0),
                ("store", limits.store.0),
                ("buffers", limits.buffers.0),
                ("connections", incoming.saturating_mul(PER_CONNECTION)),
                ("TLS", secured.saturating_mul(tls::PER_CONNECTION)),
                (
                    "database",
                    if state {
                        crate::state::MEMORY + limits.tasks as usize * PER_SAVED
                    } else {
                        0
                    },
                ),
                ("turns", turns.saturating_mul(PER_TURN)),
            ],
        }
    }

    pub(super) fn total(&self) -> Size {
        Size(self.parts.iter().fold(0, |sum: usize, (_, bytes)| sum.saturating_add(*bytes)))
    }
}
