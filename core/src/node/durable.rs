//! Keeping tasks across a restart: what the host must save, and when a caller may be told.
//!
//! With [`Limits::durable`](super::Limits::durable), a new message, a settled status and a change of
//! webhooks each hold their task back until the host has saved it. Until then its turn does not
//! start and no reply shows it. Streamed output holds nothing back: it is saved with the next status.
//!
//! A host saves the whole task each time. The shell saves only its `Changes`.

use super::reply::{Plan, Shape};
use super::{Memory, Node, Now, Reply};
use crate::json::Out;
use crate::model::{AgentId, CallerId, Error, ErrorKind, Subject, TaskState};
use crate::store::{Flag, Header, Index, Key, Mark, Pos, Queue, WebhookRecord};
use crate::wire::{Framing, Version};

pub(super) const CANNOT_SAVE: Error = Error::new(
    ErrorKind::Busy,
    "the node cannot write to its disk, so it takes no new work; see its log",
);

const NO_ROOM_ON_DISK: Error = Error::new(
    ErrorKind::Busy,
    "the node cannot write to its disk, which has no room for this message; it was not run",
);
const NOT_YET_SAVED: Error = Error::new(
    ErrorKind::Busy,
    "the node cannot write to its disk, which has no room for this task; it is kept, so free some room and repeat this request",
);
const EVICTED: Error =
    Error::new(ErrorKind::Busy, "the task was evicted before its reply was read");

/// One of the node's places for a task, which differs from what the host has saved for it.
#[derive(Debug)]
#[must_use = "give it to `Node::end_save`"]
pub struct Save {
    pub(super) key: Key,
    /// Where the record of its latest status ends.
    pub(super) until: Pos,
    generation: u64,
    task: Option<Saved>,
}

impl Save {
    /// The place, from 0 to one less than [`Limits::tasks`](super::Limits::tasks).
    pub fn place(&self) -> usize {
        self.key.index.row()
    }

    /// Tells its task from any other that the place has had in this run. 0 if it is empty.
    #[doc(hidden)]
    pub const fn generation(&self) -> u64 {
        self.generation
    }

    /// What is there now. None says to delete what was.
    pub const fn task(&self) -> Option<Saved> {
        self.task
    }
}

/// What must be kept of a task, besides its JSON and its webhooks.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Saved {
    /// Whose it is.
    pub caller: CallerId,
    /// Which of that caller's subjects has it.
    #[doc(hidden)]
    pub subject: Subject,
    /// Its agent.
    pub agent: AgentId,
    /// Its place in the order of changes. Tasks must be restored in this order.
    pub sequence: u64,
    /// Whether its first message named the context, as a retry of it will.
    pub named_context: bool,
    /// Whether it only holds a direct reply, for retries.
    pub direct: bool,
}

impl Saved {
    /// An ordinary task, whose context the node made.
    pub const fn new(caller: CallerId, agent: AgentId, sequence: u64) -> Self {
        Self {
            caller,
            subject: Subject::NONE,
            agent,
            sequence,
            named_context: false,
            direct: false,
        }
    }
}

impl<M: Memory> Node<M> {
    /// Whether [`poll_save`](Self::poll_save) has anything.
    pub fn has_unsaved(&self) -> bool {
        self.store.queue_len(Queue::Unsaved) > 0
    }

    /// The next place to save. Take them all at once, and delete what has gone from them no later
    /// than the rest is saved, so that what is on disk fits the store.
    ///
    /// If a place comes again before its save has ended, drop the earlier [`Save`].
    pub fn poll_save(&mut self) -> Option<Save> {
        let key = self.store.dequeue(Queue::Unsaved).map(|index| self.store.key(index))?;
        let task = self.store.resolve(key).map(|index| {
            let slot = self.store.slot(index);
            Saved {
                named_context: self
                    .store
                    .record::<Header>(slot.first_message)
                    .has(Flag::NamedContext),
                direct: slot.is(Mark::Direct),
                subject: self.store.subject(index),
                ..Saved::new(slot.scope().caller, slot.scope().agent, slot.sequence)
            }
        });
        let (until, generation) = self.store.resolve(key).map_or((Pos::NONE, 0), |index| {
            let slot = self.store.slot(index);
            (self.store.record::<Header>(slot.status).end, slot.born)
        });
        Some(Save { key, until, generation, task })
    }

