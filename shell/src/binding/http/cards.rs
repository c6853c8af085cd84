//! Serving cards.

use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use a2a_mote_core::json::Value;
use a2a_mote_core::model::{AgentId, Extension};
use a2a_mote_core::wire::{GrpcListing, Head, Listing, ResponseHead, Version};
use bytes::Bytes;
use hyper::header::{ETAG, HeaderValue, IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED};
use hyper::http::uri::Authority;
use hyper::{HeaderMap, StatusCode};

use super::response::{Body, Response, respond};
use super::{Front, HttpServer, compatibility};
use crate::base::{Json, json, lock};
use crate::client::CHUNKS_URI;
use crate::hub::{Directory, OwnedSkill};

/// Anyone may ask for a card, and signing one is slow, so this many are kept.
pub(super) const MAX_SIGNED: usize = 16;
/// Two signatures, with their headers.
const SIGNATURES: usize = 2 * 1024;

/// The longest DNS name, and a port. A longer `Host` is not repeated in cards.
pub(super) const MAX_HOST: usize = 253 + ":65535".len();

/// The signed ones, by their entity tags.
#[derive(Default)]
pub(super) struct Cards(Mutex<Vec<(String, Bytes)>>);

/// Which of an agent's cards is wanted.
#[derive(Clone, Copy)]
pub(super) struct Wanted<'a> {
    pub(super) front: &'a Front,
    pub(super) directory: &'a Directory,
    pub(super) version: Version,
    pub(super) extended: bool,
    pub(super) host: Option<&'a str>,
}

impl Cards {
    pub(super) fn one(
        &self,
        agent: AgentId,
        wanted: Wanted<'_>,
        head: &Head<'_>,
        headers: &HeaderMap,
    ) -> Response {
        let (etag, json) = self.write(agent, wanted);
        let modified = httpdate::fmt_http_date(wanted.directory.loaded.max(SystemTime::UNIX_EPOCH));
        // The clock may have been set since, so only the very same date counts. Learnt skills change
        // without a reload.
        let unmodified = wanted.directory.profile(agent).room_to_grow() == 0
            && !headers.contains_key(IF_NONE_MATCH)
            && headers.get(IF_MODIFIED_SINCE).is_some_and(|date| *date == modified);
        let cached = unmodified || head.has_cached(&etag);
        let mut response = respond(
            ResponseHead::card(wanted.version),
            Body::whole(if cached { Bytes::new() } else { json }),
        );
        if cached {
            *response.status_mut() = StatusCode::NOT_MODIFIED;
        }
        for (name, value) in [(ETAG, &etag), (LAST_MODIFIED, &modified)] {
            response.headers_mut().extend(HeaderValue::try_from(value).map(|value| (name, value)));
        }
        response
    }

    /// The card's entity tag, and the card.
    pub(super) fn write(&self, agent: AgentId, wanted: Wanted<'_>) -> (String, Bytes) {
        let skills = wanted.directory.profile(agent).shown_skills();
        let (etag, json) = unsigned(agent, wanted, &skills);
        let Some(signer) = &wanted.front.signer else { return (etag, json.into()) };
        // A new key must not leave clients holding the old signature.
        let etag = format!("{}-{}\"", etag.trim_end_matches('"'), signer.fingerprint());
        let mut signed = lock(&self.0);
        if let Some(known) = signed.iter().find(|(known, _)| *known == etag) {
            return known.clone();
        }
        let (_, pure) = unsigned(agent, Wanted { version: Version::V1_0, ..wanted }, &skills);
        let card = (etag, Bytes::from(signer.sign(json, &pure).into_boxed_slice()));
        signed.truncate(MAX_SIGNED - 1);
        signed.insert(0, card.clone());
        card
    }
}

/// Every published agent's card, made one at a time.
pub(super) fn all(
    server: &Arc<HttpServer>,
    directory: &Arc<Directory>,
    version: Version,
    host: Option<Authority>,
) -> Response {
    let (server, directory) = (Arc::clone(server), Arc::clone(directory));
    let cards = Vec::from_iter(directory.published()).into_iter().enumerate().flat_map(
        move |(at, agent)| {
            let (front, host) = (&server.front, host.as_ref().map(Authority::as_str));
            let wanted = Wanted { front, directory: &directory, version, extended: false, host };
            [
                Bytes::from_static(if at == 0 { b"" } else { b"," }),
                server.cards.write(agent, wanted).1,
            ]
        },
    );
    let list =
        [Bytes::from_static(b"[")].into_iter().chain(cards).chain([Bytes::from_static(b"]")]);
    respond(ResponseHead::card(version), Body::pieces(list))
}

/// The most bytes in any card.
pub(super) fn longest(front: &Front, directory: &Directory) -> usize {
    let host = "x".repeat(MAX_HOST);
    let len = |agent, version| {
        let profile = directory.profile(agent);
        let extended = profile.extended.is_some();
        let wanted = Wanted { front, directory, version, extended, host: Some(&host) };
        unsigned(agent, wanted, &profile.typed_skills()).1.len() + profile.room_to_grow()
    };
    let versions = |agent| directory.access.versions.iter().map(move |version| len(agent, version));
    directory.published().flat_map(versions).max().unwrap_or(0) + SIGNATURES
}

fn unsigned(agent: AgentId, wanted: Wanted<'_>, skills: &[OwnedSkill]) -> (String, Vec<u8>) {
    let Wanted { front, directory, host, .. } = wanted;
    let (profile, enabled) = (directory.profile(agent), front.enabled(directory, Some(agent)));
    let (url, versions) = (front.url(directory, agent, host), directory.access.versions);
    let summary =
        json!({"protocol_compatibility": compatibility::summary(versions, enabled)}).to_json();
    let mut matrix = Extension::new(compatibility::URI);
    matrix.description = Some("What this agent supports in each protocol version");
    matrix.params = Value::parse(summary.as_bytes()).ok();
    let mut chunks = Extension::new(CHUNKS_URI);
    chunks.description = Some("Streams each chunk of an artifact as it comes");
    let offers_chunks = directory.may_stream_whole(agent)
        && profile.extensions.iter().all(|declared| declared.uri != CHUNKS_URI);
    let more = Vec::from_iter(offers_chunks.then_some(chunks).into_iter().chain([matrix]));

    let grpc = front.grpc_address(host);
    let grpc = grpc.as_deref().map(|address| {
        let is_default = directory.root == Some(agent);
        GrpcListing { address, tenant: directory.tenant_of(agent), is_default }
    });

    let mut json = Vec::new();
    let etag = profile.with_card(wanted.extended, &more, skills, |card| {
        let mut listing = Listing::new(card, &url);
        (listing.versions, listing.tenant) = (versions, profile.tenant.as_deref());
        (listing.bearer, listing.api_key, listing.mutual_tls) =
            (enabled.bearer, enabled.api_key, enabled.mutual_tls);
        (listing.push, listing.extended_card) = (enabled.push, enabled.extended_card);
        listing.grpc = grpc.as_ref();
        directory.issuers.listed(|issuers| {
            let listing = listing.with_issuers(issuers);
            listing.write(wanted.version, &mut |bytes| json.extend_from_slice(bytes));
            listing.etag(wanted.version).as_ref().to_owned()
        })
    });
    json.shrink_to_fit();
    (etag, json)
}
