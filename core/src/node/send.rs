//! Sending a message: to a new task, to a waiting one, or again.

use super::reply::{Plan, Shape};
use super::{Memory, Node, Now};
use crate::json::{Text, Value};
use crate::model::{Emit, Error, ErrorKind, Field, Message, Role, TaskId, TaskState};
use crate::store::{
    Draft, Flag, Header, Index, InputRecord, Kind, List, NoRoom, Owner, Scope, StatusRecord, U48,
};
use crate::wire::{Carrier, SendMessage};

const SHARE_FULL: Error = Error::new(
    ErrorKind::Busy,
    "this caller's share of the store is full, counting each unfinished task's message twice; \
     let its tasks end, send less, or raise limits.store or limits.tasks",
);

/// Which task a message is for.
#[derive(Clone, Copy)]
pub(super) enum Target {
    New,
    /// A new one under the requester's own id, which is to be indexed by `key`.
    Chosen {
        id: TaskId,
        key: u64,
    },
    Waiting(Index),
}

impl<M: Memory> Node<M> {
    pub(super) fn send(
        &mut self,
        owner: Owner,
        send: &SendMessage<'_>,
        carrier: Carrier,
        now: Now,
    ) -> Result<Plan, Error> {
        let index = match carrier {
            _ if carrier.is_mqtt() => {
                self.submit_once(owner, send, carrier == Carrier::Mqtt, now)?
            }
            _ => {
                self.submit_or_join(owner, send, self.agent(owner.scope.agent).dedupe != 0, now)?
            }
        };
        // A requester over MQTT waits for the task that it has named.
        let may_hide = self.agent(owner.scope.agent).direct_replies != 0 && !carrier.is_mqtt();
        if !may_hide || !(send.blocking || send.stream) {
            self.store.show(index);
        }
        let mut plan = Plan::new(&self.store, index, send.history);
        plan.shape = match (send.stream, send.blocking) {
            (true, _) => Shape::Stream {
                repeat_status: self.store.slot(index).state().is_settled(),
                is_subscription: false,
            },
            (false, blocking) => Shape::Sent { blocking },
        };
        Ok(plan)
    }

    pub(super) fn submit_or_join(
        &mut self,
        owner: Owner,
        send: &SendMessage<'_>,
        dedupes: bool,
        now: Now,
    ) -> Result<Index, Error> {
        let message = &send.message;
        let target =
            message.task_id.map(|id| self.continued(owner, id, message.context_id)).transpose()?;
        let retry = if dedupes { self.random.retry_key(message, self.parts_key(send)) } else { 0 };
        let retried = match target {
            _ if retry == 0 => None,
            Some(index) => self.has_input(index, retry).then_some(index),
            None => self.store.find_retried(owner, retry),
        };
        let target = target.map_or(Target::New, Target::Waiting);
        retried.map_or_else(|| self.submit(owner, target, send, retry, now), Ok)
    }

    pub(super) fn parts_key(&self, send: &SendMessage<'_>) -> u64 {
        let prepared = send.prepared.map(|it| it.parts_key).filter(|&key| key != 0);
        prepared.unwrap_or_else(|| self.random.parts_key(&send.message))
    }

    pub(super) fn continued(
        &self,
        owner: Owner,
        id: Text<'_>,
        context: Option<Text<'_>>,
    ) -> Result<Index, Error> {
        let index = TaskId::parse(id)
            .and_then(|id| self.store.find(owner, id))
            .ok_or(Error::TASK_NOT_FOUND)?;
        let head = self.store.slot(index).head;
        if context
            .is_some_and(|context| !self.store.body_is(head, &|out| context.write_canonical(out)))
        {
            return Err(
                Error::invalid("contextId", "is not that task's; leave it out").within("message")
            );
        }
        Ok(index)
    }

    pub(super) fn has_input(&self, index: Index, retry: u64) -> bool {
        self.store.siblings(self.store.slot(index).first_message).any(|at| {
            self.store.record::<Header>(at).kind() == Kind::Input
                && self.store.record::<InputRecord>(at).retry == U48::new(retry)
        })
    }

