//! From a reference to a card.

use std::path::Path;
use std::time::Duration;

use a2a_mote_core::json::Value;
use a2a_mote_core::wire::client::RemoteCard;
use a2a_mote_core::wire::{CARD_PATHS, Version};
use hyper::HeaderMap;
use hyper::header::LOCATION;

use super::card::MAX_CARD;
use super::error::MAX_QUOTED;
use super::http::headers;
use super::record::Record;
use super::sibling::node_and_agent;
use super::{CallError, Card, Cause, Dialer, Reference, read_body};
use crate::base::{Allowance, Buffer, FileError, Origin, Url, read_text};
use crate::net::{Credentials, Destination, Outgoing, Response, Trust, is_loopback_host};

const MAX_REDIRECTS: usize = 5;
/// How much an error lists of the agents that might have been meant.
const MAX_NEIGHBOURS: usize = 20;
const MAX_URL: usize = 512;
const PATIENCE: Duration = Duration::from_secs(30);

/// The response at the end of any redirects.
pub(super) struct Fetched {
    pub(super) url: Url,
    pub(super) response: Response,
    /// Some step crossed a network unencrypted.
    exposed: bool,
}

impl Dialer {
    pub(crate) async fn card(&mut self, allowance: &Allowance) -> Result<Card, CallError> {
        self.bind_credentials(None)?;
        match &self.peer.reference {
            Some(Reference::Url(base)) => {
                self.signed_in_if_asked(|| self.search(base, allowance)).await
            }
            Some(Reference::File(path)) => {
                let text = read_file(path)?;
                if let Some(record) = Record::read(text.as_bytes(), None, false, &path.display()) {
                    drop(text);
                    return Box::pin(self.card_in(record?, allowance)).await;
                }
                Card::new(text.as_bytes(), None, &path.display())
            }
            Some(Reference::Mqtt(url)) => Box::pin(url.card(self, allowance)).await,
            None => Err(CallError::new(Cause::Usage, "name the agent with -a")),
        }
    }

    /// Tries each place where the card may be. Some sites answer any path with their home page.
    async fn search(&self, base: &Url, allowance: &Allowance) -> Result<Card, CallError> {
        let paths = if base.path().ends_with(".json") {
            &[""][..]
        } else {
            &[CARD_PATHS[0], CARD_PATHS[1], ""]
        };
        let (mut statuses, mut invalid, mut excuse) = (Vec::new(), None, None);
        for path in paths {
            let fetched = self.fetch_warily(base.extended(path)).await?;
            let (url, status) = (&fetched.url, fetched.response.status());
            statuses.push(status);
            if status == 200 {
                let body = read_document(fetched.response, &url.origin, allowance).await;
                if let Ok(json) = &body
                    && let Some(record) =
                        Record::read(unmarked(json), Some(url), fetched.exposed, &url.origin)
                {
                    // The artifact may need its room.
                    drop(body);
                    return Box::pin(self.card_in(record?, allowance)).await;
                }
                match body
                    .and_then(|json| Card::new(unmarked(&json), Some(url.clone()), &url.origin))
                {
                    // The URL itself is only a last guess, so what it holds is no bad card.
                    Err(_) if statuses.len() > CARD_PATHS.len() => {}
                    Err(error) if error.cause == Cause::CardInvalid => {
                        invalid.get_or_insert(error);
                    }
                    card => return card,
                }
            } else if status == 503 && self.peer.is_attended && statuses.len() == 1 {
                let body = read_document(fetched.response, &url.origin, allowance).await;
                excuse = body.ok().and_then(|json| self.excuse(&json));
            }
        }
        let cause =
            if statuses.contains(&401) { Cause::CredentialsMissing } else { Cause::CardNotFound };
        if let Some(invalid) = invalid {
            return Err(invalid);
        }
        let error = Box::pin(self.no_card(base, cause, statuses[0], allowance)).await;
        Err(excuse.into_iter().fold(error, CallError::with_hint))
    }

    /// Why a server, such as a gateway, says that it cannot give a card just now.
    fn excuse(&self, json: &[u8]) -> Option<String> {
        let said = Value::parse(json).ok()?.get("error")?.get("message")?.as_text()?;
        Some(self.peer.without_secrets(said.to_string()).chars().take(MAX_QUOTED).collect())
    }

    /// A path may hold a secret, so it is shown only to the person who typed it.
    async fn no_card(&self, base: &Url, cause: Cause, status: u16, room: &Allowance) -> CallError {
        let is_shown = self.peer.is_attended && base.path() != "/";
        let path =
            self.peer.without_secrets(if is_shown { base.path().into() } else { String::new() });
        let message = format!("no agent card at {}{path}: HTTP {status}", base.origin);
        let error = CallError::new(cause, message);
        if !self.peer.is_attended {
            return error;
        }
        match self.neighbours(base, room).await {
            Some(urls) => error.with_hint(format_args!("the agents there are {urls}")),
            None => error,
        }
    }

