//! Bringing saved tasks back, before the first request.

use super::send::{input_fields, input_record};
use super::{Changes, Memory, Node, Now, Saved};
use crate::json::{Text, Value};
use crate::model::{
    Emit, Error, ErrorKind, Event, Message, Role, Status, Task, TaskId, TaskState, Timestamp,
    Webhook,
};
use crate::store::{Draft, Header, Index, Mark, Owner, Queue, Scope, WebhookRecord};
use crate::wire::{NewWebhook, Version};

const NO_ROOM: Error = Error::new(ErrorKind::TooLarge, "it does not fit in the store");
const MALFORMED: Error =
    Error::new(ErrorKind::Internal, "it is not a task as this node saves them");

/// A saved task that is brought back a piece at a time, so that the host need never hold it whole.
#[derive(Debug)]
#[must_use = "give it to `Node::end_restore`"]
#[doc(hidden)]
pub struct Restoring<'a> {
    saved: Saved,
    id: Text<'a>,
    context: Option<Text<'a>>,
    /// Set by its first message.
    index: Option<Index>,
}

impl<'a> Restoring<'a> {
    /// Takes nothing from `task` but its ids.
    pub const fn new(saved: &Saved, task: &Task<'a>) -> Self {
        Self { saved: *saved, id: task.id, context: task.context_id, index: None }
    }
}

