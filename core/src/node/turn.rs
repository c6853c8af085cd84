//! Handing work to agents, and taking it back.

use core::fmt;

use super::config::AgentRow;
use super::reply::{Plan, Shape};
use super::{Memory, Node, Now, Reply, Topic};
use crate::model::{AgentId, CallerId, TaskState};
use crate::store::{Index, Key, List, Pos, Scope};
use crate::wire::Framing;

/// The right to answer one message. It counts against its agent's concurrency until
/// [`Node::end_turn`] takes it back.
#[derive(Debug)]
#[must_use = "give it to `Node::end_turn`"]
pub struct Turn {
    key: Key,
    /// Tells this turn from a later one of the same task.
    input: Pos,
    scope: Scope,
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
        let index = self.store.agents().find_map(|agent| self.next_in_queue(agent))?;
        let slot = self.store.slot(index);
        let turn = Turn { key: self.store.key(index), input: slot.input, scope: slot.scope() };
        let agent = self.agent_mut(turn.agent());
        agent.queued -= 1;
        agent.active += 1;
        agent.last_caller = turn.caller().0;
        self.start(index, now);
        Some(turn)
    }

    /// Callers take turns, so that one with a long queue does not starve the rest.
    fn next_in_queue(&self, id: AgentId) -> Option<Index> {
        let agent = self.agent(id);
        if agent.queued == 0 || agent.active >= agent.concurrency {
            return None;
        }
        let callers = self.store.callers();
        let mut in_turn = callers.clone().skip(usize::from(agent.last_caller) + 1).chain(callers);
        in_turn.find_map(|caller| {
            self.store.oldest_first(List::Queued(Scope { caller, agent: id })).next()
        })
    }

    /// The turn's message, as one line of 1.0 JSON: `{"message": ...}`, with the request's
    /// `metadata` and `configuration` if it had them, and the `task` so far if `with_task`.
    /// [`read_input`](crate::wire::read_input) reads it.
    pub fn input(&mut self, turn: &Turn, with_task: bool, now: Now) -> Result<Reply, Stopped> {
        let index = self.current(turn)?;
        let plan = Plan {
            shape: Shape::Input { at: turn.input, with_task },
            ..Plan::new(&self.store, index, None)
        };
        Ok(self.open(plan, Framing::PLAIN, now))
    }

    /// Whether the agent should stop working on `turn`.
    pub fn is_stopped(&self, turn: &Turn) -> bool {
        self.current(turn).is_err()
    }

    /// Ends a turn. A task that is still working completes, or fails with the reason given.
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
