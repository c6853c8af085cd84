//! From a reference to a card, and from the card to an interface.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use a2a_mote_core::json::Value;
use a2a_mote_core::wire::client::{Binding, Protocol, RemoteCard};
use a2a_mote_core::wire::{CARD_PATHS, Version};
use bytes::Bytes;
use hyper::header::{AUTHORIZATION, COOKIE, HeaderName, HeaderValue, LOCATION};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::call::read_body;
#[cfg(feature = "oasf")]
use super::record::Record;
use super::{CallError, Cause, Client, Link, POLL_INTERVAL, Reference};
use crate::config::{Peer, read_text};
use crate::hub::{Allowance, Buffer};
use crate::net::{
    Connector, Credentials, Destination, Origin, Outgoing, Response, Trust, Url, is_loopback_host,
};

pub(super) const MAX_CARD: usize = 256 * 1024;
const MAX_REDIRECTS: usize = 5;
const PATIENCE: Duration = Duration::from_secs(30);

/// A card that has been read, and where it came from.
pub(crate) struct Card {
    json: Box<[u8]>,
    /// None for a file.
    url: Option<Url>,
    #[cfg(feature = "oasf")]
    pub(super) from_record: bool,
}

/// The response at the end of any redirects.
pub(super) struct Fetched {
    pub(super) url: Url,
    pub(super) response: Response,
    /// Some step crossed a network unencrypted.
    #[cfg(feature = "oasf")]
    exposed: bool,
}

impl Card {
    pub(crate) fn new(
        json: &[u8],
        url: Option<Url>,
        source: &dyn std::fmt::Display,
    ) -> Result<Self, CallError> {
        let card = Self {
            json: json.into(),
            url,
            #[cfg(feature = "oasf")]
            from_record: false,
        };
        card.view().map_err(|error| {
            CallError::new(Cause::CardInvalid, format_args!("{source}: {error}"))
        })?;
        Ok(card)
    }

    pub(crate) fn json(&self) -> &[u8] {
        &self.json
    }

    pub(crate) fn view(&self) -> Result<RemoteCard<'_>, CallError> {
        let invalid = |message| CallError::new(Cause::CardInvalid, message);
        let json = Value::parse(&self.json)
            .map_err(|error| invalid(format!("not an agent card: {error}")))?;
        RemoteCard::read(json).map_err(|error| invalid(error.to_string()))
    }
}

/// A peer, with the means to reach it.
pub(crate) struct Caller {
    pub(super) peer: Peer,
    pub(super) connector: Arc<Connector>,
    /// Who chose the peer's own addresses.
    trust: Trust,
    pub(super) credentials: Option<Credentials>,
}

impl Caller {
    pub(crate) fn new(peer: Peer, connector: &Arc<Connector>, trust: Trust) -> Self {
        Self { peer, connector: Arc::clone(connector), trust, credentials: None }
    }

    fn home(&self) -> Option<&Origin> {
        if let Some(Reference::Url(url)) = &self.peer.reference { Some(&url.origin) } else { None }
    }

    /// The peer's own origins are as trusted as the peer. Any other is trusted as `otherwise`.
    pub(super) fn trust_in(&self, url: &Url, otherwise: Trust) -> Trust {
        let mut own = self
            .home()
            .into_iter()
            .chain(self.peer.endpoint.as_ref().map(|endpoint| &endpoint.origin));
        if own.any(|origin| *origin == url.origin) { self.trust } else { otherwise }
    }

    pub(super) fn destination<'a>(&'a self, url: &'a Url, trust: Trust) -> Destination<'a> {
        let (credentials, roots) = (self.credentials.as_ref(), self.peer.roots.as_ref());
        Destination { url, trust, credentials, roots }
    }

    pub(super) async fn request(
        &self,
        url: &Url,
        trust: Trust,
        outgoing: Outgoing<'_>,
        patience: Duration,
    ) -> Result<Response, CallError> {
        Ok(self.connector.request(self.destination(url, trust), outgoing, patience).await?)
    }

