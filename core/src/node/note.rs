//! A note: JSON that a host keeps with a task, such as the ids that another agent knows it by.
//!
//! No caller sees it. It takes room in the store, is saved with the task's next status, and goes
//! when the task does.

use super::update::last_run;
use super::{Memory, Node, Now, Stopped, Summary, Turn};
use crate::json::{Out, Value};
use crate::model::Emit;
use crate::store::{Draft, Flag, Header, Index, List, NoRoom, Owner};

impl<M: Memory> Node<M> {
    /// Replaces the note of the turn's task. Without room for it, the task fails.
    #[doc(hidden)]
    pub fn set_note(&mut self, turn: &Turn, note: Value<'_>, now: Now) -> Result<(), Stopped> {
        let index = self.current(turn)?;
        self.add_note(index, note, now).map_err(|no_room| self.fail(index, no_room.into(), now))
    }

    /// Copies out a task's note, if it has one.
    #[doc(hidden)]
    pub fn copy_note(&self, task: &Summary, out: Out<'_>) {
        self.store.resolve(task.key).inspect(|&index| self.pass_note(index, out));
    }

    /// Copies out the note of a recent task that has the turn's caller, subject, agent and context, if any has one.
    #[doc(hidden)]
    pub fn copy_context_note(&self, turn: &Turn, out: Out<'_>) {
        let Some(own) = self.store.resolve(turn.key).map(|index| self.store.slot(index)) else {
            return;
        };
        // A context that the node has just made has no other task.
        if !self.store.record::<Header>(own.first_message).has(Flag::NamedContext) {
            return;
        }
        let context = |out: Out<'_>| {
            let mut at = own.head;
            let (_, len) = self.store.field(&mut at);
            self.store.pass(&mut at, len, out);
        };
        let scope = own.scope();
        let lists = [
            List::Running(scope.agent),
            List::Queued(scope),
            List::Parked(scope),
            List::Finished(scope),
        ];
        let noted =
            lists.into_iter().flat_map(|list| self.store.newest_first(list)).find(|&index| {
                let slot = self.store.slot(index);
                self.store.is_owned_by(index, Owner { scope, subject: turn.subject() })
                    && self.store.note(index).is_some()
                    && self.store.body_is(slot.head, &context)
            });
        noted.inspect(|&index| self.pass_note(index, out));
    }

    pub(super) fn add_note(
        &mut self,
        index: Index,
        note: Value<'_>,
        now: Now,
    ) -> Result<(), NoRoom> {
        let fields = |emit: Emit<'_>| last_run(Some(note), emit);
        self.store.append_note(index, Draft::new(&fields), now.millis)
    }

    pub(super) fn pass_note(&self, index: Index, out: Out<'_>) {
        let Some(note) = self.store.note(index) else { return };
        let mut at = self.store.fields_of(note);
        let (_, len) = self.store.field(&mut at);
        self.store.pass(&mut at, len, out);
    }
}
