//! Looking back at the tasks whose turns are over. None of it is any task's content.

use super::deadline::TIMED_OUT;
use super::update::OUTGROWN;
use super::watch::INTERRUPTED;
use super::{Memory, Node, Now, Summary};
use crate::model::{CallerId, Field, Subject};
use crate::store::List;

impl<M: Memory> Node<M> {
    /// The tasks that wait for their callers or have ended: of each sort, the latest `most` of each
    /// caller with each agent. Each comes with a number, which is higher for a later change.
    pub fn settled(&self, most: usize, now: Now) -> impl Iterator<Item = (u64, Summary)> {
        self.settled_of(None, most, now)
    }

    /// Like [`settled`](Self::settled), perhaps for `only` one subject of one caller.
    #[doc(hidden)]
    pub fn settled_of(
        &self,
        only: Option<(CallerId, Subject)>,
        most: usize,
        now: Now,
    ) -> impl Iterator<Item = (u64, Summary)> {
        let callers = self.store.holders().filter(move |&it| only.is_none_or(|own| own.0 == it));
        let is_wanted = move |&index: &_| only.is_none_or(|own| own.1 == self.store.subject(index));
        callers
            .flat_map(|caller| self.store.scopes_of(caller))
            .flat_map(|scope| [List::Parked(scope), List::Finished(scope)])
            .flat_map(move |list| self.store.newest_first(list).filter(is_wanted).take(most))
            .map(move |index| (self.store.slot(index).sequence, self.summary(index, now)))
    }

    /// The reason in a failed task's status, if it is one of the node's own.
    pub fn why_failed(&self, task: &Summary) -> Option<&'static str> {
        let mut at = self.store.fields_of(self.store.slot(self.store.resolve(task.key)?).status);
        let text = loop {
            let field = at;
            match self.store.skip_field(&mut at) {
                Field::Text => break field,
                // A reason is the first part.
                Field::Stop | Field::Comma => return None,
                _ => {}
            }
        };
        let mut reasons = [TIMED_OUT, INTERRUPTED].into_iter().chain(OUTGROWN);
        reasons.find(|reason| self.store.body_is(text, &|out| out(reason.as_bytes())))
    }
}
