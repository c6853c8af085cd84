//! Replies: cursors that turn a log into JSON, a window at a time.
//!
//! Three machines nest. [`outline`] frames the reply and walks a stream's events or a page's tasks.
//! [`fold`] shows one task as of a snapshot. [`run`] copies stored fields. A step of the outer two
//! writes a short piece and depends only on the cursor, so a piece that straddles two windows is
//! simply produced twice.

mod base64;
mod changes;
mod fold;
mod gather;
mod gathered;
mod outline;
mod run;
mod standing;
mod webhooks;

pub use changes::Changes;
use fold::Fold;
pub(super) use fold::Snapshot;
pub use gather::Gather;
use gather::MaybeGathering;
use outline::Step;
use run::Run;

use super::{Memory, Node, Now, Topic};
use crate::json::{Out, Window};
use crate::model::{Body, Field};
use crate::store::{Index, Key, Pos, Store};
use crate::wire::{Dialect, Framing, MAX_PAGE, ResponseHead};

/// No step writes more: an envelope with its id, a task's ids and a status.
const MAX_PIECE: usize = 1024;

/// What [`Node::read`] stopped at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// The buffer is full, or an [event has ended](Reply::ends_event). Read again.
    More,
    /// There is nothing more until the reply's [`Topic`] changes. A stream is between two events.
    Waiting,
    /// The reply is whole.
    Done,
    /// The reader stalled and its task was evicted, or the task cannot be saved. Drop the connection.
    Cut,
}

/// A successful answer that is yet to be read. It holds no content, and pins its tasks.
#[derive(Debug)]
#[must_use = "give it to `Node::close`, or its tasks stay pinned"]
pub struct Reply {
    plan: Plan,
    framing: Framing,
    cursor: Cursor,
    /// How many records the log had when this was last counted as waiting at its end.
    caught_up: Option<u32>,
}

impl Reply {
    /// The status and headers.
    pub fn head(&self) -> ResponseHead {
        self.framing.head()
    }

    /// Whether the last read ended a response: the only one, or one event of a stream.
    ///
    /// This is for the reply to a [`Call::new`](crate::wire::Call::new), of which no read gives
    /// bytes of two events.
    pub const fn ends_event(&self) -> bool {
        self.cursor.ends_event
    }

    pub(super) fn has_begun(&self) -> bool {
        !matches!(self.cursor.step, Step::Begin)
    }

    /// What [`Node::poll_changed`] gives when a waiting reply may have more.
    pub const fn topic(&self) -> Topic {
        Topic(self.cursor.task)
    }
}

/// What [`Node::measure`] has counted.
#[doc(hidden)]
#[derive(Debug, Default)]
pub struct Measure {
    pub len: usize,
    cursor: Option<Cursor>,
}

/// What a reply is to show.
#[derive(Debug)]
pub(super) struct Plan {
    pub(super) shape: Shape,
    pub(super) key: Key,
    pub(super) snapshot: Snapshot,
    pub(super) history: Option<u32>,
    /// A caller may be shown only what has been saved.
    pub(super) to_caller: bool,
    /// See [`View::is_for_saving`].
    pub(super) is_for_saving: bool,
}

#[derive(Debug)]
pub(super) enum Shape {
    /// The task, bare.
    Task,
    /// The task or a direct reply; if `blocking`, once the turn is over.
    Sent {
        blocking: bool,
    },
    /// The task and then its events. A retry of a settled task repeats the status, to end on it.
    Stream {
        repeat_status: bool,
        is_subscription: bool,
    },
    Page(Page),
    /// An input record and its task, for the agent.
    Input(Pos),
    /// The event of this record, alone.
    Event(Pos),
    Webhook(Pos),
    Webhooks,
    /// The result of an operation that has none.
    Nothing,
}

#[derive(Debug)]
pub(super) struct Page {
    pub(super) tasks: heapless::Vec<Index, MAX_PAGE, u8>,
    pub(super) next: Option<u64>,
    pub(super) total: u32,
    pub(super) size: u8,
    pub(super) artifacts: bool,
}

impl Plan {
    pub(super) fn new<M: Memory>(store: &Store<M>, index: Index, history: Option<u32>) -> Self {
        Self {
            shape: Shape::Task,
            key: store.key(index),
            snapshot: Snapshot::of(store.slot(index)),
            history,
            to_caller: true,
            is_for_saving: false,
        }
    }

    pub(super) fn page<M: Memory>(store: &Store<M>, page: Page, history: Option<u32>) -> Self {
        Self {
            shape: Shape::Page(page),
            key: store.key(Index::NONE),
            snapshot: Snapshot::default(),
            history,
            to_caller: true,
            is_for_saving: false,
        }
    }

    fn pinned(&self) -> impl Iterator<Item = Key> {
        let tasks = match &self.shape {
            Shape::Page(page) => &page.tasks[..],
            _ => core::slice::from_ref(&self.key.index),
        };
        tasks.iter().map(|&index| Key { index, ..self.key })
    }
}

#[derive(Clone, Copy, Debug)]
struct Cursor {
    /// The task being shown. A page moves it from one to the next.
    task: Index,
    step: Step,
    /// Runs before `step`.
    fold: Option<Fold>,
    /// Runs before `fold`.
    run: Run,
    /// See [`Window::sent`].
    sent: usize,
    ends_event: bool,
    gathering: MaybeGathering,
}

/// One task's log, and the dialect to show it in.
struct View<'a, M> {
    store: &'a Store<M>,
    task: Index,
    dialect: Dialect,
    /// What is saved must take no more room when it is restored, so its base64 gains no padding
    /// and its history no message.
    is_for_saving: bool,
}

