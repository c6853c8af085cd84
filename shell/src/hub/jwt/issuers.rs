//! All the callers that have a `jwt`: whose a token is, and how a client learns where to get one.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use a2a_mote_core::model::{CallerId, Error};
use a2a_mote_core::wire::ListedIssuer;

use super::Rules;
use super::fault::Fault;
use super::key_ring::KeyRing;
use crate::base::{Json, List, json};
use crate::client::oauth::discovery_url;
use crate::format::oauth::{Decoded, Jwt, text};
use crate::hub::{Caller, Principal};

pub(crate) struct Issuers {
    /// The most demanding first, so that a token is the caller's whose rules fit it best.
    entries: Vec<Entry>,
    /// One for each place that keys come from, and way of trusting it.
    pub(super) rings: Vec<Arc<KeyRing>>,
}

struct Entry {
    caller: CallerId,
    rules: Rules,
    ring: usize,
}

impl Issuers {
    /// `before` are those that a reload replaces.
    pub(in crate::hub) fn new(callers: &[Caller], before: Option<&Self>) -> Self {
        let numbered = (0..=u16::MAX).map(CallerId).zip(callers);
        let mut ranked =
            Vec::from_iter(numbered.filter_map(|(id, it)| Some((id, &it.name, it.jwt.as_ref()?))));
        // Not by number, which depends on the reloads that there have been.
        ranked.sort_unstable_by_key(|&(_, name, rules)| (Reverse(rules.demands()), name));
        let mut new = Self { entries: Vec::new(), rings: Vec::new() };
        for (caller, _, rules) in ranked {
            let ring = new.ring_for(rules).unwrap_or_else(|| {
                let old = before.and_then(|old| Some(&*old.rings[old.ring_for(rules)?]));
                new.rings.push(Arc::new(KeyRing::new(&rules.issuer, &rules.source, old)));
                new.rings.len() - 1
            });
            new.entries.push(Entry { caller, rules: rules.clone(), ring });
        }
        new
    }

    fn ring_for(&self, rules: &Rules) -> Option<usize> {
        self.rings.iter().position(|ring| ring.source.is_same(&rules.source))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// None if it is no JWT. If no known key verifies it, the issuer is asked for its keys.
    pub(in crate::hub) fn judge(&self, token: &[u8]) -> Option<Result<Principal, Error>> {
        let verify = |ring: &KeyRing, jwt: &Jwt<'_>| {
            ring.verify(jwt)
                .map_err(|fault| if ring.ask_for_keys() { Fault::Fetching } else { fault })
        };
        self.judge_by(token, &verify)
    }

    /// Waits a while for the keys that [`judge`](Self::judge) has asked for, and asks for no more.
    pub(in crate::hub) async fn judge_after_fetch(
        &self,
        token: &[u8],
    ) -> Option<Result<Principal, Error>> {
        let entry = self.entries_for(&Decoded::new(token)?.read()?).next()?;
        self.rings[entry.ring].settle().await;
        self.judge_by(token, &KeyRing::verify)
    }

    fn entries_for(&self, jwt: &Jwt<'_>) -> impl Iterator<Item = &Entry> + use<'_> {
        let named = text(jwt.claims.0, "iss");
        self.entries.iter().filter(move |it| named.as_ref().is_some_and(|n| it.rules.is_issuer(n)))
    }

    fn judge_by(
        &self,
        token: &[u8],
        verify: &dyn Fn(&KeyRing, &Jwt<'_>) -> Result<(), Fault>,
    ) -> Option<Result<Principal, Error>> {
        let decoded = Decoded::new(token)?;
        let jwt = decoded.read()?;
        if !jwt.has_known_algorithm() {
            return Some(Err(Fault::Algorithm.into()));
        }
        let now = UNIX_EPOCH.elapsed().map_or(0, |now| now.as_secs().cast_signed());
        let (mut verified, mut telling) = (vec![None; self.rings.len()], Fault::Issuer);
        for &Entry { caller, ref rules, ring } in self.entries_for(&jwt) {
            let (verified, ring) = (&mut verified[ring], &self.rings[ring]);
            let signed = *verified.get_or_insert_with(|| verify(ring, &jwt));
            telling = telling.max(match signed.and_then(|()| rules.subject_of(jwt.claims, now)) {
                Ok(subject) => return Some(Ok(Principal { caller, subject })),
                Err(fault @ (Fault::Early(_) | Fault::Expired(_))) => {
                    ring.drift().map_or(fault, |drift| Fault::ClockAdrift(drift.as_secs()))
                }
                Err(fault) => fault,
            });
        }
        Some(Err(telling.into()))
    }

    fn names(&self) -> Vec<&str> {
        distinct(self.entries.iter().map(|entry| &*entry.rules.issuer))
    }

    /// As cards have them. Those are public, so no caller is named.
    pub(crate) fn listed<R>(&self, write: impl FnOnce(&[ListedIssuer<'_>]) -> R) -> R {
        let describe = |(at, issuer): (usize, &str)| {
            let name = if at == 0 { "oidc".to_owned() } else { format!("oidc{}", at + 1) };
            // A client asks for the first, so the least comes first.
            let own = self.entries.iter().rev().filter(|entry| entry.rules.issuer == issuer);
            let scopes = own.map(|it| Vec::from_iter(it.rules.scopes.iter().map(String::as_str)));
            (name, discovery_url(issuer), distinct(scopes))
        };
        let owned = Vec::from_iter(self.names().into_iter().enumerate().map(describe));
        let scopes = owned.iter().map(|(.., sets)| Vec::from_iter(sets.iter().map(Vec::as_slice)));
        let scopes = Vec::from_iter(scopes);
        let listed = owned.iter().zip(&scopes).map(|((name, url, _), scopes)| ListedIssuer {
            name,
            discovery_url: url.as_deref(),
            scopes,
        });
        write(&Vec::from_iter(listed))
    }

    /// RFC 9728's document for the `resource` at this URL.
    pub(crate) fn resource_metadata(&self, resource: &str) -> String {
        let scopes = distinct(self.entries.iter().rev().flat_map(|entry| &entry.rules.scopes));
        let metadata = json!({
            "resource": resource,
            "authorization_servers": List(self.names()),
            "scopes_supported"?: (!scopes.is_empty()).then_some(List(&scopes)),
            "bearer_methods_supported": ["header"],
        });
        metadata.to_json()
    }

    /// The most that they add to a card, in either version, or to a page.
    pub(super) fn listed_len(&self) -> usize {
        const PER_ENTRY: usize = 256;
        let len = |Entry { rules, .. }: &Entry| {
            PER_ENTRY + 2 * (rules.issuer.len() + List(&rules.scopes).to_json().len())
        };
        self.entries.iter().map(len).sum()
    }
}

fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}
