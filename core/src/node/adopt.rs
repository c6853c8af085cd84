//! Sending over MQTT, where the requester names the task and a request may come more than once.

use super::send::Target;
use super::{Memory, Node, Now};
use crate::model::{Error, ErrorKind, Message, TaskId};
use crate::store::{Index, Owner};
use crate::wire::SendMessage;

const NO_UUID: Error = Error::new(
    ErrorKind::BadHttp,
    "message.taskId must be a UUID with its hyphens, or be left out",
);

impl<M: Memory> Node<M> {
    /// Another caller's or agent's task of the same id is as if absent, so an id tells nothing of it.
    pub(super) fn submit_once(
        &mut self,
        owner: Owner,
        send: &SendMessage<'_>,
        may_adopt: bool,
        now: Now,
    ) -> Result<Index, Error> {
        let message = &send.message;
        let Some(named) = message.task_id.filter(|_| may_adopt) else {
            return self.submit_or_join(owner, send, true, now);
        };
        let (id, parts) = (TaskId::parse(named).ok_or(NO_UUID)?, self.parts_key(send));
        // A first message is keyed as any other is, since a restored task cannot tell who named it.
        let as_first = self.random.retry_key(&Message { task_id: None, ..*message }, parts);
        let any_id = self.random.retry_key(&Message { id: None, ..*message }, parts);
        if self.store.find(owner, id).is_none() {
            return self.submit(owner, Target::Chosen { id, key: any_id }, send, as_first, now);
        }
        let index = self.continued(owner, named, message.context_id)?;
        let (as_later, slot) = (self.random.retry_key(message, parts), self.store.slot(index));
        // Some requesters give each try a new message id. But an answer may repeat the first words.
        let is_renamed =
            self.store.find_retried(owner, any_id) == Some(index) && !slot.state().is_interrupted();
        if is_renamed || self.has_input(index, as_first) || self.has_input(index, as_later) {
            return Ok(index);
        }
        self.submit(owner, Target::Waiting(index), send, as_later, now)
    }
}
