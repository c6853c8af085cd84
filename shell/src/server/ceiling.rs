//! The most memory that the process will use, worked out from the limits.

use a2a_mote_core::node::AgentLimits;

use super::connection::HYPER_BUFFER;
use super::connections::SPARE;
use crate::config::{Limits, Size};
use crate::hub::WINDOW;

/// The code, the stack, the runtime and the allocator's slack.
const PROGRAM: Size = Size::mib(7);

/// hyper's read buffer, its write queue (which can pass the cap by one window), and the
/// connection's own state with a request's headers.
const PER_CONNECTION: usize = 2 * HYPER_BUFFER + WINDOW + 16 * 1024;

/// A turn's two pipe buffers, its log line and its own state.
const PER_TURN: usize = 2 * WINDOW + 16 * 1024;

pub(super) struct Ceiling {
    parts: [(&'static str, usize); 5],
}

impl Ceiling {
    pub(super) fn new(limits: &Limits, agents: &[AgentLimits]) -> Self {
        let turns: usize = agents.iter().map(|agent| agent.concurrency as usize).sum();
        Self {
            parts: [
                ("program", PROGRAM.0),
                ("store", limits.store.0),
                ("buffers", limits.buffers.0),
                ("connections", (limits.connections + SPARE).saturating_mul(PER_CONNECTION)),
                ("turns", turns.saturating_mul(PER_TURN)),
            ],
        }
    }

    pub(super) fn total(&self) -> Size {
        Size(self.parts.iter().fold(0, |sum: usize, (_, bytes)| sum.saturating_add(*bytes)))
    }
}
