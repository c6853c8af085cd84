//! One request's way from hyper to the node and back.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use a2a_mote_core::model::{Error, ErrorKind};
use a2a_mote_core::node::Reply;
use a2a_mote_core::wire::{self, Call, Head, Refusal, Request, ResponseHead, Route, Site};
use hyper::HeaderMap;
use hyper::body::Incoming;
use hyper::header::{CONNECTION, HOST, HeaderValue, RETRY_AFTER};
use hyper::http::request::Parts;
use hyper::http::uri::Authority;

use super::cards::Wanted;
use super::connections::Entry;
use super::directory::Visitor;
use super::response::{Body, InProgress, Response, refuse, respond};
use super::{Shared, body, local_only, openapi, push, watch};
use crate::hub::{Hub, Permit, Reader};

const CROWDED: Error = Error::new(
    ErrorKind::Busy,
    "too many requests are in progress (limits.connections); try again shortly",
);
const TOO_FAST: Error = Error::new(
    ErrorKind::RateLimited,
    "this caller has passed its rate limit; wait as Retry-After says",
);
const LOCKED_OUT: Error = Error::new(
    ErrorKind::RateLimited,
    "too many failed logins from this address; wait as Retry-After says",
);
const ANONYMOUS: Error = Error::new(
    ErrorKind::Unauthenticated,
    "the extended card is only for callers with credentials",
);

/// The other end of a connection.
pub(super) struct Peer<'a> {
    pub(super) entry: &'a Arc<Entry>,
    pub(super) address: IpAddr,
    pub(super) certificate: Option<rustls::pki_types::CertificateDer<'static>>,
}

