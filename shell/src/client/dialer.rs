//! A peer with the means to reach it: how far each address is trusted, and where its secrets go.

use std::sync::Arc;
use std::time::Duration;

use a2a_mote_core::wire::client::RemoteCard;
use hyper::header::{AUTHORIZATION, COOKIE, HeaderName, HeaderValue};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::http::Trace;
use super::mqtt::OwnBroker;
use super::{CallError, Cause, Peer, Reference};
use crate::base::{Origin, Url};
use crate::net::{Connector, Credentials, Destination, Outgoing, Response, Trust};

pub(crate) struct Dialer {
    pub(super) peer: Peer,
    pub(super) connector: Arc<Connector>,
    /// Who chose the peer's own addresses.
    pub(super) trust: Trust,
    pub(super) credentials: Option<Credentials>,
    pub(super) own_broker: OwnBroker,
}

impl Dialer {
    pub(crate) fn new(peer: Peer, connector: &Arc<Connector>, trust: Trust) -> Self {
        Self {
            peer,
            connector: Arc::clone(connector),
            trust,
            credentials: None,
            own_broker: OwnBroker::default(),
        }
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

    pub(super) fn gets_secrets(&self, origin: &Origin) -> bool {
        self.peer.has_secrets()
            && self.credentials.as_ref().is_some_and(|own| own.origin == *origin)
    }

    pub(super) fn destination<'a>(&'a self, url: &'a Url, trust: Trust) -> Destination<'a> {
        let (credentials, roots) = (self.credentials.as_ref(), self.peer.roots.as_ref());
        Destination { url, trust, credentials, roots }
    }

    pub(super) async fn request(
        &self,
        url: &Url,
        trust: Trust,
        outgoing: Outgoing,
        patience: Duration,
    ) -> Result<Response, CallError> {
        self.request_to(self.destination(url, trust), outgoing, patience).await
    }

    pub(super) async fn request_to(
        &self,
        to: Destination<'_>,
        outgoing: Outgoing,
        patience: Duration,
    ) -> Result<Response, CallError> {
        let is_traced =
            Trace::of(&self.peer).map(|trace| trace.request(to.url, &outgoing)).is_some();
        let response = self.connector.request(to, outgoing, patience).await?;
        if is_traced {
            Trace::response(&response);
        }
        Ok(response)
    }

    /// Ties the peer's secrets to the origin that the operator gave with them, whatever a card says.
    pub(super) fn bind_credentials(
        &mut self,
        card: Option<&RemoteCard<'_>>,
    ) -> Result<(), CallError> {
        let Some(origin) =
            self.peer.endpoint.as_ref().map(|endpoint| &endpoint.origin).or(self.home())
        else {
            return Ok(());
        };
        let headers = self.peer.headers.iter().cloned().collect();
        let mut credentials = Credentials {
            origin: origin.clone(),
            headers,
            bearer: self.peer.oauth.as_ref().map(|tokens| tokens.bearer().clone()),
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
}