    pub(super) fn submit(
        &mut self,
        owner: Owner,
        target: Target,
        send: &SendMessage<'_>,
        retry: u64,
        now: Now,
    ) -> Result<Index, Error> {
        let (target, chosen) = match target {
            Target::New => (None, None),
            Target::Chosen { id, key } => (None, Some((id, key)).filter(|_| crate::MQTT)),
            Target::Waiting(index) => (Some(index), None),
        };
        if let Some(index) = target {
            takes_input(self.store.slot(self.unless_stranded(index)?).state())?;
            // In a task's history, the role is all that tells the caller's messages from the agent's.
            if send.message.role != Role::User {
                return Err(Error::invalid("role", "must be the user's, to continue a task")
                    .within("message"));
            }
        }
        self.check_queue(owner.scope)?;
        // On a waiting task the webhook goes first, so that refusing it leaves the message unsent.
        let webhook = send.webhook.as_ref().filter(|_| crate::PUSH);
        if let (Some(new), Some(index)) = (webhook, target) {
            self.add_webhook(index, new, now)?;
        }

        let fields = |emit: Emit<'_>| {
            input_fields(&send.message, (send.accepted_output_modes, send.metadata), emit)
        };
        let draft = send
            .prepared
            .map_or_else(|| Draft::new(&fields), |it| Draft::of_input(&fields, it.len));
        let record = input_record(&send.message, retry, now);
        let stored = match target {
            Some(index) => self.store.resume(index, record, draft, now.millis).map(|()| index),
            None => {
                let mut spelled = [0; TaskId::LEN];
                let context =
                    send.message.context_id.unwrap_or_else(|| self.random.id().spell(&mut spelled));
                let (id, key) = chosen.unwrap_or_else(|| (self.random.id(), retry));
                self.store.admit((owner, id, context, key), record, draft, now.millis)
            }
        };
        let index = stored.map_err(|no_room| match no_room {
            NoRoom::Now
                if crate::HAS_FLASH_TO_SPARE
                    && self.store.is_past_share(owner.scope.caller, draft.len) =>
            {
                SHARE_FULL
            }
            _ => self.refusal(no_room),
        })?;
        if let (Some(new), None) = (webhook, target) {
            self.add_webhook(index, new, now).inspect_err(|_| self.store.remove(index))?;
        }
        self.agent_mut(owner.scope.agent).queued += 1;
        Ok(index)
    }

    fn check_queue(&self, scope: Scope) -> Result<(), Error> {
        let agent = self.agent(scope.agent);
        let places = agent.queue.saturating_add(agent.concurrency.saturating_sub(agent.active));
        if self.store.len(List::Queued(scope)) < places {
            return Ok(());
        }
        let message = "the agent is busy and its queue of {} tasks is full; try again shortly";
        Err(Error::new(ErrorKind::Busy, message).with_number(agent.queue as usize))
    }

    pub(super) fn refusal(&self, no_room: NoRoom) -> Error {
        match no_room {
            NoRoom::Now => Error::new(
                ErrorKind::Busy,
                "the store is full of tasks that are in use; try again shortly, or enlarge the store",
            ),
            NoRoom::Ever | NoRoom::TooDeep => {
                let message = "the task would be larger than the limit of {} bytes; send less, or start a new task";
                Error::new(ErrorKind::TooLarge, message).with_number(self.store.task_limit_bytes())
            }
        }
    }
}

/// `request` is the request's accepted output modes and metadata.
pub(super) fn input_fields(
    message: &Message<'_>,
    request: (Option<Value<'_>>, Option<Value<'_>>),
    emit: Emit<'_>,
) {
    Field::MessageId.text(message.id, emit);
    Field::Ids.mark(emit);
    message.content_fields(emit);
    Field::Stop.mark(emit);
    Field::AcceptedOutputModes.json(request.0, emit);
    Field::Metadata.json(request.1, emit);
    Field::Stop.mark(emit);
}

pub(super) fn input_record(message: &Message<'_>, retry: u64, now: Now) -> InputRecord {
    let header = Header::new(Kind::Input)
        .with(Flag::HasMessage, true)
        .with(Flag::NamedContext, message.context_id.is_some());
    InputRecord {
        status: StatusRecord::new(header, TaskState::Submitted, now.timestamp),
        retry: U48::new(retry),
        len: 0,
    }
}

fn takes_input(state: TaskState) -> Result<(), Error> {
    let message = match state {
        _ if state.is_interrupted() => return Ok(()),
        _ if state.is_terminal() => {
            "the task has ended; leave out taskId to start another in the same context"
        }
        _ => "the task is still at work; wait until it asks for input, or cancel it",
    };
    Err(Error::new(ErrorKind::UnsupportedOperation, message))
}
