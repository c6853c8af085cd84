//! JSON-RPC, REST and gRPC over HTTP, as a client's transport.

mod events;
#[cfg_attr(not(feature = "grpc"), path = "grpc/absent.rs")]
mod grpc;
mod trace;

use std::sync::Arc;
use std::time::Duration;

use a2a_mote_core::wire::Version;
use a2a_mote_core::wire::client::{Binding, Protocol};
use bytes::Bytes;
pub(crate) use events::EventStream;
use hyper::HeaderMap;
use hyper::header::{ACCEPT, CONTENT_TYPE, HeaderValue, LOCATION};
pub(super) use trace::Trace;

use crate::base::features::GRPC;
use crate::base::{Allowance, BoxFuture, Buffer, Url};
use crate::client::{
    Answer, Attempt, CallError, Cause, Dialer, Events, Opened, PATIENCE, Transport,
};
use crate::net::{Connection, Outgoing, Response, Trust};

/// How long a reply may take from its first byte to its last.
const BODY_LIMIT: Duration = Duration::from_mins(5);
const MAX_REDIRECTS: usize = 3;

/// One interface of one agent.
pub(crate) struct Http {
    pub(super) dialer: Arc<Dialer>,
    pub(super) url: Url,
    pub(super) trust: Trust,
    pub(super) tenant: Option<String>,
}

impl Transport for Http {
    fn exchange<'a>(&'a self, attempt: Attempt<'a>) -> BoxFuture<'a, Result<Opened, CallError>> {
        Box::pin(async move { self.ask(attempt).await.map_err(|error| self.explain(error)) })
    }

    fn place(&self) -> String {
        self.url.origin.to_string()
    }
}

impl Http {
    async fn ask(&self, attempt: Attempt<'_>) -> Result<Opened, CallError> {
        let (trace, mut moved) = (Trace::of(&self.dialer.peer), None);
        for _ in 0..=MAX_REDIRECTS {
            let (url, outgoing) = self.prepare(attempt).await?;
            let url = moved.unwrap_or(url);
            let response =
                self.dialer.request(&url, self.trust, outgoing, attempt.patience).await?;
            // After 302 or 303 the request may have been acted on.
            match (response.status(), response.header(&LOCATION)) {
                (status @ (301 | 307 | 308), Some(to)) => {
                    moved = Some(redirected(&url, status, to)?)
                }
                _ => {
                    let (status, retry_after) = (response.status(), response.retry_after());
                    let opened = receive(response, attempt, trace).await?;
                    return opened.unless_refused(status, retry_after);
                }
            }
        }
        let message = format_args!("the agent is behind more than {MAX_REDIRECTS} redirects");
        Err(CallError::new(Cause::Http, message))
    }

    /// Like [`Transport::exchange`], on the `kept` connection if that is open, or else on a new
    /// one. The connection is returned, and can be used again once the reply has been read. A
    /// refusal under status 200 shows only then.
    pub(crate) async fn exchange_on(
        &self,
        kept: Option<Connection>,
        (url, outgoing): (&Url, Outgoing),
        attempt: Attempt<'_>,
    ) -> Result<(Opened, Connection), CallError> {
        self.dialer.sign_in().await?;
        let to = self.dialer.destination(url, self.trust);
        let mut connection = if let Some(mut kept) = kept
            && kept.is_open(attempt.patience).await
        {
            kept
        } else {
            self.dialer.connector.open(to, &outgoing).await?
        };
        let response =
            connection.send(to, outgoing, attempt.patience).await.map_err(|it| it.error)?;
        let (status, opened) = (response.status(), receive(response, attempt, None).await?);
        Ok((if status == 200 { opened } else { opened.unless_refused(status, None)? }, connection))
    }

    pub(crate) async fn prepare(&self, attempt: Attempt<'_>) -> Result<(Url, Outgoing), CallError> {
        let (url, mut outgoing) = if is_grpc(attempt.protocol) {
            Box::pin(grpc::prepare(self, attempt)).await?
        } else {
            self.prepare_json(attempt).await?
        };
        attempt.trace.inspect(|trace| trace.add_to(&mut outgoing.headers));
        if let extensions @ [_, ..] = &self.dialer.peer.extensions[..] {
            let value = extensions
                .join(",")
                .try_into()
                .map_err(|_| CallError::new(Cause::Usage, "an extension must be a URI"))?;
            outgoing.headers.insert(attempt.protocol.extensions_header(), value);
        }
        Ok((url, outgoing))
    }

