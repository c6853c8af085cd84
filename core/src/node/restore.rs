//! Bringing saved tasks back, before the first request.

use super::send::{input_fields, input_record};
use super::{Memory, Node, Now, Saved};
use crate::model::{
    Emit, Error, ErrorKind, Message, Role, Task, TaskId, TaskState, Timestamp, Webhook,
};
use crate::store::{Draft, Index, Mark, Queue, Scope, WebhookRecord};
use crate::wire::{NewWebhook, Version};

const NO_ROOM: Error = Error::new(ErrorKind::TooLarge, "it does not fit in the store");
const MALFORMED: Error =
    Error::new(ErrorKind::Internal, "it is not a task as this node saves them");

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
        self.store.restoring = true;
        let restored = self.rebuild(saved, task, webhooks, now);
        self.store.restoring = false;
        restored.map(Index::row)
    }

    fn rebuild(
        &mut self,
        saved: &Saved,
        task: &Task<'_>,
        webhooks: &[(Webhook<'_>, Version, bool)],
        now: Now,
    ) -> Result<Index, Error> {
        let scope = Some(Scope { caller: saved.caller, agent: saved.agent })
            .filter(|&scope| self.store.knows(scope));
        let (Some(scope), Some(id), Some(context)) =
            (scope, TaskId::parse(task.id), task.context_id)
        else {
            return Err(MALFORMED);
        };
        let then = Now { timestamp: task.status.timestamp.and_then(Timestamp::parse), ..now };
        let mut index = None;
        for message in task.history.iter() {
            let as_sent = Message {
                task_id: index.and(Some(task.id)),
                context_id: Some(context).filter(|_| saved.named_context),
                ..message
            };
            let fields = |emit: Emit<'_>| input_fields(&message, (None, None), emit);
            let retry = self.retry_key(scope.agent, &as_sent);
            let record = input_record(&as_sent, retry, then);
            match index {
                None => {
                    index = Some(
                        self.store
                            .admit(
                                (scope, id, context, retry),
                                record,
                                Draft::new(&fields),
                                now.millis,
                            )
                            .map_err(|_| NO_ROOM)?,
                    )
                }
                Some(index) if message.role == Role::User => self
                    .store
                    .resume(index, record, Draft::new(&fields), now.millis)
                    .map_err(|_| NO_ROOM)?,
                Some(index) => self
                    .record_status(index, TaskState::Working, Some(&message), None, then)
                    .map_err(|_| NO_ROOM)?,
            }
        }
        let index = index.ok_or(MALFORMED)?;
        self.adopt(index, task, then).map_err(|_| NO_ROOM)?;
        for &(webhook, version, owed) in webhooks {
            let at = self
                .add_webhook(
                    index,
                    &NewWebhook { webhook, whole_task: version == Version::of_webhook(true) },
                    now,
                )
                .map_err(|_| NO_ROOM)?;
            let slot = *self.store.slot(index);
            self.store.patch(at, |record: &mut WebhookRecord| {
                (record.next, record.next_ordinal, record.missed) =
                    (slot.tail, slot.records, owed.into());
            });
        }
        self.store.show(index);
        self.store.slot_mut(index).mark(Mark::OnDisk);
        if saved.direct {
            self.store.hide(index);
        }
        self.store.end_restore(index, saved.sequence, now.millis).map_err(|_| NO_ROOM)?;
        while self.store.dequeue(Queue::Changed).is_some() {}
        Ok(index)
    }
}
