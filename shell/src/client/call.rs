//! One operation: its retries, and the fallback to an older version.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use a2a_mote_core::model::ErrorKind::{InvalidRequest, MethodNotFound, VersionNotSupported};
use a2a_mote_core::wire::Version;
use a2a_mote_core::wire::client::{Ask, Protocol};

use super::transport::{Attempt, Opened};
use super::{Answer, CallError, Cause, Client};
use crate::base::{Backoff, jittered};

/// How long a reply may take to start. A send may run the agent's whole turn first.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);
const SEND_PATIENCE: Duration = Duration::from_mins(15);

pub(super) const RETRIES: u32 = 3;
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const BACKOFF: Backoff = Backoff::new(Duration::from_millis(250), LONGEST_PAUSE);

/// The pause before another try, after this many retries in a row have failed.
pub(super) fn pause(retries: u32, error: &CallError) -> Duration {
    let asked = error.retry_after.map(|asked| asked.min(LONGEST_PAUSE));
    asked.unwrap_or_else(|| jittered(BACKOFF, retries))
}

impl Client {
    pub(crate) fn protocol(&self) -> Protocol {
        let claimed = self.link.terms.protocol;
        if self.link.fell_back.load(Relaxed) {
            Protocol { version: Version::V0_3, ..claimed }
        } else {
            claimed
        }
    }

    /// Asks for an operation that has one reply.
    pub(crate) async fn call(&self, ask: &Ask<'_>) -> Result<Answer, CallError> {
        let reply = match (self.open(ask).await, self.protocol().alternative(ask)) {
            (Err(error), Some(other)) if matches!(error.status(), Some(400 | 422)) => {
                self.open(&other).await
            }
            (reply, _) => reply,
        };
        reply.map(|reply| reply.first)
    }

    /// Like [`call`](Self::call), with no second try: for a send that must not run twice.
    pub(crate) async fn call_once(&self, ask: &Ask<'_>) -> Result<Answer, CallError> {
        let (protocol, allowance) = (self.protocol(), &self.allowance);
        let attempt =
            Attempt { ask, protocol, allowance, patience: SEND_PATIENCE, trace: self.trace };
        self.link.transport.exchange(attempt).await.map(|reply| reply.first)
    }

    /// Asks, in the older version if the server turns out not to know the newer.
    pub(crate) async fn open(&self, ask: &Ask<'_>) -> Result<Opened, CallError> {
        let protocol = self.protocol();
        let refusal = match self.persist(ask, protocol).await {
            Ok(reply) => return Ok(reply),
            Err(error) => error,
        };
        let older = protocol.fallback(refusal.kind()).filter(|_| !self.link.terms.is_pinned);
        let Some(older) = older else { return Err(refusal) };
        // A 1.0 server may merely lack this one method, so the change must work before it is kept.
        let reply = self.persist(ask, older).await.map_err(|error| match error.kind() {
            Some(MethodNotFound | VersionNotSupported | InvalidRequest) => refusal,
            _ => error,
        })?;
        let place = self.link.transport.place();
        log::warn!("{place} claims A2A 1.0 but does not know its methods; using 0.3");
        self.link.fell_back.store(true, Relaxed);
        Ok(reply)
    }

    /// A retry repeats the request exactly, so a send keeps its message id.
    async fn persist(&self, ask: &Ask<'_>, protocol: Protocol) -> Result<Opened, CallError> {
        let is_send = matches!(ask, Ask::Send(..) | Ask::Stream(..));
        let patience = if is_send { SEND_PATIENCE } else { PATIENCE };
        let attempt =
            Attempt { ask, protocol, allowance: &self.allowance, patience, trace: self.trace };
        let (mut retries, mut telling) = (0, None::<CallError>);
        loop {
            let error = match self.link.transport.exchange(attempt).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let never_reached = retries == 0 && error.cause == Cause::Unreachable;
            // Keeping connections must add no way to run twice, and only a mote is known to tell.
            let may_run_twice = is_send && error.has_lapsed && !self.is_mote();
            let pause = self.link.transport.pause(retries, &error).filter(|_| !may_run_twice);
            let Some(pause) = pause.filter(|_| error.is_temporary() && !never_reached) else {
                return Err(if is_send { error.of_send(telling) } else { error });
            };
            log::debug!("{error}; trying again");
            if telling.is_none() || error.may_have_arrived() {
                telling = Some(error);
            }
            tokio::time::sleep(pause).await;
            retries += 1;
        }
    }
}