impl<M: Memory> Node<M> {
    /// Adds a task that was saved, and returns its place. Each webhook comes with the version that it
    /// was set in, and whether it is owed a notification; if so it is sent the whole task.
    ///
    /// After the last, call [`fail_active`](Self::fail_active), for those that were queued or
    /// running. Nothing is evicted: if a task does not fit, the node must not be used.
    pub fn restore(
        &mut self,
        saved: &Saved,
        task: &Task<'_>,
        webhooks: &[(Webhook<'_>, Version, bool)],
        now: Now,
    ) -> Result<usize, Error> {
        let mut restoring = Restoring::new(saved, task);
        // An ended task's history may close with its status's own message.
        let own =
            task.status.message.filter(|_| task.status.state.is_terminal()).and_then(|it| it.id);
        let repeats = own.is_some() && task.history.iter().last().is_some_and(|it| it.id == own);
        for message in task.history.iter().take(task.history.iter().count() - usize::from(repeats))
        {
            self.restore_event(&mut restoring, &Event::Message(message), now)?;
        }
        self.restore_event(&mut restoring, &Event::Task(*task), now)?;
        self.while_restoring(|node| node.restore_status(&mut restoring, &task.status, now))?;
        self.end_restore(restoring, webhooks, None, now).map(|changes| changes.place())
    }

    /// Adds the next of a task's [`Changes`]. A message stands for the next in its history, and a
    /// task gives only its metadata and artifacts.
    #[doc(hidden)]
    pub fn restore_event(
        &mut self,
        task: &mut Restoring<'_>,
        event: &Event<'_>,
        now: Now,
    ) -> Result<(), Error> {
        self.while_restoring(|node| match (event, task.index) {
            (Event::Message(message), index) => {
                let is_input = index.is_none() || message.role == Role::User;
                let state = if is_input { TaskState::Submitted } else { TaskState::Working };
                node.restore_status(
                    task,
                    &Status { state, message: Some(*message), timestamp: None },
                    now,
                )
            }
            (Event::Status(update), _) => node.restore_status(task, &update.status, now),
            (Event::Artifact(update), Some(index)) => {
                node.add_artifact(index, update, now).map_err(|_| NO_ROOM)
            }
            (Event::Task(content), Some(index)) => {
                node.adopt_content(index, content, now).map_err(|_| NO_ROOM)
            }
            (_, None) => Err(MALFORMED),
        })
    }

    /// Ends a task as [`restore`](Self::restore) does, with its [note](Self::set_note). Returns
    /// the place in its changes from which the next save goes on.
    #[doc(hidden)]
    pub fn end_restore(
        &mut self,
        Restoring { saved, index, .. }: Restoring<'_>,
        webhooks: &[(Webhook<'_>, Version, bool)],
        note: Option<Value<'_>>,
        now: Now,
    ) -> Result<Changes, Error> {
        let index = index.ok_or(MALFORMED)?;
        self.while_restoring(|node| {
            note.map_or(Ok(()), |note| node.add_note(index, note, now)).map_err(|_| NO_ROOM)?;
            webhooks.iter().try_for_each(|webhook| node.restore_webhook(index, webhook, now))?;
            node.store.end_restore(index, saved.sequence, now.millis).map_err(|_| NO_ROOM)
        })?;
        self.store.show(index);
        self.store.slot_mut(index).mark(Mark::OnDisk);
        self.store.slot_mut(index).mark(Mark::Restored);
        if saved.direct {
            self.store.hide(index);
        }
        while self.store.dequeue(Queue::Changed).is_some() {}
        let slot = *self.store.slot(index);
        self.agent_mut(saved.agent).queued += u32::from(slot.state() == TaskState::Submitted);
        Ok(Changes::at(&self.store, index, self.store.record::<Header>(slot.status).end))
    }

    fn while_restoring(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.store.restoring = true;
        let outcome = work(self);
        self.store.restoring = false;
        outcome
    }

    fn restore_status(
        &mut self,
        task: &mut Restoring<'_>,
        status: &Status<'_>,
        now: Now,
    ) -> Result<(), Error> {
        let then = Now { timestamp: status.timestamp.and_then(Timestamp::parse), ..now };
        match (status.state, &status.message, task.index) {
            (TaskState::Submitted, Some(message), _) => self.restore_input(task, message, then),
            (state, message, Some(index)) => {
                let state = if state.is_settled() { state } else { TaskState::Working };
                self.record_status(index, state, message.as_ref(), None, then).map_err(|_| NO_ROOM)
            }
            (.., None) => Err(MALFORMED),
        }
    }

    fn restore_input(
        &mut self,
        task: &mut Restoring<'_>,
        message: &Message<'_>,
        now: Now,
    ) -> Result<(), Error> {
        let scope = Scope { caller: task.saved.caller, agent: task.saved.agent };
        let (true, Some(id), Some(context)) =
            (self.store.knows(scope), TaskId::parse(task.id), task.context)
        else {
            return Err(MALFORMED);
        };
        let as_sent = Message {
            task_id: task.index.and(Some(task.id)),
            context_id: Some(context).filter(|_| task.saved.named_context),
            ..*message
        };
        let fields = |emit: Emit<'_>| input_fields(message, (None, None), emit);
        // Even an agent that takes every send as new must know one that a broker brings again.
        let retry = self.random.retry_key(&as_sent, self.random.parts_key(message));
        let draft = Draft::new(&fields);
        let record = input_record(&as_sent, retry, now);
        let owner = Owner { scope, subject: task.saved.subject };
        let stored = match task.index {
            Some(index) => self.store.resume(index, record, draft, now.millis).map(|()| index),
            None => self.store.admit((owner, id, context, retry), record, draft, now.millis),
        };
        task.index = Some(stored.map_err(|_| NO_ROOM)?);
        Ok(())
    }

    fn restore_webhook(
        &mut self,
        index: Index,
        &(webhook, version, owed): &(Webhook<'_>, Version, bool),
        now: Now,
    ) -> Result<(), Error> {
        let new = NewWebhook { webhook, whole_task: version == Version::of_webhook(true) };
        let at = self.add_webhook(index, &new, now).map_err(|_| NO_ROOM)?;
        let slot = *self.store.slot(index);
        self.store.patch(at, |record: &mut WebhookRecord| {
            (record.next, record.next_ordinal, record.missed) =
                (slot.tail, slot.records, owed.into());
        });
        Ok(())
    }
}
