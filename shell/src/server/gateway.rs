//! The second listener, on loopback, through which child processes delegate.
//!
//! It has connections of its own, so that callers who wait for an agent cannot keep that agent from
//! its delegates, and it needs no certificate however the node is published.

use std::net::Ipv4Addr;
use std::sync::Arc;

use a2a_mote_core::model::{AgentId, CallerId, Card, Error, ErrorKind};
use a2a_mote_core::wire::{self, Call, Listing, Refusal, ResponseHead, Route, Version};
use hyper::body::Incoming;
use tokio::net::TcpListener;

use super::response::{Body, InProgress, Response, refuse, respond};
use super::service::{self, Peer};
use super::{Connections, Shared, body};
use crate::config::SetupError;
use crate::delegation::Mandate;
use crate::hub::{Budget, Hub, Reader};

/// For all children together.
pub(super) const MAX_REQUESTS: usize = 32;

const EXPIRED: Error = Error::new(
    ErrorKind::Unauthenticated,
    "this credential is good only during the turn that it was given for",
);
const CROWDED: Error =
    Error::new(ErrorKind::Busy, "{} delegations are being waited for already; try again shortly");
const NO_ROUTE: Error = Error::new(ErrorKind::NoRoute, "only delegates are served here");

pub(super) struct Gateway {
    pub(super) connections: Connections,
    requests: Arc<Budget>,
}

impl Gateway {
    pub(super) fn new() -> Self {
        Self { connections: Connections::new(MAX_REQUESTS), requests: Budget::new(MAX_REQUESTS, 1) }
    }
}

pub(super) fn bind(hub: &Hub) -> Result<TcpListener, SetupError> {
    let bound = super::builder::listen((Ipv4Addr::LOCALHOST, 0));
    let (listener, address) = bound.map_err(|error| {
        SetupError(format!("cannot listen on loopback, which `delegates` needs: {error}"))
    })?;
    hub.credentials.gateway.get_or_init(|| format!("http://{address}"));
    Ok(listener)
}

pub(super) async fn answer(
    shared: &Shared,
    peer: &Peer<'_>,
    request: hyper::Request<Incoming>,
) -> Response {
    let in_progress = InProgress::new(peer.entry);
    let (parts, body) = request.into_parts();
    let head = service::head(&parts);
    let Some(mandate) = shared.hub.credentials.mandate(head.credentials()) else {
        return refuse(&Refusal::unrouted(EXPIRED));
    };
    let answered = match wire::route(&head, &mandate) {
        Ok(Route::Call(call)) => perform(shared, &mandate, &call, body, in_progress).await,
        Ok(Route::Card(agent, version)) => Ok(card(&shared.hub, &mandate, agent, version).await),
        Ok(_) => Err(Refusal::unrouted(NO_ROUTE)),
        Err(refusal) => Err(refusal),
    };
    answered.unwrap_or_else(|refusal| refuse(&refusal))
}

async fn perform(
    shared: &Shared,
    mandate: &Mandate,
    call: &Call<'_>,
    body: Incoming,
    in_progress: InProgress,
) -> Result<Response, Refusal> {
    let (hub, mut permit) = (&shared.hub, shared.gateway.requests.permit(CallerId(0)));
    if !permit.try_resize(1) {
        return Err(call.refuse(CROWDED.with_number(MAX_REQUESTS)));
    }
    let reply = {
        let body = body::receive(body, call, hub).await.map_err(|error| call.refuse(error))?;
        let request = call.read(&body, mandate)?;
        hub.apply(&request, call.agent(), Some(mandate)).map_err(|error| request.refuse(error))?
    };
    let reply = (reply.head(), Reader::new(hub, reply));
    service::send_reply(hub, reply, (in_progress, permit)).await.map_err(|error| call.refuse(error))
}

async fn card(hub: &Hub, mandate: &Mandate, agent: AgentId, version: Version) -> Response {
    let (name, description) =
        (&hub.roster.profile(agent).name, hub.describe(agent, mandate.caller()).await);
    let url = format!("{}/agents/{name}", hub.credentials.gateway.get().map_or("", |url| url));
    let (card, mut json) = (Card::new(name, &description), Vec::new());
    let mut listing = Listing::new(&card, &url);
    listing.bearer = true;
    listing.write(version, &mut |bytes| json.extend_from_slice(bytes));
    respond(ResponseHead::card(version), Body::whole(json))
}
