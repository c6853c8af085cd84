//! Tasks, kept in one slice of the host's memory.
//!
//! The slice is cut into tables at start. Most of it is blocks of one size, which chain into each
//! task's append-only log, so nothing fragments. Slots and blocks are first touched when first
//! needed, so a host whose pages are lazy pays only for what it holds.

mod artifacts;
mod blocks;
mod evict;
mod index;
mod list;
mod log;
mod owner;
mod private;
mod queue;
mod record;
mod rewind;
mod room;
mod slot;
mod table;
mod webhooks;

pub(crate) use artifacts::Found;
pub(crate) use blocks::Pos;
use blocks::{BLOCK, Blocks};
pub(crate) use list::{Chain, List};
pub(crate) use log::Draft;
pub(crate) use queue::Queue;
use queue::Ring;
pub(crate) use record::{
    ArtifactRecord, FIELD_HEAD, Flag, Header, InputRecord, Kind, Private, StatusRecord, U48,
};
use room::{Account, Holding, Usage};
pub(crate) use room::{Full, NoRoom, RESERVE_BYTES};
pub(crate) use slot::{Index, Key, Mark, Scope, Slot};
pub(crate) use table::Table;
pub(crate) use webhooks::WebhookRecord;

pub(crate) use owner::Owner;

use crate::model::{AgentId, CallerId};

/// Memory that a node can live in: `&mut [u8]`, `[u8; N]` or `Box<[u8]>`. It need not be zeroed.
pub trait Memory: AsRef<[u8]> + AsMut<[u8]> {}

impl<T: AsRef<[u8]> + AsMut<[u8]>> Memory for T {}

/// Below this, not even a one-line task fits beside another.
const MIN_BLOCKS: usize = 16;

/// How many of each thing the store has rows for.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) tasks: u32,
    pub(crate) callers: u16,
    /// How many of them, from the first, have a reserved share.
    pub(crate) sharing: u16,
    pub(crate) agents: u16,
    /// How many of those, from the first, are in use.
    pub(crate) serving: u16,
    /// Milliseconds after which a waiting task may be evicted.
    pub(crate) keep_parked: u64,
    pub(crate) durable: bool,
    /// A secret, so that a requester who chooses its task ids cannot choose their buckets.
    #[cfg(feature = "mqtt")]
    pub(crate) id_key: u64,
}

impl Shape {
    fn scopes(self) -> usize {
        usize::from(self.callers).saturating_mul(self.agents.into())
    }

    #[inline]
    fn row_of(self, scope: Scope) -> usize {
        usize::from(scope.caller.0) * usize::from(self.agents) + usize::from(scope.agent.0)
    }
}

pub(crate) struct Store<M> {
    memory: M,
    shape: Shape,
    accounts: Table<Account>,
    holdings: Table<Holding>,
    chains: Table<Chain>,
    indexes: [Table<index::Row>; index::COUNT],
    slots: Table<Slot>,
    blocks: Blocks,
    /// How many slots have ever been used.
    slots_touched: u32,
    /// One more than the number of the last caller who has ever had a task.
    callers_seen: u16,
    free_slots: Index,
    rings: [Ring; queue::COUNT],
    /// No webhook needs looking at before this time.
    pub(crate) owing_due: u64,
    /// The host's last attempt to save failed.
    pub(crate) disk_failing: bool,
    /// A saved task is being rebuilt. It needs no room to grow, and may evict nothing.
    pub(crate) restoring: bool,
    /// Some task has had a subject, so a scope's lists may hold those of several owners.
    pub(crate) has_subjects: bool,
    /// Counts every change of status; it orders tasks without a clock.
    sequence: u64,
    held: Usage,
    /// What callers' unfinished tasks hold beyond their reserved shares.
    beyond_shares: Usage,
}

impl<M: Memory> Store<M> {
    /// Lays the store out after the first `taken` bytes. On failure, gives the bytes needed.
    pub(crate) fn new(mut memory: M, mut taken: usize, shape: Shape) -> Result<Self, usize> {
        let accounts = Table::carve(&mut taken, shape.callers.into());
        let holdings = Table::carve(&mut taken, shape.scopes());
        let chains = Table::carve(&mut taken, List::count(shape));
        let indexes = core::array::from_fn(|_| Table::carve(&mut taken, shape.tasks as usize));
        let zeroed = taken;
        let slots = Table::carve(&mut taken, shape.tasks as usize);
        let needed = taken.saturating_add(MIN_BLOCKS * BLOCK);
        let bytes = memory.as_mut();
        if bytes.len() < needed {
            return Err(needed);
        }
        // Writing zeros over zeros would make a lazy host find pages for them.
        bytes[..zeroed].iter_mut().filter(|byte| **byte != 0).for_each(|byte| *byte = 0);
        let blocks = Blocks::new(taken, bytes.len() - taken);
        Ok(Self {
            memory,
            shape,
            accounts,
            holdings,
            chains,
            indexes,
            slots,
            blocks,
            slots_touched: 0,
            callers_seen: 0,
            free_slots: Index::NONE,
            rings: [Ring::EMPTY; _],
            owing_due: u64::MAX,
            disk_failing: false,
            restoring: false,
            has_subjects: false,
            sequence: 0,
            held: Usage::default(),
            beyond_shares: Usage::default(),
        })
    }

    #[inline]
    pub(crate) fn row<T: bytemuck::Pod>(&self, table: Table<T>, row: usize) -> &T {
        table.get(self.memory.as_ref(), row)
    }

    #[inline]
    pub(crate) fn row_mut<T: bytemuck::Pod>(&mut self, table: Table<T>, row: usize) -> &mut T {
        table.get_mut(self.memory.as_mut(), row)
    }

    /// All who may have a task. Most rows are kept for callers that a host may add.
    pub(crate) fn callers(&self) -> impl ExactSizeIterator<Item = CallerId> + Clone + use<M> {
        (0..self.callers_seen).map(CallerId)
    }

    pub(crate) fn agents(&self) -> impl Iterator<Item = AgentId> + use<M> {
        (0..self.shape.serving).map(AgentId)
    }

    /// Takes that many agents' rows into use. None is ever given up, since it may have tasks.
    pub(crate) fn serve(&mut self, agents: u16) {
        self.shape.serving = agents.min(self.shape.agents).max(self.shape.serving);
    }

    pub(crate) fn scopes_of(&self, caller: CallerId) -> impl Iterator<Item = Scope> + use<M> {
        self.agents().map(move |agent| Scope { caller, agent })
    }

    /// The callers that have any task.
    pub(crate) fn holders(&self) -> impl Iterator<Item = CallerId> {
        self.callers().filter(|&caller| self.account(caller).held.tasks > 0)
    }

    pub(crate) const fn is_durable(&self) -> bool {
        self.shape.durable
    }

    pub(crate) fn knows(&self, scope: Scope) -> bool {
        scope.caller.0 < self.shape.callers && scope.agent.0 < self.shape.serving
    }
}
