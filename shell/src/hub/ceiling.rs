//! The most memory that the process will use: the sum of what each part states.

use super::delegation::{LEDGER_MEMORY, MAX_DEPTH};
use super::{Crew, Limits, ProcessUse, SIDE_CONNECTIONS};
use crate::base::{Size, WINDOW};
use crate::net::{SOCKET_BUFFER, tls};

/// The code, the stacks, the runtime, the log's queue and the allocator's slack.
const PROGRAM: Size = Size::mib(7);

/// A turn's own state, and a command's two pipe buffers.
const PER_TURN: usize = 16 * 1024;
const PIPES: usize = 2 * WINDOW;

/// hyper's two buffers, and a piece of the reply as it is read.
const PER_OUTGOING: usize = 2 * SOCKET_BUFFER + WINDOW;

/// The standard streams, the runtime, listeners, lookups, the databases, mDNS and a starting command.
const OWN_DESCRIPTORS: usize = 64;
/// Three pipes, and the process itself.
const PER_COMMAND: usize = 4;

#[derive(Clone)]
pub(crate) struct Ceiling {
    /// In the order that they were first named.
    rows: Vec<(&'static str, usize)>,
    has_ledger: bool,
    has_side_connections: bool,
    /// The most files, sockets and pipes that are open at once, besides incoming connections.
    pub(crate) descriptors: usize,
    /// How many connections out it counts.
    pub(crate) outgoing: usize,
    /// The most that parts add to the status page, or to the metrics.
    pub(crate) on_pages: usize,
}

impl Ceiling {
    pub(crate) fn new(limits: &Limits) -> Self {
        let rows = vec![
            ("program", PROGRAM.0),
            ("store", limits.store.0),
            ("buffers", limits.buffers.0),
            ("connections", 0),
            ("TLS", 0),
            ("turns", 0),
        ];
        let descriptors = OWN_DESCRIPTORS + PER_COMMAND * usize::from(limits.processes.get());
        let (has_ledger, has_side_connections, outgoing, on_pages) = Default::default();
        Self { rows, has_ledger, has_side_connections, descriptors, outgoing, on_pages }
    }

    /// Adds `count` things of `each` bytes to a row.
    pub(crate) fn add(&mut self, row: &'static str, count: usize, each: usize) {
        let bytes = count.saturating_mul(each);
        match self.rows.iter_mut().find(|(known, _)| *known == row) {
            Some((_, sum)) => *sum = sum.saturating_add(bytes),
            None => self.rows.push((row, bytes)),
        }
    }

    pub(crate) fn add_outgoing(&mut self, count: usize) {
        self.descriptors = self.descriptors.saturating_add(count);
        self.outgoing = self.outgoing.saturating_add(count);
        self.add("connections", count, PER_OUTGOING);
        self.add("TLS", count, tls::MEMORY);
    }

    /// With as many turns as it can have, or `most_turns` if that is fewer.
    pub(super) fn add_agent(&mut self, crew: &Crew, most_turns: usize) {
        let Crew { profile, needs, .. } = crew;
        // The ledger may start that many out of turn.
        let out_of_turn = if profile.passes_work_on() { MAX_DEPTH } else { 0 };
        let turns = (crew.concurrency() + out_of_turn).min(most_turns);
        self.add("turns", turns, PER_TURN + needs.per_turn);
        self.add("turns", turns, if needs.process == ProcessUse::Never { 0 } else { PIPES });
        self.add("turns", 1, needs.fixed);
        if needs.calls_out {
            self.add_outgoing(turns + usize::from(needs.listens));
        }
        if profile.relayed_skills().is_some() {
            self.add("turns", 1, super::RelayedSkills::MEMORY);
            self.add_outgoing(1);
        }
        if needs.calls_aside && !std::mem::replace(&mut self.has_side_connections, true) {
            self.add_outgoing(SIDE_CONNECTIONS);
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
