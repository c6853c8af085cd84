//! One operation: its request, its retries and its reply.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use a2a_mote_core::model::ErrorKind::{InvalidRequest, MethodNotFound, VersionNotSupported};
use a2a_mote_core::wire::Version;
use a2a_mote_core::wire::client::{Ask, Protocol};
use bytes::Bytes;
use hyper::HeaderMap;
use hyper::header::{ACCEPT, CONTENT_TYPE, HeaderValue};

use super::events::Events;
use super::{Answer, CallError, Cause, Client};
use crate::hub::{Allowance, Buffer};
use crate::net::{Outgoing, Response, Trust, Url};

/// How long a reply may take to start. A send may run the agent's whole turn first.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);
const SEND_PATIENCE: Duration = Duration::from_mins(15);
/// How long a reply may take from its first byte to its last.
const BODY_LIMIT: Duration = Duration::from_mins(5);

const RETRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

pub(super) fn headers(version: Version, stream: bool) -> HeaderMap {
    let mut headers = HeaderMap::new();
    headers.insert("a2a-version", HeaderValue::from_static(version.as_str()));
    headers.insert(
        ACCEPT,
        HeaderValue::from_static(if stream { "text/event-stream" } else { "application/json" }),
    );
    headers
}

pub(crate) async fn read_body(
    mut response: Response,
    allowance: &Allowance,
) -> Result<Buffer, CallError> {
    let mut body = allowance.buffer();
    let read = async {
        while let Some(chunk) = response.chunk(PATIENCE).await? {
            body.push(&chunk).await.map_err(|error| CallError::unheld(error, allowance.limit))?;
        }
        Ok::<_, CallError>(())
    };
    let late = || {
        CallError::new(
            Cause::Timeout,
            format_args!("the reply took more than {} s to arrive", BODY_LIMIT.as_secs()),
        )
    };
    tokio::time::timeout(BODY_LIMIT, read).await.map_err(|_| late())?.map(|()| body)
}

/// The pause before another try, after this many failures in a row.
pub(super) fn pause(failures: u32, error: &CallError) -> Duration {
    error
        .retry_after
        .unwrap_or(FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(failures)))
        .min(LONGEST_PAUSE)
}

impl Client {
    pub(super) fn protocol(&self) -> Protocol {
        let claimed = self.link.claimed;
        if self.link.fell_back.load(Relaxed) {
            Protocol { version: Version::V0_3, ..claimed }
        } else {
            claimed
        }
    }

    /// Asks for an operation that has one reply.
    pub(crate) async fn call(&self, ask: &Ask<'_>) -> Result<Answer, CallError> {
        let opened = match (self.open(ask).await, self.protocol().alternative(ask)) {
            (Err(error), Some(other)) if matches!(error.status(), Some(400 | 422)) => {
                self.open(&other).await
            }
            (opened, _) => opened,
        };
        opened.map(|(first, _)| first)
    }

    /// Asks, and returns the reply or the first event, with the rest of the stream.
    pub(super) async fn open(&self, ask: &Ask<'_>) -> Result<(Answer, Option<Events>), CallError> {
        let protocol = self.protocol();
        let refusal = match self.persist(ask, protocol).await {
            Ok(opened) => return Ok(opened),
            Err(error) => error,
        };
        let pinned = self.link.caller.peer.version.is_some();
        let Some(older) = protocol.fallback(refusal.kind()).filter(|_| !pinned) else {
            return Err(refusal);
        };
        // A 1.0 server may merely lack this one method, so the change must work before it is kept.
        let opened = self.persist(ask, older).await.map_err(|error| match error.kind() {
            Some(MethodNotFound | VersionNotSupported | InvalidRequest) => refusal,
            _ => error,
        })?;
        log::warn!(
            "{} claims A2A 1.0 but does not know its methods; using 0.3",
            self.link.url.origin
        );
        self.link.fell_back.store(true, Relaxed);
        Ok(opened)
    }

    /// A retry repeats the request exactly, so a send keeps its message id.
    async fn persist(
        &self,
        ask: &Ask<'_>,
        protocol: Protocol,
    ) -> Result<(Answer, Option<Events>), CallError> {
        let mut failures = 0;
        loop {
            let error = match self.attempt(ask, protocol).await {
                Ok(opened) => return Ok(opened),
                Err(error) => error,
            };
            let never_reached = failures == 0 && error.cause == Cause::Unreachable;
            if !error.is_passing() || never_reached || failures == RETRIES {
                return Err(self.explain(error));
            }
            log::debug!("{error}; trying again");
            tokio::time::sleep(pause(failures, &error)).await;
            failures += 1;
        }
    }

