//! From a card to a client: which of its interfaces to use.

use std::sync::Arc;

use a2a_mote_core::wire::Version;
use a2a_mote_core::wire::client::{Binding, Protocol, RemoteCard};

use super::http::is_grpc;
use super::{
    CHUNKS_URI, COMPATIBILITY_URI, CallError, Card, Cause, Client, Delivery, Dialer, Http, Peer,
    Reference, Terms,
};
use crate::base::features::GRPC;
use crate::base::{Allowance, Url};
use crate::net::{Trust, is_loopback_host};

pub(crate) const NO_INTERFACE: &str = if GRPC {
    "the card lists no JSONRPC, HTTP+JSON or GRPC interface for A2A 0.3 or 1.0"
} else {
    "the card lists no JSONRPC or HTTP+JSON interface for A2A 0.3 or 1.0"
};

impl Dialer {
    pub(crate) async fn connect(self, allowance: Allowance) -> Result<Client, CallError> {
        self.connect_and_keep(allowance).await.map(|(client, _)| client)
    }

    /// Gives itself back too, for the files that the agent points to.
    pub(crate) async fn connect_and_keep(
        self,
        allowance: Allowance,
    ) -> Result<(Client, Arc<Self>), CallError> {
        if let Some(Reference::Mqtt(url)) = &self.peer.reference {
            return Ok((Box::pin(url.connect(&self, allowance)).await?, Arc::new(self)));
        }
        let (client, http) = self.connect_by_http(allowance).await?;
        Ok((client, Arc::clone(&http.dialer)))
    }

    /// Gives the client's transport too, for what only HTTP can do.
    pub(crate) async fn connect_by_http(
        mut self,
        allowance: Allowance,
    ) -> Result<(Client, Arc<Http>), CallError> {
        let card = match (&self.peer.reference, &self.peer.endpoint) {
            (None, Some(_)) => None,
            _ => Some(self.card(&allowance).await?),
        };
        let view = card.as_ref().map(Card::view).transpose()?;
        self.bind_credentials(view.as_ref())?;
        // A host of records may serve many people's agents, so even its own origin earns no secret.
        if self.peer.endpoint.is_none() && card.as_ref().is_some_and(|card| card.from_record) {
            self.credentials = None;
        }
        let declared =
            |uri: &&str| view.iter().flat_map(RemoteCard::extensions).any(|(own, _)| own == *uri);
        let optional = self.peer.extension_if_declared.into_iter().chain([CHUNKS_URI]);
        self.peer.extensions.extend(optional.filter(declared).map(String::from));
        let is_mote = declared(&COMPATIBILITY_URI);
        let delivery = match view {
            _ if self.peer.no_stream => Delivery::Blocking,
            Some(view) if view.streaming => Delivery::Streamed,
            _ => Delivery::Polled,
        };
        let (http, protocol) = self.choose(card.as_ref())?;
        let (version, binding) = (protocol.version, protocol.binding.as_str());
        log::debug!("using A2A {version} over {binding} at {}", http.url.origin);
        let Peer { version: pinned, extensions, .. } = &http.dialer.peer;
        let is_pinned = pinned.is_some() || needs_1_0(protocol, http.tenant.as_deref());
        let extensions = extensions.clone();
        let (terms, http) =
            (Terms { protocol, is_pinned, delivery, is_mote, extensions, card }, Arc::new(http));
        let trace = http.dialer.peer.trace;
        let means = (&http.dialer.peer, &http.dialer.connector);
        let transport = super::oauth::with_tokens(http.clone(), means, terms.card.as_ref());
        Ok((Client { trace, ..Client::new(transport, terms, allowance) }, http))
    }

