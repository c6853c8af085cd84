//! A task's webhooks, and the queue of tasks that may owe one an update.
//!
//! A webhook is a record in its task's log, and holds its own place in that log.

use bytemuck::{Pod, Zeroable};

use super::room::RESERVE;
use super::{Draft, Header, Index, Mark, Memory, NoRoom, Pos, Store};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(crate) struct WebhookRecord {
    pub(crate) header: Header,
    /// The length of its fields.
    pub(crate) len: u32,
    /// The first record that it has not been sent.
    pub(crate) next: Pos,
    pub(crate) next_ordinal: u32,
    /// When it may next be tried, or [`IN_FLIGHT`](Self::IN_FLIGHT).
    pub(crate) due: u64,
    pub(crate) failures: u8,
    /// It gets the whole task at each change of status, instead of each event.
    pub(crate) whole_task: u8,
    pub(crate) deleted: u8,
}

impl WebhookRecord {
    pub(crate) const IN_FLIGHT: u64 = u64::MAX;
}

/// A ring of slots, through [`Slot::next_owing`](super::Slot::next_owing).
#[derive(Clone, Copy)]
pub(super) struct Owing {
    newest: Index,
    len: u32,
    /// No webhook needs looking at before this time.
    due: u64,
}

impl Owing {
    pub(super) const EMPTY: Self = Self { newest: Index::NONE, len: 0, due: u64::MAX };
}

impl<M: Memory> Store<M> {
    /// The task's webhooks that have not been deleted.
    pub(crate) fn webhooks(&self, index: Index) -> impl Iterator<Item = Pos> {
        self.siblings(self.slot(index).first_webhook)
            .filter(|&at| self.record::<WebhookRecord>(at).deleted == 0)
    }

    pub(crate) fn append_webhook(
        &mut self,
        index: Index,
        record: WebhookRecord,
        draft: Draft<'_>,
        now: u64,
    ) -> Result<Pos, NoRoom> {
        let reserve = if self.slot(index).state().is_terminal() { 0 } else { RESERVE + 1 };
        let record = WebhookRecord { len: draft.len as u32, ..record };
        let at = self.append(index, record, draft, reserve, now)?.at;
        match self.siblings(self.slot(index).first_webhook).last() {
            Some(last) => self.patch(last, |last: &mut Header| last.sibling = at),
            None => self.slot_mut(index).first_webhook = at,
        }
        self.note_owing(index, 0);
        Ok(at)
    }

    /// Has the task looked at again by `due`.
    pub(crate) fn note_owing(&mut self, index: Index, due: u64) {
        self.owing.due = self.owing.due.min(due);
        if self.slot(index).is(Mark::Owing) {
            return;
        }
        let oldest = match self.owing.newest.some() {
            Some(newest) => core::mem::replace(&mut self.slot_mut(newest).next_owing, index),
            None => index,
        };
        let slot = self.slot_mut(index);
        slot.mark(Mark::Owing);
        slot.next_owing = oldest;
        (self.owing.newest, self.owing.len) = (index, self.owing.len + 1);
    }

    pub(crate) fn owing_due(&self) -> u64 {
        self.owing.due
    }

    /// Starts a round of the queue, and returns how many tasks are in it.
    pub(crate) fn begin_round(&mut self) -> u32 {
        self.owing.due = u64::MAX;
        self.owing.len
    }

    /// Takes the oldest task off the queue. Its slot may be free by now, or another task's.
    pub(crate) fn pop_owing(&mut self) -> Option<Index> {
        let newest = self.owing.newest.some()?;
        let oldest = self.slot(newest).next_owing;
        self.slot_mut(newest).next_owing = self.slot(oldest).next_owing;
        self.slot_mut(oldest).unmark(Mark::Owing);
        self.owing.len -= 1;
        if oldest == newest {
            self.owing.newest = Index::NONE;
        }
        Some(oldest)
    }
}
