//! The most memory that the process will use: the sum of what each part states.

use super::delegation::{LEDGER_MEMORY, MAX_DEPTH};
use super::{AgentMemory, Limits, Profile};
use crate::base::{Size, WINDOW};
use crate::net::{SOCKET_BUFFER, tls};

/// The code, the stack, the runtime and the allocator's slack.
const PROGRAM: Size = Size::mib(7);

/// A turn's two pipe buffers, its log line and its own state.
const PER_TURN: usize = 2 * WINDOW + 16 * 1024;

/// hyper's two buffers, and a piece of the reply as it is read.
const PER_OUTGOING: usize = 2 * SOCKET_BUFFER + WINDOW;

pub(crate) struct Ceiling {
    /// In the order that they were first named.
    rows: Vec<(&'static str, usize)>,
    /// How many more connections `limits.connections` lets the node open.
    outgoing_left: usize,
    has_ledger: bool,
}

impl Ceiling {
    pub(crate) fn new(limits: &Limits) -> Self {
        let rows =
            vec![("program", PROGRAM.0), ("store", limits.store.0), ("buffers", limits.buffers.0)];
        Self { rows, outgoing_left: limits.connections, has_ledger: false }
    }

    /// Adds `count` things of `each` bytes to a row.
    pub(crate) fn add(&mut self, row: &'static str, count: usize, each: usize) {
        let bytes = count.saturating_mul(each);
        match self.rows.iter_mut().find(|(known, _)| *known == row) {
            Some((_, sum)) => *sum = sum.saturating_add(bytes),
            None => self.rows.push((row, bytes)),
        }
    }

    /// Adds connections that are taken from the hub's budget of outgoing ones.
    pub(crate) fn add_outgoing(&mut self, count: usize) {
        let count = count.min(self.outgoing_left);
        self.outgoing_left -= count;
        self.add("connections", count, PER_OUTGOING);
        self.add("TLS", count, tls::MEMORY);
    }

    pub(crate) fn add_agent(&mut self, profile: &Profile, concurrency: u32, memory: AgentMemory) {
        // The ledger may start that many out of turn.
        let turns = concurrency as usize + if profile.passes_work_on() { MAX_DEPTH } else { 0 };
        self.add("turns", turns, PER_TURN + memory.per_turn);
        self.add("turns", 1, memory.fixed);
        if memory.calls_out {
            self.add_outgoing(turns);
        }
        if profile.passes_work_on() && !std::mem::replace(&mut self.has_ledger, true) {
            self.add("turns", 1, LEDGER_MEMORY);
        }
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = (&'static str, Size)> {
        self.rows.iter().map(|&(name, bytes)| (name, Size(bytes)))
    }

    pub(crate) fn total(&self) -> Size {
        Size(self.rows.iter().fold(0, |sum: usize, (_, bytes)| sum.saturating_add(*bytes)))
    }
}
