//! The second listener, on loopback, through which child processes delegate.
//!
//! It has connections of its own, so that callers who wait for an agent cannot keep that agent from
//! its delegates, and it needs no certificate however the node is published.

use std::sync::Arc;

use a2a_mote_core::json::Out;
use a2a_mote_core::model::{AgentId, Card, Error, ErrorKind};
use a2a_mote_core::wire::{self, Listing, Refusal, ResponseHead, Route, Version};
use bytes::Bytes;

use super::HttpServer;
use super::body::Inflow;
use super::entry::Entry;
use super::response::{Body, Response, refuse, respond};
use super::service::{self, Exchange, NO_ROUTE};
use crate::hub::{Directory, Hub, Mandate, Profile, Reach, Visitor};

const EXPIRED: Error = Error::new(
    ErrorKind::Unauthenticated,
    "this credential is good only during the turn that it was given for",
);

pub(super) fn is_needed(directory: &Directory) -> bool {
    directory.present().any(|(_, agent)| agent.reach == Reach::ByChild && agent.passes_work_on())
}

pub(super) async fn answer(
    server: &Arc<HttpServer>,
    entry: &Entry,
    request: hyper::Request<Inflow>,
) -> Response {
    let (parts, body) = request.into_parts();
    let head = service::head(&parts);
    let Some(visitor) = Visitor::child(&server.hub, head.credentials()) else {
        return refuse(&Refusal::unrouted(EXPIRED));
    };
    match (wire::route(&head, &visitor), visitor.mandate()) {
        (Ok(Route::Call(call)), _) => {
            let exchange =
                Exchange { server, entry, visitor: &visitor, parts: &parts, head: &head };
            exchange.perform(&call, body).await
        }
        (Ok(Route::Card(agent, version)), Some(asker)) => {
            entry.note_caller(asker.caller());
            card(&server.hub, asker, agent, version).await
        }
        (Ok(_), _) => refuse(&Refusal::unrouted(NO_ROUTE)),
        (Err(refusal), _) => refuse(&refusal),
    }
}

async fn card(hub: &Arc<Hub>, asker: &Mandate, agent: AgentId, version: Version) -> Response {
    let (name, about) = (&hub.profile(agent).name.clone(), hub.describe(agent, asker).await);
    let url = format!("{}/agents/{name}", hub.gateway.get().map_or("", |url| url));
    let profile = Profile::from(&Card::new(name, &about.text));
    let write = |out: Out<'_>| {
        profile.with_card(false, &[], &about.skills, |card| {
            let mut listing = Listing::new(card, &url);
            listing.bearer = true;
            listing.write(version, out);
        });
    };
    // With schemas, it may be longer than a connection's window.
    match asker.allowance(hub).written(write).await {
        Ok(json) => respond(ResponseHead::card(version), Body::whole(Bytes::from_owner(json))),
        Err(error) => refuse(&Refusal::unrouted(error)),
    }
}
