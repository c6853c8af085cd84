//! The one way in. Whatever carries a request, it is a [`Visitor`] who is admitted, and only an
//! [`Admission`] reaches the node.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use a2a_mote_core::model::{AgentId, CallerId, Error, ErrorKind, Subject};
use a2a_mote_core::wire::{Call, Credentials, Refusal, Site, Versions};
use rustls::pki_types::CertificateDer;

use super::{Admission, Directory, Hub, Mandate, Principal, Profile};
use crate::base::features::OAUTH;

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

/// Whoever makes a request. As a [`Site`], it is the node as they see it.
pub(crate) struct Visitor<'a> {
    pub(super) hub: &'a Arc<Hub>,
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
        let visitor = Self::new(hub, Identity::Outsider { address, certified: None });
        let certified = certificate.and_then(|shown| visitor.directory.certified(shown));
        Self { identity: Identity::Outsider { address, certified }, ..visitor }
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
        let (budget, crowded) = match self.identity {
            Identity::Outsider { .. } | Identity::Part(_) => {
                let within_rate = self.directory.throttle.request(call.caller());
                within_rate.map_err(|wait| Denied { error: TOO_FAST, retry_after: Some(wait) })?;
                (&self.hub.requests, &CROWDED)
            }
            Identity::Child(_) => (&self.hub.child_requests, &CHILDREN_CROWDED),
            Identity::Turn(_) => return Ok(Admission::new(self, call, None)),
        };
        let permit = budget.try_one(call.caller()).ok_or_else(|| Denied {
            error: crowded.with_number(budget.most(call.caller())),
            retry_after: None,
        })?;
        Ok(Admission::new(self, call, Some(permit)))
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
    pub(super) fn published(&self, agent: AgentId) -> Option<&Profile> {
        self.is_outsider().then(|| self.directory.profile(agent))
    }

    pub(super) fn is_outsider(&self) -> bool {
        matches!(self.identity, Identity::Outsider { .. })
    }
}

impl Site for Visitor<'_> {
    fn versions(&self) -> Versions {
        if self.is_outsider() { self.directory.access.versions } else { Versions::ALL }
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
