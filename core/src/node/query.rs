//! The operations on stored tasks: get, list, cancel and subscribe.

use super::reply::{Page, Plan, Shape};
use super::{Memory, Node, Now};
use crate::model::{Error, ErrorKind, TaskId, TaskState};
use crate::store::{Index, List, Owner, StatusRecord};
use crate::wire::Filter;

impl<M: Memory> Node<M> {
    /// Whoever knows a task's id has been shown it.
    pub(super) fn find(&mut self, owner: Owner, id: TaskId) -> Result<Index, Error> {
        let index = self.store.find(owner, id).ok_or(Error::TASK_NOT_FOUND)?;
        self.store.show(index);
        Ok(index)
    }

    pub(super) fn get(
        &mut self,
        owner: Owner,
        id: TaskId,
        history: Option<u32>,
    ) -> Result<Plan, Error> {
        let index = self.find(owner, id)?;
        Ok(Plan::new(&self.store, index, history))
    }

    pub(super) fn cancel(&mut self, owner: Owner, id: TaskId, now: Now) -> Result<Plan, Error> {
        let index = self.find(owner, id)?;
        if self.store.slot(index).state().is_terminal() {
            self.unless_stranded(index)?;
        }
        self.cancel_at(index, now)?;
        Ok(Plan::new(&self.store, index, None))
    }

    pub(super) fn cancel_at(&mut self, index: Index, now: Now) -> Result<(), Error> {
        let slot = *self.store.slot(index);
        match slot.state() {
            state if state.is_terminal() => {
                return Err(Error::new(ErrorKind::TaskNotCancelable, "the task has already ended"));
            }
            TaskState::Submitted => self.agent_mut(slot.scope().agent).queued -= 1,
            _ => {}
        }
        self.settle(index, TaskState::Canceled, None, now);
        Ok(())
    }

    pub(super) fn subscribe(&mut self, owner: Owner, id: TaskId) -> Result<Plan, Error> {
        let index = self.find(owner, id)?;
        if self.store.slot(self.unless_stranded(index)?).state().is_terminal() {
            return Err(Error::new(
                ErrorKind::UnsupportedOperation,
                "the task has ended; get it instead",
            ));
        }
        Ok(Plan {
            shape: Shape::Stream { repeat_status: false, is_subscription: true },
            ..Plan::new(&self.store, index, None)
        })
    }

    pub(super) fn list(&mut self, owner: Owner, filter: &Filter) -> Plan {
        let page = self.page(owner, filter);
        for &index in &page.tasks {
            self.store.show(index);
        }
        Plan::page(&self.store, page, filter.history)
    }

    fn page(&self, owner: Owner, filter: &Filter) -> Page {
        let list = List::Recent(owner.scope);
        let is_shared = crate::OAUTH && (self.store.has_subjects || !owner.subject.is_none());
        let matching = self.store.newest_first(list).filter(|&index| {
            (!is_shared || self.store.subject(index) == owner.subject)
                && self.matches(index, filter)
        });
        let unfiltered = !is_shared
            && filter.context.is_none()
            && filter.state.is_none()
            && filter.since.is_none();
        let total = if unfiltered { self.store.len(list) } else { matching.clone().count() as u32 };

        let sequence = |index| self.store.slot(index).sequence;
        let mut rest = matching
            .skip_while(|&index| filter.before.is_some_and(|before| sequence(index) >= before));
        let tasks: heapless::Vec<_, _, _> = rest.by_ref().take(filter.page_size.into()).collect();
        let next = rest.next().and(tasks.last()).map(|&last| sequence(last));
        Page { tasks, next, total, size: filter.page_size, artifacts: filter.artifacts }
    }

    fn matches(&self, index: Index, filter: &Filter) -> bool {
        let slot = self.store.slot(index);
        // A page cannot wait for a disk that is failing.
        !self.store.is_stranded(index)
            && filter.state.is_none_or(|state| slot.state() == state)
            && filter.since.is_none_or(|since| {
                self.store.record::<StatusRecord>(slot.status).timestamp() >= Some(since)
            })
            && filter
                .context
                .as_ref()
                .is_none_or(|id| self.store.body_is(slot.head, &|out| id.write(out)))
    }
}
