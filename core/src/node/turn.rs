//! Handing work to agents, and taking it back.

use core::fmt;

use super::config::AgentRow;
use super::reply::{Plan, Shape};
use super::{Memory, Node, Now, Reply, Topic};
use crate::json::Out;
use crate::model::{AgentId, CallerId, Field, Subject, TaskId, TaskState};
use crate::store::{FIELD_HEAD, Index, InputRecord, Key, List, Mark, Pos, Scope};
use crate::wire::Framing;

/// The right to answer one message. It counts against its agent's concurrency until
/// [`Node::end_turn`] takes it back.
#[derive(Debug)]
#[must_use = "give it to `Node::end_turn`"]
pub struct Turn {
    pub(super) key: Key,
    /// Tells this turn from a later one of the same task.
    input: Pos,
    scope: Scope,
    subject: Subject,
    continuation: bool,
}

impl Turn {
    /// The agent that is to run.
    pub const fn agent(&self) -> AgentId {
        self.scope.agent
    }

    /// Who sent the message.
    pub const fn caller(&self) -> CallerId {
        self.scope.caller
    }

    /// Which of that caller's subjects did.
    #[doc(hidden)]
    pub const fn subject(&self) -> Subject {
        self.subject
    }

    /// Whether the task has had a turn before this one.
    pub const fn is_continuation(&self) -> bool {
        self.continuation
    }

    /// What [`Node::poll_changed`] gives when the turn may have been stopped.
    pub const fn topic(&self) -> Topic {
        Topic(self.key.index)
    }
}

/// The turn is over: its task was cancelled, timed out, outgrew its room or was already settled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stopped;

impl fmt::Display for Stopped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the turn is over")
    }
}

impl core::error::Error for Stopped {}

impl<M: Memory> Node<M> {
    /// The next turn that may start. Its task is now `working`.
    pub fn poll_turn(&mut self, now: Now) -> Option<Turn> {
        self.poll_turn_if(now, &mut |_, _| true)
    }

    /// Like [`poll_turn`](Self::poll_turn), for a host that has something to find for each turn.
    /// `may_start` is asked about the first task in each caller's queue, until it agrees.
    /// The rest stay queued, so their timeouts have not begun.
    #[doc(hidden)]
    #[cfg_attr(feature = "boxed", inline(never))]
    pub fn poll_turn_if(
        &mut self,
        now: Now,
        may_start: &mut dyn FnMut(&Self, Topic) -> bool,
    ) -> Option<Turn> {
        let index = self.store.agents().find_map(|agent| self.next_in_queue(agent, may_start))?;
        Some(self.begin_turn(index, now))
    }

    pub(super) fn begin_turn(&mut self, index: Index, now: Now) -> Turn {
        let slot = self.store.slot(index);
        let turn = Turn {
            key: self.store.key(index),
            input: slot.input,
            scope: slot.scope(),
            subject: self.store.subject(index),
            continuation: slot.input != slot.first_message,
        };
        let agent = self.agent_mut(turn.agent());
        agent.queued -= 1;
        agent.active += 1;
        agent.last_caller = turn.caller().0;
        self.start(index, now);
        turn
    }

    /// Callers take turns, so that one with a long queue does not starve the rest.
    fn next_in_queue(
        &self,
        id: AgentId,
        may_start: &mut dyn FnMut(&Self, Topic) -> bool,
    ) -> Option<Index> {
        let agent = self.agent(id);
        if agent.queued == 0 || agent.active >= agent.concurrency {
            return None;
        }
        let count = self.store.callers().len();
        (1..=count).find_map(|step| {
            let caller = CallerId(((usize::from(agent.last_caller) + step) % count) as u16);
            let mut queued = self.store.oldest_first(List::Queued(Scope { caller, agent: id }));
            let first = queued.find(|&index| !self.store.slot(index).is(Mark::Unsavable))?;
            (!self.store.slot(first).is(Mark::Held) && may_start(self, Topic(first)))
                .then_some(first)
        })
    }

    /// How many bytes [`copy_input`](Self::copy_input) needs.
    pub fn input_len(&self, turn: &Turn) -> Result<usize, Stopped> {
        self.current(turn).map(|index| self.input_len_at(index))
    }

    pub(super) fn input_len_at(&self, index: Index) -> usize {
        let slot = self.store.slot(index);
        let (_, context) = self.store.field(&mut { slot.head });
        2 * FIELD_HEAD
            + TaskId::LEN
            + context
            + self.store.record::<InputRecord>(slot.input).len as usize
    }

    /// Copies out the turn's message, for [`Input::new`](crate::model::Input::new) to view.
    #[cfg_attr(feature = "boxed", inline(never))]
    pub fn copy_input(&self, turn: &Turn, out: Out<'_>) -> Result<(), Stopped> {
        let slot = self.store.slot(self.current(turn)?);
        let [a, b, c, d] = (TaskId::LEN as u32).to_le_bytes();
        out(&[Field::TaskId as u8, a, b, c, d]);
        out(slot.id().spell(&mut [0; _]).source().as_bytes());
        let (_, context) = self.store.field(&mut { slot.head });
        self.store.pass(&mut { slot.head }, FIELD_HEAD + context, out);
        let len = self.store.record::<InputRecord>(turn.input).len;
        self.store.pass(&mut self.store.fields_of(turn.input), len as usize, out);
        Ok(())
    }

    /// The turn's input as one line of 1.0 JSON: `{"message": ..., "task": ...}`, with the request's
    /// `metadata` and `configuration` between them if it had any.
    pub fn input_json(&mut self, turn: &Turn, now: Now) -> Result<Reply, Stopped> {
        let plan = Plan::new(&self.store, self.current(turn)?, None);
        Ok(self.open(
            Plan { shape: Shape::Input(turn.input), to_caller: false, ..plan },
            Framing::PLAIN,
            now,
        ))
    }

    /// Whether the agent should stop working on `turn`.
    pub fn is_stopped(&self, turn: &Turn) -> bool {
        self.current(turn).is_err()
    }

    /// Ends a turn. A task that is still working completes, or fails with the reason given.
    #[cfg_attr(feature = "boxed", inline(never))]
    pub fn end_turn(&mut self, turn: Turn, outcome: Result<(), &str>, now: Now) {
        self.agent_mut(turn.agent()).active -= 1;
        if let Ok(index) = self.current(&turn) {
            let state = if outcome.is_ok() { TaskState::Completed } else { TaskState::Failed };
            self.settle(index, state, outcome.err(), now);
        }
    }

    pub(super) fn current(&self, turn: &Turn) -> Result<Index, Stopped> {
        let is_current = |&index: &Index| {
            let slot = self.store.slot(index);
            slot.input == turn.input && slot.state() == TaskState::Working
        };
        self.store.resolve(turn.key).filter(is_current).ok_or(Stopped)
    }

    pub(super) fn agent(&self, id: AgentId) -> &AgentRow {
        self.store.row(self.agents, id.0.into())
    }

    pub(super) fn agent_mut(&mut self, id: AgentId) -> &mut AgentRow {
        self.store.row_mut(self.agents, id.0.into())
    }
}
