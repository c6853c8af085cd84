//! What happens by the clock: turns time out, and finished tasks expire.

use core::time::Duration;

use super::{Memory, Node, Now};
use crate::model::TaskState;
use crate::store::{Index, List};

const TIMED_OUT: &str = "the agent did not finish within its timeout";

impl<M: Memory> Node<M> {
    /// The uptime by which [`expire`](Self::expire) should next be called.
    pub fn next_deadline(&self) -> Option<Duration> {
        self.earliest().map(|(deadline, _)| Duration::from_millis(deadline))
    }

    /// Fails the turns that have run too long, and drops the tasks that have been kept long enough.
    pub fn expire(&mut self, now: Now) {
        while let Some((_, index)) = self.earliest().filter(|&(deadline, _)| deadline <= now.millis)
        {
            if self.store.slot(index).state().is_terminal() {
                self.store.remove(index);
            } else {
                self.settle(index, TaskState::Failed, Some(TIMED_OUT), now);
            }
        }
    }

    /// Each list is in deadline order already, so only its first task matters.
    fn earliest(&self) -> Option<(u64, Index)> {
        let due =
            |index, allowed: u64| (allowed.saturating_add(self.store.slot(index).since), index);
        let running = self.store.agents().filter_map(|agent| {
            Some(due(
                self.store.oldest_first(List::Running(agent)).next()?,
                self.agent(agent).timeout,
            ))
        });
        let finished = self.store.callers().filter_map(|caller| {
            let mut tasks = self.store.oldest_first(List::Finished(caller));
            Some(due(tasks.find(|&index| self.store.slot(index).pins == 0)?, self.keep_finished))
        });
        running.chain(finished).min_by_key(|&(deadline, _)| deadline)
    }
}
