//! Serving cards.

use a2a_mote_core::model::AgentId;
use a2a_mote_core::wire::{Head, Listing, ResponseHead, Version};
use hyper::header::{ETAG, HOST, HeaderValue};
use hyper::http::uri::Authority;
use hyper::{HeaderMap, StatusCode};

use super::Directory;
use super::response::{Body, Response, respond};

pub(super) fn one(
    directory: &Directory,
    agent: AgentId,
    version: Version,
    head: &Head<'_>,
    headers: &HeaderMap,
) -> Response {
    let mut json = Vec::new();
    let etag = write(directory, agent, version, headers, &mut json);
    let cached = head.has_cached(&etag);
    let mut response =
        respond(ResponseHead::card(version), Body::whole(if cached { Vec::new() } else { json }));
    if cached {
        *response.status_mut() = StatusCode::NOT_MODIFIED;
    }
    response.headers_mut().extend(HeaderValue::try_from(etag).map(|etag| (ETAG, etag)));
    response
}

pub(super) fn all(directory: &Directory, version: Version, headers: &HeaderMap) -> Response {
    let mut json = vec![b'['];
    for agent in directory.published() {
        if json.len() > 1 {
            json.push(b',');
        }
        write(directory, agent, version, headers, &mut json);
    }
    json.push(b']');
    respond(ResponseHead::card(version), Body::whole(json))
}

/// Returns the card's entity tag.
fn write(
    directory: &Directory,
    agent: AgentId,
    version: Version,
    headers: &HeaderMap,
    json: &mut Vec<u8>,
) -> String {
    let host = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let url = directory.url(agent, host.as_ref().map(Authority::as_str));
    directory.profile(agent).with_card(|card| {
        let mut listing = Listing::new(card, &url);
        listing.versions = directory.server.versions;
        listing.bearer = !directory.callers.is_empty();
        listing.write(version, &mut |bytes| json.extend_from_slice(bytes));
        listing.etag(version).as_ref().to_owned()
    })
}
