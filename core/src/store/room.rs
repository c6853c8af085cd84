//! Who holds how much, and who may have more.
//!
//! Half of the blocks and slots are split evenly among the callers, and the other half is common.
//! Only unfinished tasks count against a share, because finished ones can always be evicted.

use bytemuck::{Pod, Zeroable};

use super::blocks::{BLOCK, PAYLOAD};
use super::{Index, Memory, Scope, Slot, Store};
use crate::model::{CallerId, TaskState};

/// Blocks that an unfinished task keeps in hand, so that it can always be cancelled or failed.
pub(super) const RESERVE: u32 = 2;
pub(crate) const RESERVE_BYTES: usize = RESERVE as usize * PAYLOAD;

/// Nothing can be evicted now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Full;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NoRoom {
    Now,
    /// The task would pass the size limit for one task.
    Ever,
    /// Inside a task, the JSON would be nested too deeply to be read back.
    TooDeep,
}

impl From<Full> for NoRoom {
    fn from(_: Full) -> Self {
        Self::Now
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, packed)]
pub(super) struct Usage {
    pub(super) blocks: u32,
    pub(super) tasks: u32,
}

impl Usage {
    pub(super) const NONE: Self = Self { blocks: 0, tasks: 0 };

    pub(super) fn of(slot: &Slot) -> Self {
        if slot.is_free() {
            Self::NONE
        } else {
            Self { blocks: slot.blocks + slot.credit, tasks: 1 }
        }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            blocks: self.blocks.saturating_add(other.blocks),
            tasks: self.tasks.saturating_add(other.tasks),
        }
    }

    /// What there is beyond `other`, in each measure.
    pub(super) fn beyond(self, other: Self) -> Self {
        Self {
            blocks: self.blocks.saturating_sub(other.blocks),
            tasks: self.tasks.saturating_sub(other.tasks),
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(super) struct Account {
    pub(super) held: Usage,
    unfinished: Usage,
}

/// One caller's tasks with one agent.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(super) struct Holding {
    pub(super) held: Usage,
    pub(super) evicted: u64,
}

/// A task gives back what it no longer needs: a waiting one keeps only its reserve.
pub(super) const fn most_credit(state: TaskState) -> u32 {
    match state {
        _ if state.is_terminal() => 0,
        _ if state.is_interrupted() => RESERVE,
        _ => u32::MAX,
    }
}

impl<M: Memory> Store<M> {
    pub(super) fn capacity(&self) -> Usage {
        Usage { blocks: self.blocks.count, tasks: self.shape.tasks }
    }

    /// One task may use half of the blocks.
    pub(super) fn task_limit(&self) -> u32 {
        self.blocks.count / 2
    }

    pub(crate) fn task_limit_bytes(&self) -> usize {
        self.task_limit() as usize * PAYLOAD
    }

    #[inline]
    pub(super) fn account(&self, caller: CallerId) -> &Account {
        self.row(self.accounts, caller.0.into())
    }

    /// Changes a slot, and keeps the books.
    pub(super) fn recount(&mut self, index: Index, change: impl FnOnce(&mut Slot)) {
        let weigh = |slot: &Slot| Account {
            held: Usage::of(slot),
            unfinished: if slot.state().is_terminal() { Usage::NONE } else { Usage::of(slot) },
        };
        let slot = self.slot_mut(index);
        let before = weigh(slot);
        change(slot);
        let (after, scope) = (weigh(slot), slot.scope());
        let holding = self.holding_mut(scope);
        holding.held = holding.held.plus(after.held).beyond(before.held);
        self.book(scope.caller, before, after);
    }

    pub(super) fn holding(&self, scope: Scope) -> &Holding {
        self.row(self.holdings, self.shape.row_of(scope))
    }

    pub(super) fn holding_mut(&mut self, scope: Scope) -> &mut Holding {
        self.row_mut(self.holdings, self.shape.row_of(scope))
    }

    fn book(&mut self, caller: CallerId, before: Account, after: Account) {
        let old = *self.account(caller);
        let new = Account {
            held: old.held.plus(after.held).beyond(before.held),
            unfinished: old.unfinished.plus(after.unfinished).beyond(before.unfinished),
        };
        self.beyond_shares = self.beyond_shares_if(caller, new.unfinished);
        self.held = self.held.plus(after.held).beyond(before.held);
        *self.row_mut(self.accounts, caller.0.into()) = new;
        debug_assert_eq!(self.held.beyond(self.capacity()), Usage::NONE);
    }

    fn share(&self) -> Usage {
        let parts = 2 * u32::from(self.shape.sharing);
        Usage { blocks: self.blocks.count / parts, tasks: self.shape.tasks / parts }
    }

    fn share_of(&self, caller: CallerId) -> Usage {
        if caller.0 < self.shape.sharing { self.share() } else { Usage::NONE }
    }

    /// Whether all that `caller` holds, finished or not, would fit its share with `more`.
    pub(super) fn is_within_share(&self, caller: CallerId, more: Usage) -> bool {
        self.account(caller).held.plus(more).beyond(self.share_of(caller)) == Usage::NONE
    }

    /// How many tasks there are, and the bytes that they take.
    pub(crate) fn usage(&self) -> (u32, usize) {
        (self.held.tasks, self.held.blocks as usize * BLOCK)
    }

    #[inline]
    pub(super) fn beyond_share(&self, caller: CallerId) -> Usage {
        self.account(caller).unfinished.beyond(self.share_of(caller))
    }

    #[inline]
    fn beyond_shares_if(&self, caller: CallerId, unfinished: Usage) -> Usage {
        self.beyond_shares
            .plus(unfinished.beyond(self.share_of(caller)))
            .beyond(self.beyond_share(caller))
    }

    /// Whether `caller` can have `more` and leave every other caller its share.
    pub(super) fn leaves_shares(&self, caller: CallerId, more: Usage) -> bool {
        let (share, callers) = (self.share(), u32::from(self.shape.sharing));
        let common = self
            .capacity()
            .beyond(Usage { blocks: share.blocks * callers, tasks: share.tasks * callers });
        self.beyond_shares_if(caller, self.account(caller).unfinished.plus(more)).beyond(common)
            == Usage::NONE
    }
}
