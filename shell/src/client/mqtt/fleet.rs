//! The agents on one broker, as one caller reaches them.

use std::sync::Arc;

use a2a_mote_core::wire::Version;
use a2a_mote_core::wire::client::RemoteCard;
use a2a_mote_core::wire::mqtt::{self, Address, PROTOCOL, is_id};

use super::requester::{Line, Requester};
use super::switchboard::Watch;
use super::transport::Mqtt;
use super::{MqttUrl, Owner};
use crate::base::Allowance;
use crate::client::oauth::with_tokens;
use crate::client::{
    CHUNKS_URI, CallError, Card, Cause, Client, Delivery, Dialer, Peer, Peers, Terms,
};
use crate::net::mqtt::Broker;
use crate::net::{Connector, Trust};

/// The unit of a requester that has neither `[mqtt]` nor a username.
const ANY_UNIT: &str = "mote";

/// Its clients share one connection.
#[derive(Clone)]
pub(crate) struct Fleet {
    pub(super) requester: Arc<Requester>,
    pub(super) connector: Arc<Connector>,
    /// Its token and its wishes. Its reference is not used.
    pub(crate) peer: Peer,
    pub(crate) owner: Owner,
    /// Whether to ask for each chunk as it comes, where an agent would send its artifacts whole.
    pub(crate) is_live: bool,
}

impl Fleet {
    /// The login and the token of `[mqtt]` go only to its own broker, and only where the operator
    /// has named the agent. A peer's own come first.
    pub(crate) fn of(dialer: &Dialer, url: &MqttUrl) -> Result<Self, CallError> {
        let (mut peer, org) = (dialer.peer.clone(), url.address().org());
        refuse_what_only_http_has(&peer)?;
        let own = dialer.own_broker.at(&url.origin)?.filter(|_| dialer.trust == Trust::Typed);
        let account = own.map(|own| &own.account);
        let of_org = account.filter(|account| account.org == org);
        peer.token = peer.token.or_else(|| of_org?.token.clone());
        let roots = peer.roots.clone().filter(|roots| !roots.are_usual());
        let has_own_settings = roots.is_some() || !peer.login.is_empty() || peer.allow_http;

        let requester = match own.filter(|_| !has_own_settings) {
            Some(own) => Arc::clone(&own.requester),
            None => {
                let usual = account.map(|account| &account.broker);
                let of_account = usual.filter(|_| peer.login.is_empty());
                let broker = Broker {
                    origin: url.origin.clone(),
                    trust: dialer.trust,
                    roots: Some(
                        roots
                            .unwrap_or_default()
                            .or(usual.and_then(|it| it.roots.clone()).unwrap_or_default()),
                    ),
                    login: of_account.map_or(&peer.login, |it| &it.login).clone(),
                    allow_plain: peer.allow_http || usual.is_some_and(|it| it.allow_plain),
                    keep_alive: usual.map_or(Broker::KEEP_ALIVE, |it| it.keep_alive),
                };
                // A broker's rules can then tie each user to its own replies.
                let named = peer.login.username.as_deref().filter(|name| is_id(name));
                let unit = named.or(account.map(|it| &*it.unit)).unwrap_or(ANY_UNIT);
                Requester::new(broker, org, unit)
            }
        };
        if peer.shows_bearer() && !requester.broker.keeps_secrets() {
            let url = requester.broker.url();
            return Err(CallError::new(
                Cause::Forbidden,
                format_args!("the token would go to {url} unencrypted"),
            )
            .with_hint("use mqtts://, or set allow_plain, or pass --allow-plain"));
        }
        let connector = Arc::clone(&dialer.connector);
        Ok(Self { requester, connector, peer, owner: Owner::default(), is_live: true })
    }

