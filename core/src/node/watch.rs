//! What an operator may want to know. None of it is any task's content.

use core::fmt;
use core::time::Duration;

use super::reply::Plan;
use super::{Memory, Node, Now, Reply};
use crate::model::{AgentId, CallerId, TaskId, TaskState};
use crate::store::{Index, Key, List, Queue, Scope};
use crate::wire::Framing;

pub(super) const INTERRUPTED: &str =
    "the node stopped while the task was running; it was not run again";

/// A task, without its content.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// Whose it is.
    pub caller: CallerId,
    /// Its agent.
    pub agent: AgentId,
    /// Where it stands.
    pub state: TaskState,
    /// How long since it was sent, or restored.
    pub age: Duration,
    pub(super) id: TaskId,
    pub(super) key: Key,
}

impl Summary {
    /// Its id.
    pub fn id(&self) -> impl fmt::Display + use<> {
        self.id
    }

    /// The sixteen bytes of its id.
    #[doc(hidden)]
    pub const fn id_bytes(&self) -> [u8; 16] {
        self.id.0
    }

    /// Whether both are of one task, at whatever times.
    pub fn is(&self, other: &Self) -> bool {
        // Requesters over MQTT choose their ids, so two of them may have the same.
        (self.id, self.caller, self.agent) == (other.id, other.caller, other.agent)
            && (!crate::OAUTH || self.key.index == other.key.index)
    }
}

/// How the node stands.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Health {
    /// How many tasks it holds.
    pub tasks: u32,
    /// How much of the store they take.
    pub bytes: usize,
    /// How many turns have been handed out and not ended.
    pub turns: u32,
    /// Whether the host's last attempt to save failed.
    pub disk_failing: bool,
}

impl<M: Memory> Node<M> {
    /// The next task that has ended for good. A host that wants them all asks after every change.
    #[cfg_attr(feature = "boxed", inline(never))]
    pub fn poll_finished(&mut self, now: Now) -> Option<Summary> {
        while let Some(index) = self.store.dequeue(Queue::Finished) {
            let summary =
                self.store.resolve(self.store.key(index)).map(|index| self.summary(index, now));
            if summary.is_some_and(|summary| summary.state.is_terminal()) {
                return summary;
            }
        }
        None
    }

    /// The task in 1.0 JSON, unless it has been evicted.
    pub fn open_task(&mut self, task: &Summary, now: Now) -> Option<Reply> {
        let plan = Plan::new(&self.store, self.store.resolve(task.key)?, None);
        Some(self.open(plan, Framing::PLAIN, now))
    }

    /// The tasks that are running, and then those that wait for a turn.
    pub fn active(&self, now: Now) -> impl Iterator<Item = Summary> {
        self.active_tasks().map(move |index| self.summary(index, now))
    }

    /// How the node stands.
    pub fn health(&self) -> Health {
        let (tasks, bytes) = self.store.usage();
        let turns = self.store.agents().map(|agent| self.agent(agent).active).sum();
        Health { tasks, bytes, turns, disk_failing: self.store.disk_failing }
    }

    /// How many of an agent's tasks have been evicted for their room. Those that expired do not count.
    pub fn evictions(&self, agent: AgentId) -> u64 {
        if self.store.agents().any(|known| known == agent) {
            self.store.evictions(agent)
        } else {
            0
        }
    }

    /// How many tasks wait for one of an agent's turns.
    #[doc(hidden)]
    pub fn queue_depth(&self, agent: AgentId) -> u32 {
        self.store.agents().find(|&known| known == agent).map_or(0, |it| self.agent(it).queued)
    }

    /// The uptime at which a queued task joined its queue.
    #[doc(hidden)]
    pub fn queued_at(&self, task: &Summary) -> Duration {
        let since = self.store.resolve(task.key).map_or(0, |index| self.store.slot(index).since);
        Duration::from_millis(since)
    }

    /// Fails every task that is running or queued, for a host that is about to stop or has
    /// just restored them.
    pub fn fail_active(&mut self, now: Now) {
        while let Some(index) = { self.active_tasks().next() } {
            let slot = *self.store.slot(index);
            self.agent_mut(slot.scope().agent).queued -=
                u32::from(slot.state() == TaskState::Submitted);
            self.settle(index, TaskState::Failed, Some(INTERRUPTED), now);
        }
    }

    fn active_tasks(&self) -> impl Iterator<Item = Index> {
        let running = self.store.agents().map(List::Running);
        let queued = self.store.agents().flat_map(|agent| {
            self.store.callers().map(move |caller| List::Queued(Scope { caller, agent }))
        });
        running.chain(queued).flat_map(|list| self.store.oldest_first(list))
    }

    pub(super) fn summary(&self, index: Index, now: Now) -> Summary {
        let slot = self.store.slot(index);
        let (Scope { caller, agent }, age) =
            (slot.scope(), Duration::from_millis(now.millis.saturating_sub(slot.created)));
        Summary {
            caller,
            agent,
            state: slot.state(),
            age,
            id: slot.id(),
            key: self.store.key(index),
        }
    }
}