    /// Ties the peer's secrets to the origin that the operator gave with them, whatever a card says.
    fn bind_credentials(&mut self, card: Option<&RemoteCard<'_>>) -> Result<(), CallError> {
        let Some(origin) =
            self.peer.endpoint.as_ref().map(|endpoint| &endpoint.origin).or(self.home())
        else {
            return Ok(());
        };
        let headers = self.peer.headers.iter().cloned().collect();
        let mut credentials = Credentials {
            origin: origin.clone(),
            headers,
            query: None,
            allow_http: self.peer.allow_http,
        };
        let mut add = |name: &str, value: String| {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            let (name, value) = header.ok_or_else(|| {
                CallError::new(Cause::CardInvalid, "the card names no valid place for the API key")
            })?;
            credentials.headers.insert(name, value);
            Ok::<_, CallError>(())
        };
        if let Some(token) = &self.peer.token {
            add(AUTHORIZATION.as_str(), format!("Bearer {}", token.expose()))?;
        }
        if let Some(key) = self.peer.api_key.as_ref().map(|key| key.expose()) {
            let place = card
                .and_then(RemoteCard::api_key)
                .map(|(place, name)| (place.to_string(), name.to_string()));
            let encoded = |text| utf8_percent_encode(text, NON_ALPHANUMERIC);
            match place.as_ref().map_or(("header", "x-api-key"), |(place, name)| (place, name)) {
                ("query", name) => {
                    credentials.query = Some(format!("{}={}", encoded(name), encoded(key)))
                }
                ("cookie", name) => add(COOKIE.as_str(), format!("{name}={key}"))?,
                (_, name) => add(name, key.to_owned())?,
            }
        }
        self.credentials = Some(credentials);
        Ok(())
    }

    pub(crate) async fn card(&mut self, allowance: &Allowance) -> Result<Card, CallError> {
        self.bind_credentials(None)?;
        match &self.peer.reference {
            Some(Reference::Url(base)) => self.search(base, allowance).await,
            Some(Reference::File(path)) => {
                let text = read_file(path)?;
                #[cfg(feature = "oasf")]
                if let Some(record) = Record::read(text.as_bytes(), None, false, &path.display()) {
                    drop(text);
                    return Box::pin(self.card_in(record?, allowance)).await;
                }
                Card::new(text.as_bytes(), None, &path.display())
            }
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
        let (mut statuses, mut invalid) = (Vec::new(), None);
        for path in paths {
            #[cfg(feature = "oasf")]
            let fetched = self.fetch_warily(base.extended(path)).await?;
            #[cfg(not(feature = "oasf"))]
            let fetched =
                self.fetch(base.extended(path), Trust::Learnt, self.credentials.as_ref()).await?;
            let (url, status) = (&fetched.url, fetched.response.status());
            statuses.push(status);
            if status == 200 {
                let body = read_document(fetched.response, &url.origin, allowance).await;
                #[cfg(feature = "oasf")]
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
            }
        }
        let cause =
            if statuses.contains(&401) { Cause::CredentialsMissing } else { Cause::CardNotFound };
        let message = format!("no agent card at {}: HTTP {}", base.origin, statuses[0]);
        Err(invalid.unwrap_or_else(|| CallError::new(cause, message)))
    }

    /// Fetches one of the peer's own pages, with its credentials.
    pub(crate) async fn page(
        mut self,
        path: &str,
        allowance: &Allowance,
    ) -> Result<Buffer, CallError> {
        self.bind_credentials(None)?;
        let Some(Reference::Url(base)) = &self.peer.reference else {
            return Err(CallError::new(Cause::Usage, "name the node by its URL"));
        };
        let request = ("GET", hyper::HeaderMap::new(), Bytes::new());
        let response = self.request(&base.extended(path), self.trust, request, PATIENCE).await?;
        let cause = match response.status() {
            200 => {
                return read_body(response, &Allowance { limit: MAX_CARD, ..allowance.clone() })
                    .await;
            }
            401 => Cause::CredentialsRejected,
            _ => Cause::Http,
        };
        Err(CallError::new(
            cause,
            format_args!("{} answered HTTP {}", base.origin, response.status()),
        ))
    }

    /// Follows redirects, each to an address that is checked afresh. `trust` is for `url`'s origin.
    pub(super) async fn fetch(
        &self,
        mut url: Url,
        trust: Trust,
        credentials: Option<&Credentials>,
    ) -> Result<Fetched, CallError> {
        let first = url.origin.clone();
        #[cfg(feature = "oasf")]
        let mut exposed = false;
        let mut versions = [Version::V1_0, Version::V0_3]
            .into_iter()
            .filter(|&version| self.peer.version.is_none_or(|pinned| pinned == version));
        let mut version = versions.next().unwrap_or(Version::V1_0);
        for _ in 0..=MAX_REDIRECTS {
            let request = ("GET", super::call::headers(version, false), Bytes::new());
            let trust =
                self.trust_in(&url, if url.origin == first { trust } else { Trust::Learnt });
            let to = Destination { credentials, ..self.destination(&url, trust) };
            let response = self.connector.request(to, request, PATIENCE).await?;
            #[cfg(feature = "oasf")]
            {
                exposed |= !url.origin.tls && !is_loopback_host(&url.origin.host);
            }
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
                    return Ok(Fetched {
                        url,
                        response,
                        #[cfg(feature = "oasf")]
                        exposed,
                    });
                }
            }
        }
        Err(CallError::new(
            Cause::CardNotFound,
            format_args!("the card is behind more than {MAX_REDIRECTS} redirects"),
        ))
    }

    pub(crate) async fn connect(mut self, allowance: Allowance) -> Result<Client, CallError> {
        let card = match (&self.peer.reference, &self.peer.endpoint) {
            (None, Some(_)) => None,
            _ => Some(self.card(&allowance).await?),
        };
        let view = card.as_ref().map(Card::view).transpose()?;
        self.bind_credentials(view.as_ref())?;
        // A host of records may serve many people's agents, so even its own origin earns no secret.
        #[cfg(feature = "oasf")]
        if self.peer.endpoint.is_none() && card.as_ref().is_some_and(|card| card.from_record) {
            self.credentials = None;
        }
        let declared =
            |uri: &&str| view.iter().flat_map(RemoteCard::extensions).any(|(own, _)| own == *uri);
        self.peer
            .extensions
            .extend(self.peer.extension_if_declared.filter(declared).map(String::from));
        let Peer { version, transports, .. } = &self.peer;
        // A pinned version that the card does not list is tried all the same.
        let chosen = view.and_then(|view| {
            view.choose(*version, transports).or_else(|| view.choose(None, transports))
        });
        let assumed = Protocol {
            version: Version::V1_0,
            binding: transports.first().copied().unwrap_or(Binding::JsonRpc),
        };
        let listed = chosen.map_or(assumed, |(_, protocol)| protocol);
        let url = match (&self.peer.endpoint, chosen, &card) {
            (Some(endpoint), ..) => endpoint.clone(),
            (None, Some((interface, _)), Some(card)) => usable(&interface.url.to_string(), card)?,
            _ => {
                return Err(CallError::new(
                    Cause::CardInvalid,
                    "the card lists no JSONRPC or HTTP+JSON interface for A2A 0.3 or 1.0",
                ));
            }
        };
        let from_file = card.as_ref().is_some_and(|card| card.url.is_none());
        let link = Link {
            streaming: view.is_some_and(|view| view.streaming),
            tenant: chosen
                .and_then(|(interface, _)| interface.tenant)
                .map(|tenant| tenant.to_string()),
            claimed: Protocol { version: version.unwrap_or(listed.version), ..listed },
            trust: self.trust_in(&url, if from_file { Trust::LocalFile } else { Trust::Learnt }),
            fell_back: AtomicBool::new(false),
            url,
            card,
            caller: self,
        };
        log::debug!(
            "using A2A {} over {} at {}",
            link.claimed.version,
            link.claimed.binding.as_str(),
            link.url.origin
        );
        Ok(Client { link: Arc::new(link), allowance, poll_interval: POLL_INTERVAL })
    }
}

