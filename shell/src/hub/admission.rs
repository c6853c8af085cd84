//! A request that has come through the [door](super::door), on its way to the node.

use a2a_mote_core::model::{Error, ErrorKind, Part, Parts, Subject, Webhook};
use a2a_mote_core::node::Reply;
use a2a_mote_core::wire::{Call, Refusal, Request, ResponseHead, Version};
use bytes::Bytes;

use super::berth::Berth;
use super::room::ENVELOPE;
use super::{BufferUse, Chain, Locked, Reader, Visitor};
use crate::base::features::{SKILLS, TELEMETRY};
use crate::base::{Buffer, Permit, TraceParent, Url, WINDOW};
use crate::net::{Connector, Trust};

pub(crate) const STOPPING: Error =
    Error::new(ErrorKind::Busy, "the node is stopping; try again shortly");
pub(crate) const REMOVED: Error = Error::new(
    ErrorKind::NoRoute,
    "this agent has been removed; its tasks can still be read or cancelled",
);
const NEVER_FITS: Error = Error::new(
    ErrorKind::TooLarge,
    "this agent passes a message on, so takes at most {} bytes; send less, or raise limits.buffers",
);
const BAD_CALL: Error = Error::new(ErrorKind::InvalidParams, "the message is no valid call");
const ANONYMOUS: Error = Error::new(
    ErrorKind::Unauthenticated,
    "the extended card is only for callers with credentials",
);

/// The right to one request.
pub(crate) struct Admission<'a> {
    visitor: &'a Visitor<'a>,
    pub(crate) call: &'a Call<'a>,
    permit: Option<Permit>,
    /// Whether its stream gets each chunk as it comes, whatever the config says.
    is_live: bool,
    /// The trace that a task which it starts is to join.
    pub(crate) trace: Option<TraceParent>,
}

/// What answers a request.
pub(crate) enum Served {
    Whole(ResponseHead, Vec<u8>),
    /// The request is in progress until this is dropped.
    Reading(ResponseHead, Reader),
}

impl<'a> Admission<'a> {
    pub(super) fn new(
        visitor: &'a Visitor<'a>,
        call: &'a Call<'a>,
        permit: Option<Permit>,
    ) -> Self {
        Self { visitor, call, permit, is_live: !visitor.is_outsider(), trace: None }
    }

    /// For a caller who has asked for chunks by the extension.
    pub(crate) fn keep_live(&mut self) {
        self.is_live = true;
    }

    /// For a request that a gateway passes on, and that is in progress until the place is dropped.
    pub(crate) fn into_place(self) -> Option<Permit> {
        self.permit
    }

    /// For the request's body. A delegation's is part of its chain's room.
    pub(crate) fn buffer(&self, limit: usize) -> Buffer {
        let hub = self.visitor.hub;
        match self.visitor.mandate() {
            Some(mandate) => mandate.allowance(hub).with_limit(limit).buffer(),
            None => Buffer::new(&hub.buffers.budget, self.call.caller(), limit),
        }
    }

    /// Applies the request in `body`, and starts its turn. `extended_card` is asked only for an
    /// agent that has one.
    pub(crate) fn perform(
        self,
        body: Buffer,
        extended_card: impl FnOnce(Version) -> Bytes,
    ) -> Result<Served, Refusal> {
        let (Visitor { hub, directory, .. }, call) = (self.visitor, self.call);
        let parts;
        let mut request = call.read(&body, self.visitor)?;
        request.set_subject(self.subject());
        if let Some(version) = request.wants_extended_card()
            && self.visitor.published(call.agent()).is_some_and(|agent| agent.extended.is_some())
            && directory.published().any(|agent| agent == call.agent())
        {
            directory.caller(call.caller()).ok_or_else(|| request.refuse(ANONYMOUS))?;
            let mut json = Vec::new();
            let head =
                request.answer_with(&extended_card(version), &mut |it| json.extend_from_slice(it));
            return Ok(Served::Whole(head, json));
        }
        if let Some(message) = request.message().filter(|_| body.len() > WINDOW) {
            let fits = hub.check_files(call.caller(), call.agent(), message.parts);
            fits.and_then(|()| self.check_size(body.len()))
                .map_err(|error| request.refuse(error))?;
            parts = long_parts(message.parts, body.len());
            hub.locked(|locked| locked.node.preparer(call.agent())).prepare(&mut request, &parts);
        }
        if let Some(refused) = self.refuse_bad_call(&request) {
            return Ok(refused);
        }
        let reply = self.apply(&request).map_err(|error| request.refuse(error))?;
        let head = reply.head();
        let reader = Reader::new(hub, reply).holding(self.permit);
        // The agent's copy of the message may need its room.
        drop(body);
        hub.dispatch();
        Ok(Served::Reading(head, reader))
    }

    fn subject(&self) -> Subject {
        self.visitor.principal(self.call.caller()).subject
    }

