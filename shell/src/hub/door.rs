//! The one way in. Whatever carries a request, it is a [`Visitor`] who is admitted, and only an
//! [`Admission`] reaches the node.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use a2a_mote_core::model::{AgentId, CallerId, Error, ErrorKind, Part, Parts, Subject, Webhook};
use a2a_mote_core::node::Reply;
use a2a_mote_core::wire::{
    Call, Credentials, Refusal, Request, ResponseHead, Site, Version, Versions,
};
use bytes::Bytes;
use rustls::pki_types::CertificateDer;

use super::berth::Berth;
use super::room::ENVELOPE;
use super::{BufferUse, Chain, Directory, Hub, Locked, Mandate, Principal, Profile, Reader};
use crate::base::features::{OAUTH, SKILLS, TELEMETRY};
use crate::base::{Buffer, Permit, TraceParent, Url, WINDOW};
use crate::net::{Connector, Trust};

const LOCKED_OUT: Error = Error::new(
    ErrorKind::RateLimited,
    "too many failed logins from this address; wait as Retry-After says",
);
const NO_JWT: Error = Error::new(
    ErrorKind::Unauthenticated,
    "valid credentials are required, and the token is neither a caller's nor a JWT; some issuers give a JWT only when asked for an `audience` or `resource`",
);
const TOO_FAST: Error = Error::new(
    ErrorKind::RateLimited,
    "this caller has passed its rate limit; wait as Retry-After says",
);
const CROWDED: Error = Error::new(
    ErrorKind::Busy,
    "too many requests are in progress (limits.connections); try again shortly",
);
const CHILDREN_CROWDED: Error =
    Error::new(ErrorKind::Busy, "{} delegations are being waited for already; try again shortly");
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

/// Whoever makes a request. As a [`Site`], it is the node as they see it.
pub(crate) struct Visitor<'a> {
    hub: &'a Arc<Hub>,
    pub(crate) directory: Arc<Directory>,
    identity: Identity,
    /// What came of checking an issuer's token, if they have shown one.
    token: Option<Result<Principal, Error>>,
    /// Unlike a fault of an issuer's token, it may be a guess, and counts towards the lockout.
    shows_no_jwt: bool,
}

#[derive(Clone)]
pub(super) enum Identity {
    /// Is known by the credentials of each request.
    Outsider { address: IpAddr, certified: Option<CallerId> },
    /// A part of this node, as a caller of its own or on another's behalf.
    Part(Principal),
    /// A running turn, which makes one request at a time.
    Turn(Mandate),
    /// A running turn's process, which may make many.
    Child(Mandate),
}

impl Identity {
    pub(super) fn mandate(&self) -> Option<&Mandate> {
        match self {
            Self::Turn(mandate) | Self::Child(mandate) => Some(mandate),
            Self::Outsider { .. } | Self::Part(_) => None,
        }
    }
}

/// Why a visitor is not admitted.
pub(crate) struct Denied {
    pub(crate) error: Error,
    pub(crate) retry_after: Option<Duration>,
}

impl From<Error> for Denied {
    fn from(error: Error) -> Self {
        Self { error, retry_after: None }
    }
}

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

impl<'a> Visitor<'a> {
    pub(super) fn new(hub: &'a Arc<Hub>, identity: Identity) -> Self {
        Self { hub, directory: hub.directory(), identity, token: None, shows_no_jwt: false }
    }

    /// Someone at `address`, who may have shown a `certificate` on connecting.
    pub(crate) fn outsider(
        hub: &'a Arc<Hub>,
        address: IpAddr,
        certificate: Option<&CertificateDer<'_>>,
    ) -> Self {
        let directory = hub.directory();
        let certified = certificate.and_then(|shown| directory.certified(shown));
        Self {
            hub,
            directory,
            identity: Identity::Outsider { address, certified },
            token: None,
            shows_no_jwt: false,
        }
    }

    /// A part of this node, which acts for `principal`.
    pub(crate) fn part(hub: &'a Arc<Hub>, principal: Principal) -> Self {
        Self::new(hub, Identity::Part(principal))
    }