pub(super) async fn answer(
    shared: &Shared,
    peer: &Peer<'_>,
    request: hyper::Request<Incoming>,
) -> Response {
    let in_progress = InProgress::new(peer.entry);
    let (parts, body) = request.into_parts();
    let head = head(&parts);
    let certified = peer.certificate.as_ref().and_then(|shown| shared.directory.certified(shown));
    let site = Visitor { directory: &shared.directory, certified };
    let routed = wire::route(&head, &site);
    let mut response = match (guard(shared, (peer, &site), &parts, &head, &routed), routed) {
        (Some(refused), _) => refused,
        (None, Ok(Route::Call(call))) => {
            let performed =
                perform(shared, &site, &call, (&parts.headers, body), in_progress).await;
            let mut response = performed.unwrap_or_else(|refusal| refuse(&refusal));
            name_extensions(shared, &call, &head, &mut response);
            response
        }
        (None, routed) => {
            let watched = parts
                .method
                .is_safe()
                .then(|| watch::page(shared, &site, parts.uri.path(), &head))
                .flatten();
            watched.unwrap_or_else(|| document(shared, &parts, &head, routed))
        }
    };
    shared.refusals.note(response.status());
    // A long reply would keep the newcomer waiting as long.
    if hyper::body::Body::size_hint(response.body()).exact().is_some()
        && shared.connections.should_give_way()
    {
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

pub(super) fn head(parts: &Parts) -> Head<'_> {
    let mut head = Head::new(
        parts.method.as_str(),
        parts.uri.path_and_query().map_or("/", |target| target.as_str()),
    );
    parts.headers.iter().for_each(|(name, value)| head.header(name.as_str(), value.as_bytes()));
    head
}

fn host(headers: &HeaderMap) -> Option<Authority> {
    Authority::try_from(headers.get(HOST)?.as_bytes()).ok()
}

/// The refusals that depend on where a request comes from, and how often.
fn guard(
    shared: &Shared,
    (peer, site): (&Peer<'_>, &Visitor<'_>),
    parts: &Parts,
    head: &Head<'_>,
    routed: &Result<Route<'_>, Refusal>,
) -> Option<Response> {
    let (directory, throttle) = (&shared.directory, &shared.throttle);
    let refusal = |error| match routed {
        Ok(Route::Call(call)) => call.refuse(error),
        Err(refusal) => refusal.instead(error),
        Ok(_) => Refusal::unrouted(error),
    };
    let after = |error, wait: Duration| {
        let mut response = refuse(&refusal(error));
        response.headers_mut().insert(RETRY_AFTER, (wait.as_secs() + 1).into());
        response
    };
    if directory.is_local_only()
        && let Err(error) = local_only::check(&parts.headers, &directory.authority)
    {
        return Some(refuse(&refusal(error)));
    }
    if head.has_credentials() {
        // Right or wrong, a guess gets the same answer.
        if let Some(wait) = throttle.locked_out(peer.address) {
            return Some(after(LOCKED_OUT, wait));
        }
        // Not only a 401 gives a wrong guess away: so does the refusal of an unserved version.
        if routed.is_err() && site.authenticate(head.credentials()).is_none() {
            throttle.failed_login(peer.address);
        }
    }
    let Ok(Route::Call(call)) = routed else { return None };
    throttle.request(call.caller()).err().map(|wait| after(TOO_FAST, wait))
}

/// The routes that need no caller.
fn document(
    shared: &Shared,
    parts: &Parts,
    head: &Head<'_>,
    routed: Result<Route<'_>, Refusal>,
) -> Response {
    let (directory, host) = (&shared.directory, host(&parts.headers));
    let wanted =
        |version| Wanted { version, extended: false, host: host.as_ref().map(Authority::as_str) };
    match routed {
        Ok(Route::Card(agent, version)) => {
            shared.cards.one(directory, agent, wanted(version), head, &parts.headers)
        }
        Ok(Route::Cards(version)) => shared.cards.all(directory, wanted(version)),
        _ if parts.uri.path() == "/openapi.json" && parts.method.is_safe() => {
            let wanted = wanted(directory.server.versions.default_version());
            respond(
                ResponseHead::card(wanted.version),
                Body::whole(openapi::document(directory, wanted.host)),
            )
        }
        Ok(_) => refuse(&Refusal::unrouted(Error::new(
            ErrorKind::NoRoute,
            "this route is not served here",
        ))),
        Err(refusal) => refuse(&refusal),
    }
}

/// Says which of the extensions that the request asked for are the agent's.
fn name_extensions(shared: &Shared, call: &Call<'_>, head: &Head<'_>, response: &mut Response) {
    let declared = shared
        .directory
        .profile(call.agent())
        .extensions
        .iter()
        .map(|extension| extension.uri.as_str());
    let active: Vec<_> = declared.filter(|uri| head.asks_for(uri)).collect();
    if !active.is_empty()
        && let Ok(list) = active.join(", ").try_into()
    {
        response.headers_mut().insert(call.extensions_header(), list);
    }
}

async fn perform(
    shared: &Shared,
    site: &Visitor<'_>,
    call: &Call<'_>,
    (headers, body): (&HeaderMap, Incoming),
    in_progress: InProgress,
) -> Result<Response, Refusal> {
    let mut permit = shared.hub.requests.permit(call.caller());
    if !permit.try_resize(1) {
        return Err(call.refuse(CROWDED));
    }
    let reply = {
        let body =
            body::receive(body, call, &shared.hub).await.map_err(|error| call.refuse(error))?;
        let request = call.read(&body, site)?;
        if let Some(card) = extended_card(shared, call, &request, headers) {
            return card.map_err(|error| request.refuse(error));
        }
        let reply = apply(shared, call, &request).map_err(|error| request.refuse(error))?;
        (reply.head(), Reader::new(&shared.hub, reply))
    };
    let sent = send_reply(&shared.hub, reply, (in_progress, permit)).await;
    sent.map_err(|error| call.refuse(error))
}

/// The request's body must be gone, so that the agent's copy of the message can have its room.
pub(super) async fn send_reply(
    hub: &Arc<Hub>,
    (head, mut reader): (ResponseHead, Reader),
    held: (InProgress, Permit),
) -> Result<Response, Error> {
    hub.dispatch();
    if head.is_stream() {
        return Ok(respond(head, Body::stream(reader, held)));
    }
    let first = reader.next().await.transpose()?;
    Ok(respond(head, Body::continuing(first.unwrap_or_default(), reader, held)))
}

fn extended_card(
    shared: &Shared,
    call: &Call<'_>,
    request: &Request<'_>,
    headers: &HeaderMap,
) -> Option<Result<Response, Error>> {
    let directory = &shared.directory;
    let version = request
        .wants_extended_card()
        .filter(|_| directory.profile(call.agent()).extended.is_some())?;
    if directory.caller(call.caller()).is_none() {
        return Some(Err(ANONYMOUS));
    }
    let (host, mut body) = (host(headers), Vec::new());
    let wanted = Wanted { version, extended: true, host: host.as_ref().map(Authority::as_str) };
    let head = request
        .answer_with(&shared.cards.write(directory, call.agent(), wanted).1, &mut |bytes| {
            body.extend_from_slice(bytes)
        });
    Some(Ok(respond(head, Body::whole(body))))
}

fn apply(shared: &Shared, call: &Call<'_>, request: &Request<'_>) -> Result<Reply, Error> {
    if request.message().is_some() && shared.draining.load(std::sync::atomic::Ordering::Relaxed) {
        return Err(Error::new(ErrorKind::Busy, "the node is stopping; try again shortly"));
    }
    request
        .webhook()
        .map_or(Ok(()), |webhook| push::check(webhook, &shared.hub.outbound().connector))?;
    shared.hub.apply(request, call.agent(), None)
}
