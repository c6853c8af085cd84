//! From an OASF record to its card.

use std::fmt::Display;

use a2a_mote_core::wire::CARD_PATHS;
use hyper::HeaderMap;
use hyper::header::CONTENT_TYPE;

use super::card::MAX_CARD;
use super::discover::Fetched;
use super::{CallError, Card, Cause, Dialer, read_body};
use crate::base::{Allowance, Url, features};
use crate::format::oasf::{self, Promise, Source};
use crate::net::{Credentials, Trust};

/// A record, and how it got here.
pub(super) struct Record {
    source: Source,
    /// None for a file.
    url: Option<Url>,
    /// For errors.
    place: String,
}

impl Record {
    /// None if `json` is something else. `exposed` says that it came by way of plain HTTP.
    pub(super) fn read(
        json: &[u8],
        url: Option<&Url>,
        exposed: bool,
        place: &dyn Display,
    ) -> Option<Result<Self, CallError>> {
        if !features::OASF || !oasf::is_record(json) {
            return None;
        }
        // A digest proves nothing if the record around it can be rewritten on the way.
        if exposed {
            let message = format!(
                "{place}: a record must come over HTTPS at every step, unless from loopback; use https://, or save it to a file"
            );
            return Some(Err(CallError::new(Cause::Forbidden, message)));
        }
        let source = oasf::read(json).map_err(|why| invalid(place, why));
        Some(source.map(|source| Self { source, url: url.cloned(), place: place.to_string() }))
    }
}

fn invalid(place: &dyn Display, why: impl Display) -> CallError {
    CallError::new(Cause::CardInvalid, format_args!("{place}: {why}"))
}

impl Dialer {
    /// The card is trusted as far as the record is, wherever its bytes were kept.
    pub(super) async fn card_in(
        &self,
        record: Record,
        allowance: &Allowance,
    ) -> Result<Card, CallError> {
        let Record { source, url, place } = record;
        let json = match source {
            Source::Inline(json) => json,
            Source::Linked(_, promise) if promise.size > MAX_CARD => {
                let why = format!("the record's card is larger than the limit of {MAX_CARD} bytes");
                return Err(invalid(&place, why));
            }
            Source::Linked(urls, promise) => {
                let trust = if url.is_some() { Trust::Learnt } else { Trust::LocalFile };
                // Only the first to answer is read: after a mismatch nothing else is tried.
                download(self.first_to_answer(urls, trust).await?, &promise, allowance).await?
            }
        };
        let mut card = Card::new(&json, url, &format_args!("{place}: the record's card"))?;
        card.from_record = true;
        Ok(card)
    }

    async fn first_to_answer(&self, urls: Vec<Url>, trust: Trust) -> Result<Fetched, CallError> {
        let missing = |why| CallError::new(Cause::CardNotFound, why);
        let (credentials, mut failure) = (self.without_secrets(), None);
        for url in urls {
            let error = match self.fetch(url, trust, credentials.as_ref()).await {
                Ok(fetched) if fetched.response.status() == 200 => return Ok(fetched),
                Ok(Fetched { url, response, .. }) => missing(format!(
                    "the record's artifact is not at {}: HTTP {}",
                    url.origin,
                    response.status()
                )),
                Err(error) => error,
            };
            failure.get_or_insert(error);
        }
        Err(failure.unwrap_or_else(|| missing("the record's artifact has no URL".to_owned())))
    }

    /// A JSON file may be a record on a stranger's host, which gets no secret unless it asks.
    pub(super) async fn fetch_warily(&self, url: Url) -> Result<Fetched, CallError> {
        let path = url.path();
        let is_file = path.ends_with(".json") && !CARD_PATHS.iter().any(|end| path.ends_with(end));
        let credentials = self.credentials.as_ref();
        let has_secrets =
            |own: &Credentials| own.origin == url.origin && !own.current_headers().is_empty();
        if features::OASF && is_file && credentials.is_some_and(has_secrets) {
            let bare = self.without_secrets();
            let fetched = self.fetch(url.clone(), Trust::Learnt, bare.as_ref()).await?;
            if !matches!(fetched.response.status(), 401 | 403) {
                return Ok(fetched);
            }
        }
        self.fetch(url, Trust::Learnt, credentials).await
    }

    /// Leaves only the client certificate, without which there may be no connection.
    fn without_secrets(&self) -> Option<Credentials> {
        let origin = self.credentials.as_ref()?.origin.clone();
        Some(Credentials {
            origin,
            headers: HeaderMap::new(),
            bearer: None,
            query: None,
            allow_http: false,
        })
    }
}

async fn download(
    Fetched { url, response, .. }: Fetched,
    promise: &Promise,
    allowance: &Allowance,
) -> Result<Vec<u8>, CallError> {
    let broken = |why| invalid(&url.origin, why);
    promise.check_type(response.header(&CONTENT_TYPE).unwrap_or_default()).map_err(broken)?;
    let body = match read_body(response, &allowance.with_limit(MAX_CARD)).await {
        Err(error) if error.cause == Cause::TooLarge => return Err(broken(promise.wrong_size())),
        body => body?,
    };
    promise.check(&body).map_err(broken)?;
    Ok(body.to_vec())
}