    /// An agent's process, if it shows a credential that is good now.
    pub(crate) fn child(hub: &'a Arc<Hub>, shown: Credentials<'_>) -> Option<Self> {
        hub.loans.mandate(shown).map(|mandate| Self::new(hub, Identity::Child(mandate)))
    }

    /// Checks an issuer's token, if an outsider shows one. Call it once, before routing.
    ///
    /// It waits only if no known key verifies the token, and tells `on_wait` as that begins and ends.
    pub(crate) async fn check_token(&mut self, shown: Credentials<'_>, on_wait: impl Fn(bool)) {
        self.check_token_at_once(shown);
        if self.token_fault().is_some_and(|fault| fault.kind() == ErrorKind::Busy)
            && let Some(token) = shown.bearer
        {
            on_wait(true);
            self.token = Box::pin(self.directory.issuers.judge_after_fetch(token.expose())).await;
            on_wait(false);
        }
    }

    /// The same, for a binding on which others would wait too. It is told to try again instead.
    pub(crate) fn check_token_at_once(&mut self, shown: Credentials<'_>) {
        let directory = &self.directory;
        // A caller's own `token` may look like an issuer's.
        if !directory.issuers.is_empty() && directory.authenticate(shown, None).is_none() {
            self.token = shown.bearer.and_then(|token| directory.issuers.judge(token.expose()));
            self.shows_no_jwt = shown.bearer.is_some() && self.token.is_none();
        }
    }

    fn token(&self) -> Option<Result<Principal, Error>> {
        self.token.filter(|_| OAUTH)
    }

    /// Why the issuer's token that they have shown is refused.
    pub(crate) fn token_fault(&self) -> Option<Error> {
        self.token()?.err()
    }

    /// Turns a refusal for want of credentials into the fault of their token, if it has one.
    pub(crate) fn explain(&self, error: Error) -> Error {
        let fault = self.token_fault().or((OAUTH && self.shows_no_jwt).then_some(NO_JWT));
        fault.filter(|_| error.kind() == ErrorKind::Unauthenticated).unwrap_or(error)
    }

    /// The same, for what routing has refused.
    pub(crate) fn explain_refusal(&self, refusal: Refusal) -> Refusal {
        if self.token_fault().is_some() || self.shows_no_jwt {
            refusal.instead(self.explain(*refusal.error()))
        } else {
            refusal
        }
    }

    /// They, once they are known to be `caller`.
    pub(crate) fn principal(&self, caller: CallerId) -> Principal {
        let subject = match (&self.identity, self.token()) {
            (Identity::Outsider { .. }, Some(Ok(principal))) => principal.subject,
            (Identity::Outsider { .. }, _) => Subject::NONE,
            (Identity::Part(principal), _) => principal.subject,
            (Identity::Turn(mandate) | Identity::Child(mandate), _) => mandate.principal().subject,
        };
        Principal { caller, subject }
    }

    /// Who shows `credentials`, unless they are anonymous on a node that anyone may call.
    pub(crate) fn known_caller(&self, credentials: Credentials<'_>) -> Option<CallerId> {
        let directory = &self.directory;
        let is_known = |&id: &CallerId| directory.is_local_only() || directory.caller(id).is_some();
        self.authenticate(credentials).filter(is_known)
    }

    /// Right or wrong, a guess from an address that is locked out gets the same answer.
    pub(crate) fn check_lockout(&self, credentials: Credentials<'_>) -> Result<(), Denied> {
        let wait = self.guesser(credentials).and_then(|it| self.directory.throttle.locked_out(it));
        wait.map_or(Ok(()), |wait| Err(Denied { error: LOCKED_OUT, retry_after: Some(wait) }))
    }

    /// Counts a failed login if the credentials are wrong. Call it for any refusal that could
    /// give that away: not only a 401 does, but so does that of an unserved version.
    pub(crate) fn note_refusal(&self, credentials: Credentials<'_>) {
        if let Some(address) = self.guesser(credentials)
            && self.authenticate(credentials).is_none()
        {
            self.directory.throttle.failed_login(address, credentials);
        }
    }