impl<M: Memory> View<'_, M> {
    fn mark(&self, field: Field, out: Out<'_>) {
        if let Some((spelled, _)) = self.dialect.spell(field) {
            out(spelled.as_bytes());
        }
    }

    /// The task's id, spelled as `field`.
    fn task_id(&self, field: Field, out: Out<'_>) {
        self.dialect.write(
            field,
            Body::Text(self.store.slot(self.task).id().spell(&mut [0; _])),
            out,
        );
    }

    fn context_id(&self, out: Out<'_>) {
        self.stored_id(Field::ContextId, self.store.slot(self.task).head, out);
    }

    /// The id in the field at `at`, spelled as `field`.
    fn stored_id(&self, field: Field, mut at: Pos, out: Out<'_>) {
        let Some((prefix, suffix)) = self.dialect.spell(field) else { return };
        let (_, len) = self.store.field(&mut at);
        out(prefix.as_bytes());
        self.store.pass(&mut at, len, out);
        out(suffix.as_bytes());
    }
}

impl<M: Memory> Node<M> {
    pub(super) fn open(&mut self, plan: Plan, framing: Framing, now: Now) -> Reply {
        for key in plan.pinned() {
            let slot = self.store.slot_mut(key.index);
            slot.pins += 1;
            slot.read_at = now.millis;
        }
        let cursor = Cursor {
            task: plan.key.index,
            step: Step::Begin,
            fold: None,
            run: Run::DONE,
            sent: 0,
            ends_event: false,
            gathering: MaybeGathering::NONE,
        };
        Reply { plan, framing, cursor, caught_up: None }
    }

    /// Writes the reply's next bytes to the start of `buffer`, and returns how many.
    #[cfg_attr(feature = "boxed", inline(never))]
    pub fn read(&mut self, reply: &mut Reply, buffer: &mut [u8], now: Now) -> (usize, Progress) {
        if let Some(gathering) = reply.cursor.gathering.get_mut() {
            gathering.now = now.millis;
        }
        let (len, progress) = reply.cursor.fill(&self.store, &reply.plan, &reply.framing, buffer);
        if let Some(index) = self.store.resolve(Key { index: reply.cursor.task, ..reply.plan.key })
        {
            let slot = self.store.slot_mut(index);
            if len > 0 {
                slot.read_at = now.millis;
            }
            let at_end = reply.cursor.waits_at_end(&reply.plan, slot.records);
            if progress == Progress::Waiting
                && at_end
                && reply.caught_up.replace(slot.records) != Some(slot.records)
            {
                slot.caught_up += 1;
            }
        }
        (len, progress)
    }

    /// Counts bytes of the rest of a response or event, as many as `scratch` holds, and leaves the
    /// reply where it is. Returns whether there are more.
    #[doc(hidden)]
    pub fn measure(&self, reply: &Reply, rest: &mut Measure, scratch: &mut [u8]) -> bool {
        let cursor = rest.cursor.get_or_insert(reply.cursor);
        let (len, progress) = cursor.fill(&self.store, &reply.plan, &reply.framing, scratch);
        rest.len += len;
        progress == Progress::More && !cursor.ends_event
    }

    /// Whether the task that a reply has come to is in the store.
    pub(super) fn is_still_there(&self, reply: &Reply) -> bool {
        self.store.resolve(Key { index: reply.cursor.task, ..reply.plan.key }).is_some()
    }

    /// Lets go of a reply, read or not. Its task goes on.
    pub fn close(&mut self, reply: Reply) {
        self.unpin(&reply);
    }

    /// [`close`](Self::close), for a reply that is then dropped where it lies.
    pub(crate) fn unpin(&mut self, reply: &Reply) {
        for key in reply.plan.pinned() {
            if let Some(index) = self.store.resolve(key) {
                let slot = self.store.slot_mut(index);
                slot.pins -= 1;
                slot.caught_up -= u32::from(reply.caught_up == Some(slot.records));
            }
        }
    }
}

impl Cursor {
    fn fill<M: Memory>(
        &mut self,
        store: &Store<M>,
        plan: &Plan,
        framing: &Framing,
        buffer: &mut [u8],
    ) -> (usize, Progress) {
        let mut window = Window::new(buffer, self.sent);
        self.ends_event = false;
        let progress = loop {
            if matches!(self.step, Step::Done) {
                self.ends_event = true;
                break Progress::Done;
            }
            if self.ends_event {
                break Progress::More;
            }
            if self.task != Index::NONE
                && store.resolve(Key { index: self.task, ..plan.key }).is_none()
            {
                break Progress::Cut;
            }
            let is_for_saving = plan.is_for_saving;
            let view = View { store, task: self.task, dialect: framing.dialect, is_for_saving };
            if !self.run.copy(&view, &mut window) {
                break Progress::More;
            }
            let before = if window.room() < MAX_PIECE { Some(*self) } else { None };
            self.sent = window.sent();
            let stop = self.advance(&view, plan, framing, &mut |bytes| window.put(bytes));
            if !window.end_piece() {
                debug_assert!(before.is_some());
                *self = before.unwrap_or(*self);
                break Progress::More;
            }
            if let Some(progress) = stop {
                break progress;
            }
        };
        self.sent = window.sent();
        (window.len(), progress)
    }

    fn advance<M: Memory>(
        &mut self,
        view: &View<'_, M>,
        plan: &Plan,
        framing: &Framing,
        out: Out<'_>,
    ) -> Option<Progress> {
        let Some(fold) = &mut self.fold else { return self.outline(view, plan, framing, out) };
        match fold.step(view, out) {
            Some(run) => self.run = run,
            None => self.fold = None,
        }
        None
    }
}