    /// The answer to a message that is no valid call of its agent's typed skills. It names the field,
    /// which a [`Refusal`] cannot hold. An answer to a task's question need be no call.
    fn refuse_bad_call(&self, request: &Request<'_>) -> Option<Served> {
        let skills =
            self.visitor.directory.profile(self.call.agent()).typed.as_ref().filter(|_| SKILLS)?;
        let (caller, subject, agent) =
            (self.call.caller(), Some(self.subject()), self.call.agent());
        let is_new = |id| {
            request.may_name_new_task()
                && self
                    .visitor
                    .hub
                    .locked(|it| it.node.find_task(caller, subject, agent, id, it.now).is_none())
        };
        let message = request.message().filter(|message| message.task_id.is_none_or(is_new))?;
        skills.with_call(message.parts, |call| {
            let (fault, refusal, mut json) = (call.err()?, request.refuse(BAD_CALL), Vec::new());
            refusal
                .write_saying(&fault, Some(&fault.field()), &mut |it| json.extend_from_slice(it));
            Some(Served::Whole(refusal.head(), json))
        })?
    }

    /// Refuses a message that its agent's turn could never hold.
    fn check_size(&self, len: usize) -> Result<(), Error> {
        let hub = self.visitor.hub;
        let most = (hub.buffers.budget.most(self.call.caller()) / 2).saturating_sub(2 * ENVELOPE);
        let holds_it_twice = matches!(
            hub.crew(self.call.agent()).needs.buffers,
            BufferUse::MessageAndCopy | BufferUse::Conversation(_)
        );
        if holds_it_twice && len > most { Err(NEVER_FITS.with_number(most)) } else { Ok(()) }
    }

    fn apply(&self, request: &Request<'_>) -> Result<Box<Reply>, Error> {
        let (hub, agent, message) = (self.visitor.hub, self.call.agent(), request.message());
        let mandate = self.visitor.mandate();
        // A running task may need its delegates to finish.
        if message.is_some() && mandate.is_none() && hub.draining.initialized() {
            return Err(STOPPING);
        }
        request
            .webhook()
            .map_or(Ok(()), |webhook| check_webhook(webhook, &hub.peers().connector))?;
        let (roster, scope) = (hub.roster(), (self.call.caller(), agent));
        let Berth { crew, is_removed, .. } = roster.berth(agent);
        // A broker still brings requests to one that is no longer published, until its work has ended.
        let is_gone = *is_removed || self.visitor.published(agent).is_some_and(|it| !it.publish);
        // Work that was running may still ask it, under its old settings.
        if is_gone && message.is_some() && mandate.is_none() {
            return Err(REMOVED);
        }
        message.map_or(Ok(()), |message| crew.runner.check(message))?;
        let heeds_chain = mandate.is_none() && crew.profile.heeds_chain();
        let arrived =
            message.filter(|_| heeds_chain).map_or(Ok(None), |it| Chain::read(it.metadata))?;
        let reply = hub.with(|locked| {
            let Locked { node, ledger, now, .. } = locked;
            let reply = match (mandate.filter(|_| message.is_some()), arrived) {
                (Some(mandate), _) => ledger.delegate(node, request, agent, mandate, *now),
                (_, Some(chain)) => ledger.admit_from_afar(node, request, scope, chain, *now),
                (None, None) => {
                    let id = message.and_then(|message| message.task_id);
                    let find = |id| node.find_task(scope.0, Some(self.subject()), agent, id, *now);
                    if let Some(task) = id.and_then(find) {
                        ledger.expect_caller(node, &task);
                    }
                    node.handle(request, *now)
                }
            };
            let mut reply = Box::new(reply?);
            if !self.is_live {
                node.gather(&mut reply, self.visitor.directory.gather(self.call.caller(), agent));
            }
            if TELEMETRY && message.is_some() && (self.trace.is_some() || mandate.is_some()) {
                locked.join_trace(&reply, self.trace, mandate, &self.visitor.directory);
            }
            Ok::<_, Error>(reply)
        })?;
        if request.cancels().is_some()
            && let Some(task) = hub.locked(|locked| locked.node.task(reply.topic(), locked.now))
        {
            roster.crew_for(&task).runner.canceled(hub, &task);
        }
        Ok(reply)
    }
}

/// The parts, read ahead, if they are long enough on average that reading them again would be a long step.
fn long_parts(parts: Parts<'_>, body_len: usize) -> Vec<Part<'_>> {
    const LONG: usize = 256;
    let count = parts.iter().count();
    let count = if count * LONG <= body_len { count } else { 0 };
    let mut read = Vec::with_capacity(count);
    read.extend(parts.iter().take(count));
    read
}

/// Refuses a webhook that could never be posted to. Its name is resolved and checked at each post.
fn check_webhook(webhook: &Webhook<'_>, connector: &Connector) -> Result<(), Error> {
    let refuse = |message| Error::new(ErrorKind::InvalidParams, message);
    let url: Url = webhook
        .url
        .to_string()
        .parse()
        .map_err(|_| refuse("url: must be an http or https URL, with no user or password"))?;
    connector.policy.check_name(&url.origin, Trust::Learnt).map_err(|why| {
        log::debug!("a webhook was {why}");
        refuse("url: must be HTTPS and public, unless the node's outbound.allow names it")
    })
}