fn read_file(path: &Path) -> Result<String, CallError> {
    read_text(path).map_err(|why| {
        if path.is_file() && File::open(path).is_ok() {
            return CallError::new(Cause::CardInvalid, format_args!("not an agent card: {why}"));
        }
        CallError::new(Cause::CardNotFound, why)
            .with_hint("a URL must start with http:// or https://")
    })
}

async fn read_document(
    response: Response,
    origin: &Origin,
    allowance: &Allowance,
) -> Result<Buffer, CallError> {
    let json = read_body(response, &Allowance { limit: MAX_CARD, ..allowance.clone() }).await;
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

/// The address on a card, unless it can only have made sense on the agent's own machine.
fn usable(listed: &str, card: &Card) -> Result<Url, CallError> {
    let url = card.url.as_ref().map_or_else(|| listed.parse(), |base| base.join(listed));
    let url = url.map_err(|why| {
        CallError::new(Cause::CardInvalid, format_args!("the card's address is not usable: {why}"))
    })?;
    let from_afar = card.url.as_ref().is_some_and(|source| !is_loopback_host(&source.origin.host));
    if url.origin.is_unspecified() || (from_afar && is_loopback_host(&url.origin.host)) {
        let message = format!(
            "the card gives the agent's address as {}, which does not lead to it from here",
            url.origin
        );
        let origin = card
            .url
            .as_ref()
            .map_or("http://HOST:PORT".to_owned(), |source| source.origin.to_string());
        let hint = format!("pass --endpoint {origin}{}, or set `endpoint` on the peer", url.path());
        return Err(CallError::new(Cause::Unreachable, message).with_hint(hint));
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn localhost_on_another_machines_card_is_not_usable() {
        let from =
            |url: &str| Card::new(br#"{"name":"a","url":"b"}"#, url.parse().ok(), &url).unwrap();
        let refusal =
            usable("http://localhost:9/rpc", &from("http://pi.example:9/card.json")).err().unwrap();
        assert!(refusal.to_string().contains("--endpoint http://pi.example:9/rpc"), "{refusal}");
        assert!(usable("http://localhost:9/rpc", &from("http://127.0.0.1:9/card.json")).is_ok());
        assert_eq!(usable("rpc", &from("http://pi.example/a/card.json")).unwrap().path(), "/a/rpc");
    }
}