    /// Whether the place will come again. What it holds now may then have taken another task's room.
    #[doc(hidden)]
    pub fn is_superseded(&self, save: &Save) -> bool {
        self.store.is_queued(Queue::Unsaved, save.key.index)
    }

    /// Even a refusal may tell of a task's state, so one that cannot be saved gets no other answer.
    pub(super) fn unless_stranded(&self, index: Index) -> Result<Index, Error> {
        if self.store.is_stranded(index) { Err(NOT_YET_SAVED) } else { Ok(index) }
    }

    /// The task as it is now, in 1.0 JSON. It never waits. None if the place is empty.
    pub fn open_save(&mut self, save: &Save, now: Now) -> Option<Reply> {
        let plan = Plan::new(&self.store, self.store.resolve(save.key)?, None);
        let plan = Plan { shape: Shape::Task, to_caller: false, is_for_saving: true, ..plan };
        Some(self.open(plan, Framing::PLAIN, now))
    }

    /// Copies out the task's webhook number `number`, for [`Webhook::from_copy`](crate::model::Webhook::from_copy).
    /// Returns the version that it was set in, and whether it is owed a notification.
    pub fn copy_saved_webhook(
        &self,
        save: &Save,
        number: usize,
        out: Out<'_>,
    ) -> Option<(Version, bool)> {
        let index = self.store.resolve(save.key)?;
        let at = self.store.webhooks(index).nth(number)?;
        let record: WebhookRecord = self.store.record(at);
        self.store.pass(&mut self.store.fields_of(at), record.len as usize, out);
        Some((Version::of_webhook(record.whole_task != 0), self.owed(index, at).is_some()))
    }

    /// Copies out the task's [note](Self::set_note), if it has one.
    #[doc(hidden)]
    pub fn copy_saved_note(&self, save: &Save, out: Out<'_>) {
        self.store.resolve(save.key).inspect(|&index| self.pass_note(index, out));
    }

    /// Says that the disk has no room for this task, though it may have for others. Its replies are
    /// cut until the host [ends](Self::end_save) the save. A task that has yet to run is dropped.
    #[doc(hidden)]
    pub fn defer_save(&mut self, save: &Save) {
        self.store.disk_failing = false;
        let Some(index) = self.store.resolve(save.key) else { return };
        self.store.slot_mut(index).mark(Mark::Unsavable);
        self.drop_if_new(index);
        self.store.enqueue(Queue::Changed, index);
    }

    /// Its caller is about to be refused, so it must never run.
    fn drop_if_new(&mut self, index: Index) {
        let slot = *self.store.slot(index);
        if !slot.is(Mark::OnDisk) && slot.state() == TaskState::Submitted {
            self.agent_mut(slot.scope().agent).queued -= 1;
            self.store.remove(index);
        }
    }

    /// Says whether the place is now on disk. If not it comes again, and until a save succeeds the
    /// node refuses new work and cuts off the replies that were held back.
    pub fn end_save(&mut self, save: Save, saved: bool) {
        self.store.disk_failing = !saved;
        if !saved {
            self.store.enqueue(Queue::Unsaved, save.key.index);
        }
        let Some(index) = self.store.resolve(save.key) else { return };
        if saved {
            self.store.slot_mut(index).mark(Mark::OnDisk);
        }
        if self.store.is_queued(Queue::Unsaved, index) {
            self.drop_if_new(index);
        } else {
            self.store.release(index);
        }
        self.store.enqueue(Queue::Changed, index);
    }

    /// Why a reply was [`Cut`](super::Progress::Cut).
    pub fn why_cut(&self) -> Error {
        if self.store.disk_failing { CANNOT_SAVE } else { EVICTED }
    }

    /// Why this reply was [`Cut`](super::Progress::Cut).
    #[doc(hidden)]
    pub fn why_reply_cut(&self, reply: &Reply) -> Error {
        // An evicted task had ended, so its reply had begun.
        match (self.store.disk_failing, self.is_still_there(reply)) {
            (false, true) => NOT_YET_SAVED,
            (false, false) if !reply.has_begun() && self.store.is_durable() => NO_ROOM_ON_DISK,
            _ => self.why_cut(),
        }
    }
}
