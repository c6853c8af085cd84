//! A task's row in the index, and its life from creation to removal.

use bytemuck::{Pod, Zeroable};

use super::list::Links;
use super::{List, Memory, Pos, Queue, Store, queue};
use crate::model::{AgentId, CallerId, TaskId, TaskState};

/// A slot's number, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C, packed)]
pub(crate) struct Index(u32);

impl Index {
    pub(crate) const NONE: Self = Self(0);

    pub(crate) fn some(self) -> Option<Self> {
        (self != Self::NONE).then_some(self)
    }

    pub(crate) fn row(self) -> usize {
        self.0 as usize - 1
    }
}

/// A handle that notices when its slot has gone to another task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Key {
    pub(crate) index: Index,
    /// The store's sequence number when the handle was made. No later task is this one.
    pub(crate) as_of: u64,
}

/// One caller's dealings with one agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scope {
    pub(crate) caller: CallerId,
    pub(crate) agent: AgentId,
}

#[derive(Clone, Copy)]
pub(crate) enum Mark {
    /// Someone has been told of the task, so a direct reply can no longer stand in for it.
    Shown = 1,
    /// The agent replied without a task. The slot stays, so that a retry gets the same reply.
    Direct = 2,
    /// It has a change that nobody may be told of until the host has saved it.
    Held = 4,
    /// The host has saved it at least once, so its caller may know of it.
    OnDisk = 8,
    /// It is held, and the disk has no room for it, though it may have for others.
    Unsavable = 16,
    /// It is from before the last start, so its times are not known.
    Restored = 32,
    /// It has led to a task that its log does not list.
    TreeIsCut = 64,
    /// Its log has a subject.
    HasSubject = 128,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(crate) struct Slot {
    id: [u8; 16],
    /// The hash that a retry of the first message would have, or 0.
    pub(super) retry: u64,
    /// The sequence number at creation, or 0 if the slot is free.
    pub(crate) born: u64,
    /// The sequence number of the last change of status.
    pub(crate) sequence: u64,
    pub(crate) created: u64,
    /// When the task entered its stage, on the monotonic clock.
    pub(crate) since: u64,
    /// When a reader last had reason to be here.
    pub(crate) read_at: u64,
    caller: u16,
    agent: u16,
    state: u8,
    marks: u8,
    /// How many cursors are open.
    pub(crate) pins: u32,
    /// How many of them wait at the end of the log.
    pub(crate) caught_up: u32,
    /// The latest record that was written over others: its ordinal, and where it is.
    pub(super) rewritten: u32,
    pub(super) rewritten_at: Pos,

    /// The log starts with the context id.
    pub(crate) head: Pos,
    pub(crate) tail: Pos,
    pub(super) blocks: u32,
    /// Blocks set aside for this task and not yet used.
    pub(super) credit: u32,
    pub(crate) records: u32,
    pub(crate) status: Pos,
    /// The message that began the current turn.
    pub(crate) input: Pos,
    pub(crate) metadata: Pos,
    pub(crate) first_message: Pos,
    pub(super) last_message: Pos,
    pub(crate) messages: u32,
    pub(crate) first_artifact: Pos,
    pub(crate) first_webhook: Pos,
    /// The first of the records that the host keeps with the task.
    pub(crate) private: Pos,

    pub(super) stage: Links,
    pub(super) recent: Links,
    next_free: Index,
    pub(super) next_in: [Index; queue::COUNT],
}

impl Slot {
    pub(crate) fn id(&self) -> TaskId {
        TaskId(self.id)
    }

    pub(crate) fn scope(&self) -> Scope {
        Scope { caller: CallerId(self.caller), agent: AgentId(self.agent) }
    }

    pub(crate) fn state(&self) -> TaskState {
        TaskState::from_number(self.state).unwrap_or(TaskState::Unknown)
    }

    pub(crate) fn is(&self, mark: Mark) -> bool {
        self.marks & mark as u8 != 0
    }

    fn unmark(&mut self, mark: Mark) {
        self.marks &= !(mark as u8);
    }

    pub(crate) fn mark(&mut self, mark: Mark) {
        self.marks |= mark as u8;
    }

    pub(super) fn is_free(&self) -> bool {
        self.born == 0
    }

    /// Every task is on exactly one of these lists.
    fn stage(&self) -> List {
        let scope = self.scope();
        match self.state() {
            TaskState::Submitted => List::Queued(scope),
            state if state.is_terminal() => List::Finished(scope),
            state if state.is_interrupted() => List::Parked(scope),
            _ => List::Running(scope.agent),
        }
    }
}

impl<M: Memory> Store<M> {
    #[inline]
    pub(crate) fn slot(&self, index: Index) -> &Slot {
        self.row(self.slots, index.row())
    }

    #[inline]
    pub(crate) fn slot_mut(&mut self, index: Index) -> &mut Slot {
        self.row_mut(self.slots, index.row())
    }

