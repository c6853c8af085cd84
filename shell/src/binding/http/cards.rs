//! Serving cards.

use std::sync::Mutex;
use std::time::SystemTime;

use a2a_mote_core::json::Value;
use a2a_mote_core::model::{AgentId, Extension};
use a2a_mote_core::wire::{Head, Listing, ResponseHead, Version};
use bytes::Bytes;
use hyper::header::{ETAG, HeaderValue, IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED};
use hyper::{HeaderMap, StatusCode};

use super::response::{Body, Response, respond};
use super::{Front, compatibility};
use crate::base::{Json, List, Verbatim, json, lock};
use crate::hub::Directory;

/// Anyone may ask for a card, and signing one is slow, so this many are kept.
const MAX_SIGNED: usize = 16;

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
        // The clock may have been set since, so only the very same date counts.
        let unmodified = !headers.contains_key(IF_NONE_MATCH)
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

    pub(super) fn all(&self, wanted: Wanted<'_>) -> Response {
        let cards: Vec<_> =
            wanted.directory.published().map(|agent| self.write(agent, wanted).1).collect();
        respond(
            ResponseHead::card(wanted.version),
            Body::whole(List(cards.iter().map(Verbatim)).to_json()),
        )
    }

    /// The card's entity tag, and the card.
    pub(super) fn write(&self, agent: AgentId, wanted: Wanted<'_>) -> (String, Bytes) {
        let Wanted { front, directory, host, .. } = wanted;
        let (profile, enabled) = (directory.profile(agent), front.enabled(directory, Some(agent)));
        let (url, versions) = (front.url(directory, agent, host), directory.access.versions);
        let summary =
            json!({"protocol_compatibility": compatibility::summary(versions, enabled)}).to_json();
        let mut matrix = Extension::new(compatibility::URI);
        matrix.description = Some("What this agent supports in each protocol version");
        matrix.params = Value::parse(summary.as_bytes()).ok();

        let (mut json, mut pure) = (Vec::new(), Vec::new());
        let etag = profile.with_card(wanted.extended, matrix, |card| {
            let mut listing = Listing::new(card, &url);
            (listing.versions, listing.tenant) = (versions, profile.tenant.as_deref());
            (listing.bearer, listing.api_key, listing.mutual_tls) =
                (enabled.bearer, enabled.api_key, enabled.mutual_tls);
            (listing.push, listing.extended_card) = (enabled.push, enabled.extended_card);
            listing.write(wanted.version, &mut |bytes| json.extend_from_slice(bytes));
            if front.signer.is_some() {
                listing.write(Version::V1_0, &mut |bytes| pure.extend_from_slice(bytes));
            }
            listing.etag(wanted.version).as_ref().to_owned()
        });
        let Some(signer) = &front.signer else { return (etag, json.into()) };
        // A new key must not leave clients holding the old signature.
        let etag = format!("{}-{}\"", etag.trim_end_matches('"'), signer.fingerprint());
        let mut signed = lock(&self.0);
        if let Some(known) = signed.iter().find(|(known, _)| *known == etag) {
            return known.clone();
        }
        let card = (etag, Bytes::from(signer.sign(json, &pure)));
        signed.truncate(MAX_SIGNED - 1);
        signed.insert(0, card.clone());
        card
    }
}