    fn choose(self, card: Option<&Card>) -> Result<(Http, Protocol), CallError> {
        let Peer { version, transports, endpoint, .. } = &self.peer;
        // A pinned version that the card does not list is tried all the same.
        let chosen = card.map(Card::view).transpose()?.and_then(|view| {
            view.choose_any(*version, transports).or_else(|| view.choose_any(None, transports))
        });
        let url = match (endpoint, chosen, card) {
            (Some(endpoint), ..) => endpoint.clone(),
            (None, Some((interface, protocol)), Some(card)) if is_grpc(protocol) => {
                usable(&grpc_url(&interface.url.to_string(), card), card)?
            }
            (None, Some((interface, _)), Some(card)) => usable(&interface.url.to_string(), card)?,
            _ => return Err(CallError::new(Cause::CardInvalid, NO_INTERFACE)),
        };
        let binding = transports.first().copied().unwrap_or(Binding::JsonRpc);
        let listed =
            chosen.map_or(Protocol { version: Version::V1_0, binding }, |(_, listed)| listed);
        let protocol = Protocol { version: version.unwrap_or(listed.version), ..listed };
        if is_grpc(protocol) && card.is_none() && url.path() != "/" {
            let why = "gRPC has no paths, so this endpoint would reach the server's default agent";
            return Err(CallError::new(Cause::Usage, why)
                .with_hint("name the agent with -a, or leave the path out"));
        }
        if GRPC && transports[..] == [Binding::Grpc] && !is_grpc(protocol) {
            let (version, instead) = (protocol.version, protocol.binding.as_str());
            log::warn!("the card lists no gRPC for A2A {version}; using {instead}");
        }
        let from_file = card.is_some_and(|card| card.url.is_none());
        let trust = self.trust_in(&url, if from_file { Trust::LocalFile } else { Trust::Learnt });
        let tenant = chosen.and_then(|(interface, _)| Some(interface.tenant?.to_string()));
        if protocol.version != listed.version && needs_1_0(listed, tenant.as_deref()) {
            let why = "the card names the agent by a tenant, which gRPC cannot carry in A2A 0.3";
            return Err(
                CallError::new(Cause::Usage, why).with_hint("use another transport, or 1.0")
            );
        }
        Ok((Http { dialer: Arc::new(self), url, trust, tenant }, protocol))
    }
}

/// Without its tenant, a call would reach whichever agent is the server's default.
fn needs_1_0(protocol: Protocol, tenant: Option<&str>) -> bool {
    is_grpc(protocol)
        && protocol.version == Version::V1_0
        && tenant.is_some_and(|it| !it.is_empty())
}

/// A gRPC address is `HOST:PORT`, which does not say whether it has TLS. It is taken to be as
/// private as the way that its card came by.
fn grpc_url(listed: &str, card: &Card) -> String {
    let listed = listed.trim().trim_start_matches("dns:///");
    let (scheme, address) = listed.split_once("://").unwrap_or(("", listed));
    let Ok(plain) = format!("http://{address}").parse::<Url>() else { return listed.to_owned() };
    let has_tls = match (scheme, &card.url) {
        ("http" | "grpc", _) => false,
        ("https" | "grpcs", _) => true,
        ("", _) if plain.origin.port == 443 || plain.authority == plain.origin.host => true,
        ("", Some(source)) => source.origin.tls,
        ("", None) => !is_loopback_host(&plain.origin.host),
        _ => return listed.to_owned(),
    };
    format!("{}://{address}", if has_tls { "https" } else { "http" })
}

/// The address on a card, unless it can only have made sense on the agent's own machine.
fn usable(listed: &str, card: &Card) -> Result<Url, CallError> {
    if listed.is_empty() {
        return Err(CallError::new(Cause::CardInvalid, "the card gives no address")
            .with_hint("pass --endpoint, or set `endpoint` on the peer"));
    }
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
    fn a_grpc_address_has_tls_as_its_card_did() {
        for (listed, source, expected) in [
            ("pi:9", "http://pi/card", "http://pi:9"),
            ("pi:9", "https://pi/card", "https://pi:9"),
            ("pi:443", "http://pi/card", "https://pi:443"),
            ("dns:///pi", "http://pi/card", "https://pi"),
            ("http://pi:9/grpc", "https://pi/card", "http://pi:9/grpc"),
            ("grpcs://pi:9", "http://pi/card", "https://pi:9"),
            ("[::1]:9", "a file", "http://[::1]:9"),
            ("pi:9", "a file", "https://pi:9"),
            ("unix:///run/a", "a file", "unix:///run/a"),
        ] {
            let card = Card::new(br#"{"name":"a","url":"b"}"#, source.parse().ok(), &source);
            assert_eq!(grpc_url(listed, &card.unwrap()), expected, "{listed} from {source}");
        }
    }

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