    async fn attempt(
        &self,
        ask: &Ask<'_>,
        protocol: Protocol,
    ) -> Result<(Answer, Option<Events>), CallError> {
        let patience =
            if matches!(ask, Ask::Send(..) | Ask::Stream(..)) { SEND_PATIENCE } else { PATIENCE };
        let (url, outgoing) = self.prepare(ask, protocol).await?;
        let response = self.link.caller.request(&url, self.link.trust, outgoing, patience).await?;
        self.receive(response, protocol, patience).await
    }

    pub(super) async fn receive(
        &self,
        response: Response,
        protocol: Protocol,
        patience: Duration,
    ) -> Result<(Answer, Option<Events>), CallError> {
        let (status, retry_after) = (response.status(), response.retry_after());
        // A stream may be answered with plain JSON, and with an error under status 200.
        let (body, rest) = if status == 200 && response.is_event_stream() {
            let mut events = Events::new(response, self.allowance.clone());
            let empty = || CallError::new(Cause::Broken, "the stream ended before its first event");
            (events.next(patience).await?.ok_or_else(empty)?, Some(events))
        } else {
            (read_body(response, &self.allowance).await?, None)
        };
        if let Err(error) = protocol.result(status, &body) {
            let mut error = CallError::remote(status, &error);
            error.retry_after = retry_after;
            return Err(error);
        }
        Ok((Answer { body, protocol }, rest))
    }

    pub(super) async fn prepare(
        &self,
        ask: &Ask<'_>,
        protocol: Protocol,
    ) -> Result<(Url, Outgoing<'static>), CallError> {
        let (link, tenant) = (&*self.link, self.link.tenant.as_deref());
        let mut path = Vec::new();
        protocol.write_path(ask, tenant, &mut |bytes| path.extend_from_slice(bytes));
        let body = self.allowance.written(|out| protocol.write_body(ask, tenant, out)).await?;
        let mut headers = headers(protocol.version, ask.streams());
        if !body.is_empty() {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        if let extensions @ [_, ..] = &link.caller.peer.extensions[..] {
            let value = extensions
                .join(",")
                .try_into()
                .map_err(|_| CallError::new(Cause::Usage, "an extension must be a URI"))?;
            headers.insert(protocol.extensions_header(), value);
        }
        let url = link.url.extended(&String::from_utf8_lossy(&path));
        Ok((url, (protocol.verb(ask), headers, Bytes::from_owner(body))))
    }

    /// Says what to do about a refusal of credentials or of an address.
    fn explain(&self, mut error: CallError) -> CallError {
        let (caller, origin) = (&self.link.caller, &self.link.url.origin);
        if error.cause == Cause::Forbidden && self.link.trust != Trust::Typed {
            return error.with_hint("or say where the agent is with --endpoint");
        }
        if !matches!(error.status(), Some(401 | 403)) {
            return error;
        }
        let has_secrets = caller.peer.token.is_some()
            || caller.peer.api_key.is_some()
            || !caller.peer.headers.is_empty();
        let sent = has_secrets
            && caller.credentials.as_ref().is_some_and(|credentials| credentials.origin == *origin);
        error.cause = if sent { Cause::CredentialsRejected } else { Cause::CredentialsMissing };
        match (has_secrets, sent) {
            (false, _) => error.with_hint("pass --bearer or --api-key, or give the peer a token"),
            (true, false) => error.with_hint(format_args!(
                "credentials go only where you named; to send them to {origin}, pass --endpoint"
            )),
            (true, true) => error,
        }
    }

    /// Starts to fetch a file that the agent pointed to.
    pub(crate) async fn fetch_file(&self, url: &str) -> Result<Response, CallError> {
        let url: Url = url.parse().map_err(|why| CallError::new(Cause::Local, why))?;
        let caller = &self.link.caller;
        let response = caller
            .request(
                &url,
                caller.trust_in(&url, Trust::Learnt),
                ("GET", HeaderMap::new(), Bytes::new()),
                PATIENCE,
            )
            .await?;
        match response.status() {
            200 => Ok(response),
            status => Err(CallError::new(
                Cause::Http,
                format_args!("{} answered HTTP {status}", url.origin),
            )),
        }
    }
}