    /// Makes the checks that need no body.
    ///
    /// A turn's delegations are part of a request that has been admitted. So they count against no
    /// rate, and never wait for a place that the same request may hold.
    pub(crate) fn admit(
        &'a self,
        call: &'a Call<'a>,
        credentials: Credentials<'_>,
    ) -> Result<Admission<'a>, Denied> {
        self.check_lockout(credentials)?;
        let is_live = !matches!(self.identity, Identity::Outsider { .. });
        let (budget, crowded) = match self.identity {
            Identity::Outsider { .. } | Identity::Part(_) => {
                let within_rate = self.directory.throttle.request(call.caller());
                within_rate.map_err(|wait| Denied { error: TOO_FAST, retry_after: Some(wait) })?;
                (&self.hub.requests, &CROWDED)
            }
            Identity::Child(_) => (&self.hub.child_requests, &CHILDREN_CROWDED),
            Identity::Turn(_) => {
                return Ok(Admission { visitor: self, call, permit: None, is_live, trace: None });
            }
        };
        let permit = budget.try_one(call.caller()).ok_or_else(|| Denied {
            error: crowded.with_number(budget.most(call.caller())),
            retry_after: None,
        })?;
        Ok(Admission { visitor: self, call, permit: Some(permit), is_live, trace: None })
    }

    /// Where an outsider is, if they show a secret. An issuer's token is none: no signature can be
    /// guessed, so it neither counts toward a lockout nor is kept out by one.
    fn guesser(&self, credentials: Credentials<'_>) -> Option<IpAddr> {
        let Identity::Outsider { address, .. } = self.identity else { return None };
        let shows_any = credentials.bearer.is_some() || credentials.api_key.is_some();
        (shows_any && self.token().is_none()).then_some(address)
    }

    pub(crate) fn mandate(&self) -> Option<&Mandate> {
        self.identity.mandate()
    }

    /// The agent as its card shows it. Those inside the node read no card, so are held to none.
    fn published(&self, agent: AgentId) -> Option<&Profile> {
        matches!(self.identity, Identity::Outsider { .. }).then(|| self.directory.profile(agent))
    }
}

impl Admission<'_> {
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

impl Site for Visitor<'_> {
    fn versions(&self) -> Versions {
        let is_outsider = matches!(self.identity, Identity::Outsider { .. });
        if is_outsider { self.directory.access.versions } else { Versions::ALL }
    }

    fn max_body(&self) -> usize {
        self.hub.limits.request.0
    }

    fn agent(&self, name: Option<&str>) -> Option<AgentId> {
        match self.mandate() {
            Some(mandate) => self.hub.roster().delegate(&mandate.crew, name?),
            None => name.map_or(self.directory.root, |name| self.directory.routed(name)),
        }
    }

    fn authenticate(&self, credentials: Credentials<'_>) -> Option<CallerId> {
        match &self.identity {
            Identity::Outsider { certified, .. } => match self.token() {
                Some(checked) => checked.ok().map(|principal| principal.caller),
                None => self.directory.authenticate(credentials, *certified),
            },
            Identity::Part(principal) => Some(principal.caller),
            Identity::Turn(mandate) | Identity::Child(mandate) => Some(mandate.caller()),
        }
    }

    /// A caller's own list does not limit whom its agents delegate to.
    fn permits(&self, caller: CallerId, agent: AgentId) -> bool {
        match self.mandate() {
            Some(mandate) => agent == mandate.agent() || mandate.crew.delegates.contains(&agent),
            None => self.directory.permits(caller, agent),
        }
    }

    fn input_modes(&self, agent: AgentId) -> impl Iterator<Item = &str> {
        self.directory.profile(agent).input_modes.iter().map(String::as_str)
    }

    fn required_extensions(&self, agent: AgentId) -> impl Iterator<Item = &str> {
        let declared = self.published(agent).map_or(&[][..], |agent| &agent.extensions).iter();
        declared.filter(|extension| extension.required).map(|extension| extension.uri.as_str())
    }

    fn tenant(&self, agent: AgentId) -> Option<&str> {
        self.published(agent)?.tenant.as_deref()
    }

    fn pushes(&self, agent: AgentId) -> bool {
        self.published(agent).is_some_and(|agent| agent.push)
    }
}
