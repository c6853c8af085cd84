//! The operations on a task's push notification configs.

use super::reply::{Plan, Shape};
use super::{Memory, Node, Now};
use crate::json::Out;
use crate::model::{Emit, Error, ErrorKind, Field, Id, TaskId, Webhook};
use crate::store::{Draft, Header, Index, Kind, Owner, Pos, WebhookRecord};
use crate::wire::{NewWebhook, WebhookOperation};

const MAX_WEBHOOKS: usize = 8;
/// A deleted or replaced webhook stays in the log, and each search passes it.
const MAX_EVER: usize = 64;

const NOT_FOUND: Error =
    Error::new(ErrorKind::TaskNotFound, "the task has no push notification config with that id");

impl<M: Memory> Node<M> {
    pub(super) fn webhook_operation(
        &mut self,
        owner: Owner,
        id: TaskId,
        operation: &WebhookOperation<'_>,
        now: Now,
    ) -> Result<Plan, Error> {
        let index = self.find(owner, id)?;
        let named = |name: &Id| self.webhook_named(index, &|out| name.write(out));
        let shape = match operation {
            WebhookOperation::Create(new) => Shape::Webhook(self.add_webhook(index, new, now)?),
            WebhookOperation::Get(Some(name)) => Shape::Webhook(named(name).ok_or(NOT_FOUND)?),
            WebhookOperation::Get(None) => {
                Shape::Webhook(self.store.webhooks(index).next().ok_or(NOT_FOUND)?)
            }
            WebhookOperation::List => Shape::Webhooks,
            WebhookOperation::Delete(name) => {
                if let Some(at) = named(name) {
                    self.delete_webhook(at);
                    self.store.hold(index);
                }
                Shape::Nothing
            }
        };
        Ok(Plan { shape, ..Plan::new(&self.store, index, None) })
    }

    /// Adds a webhook, in place of any that has its id.
    pub(super) fn add_webhook(
        &mut self,
        index: Index,
        new: &NewWebhook<'_>,
        now: Now,
    ) -> Result<Pos, Error> {
        let (slot, mut spelled) = (*self.store.slot(index), [0; _]);
        let id = new.webhook.id.unwrap_or(slot.id().spell(&mut spelled));
        let replaced = self.webhook_named(index, &|out| id.write_canonical(out));
        let others = self.store.webhooks(index).count() - usize::from(replaced.is_some());
        if others >= MAX_WEBHOOKS || self.store.siblings(slot.first_webhook).count() >= MAX_EVER {
            let message = "a task can have {} push notification configs, and 64 in its whole life";
            return Err(Error::invalid("", message).with_number(MAX_WEBHOOKS));
        }
        // One that comes too late for the task's end is still told of it.
        let (next, next_ordinal) = match slot.state().is_terminal() {
            true => (slot.status, self.store.record::<Header>(slot.status).ordinal),
            false => (slot.tail, slot.records),
        };
        let header = Header::new(Kind::Webhook);
        let record = WebhookRecord {
            header,
            next,
            next_ordinal,
            whole_task: new.whole_task.into(),
            ..bytemuck::Zeroable::zeroed()
        };
        let fields = |emit: Emit<'_>| {
            Webhook { id: Some(id), ..new.webhook }.fields(emit);
            Field::Stop.mark(emit);
        };
        let at = self
            .store
            .append_webhook(index, record, Draft::new(&fields), now.millis)
            .map_err(|no_room| self.refusal(no_room))?;
        replaced.inspect(|&replaced| self.delete_webhook(replaced));
        self.store.show(index);
        Ok(at)
    }

    fn webhook_named(&self, index: Index, name: &dyn Fn(Out<'_>)) -> Option<Pos> {
        self.store.webhooks(index).find(|&at| self.store.body_is(self.store.fields_of(at), name))
    }

    fn delete_webhook(&mut self, at: Pos) {
        self.store.patch(at, |record: &mut WebhookRecord| record.deleted = 1);
    }
}
