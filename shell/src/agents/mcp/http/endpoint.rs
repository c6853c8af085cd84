//! Sending a message to the server's URL, and what a refusal means.

use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use a2a_mote_core::json::Value;
use hyper::HeaderMap;
use hyper::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderValue};

use super::Means;
use crate::agents::mcp::wire::NOUN;
use crate::base::{Failure, Reason, Secret, Url};
use crate::client::read_body;
use crate::format::fields::{excerpt, text};
use crate::format::rpc;
use crate::hub::Hub;
use crate::net::{Credentials, Destination, NetError, Outgoing, Response, Trust};

/// A tool may be silent for as long as it works. Whoever waits has a limit of its own.
pub(super) const NO_LIMIT: Duration = Duration::MAX;
/// In bytes: how much of a refusal is read, and how much is quoted if it is plain text.
const MAX_REFUSAL: usize = 16 * 1024;
const MAX_QUOTED: usize = 200;

pub(crate) struct Endpoint {
    url: Url,
    pub(super) token: Option<Secret>,
    credentials: Credentials,
    last_request: AtomicI64,
}

/// A reply whose status is not 2xx.
pub(super) struct Refusal {
    status: u16,
    words: String,
}

impl Endpoint {
    pub(crate) fn new(url: Url, token: Option<Secret>, allow_http: bool) -> Self {
        let bearer = token.as_ref().map(|token| format!("Bearer {}", token.expose()));
        let bearer = bearer.and_then(|bearer| HeaderValue::try_from(bearer).ok());
        let headers = HeaderMap::from_iter(bearer.map(|bearer| (AUTHORIZATION, bearer)));
        let credentials = Credentials {
            origin: url.origin.clone(),
            headers,
            bearer: None,
            query: None,
            allow_http,
        };
        Self { url, token, credentials, last_request: AtomicI64::new(0) }
    }

    pub(super) fn number_request(&self) -> i64 {
        self.last_request.fetch_add(1, Relaxed) + 1
    }

    pub(super) async fn send(
        &self,
        hub: &Hub,
        mut outgoing: Outgoing,
    ) -> Result<Response, Failure> {
        let accepted = HeaderValue::from_static("application/json, text/event-stream");
        outgoing.headers.insert(ACCEPT, accepted);
        outgoing.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let credentials = Some(&self.credentials);
        let to = Destination { url: &self.url, trust: Trust::Typed, credentials, roots: None };
        let response = hub.peers().connector.request(to, outgoing, NO_LIMIT).await;
        response.map_err(|error| match error {
            NetError::Refused(_) | NetError::Unreachable(_) => {
                Reason::own(format_args!("{NOUN} cannot be reached: {error}")).into()
            }
            NetError::Broken(_) | NetError::Lapsed(_) | NetError::Silent(_) => broke_off(&error),
        })
    }
}

pub(super) fn broke_off(why: &dyn std::fmt::Display) -> Failure {
    let words = format!("{NOUN} did not answer: {why}; it may have acted, so is not asked again");
    Reason::own(words).into()
}

impl Refusal {
    pub(super) async fn sift(response: Response, means: &Means<'_>) -> Result<Response, Self> {
        let status = response.status();
        if (200..300).contains(&status) {
            return Ok(response);
        }
        let body = read_body(response, &means.allowance.with_limit(MAX_REFUSAL)).await;
        let body = body.as_deref().unwrap_or_default().trim_ascii();
        let words = match Value::parse(body) {
            Ok(json) => match json.get("error").filter(|error| error.is_object()) {
                Some(error) => rpc::words_of(error),
                None => excerpt(text(json, "error").unwrap_or(json.as_json().into()), MAX_QUOTED),
            },
            Err(_) if body.starts_with(b"<") => String::new(),
            Err(_) => excerpt((&*String::from_utf8_lossy(body)).into(), MAX_QUOTED),
        };
        Err(Self { status, words })
    }

    /// The specification has 404 for this. Servers made from the TypeScript SDK's samples say 400.
    pub(super) fn is_of_session(&self) -> bool {
        self.status == 404 || self.status == 400 && self.words.to_lowercase().contains("session")
    }

    /// Whether the server may be one that has only the stateless revision.
    pub(super) fn may_be_of_revision(&self) -> bool {
        matches!(self.status, 400 | 404)
    }
}

impl From<Refusal> for Failure {
    fn from(Refusal { status, words }: Refusal) -> Self {
        let advice = match status {
            401 | 403 => "; check the agent's `token`",
            301..=308 => "; put the URL that it redirects to in `mcp`",
            404 | 405 => "; check that `mcp` is its streamable HTTP endpoint, which is often /mcp",
            _ => "",
        };
        let (what, words) = (format!("{NOUN} answered HTTP {status}"), words.trim());
        let quote = if words.is_empty() { String::new() } else { format!(" ({words})") };
        Reason::quoting(format!("{what}{quote}{advice}"), what + advice).into()
    }
}
