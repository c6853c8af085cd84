//! What a host may do to a task on its own account, when one task depends on another.

use super::{Memory, Node, Now, Summary, Topic, Turn};
use crate::json::Text;
use crate::model::{AgentId, CallerId, Subject, TaskId, TaskState};
use crate::store::{Mark, Owner, Scope};

impl<M: Memory> Node<M> {
    /// The task of a [`Turn`] that is not stopped, or of the open [`Reply`](super::Reply) to a send.
    pub fn task(&self, topic: Topic, now: Now) -> Option<Summary> {
        self.store.resolve(self.store.key(topic.0)).map(|index| self.summary(index, now))
    }

    /// The task that `caller` has with `agent` under `id`: this subject's, or with none any subject's.
    #[doc(hidden)]
    pub fn find_task(
        &self,
        caller: CallerId,
        subject: Option<Subject>,
        agent: AgentId,
        id: Text<'_>,
        now: Now,
    ) -> Option<Summary> {
        let (scope, id) = (Scope { caller, agent }, TaskId::parse(id)?);
        let index = match subject {
            Some(subject) => self.store.find(Owner { scope, subject }, id),
            None => self.store.find_in_scope(scope, id),
        };
        index.map(|index| self.summary(index, now))
    }

    /// Which of its caller's subjects has a task, unless it has been evicted.
    #[doc(hidden)]
    pub fn subject_of(&self, task: &Summary) -> Option<Subject> {
        self.store.resolve(task.key).map(|index| self.store.subject(index))
    }

    /// Where a task stands now, unless it has been evicted.
    pub fn state(&self, task: &Summary) -> Option<TaskState> {
        self.store.resolve(task.key).map(|index| self.store.slot(index).state())
    }

    /// Cancels a task as its caller could. False if it had ended.
    pub fn cancel_task(&mut self, task: &Summary, now: Now) -> bool {
        self.store.resolve(task.key).is_some_and(|index| self.cancel_at(index, now).is_ok())
    }

    /// Fails a running task, and so stops its turn. False if it was not running.
    #[doc(hidden)]
    pub fn fail_task(&mut self, task: &Summary, reason: &str, now: Now) -> bool {
        let is_running = self.state(task) == Some(TaskState::Working);
        if is_running {
            self.settle(task.key.index, TaskState::Failed, Some(reason), now);
        }
        is_running
    }

    /// What [`input_len`](Self::input_len) will be for a queued task's turn. 0 if it has been evicted.
    #[doc(hidden)]
    pub fn queued_input_len(&self, task: &Summary) -> usize {
        self.store.resolve(task.key).map_or(0, |index| self.input_len_at(index))
    }

    /// Whether the task's agent has fewer turns than its concurrency.
    #[doc(hidden)]
    pub fn has_free_turn(&self, task: &Summary) -> bool {
        let agent = self.agent(task.agent);
        agent.active < agent.concurrency
    }

    /// Whether the task is queued, and waits for no save.
    #[doc(hidden)]
    pub fn may_start(&self, task: &Summary) -> bool {
        let slot = self.store.resolve(task.key).map(|index| self.store.slot(index));
        slot.is_some_and(|slot| slot.state() == TaskState::Submitted && !slot.is(Mark::Held))
    }

    /// Starts a queued task ahead of the rest, and beyond its agent's concurrency.
    pub fn start_out_of_turn(&mut self, task: &Summary, now: Now) -> Option<Turn> {
        self.may_start(task).then(|| self.begin_turn(task.key.index, now))
    }
}