    /// The base URLs of the agents that a mote node lists, if `base` is on one.
    async fn neighbours(&self, base: &Url, allowance: &Allowance) -> Option<String> {
        let json = self.list_beside(base, allowance).await?;
        let cards = Value::parse(&json).ok()?.elements().filter_map(|it| RemoteCard::read(it).ok());
        let mut urls = cards.filter_map(|card| {
            let endpoint = card.interfaces().next()?.url.chars().take(MAX_URL).collect::<String>();
            Some(endpoint.strip_suffix("/a2a")?.to_owned())
        });
        let shown = Vec::from_iter(urls.by_ref().take(MAX_NEIGHBOURS)).join(", ");
        match urls.count() {
            0 => Some(shown).filter(|shown| !shown.is_empty()),
            more => Some(format!("{shown} and {more} more")),
        }
    }

    /// The array of cards that the peer's node lists, if it is a mote.
    pub(crate) async fn cards_of_node(mut self, allowance: &Allowance) -> Option<Buffer> {
        self.bind_credentials(None).ok()?;
        let Some(Reference::Url(base)) = &self.peer.reference else { return None };
        self.list_beside(base, allowance).await
    }

    async fn list_beside(&self, base: &Url, allowance: &Allowance) -> Option<Buffer> {
        let root = node_and_agent(base).0.split("/agents").next()?;
        let list = base.with_path(format!("{root}/agents"));
        let fetched =
            self.fetch_warily(list).await.ok().filter(|it| it.response.status() == 200)?;
        read_body(fetched.response, allowance).await.ok()
    }

    /// Fetches one of the peer's own pages, with its credentials.
    pub(crate) async fn page(
        mut self,
        path: &str,
        allowance: &Allowance,
    ) -> Result<Buffer, CallError> {
        self.bind_credentials(None)?;
        let Some(Reference::Url(base)) = &self.peer.reference else {
            return Err(CallError::new(
                Cause::Usage,
                "name the node by its http:// or https:// URL",
            ));
        };
        let url = base.extended(path);
        self.signed_in(|| self.read_page(&url, allowance)).await
    }

    async fn read_page(&self, url: &Url, allowance: &Allowance) -> Result<Buffer, CallError> {
        let request = Outgoing::get(HeaderMap::new());
        let response = self.request(url, self.trust, request, PATIENCE).await?;
        let cause = match response.status() {
            200 => {
                return read_body(response, &allowance.with_limit(MAX_CARD)).await;
            }
            401 => Cause::CredentialsRejected,
            _ => Cause::Http,
        };
        let (origin, status) = (&url.origin, response.status());
        let error = CallError::new(cause, format_args!("{origin} answered HTTP {status}"));
        let hint =
            (status == 401 && !self.peer.has_secrets()).then_some("pass --bearer or --api-key");
        Err(hint.into_iter().fold(error.with_status(status), CallError::with_hint))
    }

    /// Follows redirects, each to an address that is checked afresh. `trust` is for `url`'s origin.
    pub(super) async fn fetch(
        &self,
        mut url: Url,
        trust: Trust,
        credentials: Option<&Credentials>,
    ) -> Result<Fetched, CallError> {
        let first = url.origin.clone();
        let mut exposed = false;
        let mut versions = [Version::V1_0, Version::V0_3]
            .into_iter()
            .filter(|&version| self.peer.version.is_none_or(|pinned| pinned == version));
        let mut version = versions.next().unwrap_or(Version::V1_0);
        for _ in 0..=MAX_REDIRECTS {
            let request = Outgoing::get(headers(version, false));
            let trust =
                self.trust_in(&url, if url.origin == first { trust } else { Trust::Learnt });
            let to = Destination { credentials, ..self.destination(&url, trust) };
            let response = self.request_to(to, request, PATIENCE).await?;
            exposed |= !url.origin.tls && !is_loopback_host(&url.origin.host);
            match (response.status(), response.header(&LOCATION)) {
                (301..=303 | 307 | 308, Some(location)) => {
                    url = url.join(location).map_err(|why| {
                        CallError::new(Cause::CardNotFound, format_args!("a bad redirect: {why}"))
                    })?;
                }
                // A server that speaks only 0.3 may refuse to show even its card to 1.0.
                (400, _) if versions.clone().next().is_some() => {
                    version = versions.next().unwrap_or(version)
                }
                _ => {
                    return Ok(Fetched { url, response, exposed });
                }
            }
        }
        Err(CallError::new(
            Cause::CardNotFound,
            format_args!("the card is behind more than {MAX_REDIRECTS} redirects"),
        ))
    }
}

fn read_file(path: &Path) -> Result<String, CallError> {
    read_text(path).map_err(|error| match error {
        FileError::Unreadable(..) => CallError::new(Cause::CardNotFound, error)
            .with_hint("a URL must start with http:// or https://"),
        _ => CallError::new(Cause::CardInvalid, format_args!("not an agent card: {error}")),
    })
}

async fn read_document(
    response: Response,
    origin: &Origin,
    allowance: &Allowance,
) -> Result<Buffer, CallError> {
    let json = read_body(response, &allowance.with_limit(MAX_CARD)).await;
    json.map_err(|error| match error.cause {
        Cause::TooLarge => CallError::new(
            Cause::CardInvalid,
            format_args!("{origin}: the card is larger than the limit of {MAX_CARD} bytes"),
        ),
        _ => error,
    })
}

/// Without a byte order mark.
fn unmarked(json: &[u8]) -> &[u8] {
    json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json)
}
