//! A task's webhooks.
//!
//! A webhook is a record in its task's log, and holds its own place in that log.

use bytemuck::{Pod, Zeroable};

use super::room::RESERVE;
use super::{Draft, Header, Index, Memory, NoRoom, Pos, Queue, Store};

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
    /// It is owed events from before a restart, which only the whole task can make up for.
    pub(crate) missed: u8,
}

impl WebhookRecord {
    pub(crate) const IN_FLIGHT: u64 = u64::MAX;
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
        self.hold(index);
        Ok(at)
    }

    /// Has the task looked at again by `due`.
    pub(crate) fn note_owing(&mut self, index: Index, due: u64) {
        self.owing_due = self.owing_due.min(due);
        self.enqueue(Queue::Owing, index);
    }
}