    async fn prepare_json(&self, attempt: Attempt<'_>) -> Result<(Url, Outgoing), CallError> {
        let (Attempt { ask, protocol, allowance, .. }, tenant) = (attempt, self.tenant.as_deref());
        let mut path = Vec::new();
        protocol.write_path(ask, tenant, &mut |bytes| path.extend_from_slice(bytes));
        let body = allowance.written(|out| protocol.write_body(ask, tenant, out)).await?;
        let mut headers = headers(protocol.version, ask.streams());
        if !body.is_empty() {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        let url = self.url.extended(&String::from_utf8_lossy(&path));
        Ok((url, Outgoing { method: protocol.verb(ask), headers, body: Bytes::from_owner(body) }))
    }

    /// Says what to do about a refusal of credentials or of an address.
    fn explain(&self, error: CallError) -> CallError {
        let (peer, origin) = (&self.dialer.peer, &self.url.origin);
        let mut error = error.hiding(peer.secrets());
        if error.cause == Cause::Forbidden && self.trust != Trust::Typed {
            return error.with_hint("or say where the agent is with --endpoint");
        }
        if !matches!(error.status(), Some(401 | 403)) {
            return error;
        }
        let sent = self.dialer.gets_secrets(origin);
        error.cause = if sent { Cause::CredentialsRejected } else { Cause::CredentialsMissing };
        match (peer.has_secrets(), sent) {
            (false, _) => error.with_hint("pass --bearer or --api-key, or give the peer a token"),
            (true, false) => error.with_hint(format_args!(
                "credentials go only where you named; to send them to {origin}, pass --endpoint"
            )),
            (true, true) => error,
        }
    }
}

pub(super) fn is_grpc(protocol: Protocol) -> bool {
    GRPC && protocol.binding == Binding::Grpc
}

pub(super) fn headers(version: Version, stream: bool) -> HeaderMap {
    let mut headers = HeaderMap::new();
    headers.insert("a2a-version", HeaderValue::from_static(version.as_str()));
    headers.insert(
        ACCEPT,
        HeaderValue::from_static(if stream { "text/event-stream" } else { "application/json" }),
    );
    headers
}

/// A message, and the credentials that go with it, stay at the origin that they were meant for.
fn redirected(from: &Url, status: u16, location: &str) -> Result<Url, CallError> {
    let bad = |why| CallError::new(Cause::Http, format_args!("a bad redirect: {why}"));
    let to = from.join(location).map_err(bad)?;
    if to.origin == from.origin {
        Ok(to)
    } else if to.path().strip_suffix('/') == Some(from.path()) {
        // A server that wants a slash may not know by what name its proxy is reached.
        Ok(from.extended("/"))
    } else {
        let message = format_args!("the agent redirects to {}", to.origin);
        Err(CallError::new(Cause::Http, message)
            .with_status(status)
            .with_hint("if you trust that place, pass its URL as --endpoint"))
    }
}

async fn receive(
    response: Response,
    attempt: Attempt<'_>,
    trace: Option<Trace>,
) -> Result<Opened, CallError> {
    let Attempt { ask, protocol, allowance, patience, .. } = attempt;
    if is_grpc(protocol) {
        return Box::pin(grpc::receive(response, attempt, trace)).await;
    }
    // A stream may come under any content type, as plain JSON, and with an error under status 200.
    let (body, rest) = if response.status() == 200 && (ask.streams() || response.is_event_stream())
    {
        let events: Box<dyn Events> = Box::new(EventStream::new(response, allowance.clone()));
        let mut events = if let Some(trace) = trace { trace.events(events) } else { events };
        let empty = || CallError::new(Cause::NoEvents, "the stream ended before its first event");
        (events.next(patience).await?.ok_or_else(empty)?, Some(events))
    } else {
        let body = read_body(response, allowance).await?;
        trace.inspect(|trace| trace.body('<', &body));
        (body, None)
    };
    Ok(Opened { first: Answer { body, protocol }, rest })
}

impl Opened {
    fn unless_refused(self, status: u16, retry_after: Option<Duration>) -> Result<Self, CallError> {
        let Answer { body, protocol } = &self.first;
        // What gRPC refuses has no message.
        if !is_grpc(*protocol)
            && let Err(error) = protocol.result(status, body)
        {
            return Err(CallError::remote(status, &error).with_retry_after(retry_after));
        }
        Ok(self)
    }
}

pub(crate) async fn read_body(
    mut response: Response,
    allowance: &Allowance,
) -> Result<Buffer, CallError> {
    let mut body = allowance.gather();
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
    tokio::time::timeout(BODY_LIMIT, read).await.map_err(|_| late())??;
    Ok(body.finish().await)
}
