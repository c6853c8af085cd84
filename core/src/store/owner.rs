//! Whose a task is. Its subject follows the context id in its log, so a task without one pays nothing.

use super::{Index, Mark, Memory, Scope, Store};
use crate::model::Subject;

/// Who makes a request, and of which agent. No operation sees another owner's tasks.
#[derive(Clone, Copy)]
pub(crate) struct Owner {
    pub(crate) scope: Scope,
    pub(crate) subject: Subject,
}

impl Owner {
    /// What its tasks' logs hold of it.
    pub(super) fn stored(&self) -> &[u8] {
        if self.subject.is_none() { &[] } else { &self.subject.0 }
    }
}

impl<M: Memory> Store<M> {
    pub(crate) fn subject(&self, index: Index) -> Subject {
        let (slot, mut subject) = (self.slot(index), Subject::NONE);
        if crate::OAUTH && slot.is(Mark::HasSubject) {
            let mut at = slot.head;
            self.skip_field(&mut at);
            subject.0 = self.get(&mut at);
        }
        subject
    }

    pub(crate) fn is_owned_by(&self, index: Index, owner: Owner) -> bool {
        self.slot(index).scope() == owner.scope && self.subject(index) == owner.subject
    }
}