    pub(crate) fn key(&self, index: Index) -> Key {
        Key { index, as_of: self.sequence }
    }

    /// The handle's task, unless it has been evicted.
    #[inline]
    pub(crate) fn resolve(&self, key: Key) -> Option<Index> {
        let touched = (1..=self.slots_touched).contains(&{ key.index.0 });
        (touched && (1..=key.as_of).contains(&{ self.slot(key.index).born })).then_some(key.index)
    }

    /// Makes a submitted task with an empty log. Room for it and its `credit` has been made.
    pub(super) fn create(
        &mut self,
        scope: Scope,
        id: TaskId,
        retry: u64,
        credit: u32,
        now: u64,
    ) -> Index {
        let index = self.take_slot();
        let head = self.take_block();
        self.callers_seen = self.callers_seen.max(scope.caller.0 + 1);
        self.sequence += 1;
        let sequence = self.sequence;
        self.recount(index, |slot| {
            *slot = Slot {
                id: id.0,
                retry,
                born: sequence,
                sequence,
                created: now,
                since: now,
                caller: scope.caller.0,
                agent: scope.agent.0,
                state: TaskState::Submitted as u8,
                head,
                tail: head,
                blocks: 1,
                credit: credit - 1,
                // The slot's last task may have left it in a queue.
                next_in: slot.next_in,
                ..Slot::zeroed()
            };
        });
        self.push(List::Queued(scope), index);
        self.push(List::Recent(scope), index);
        self.add_to_index(index);
        index
    }

    fn take_slot(&mut self) -> Index {
        if let Some(index) = self.free_slots.some() {
            self.free_slots = self.slot(index).next_free;
            return index;
        }
        self.slots_touched += 1;
        let index = Index(self.slots_touched);
        *self.slot_mut(index) = Slot::zeroed();
        index
    }

    /// Moves a task to `state`, and to the lists that go with it.
    pub(super) fn set_state(&mut self, index: Index, state: TaskState, now: u64) {
        let before = self.slot(index).stage();
        self.sequence += 1;
        let sequence = self.sequence;
        self.recount(index, |slot| {
            slot.state = state as u8;
            slot.sequence = sequence;
            slot.read_at = now;
            slot.credit = slot.credit.min(super::room::most_credit(state));
        });
        let slot = self.slot(index);
        let (after, recent, listed) =
            (slot.stage(), List::Recent(slot.scope()), !slot.is(Mark::Direct));
        if after != before {
            self.unlink(before, index);
            self.push(after, index);
            self.slot_mut(index).since = now;
        }
        if listed && self.newest_first(recent).next() != Some(index) {
            self.unlink(recent, index);
            self.push(recent, index);
        }
    }

    /// Lets out the opening snapshot of any stream that waits on the task.
    pub(crate) fn show(&mut self, index: Index) {
        if !self.slot(index).is(Mark::Shown) {
            self.slot_mut(index).mark(Mark::Shown);
            self.note_change(index);
        }
    }

    /// Makes a task absent to everything but a retry.
    pub(crate) fn hide(&mut self, index: Index) {
        if !self.slot(index).is(Mark::Direct) {
            self.unlink(List::Recent(self.slot(index).scope()), index);
            self.slot_mut(index).mark(Mark::Direct);
        }
    }

    pub(crate) fn remove(&mut self, index: Index) {
        self.hide(index);
        self.unlink(self.slot(index).stage(), index);
        self.remove_from_index(index);
        let Slot { head, tail, .. } = *self.slot(index);
        self.free_chain(head, tail);
        self.note_change(index);
        self.note_unsaved(index);
        let next_free = core::mem::replace(&mut self.free_slots, index);
        self.recount(index, |slot| {
            slot.born = 0;
            slot.next_free = next_free;
        });
    }

    pub(super) fn note_change(&mut self, index: Index) {
        self.enqueue(Queue::Changed, index);
    }

    /// Has the host save the slot, if it saves any.
    pub(crate) fn note_unsaved(&mut self, index: Index) {
        if self.shape.durable && !self.restoring {
            self.enqueue(Queue::Unsaved, index);
        }
    }

    /// Like [`note_unsaved`](Self::note_unsaved), and holds the task back until it is saved.
    pub(crate) fn hold(&mut self, index: Index) {
        self.note_unsaved(index);
        if self.is_queued(Queue::Unsaved, index) {
            self.slot_mut(index).mark(Mark::Held);
        }
    }

    /// Whether the task is held for a save that has failed, so that nobody should wait for it.
    pub(crate) fn is_stranded(&self, index: Index) -> bool {
        let slot = self.slot(index);
        slot.is(Mark::Held) && (self.disk_failing || slot.is(Mark::Unsavable))
    }

    pub(crate) fn release(&mut self, index: Index) {
        self.slot_mut(index).unmark(Mark::Held);
        self.slot_mut(index).unmark(Mark::Unsavable);
        if self.slot(index).first_webhook != Pos::NONE {
            self.note_owing(index, 0);
        }
    }
}