    /// The org of `[mqtt]`, as the pattern for all its agents, and the way to them.
    pub(crate) fn own(peers: &Peers) -> Result<Option<(MqttUrl, Self)>, CallError> {
        let Some(account) = peers.own_broker.account()? else { return Ok(None) };
        let all = Address::pattern(&account.org, "+", "+");
        let Some(url) = all.map(|all| MqttUrl::new(&account.broker.origin, all)) else {
            return Ok(None);
        };
        Self::of(&peers.dialer(Peer::default()), &url).map(|fleet| Some((url, fleet)))
    }

    /// An agent that is offline has one too.
    pub(crate) async fn card(
        &self,
        address: Address<'_>,
        allowance: &Allowance,
    ) -> Result<Card, CallError> {
        self.look_up(address, allowance).await.map(|(card, _)| card)
    }

    pub(crate) async fn client(
        &self,
        address: Address<'_>,
        allowance: Allowance,
    ) -> Result<Client, CallError> {
        let (card, watch) = self.look_up(address, &allowance).await?;
        let view = card.view()?;
        let declared = |uri: &&str| view.extensions().any(|(own, _)| own == *uri);
        let optional =
            self.peer.extension_if_declared.into_iter().chain(self.is_live.then_some(CHUNKS_URI));
        let mut extensions = self.peer.extensions.clone();
        extensions.extend(optional.filter(declared).map(String::from));
        let is_mote = declared(&mqtt::EXTENSION_URI);
        let delivery = match view.streaming {
            _ if self.peer.no_stream => Delivery::Blocking,
            true => Delivery::Streamed,
            false => Delivery::Polled,
        };
        let url = MqttUrl::new(&self.requester.broker.origin, address);
        let transport = Mqtt::new(self.clone(), url, watch, (is_mote, tenant(&view)), &extensions);
        let transport =
            with_tokens(Arc::new(transport), (&self.peer, &self.connector), Some(&card));
        let card = Some(card);
        let terms =
            Terms { protocol: PROTOCOL, is_pinned: true, delivery, is_mote, extensions, card };
        Ok(Client { trace: self.peer.trace, ..Client::new(transport, terms, allowance) })
    }

    pub(super) async fn line(&self) -> Result<Arc<Line>, CallError> {
        self.requester.line(&self.connector).await
    }

    async fn look_up(
        &self,
        address: Address<'_>,
        allowance: &Allowance,
    ) -> Result<(Card, Arc<Watch>), CallError> {
        if address.is_pattern() {
            return Err(CallError::new(Cause::Usage, format_args!("{address} may be many agents"))
                .with_hint(
                    "`+` is for `mote send` and `mote peers`; here, name one unit and one agent",
                ));
        }
        let watch = Watch::new(self.line().await?, address);
        let json = watch.fetch(Some(allowance)).await?.ok_or_else(|| {
            let url = self.requester.broker.url();
            CallError::new(Cause::CardNotFound, format_args!("{url} has no card for {address}"))
                .with_hint("check the names, that the agent has connected, and that the broker's ACL lets you read its card")
        })?;
        Ok((Card::new(&json, None, &address)?, watch))
    }
}

fn tenant(card: &RemoteCard<'_>) -> Option<String> {
    let mut interfaces = card.interfaces();
    let own = interfaces.find(|it| it.url.chars().take("mqtt".len()).eq("mqtt".chars()))?;
    Some(own.tenant?.to_string())
}

/// Rather than leave out in silence what the operator asked for.
fn refuse_what_only_http_has(peer: &Peer) -> Result<(), CallError> {
    let why = match peer {
        Peer { version: Some(Version::V0_3), .. } => "MQTT carries only A2A 1.0",
        Peer { api_key: Some(_), .. } => "MQTT carries a token, and no API key",
        Peer { endpoint: Some(_), .. } => "an agent on a broker has no other endpoint",
        Peer { headers, .. } if !headers.is_empty() => "MQTT has no headers for --svc-param",
        _ => return Ok(()),
    };
    Err(CallError::new(Cause::Usage, why))
}
