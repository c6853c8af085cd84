//! Requests to an issuer. Its own origin is the operator's choice, and any other that it names is learnt.

use std::time::{Duration, SystemTime};

use a2a_mote_core::json::Value;
use hyper::HeaderMap;
use hyper::header::{ACCEPT, AGE, DATE, HeaderValue};
use tokio::time::timeout;

use crate::base::{SetupError, Table, Url};
use crate::client::error::MAX_QUOTED;
use crate::client::{CallError, Cause};
use crate::format::oauth::{has, text};
use crate::net::{
    CA_ADVICE, Connector, Destination, NetError, Outgoing, Roots, Trust, is_loopback_host,
};

/// The largest reply of an issuer, and the largest file of keys.
pub(crate) const MAX_DOCUMENT: usize = 64 * 1024;
/// For one request, from looking up the name to the end of the reply.
const PATIENCE: Duration = Duration::from_secs(15);

const OPENID: &str = "/.well-known/openid-configuration";
/// RFC 8414's, which goes before the issuer's path.
const OAUTH: &str = "/.well-known/oauth-authorization-server";

const OWN_CA_ADVICE: &str = "for a private CA set `ca` beside the issuer or pass --oauth-ca";

/// None for an issuer whose name is no URL.
pub(crate) fn discovery_url(issuer: &str) -> Option<String> {
    issuer.parse::<Url>().ok().map(|_| format!("{}{OPENID}", issuer.trim_end_matches('/')))
}

/// How far the way to an issuer is believed.
#[derive(Clone, Default)]
pub(crate) struct IssuerAccess {
    pub(crate) roots: Option<Roots>,
    pub(crate) allow_http: bool,
}

#[derive(Clone)]
pub(crate) struct Endpoint {
    pub(crate) url: Url,
    trust: Trust,
}

pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) body: Vec<u8>,
    /// What the sender's clock says.
    pub(crate) date: Option<SystemTime>,
}

/// What an issuer says of itself.
pub(crate) struct Metadata {
    issuer: Url,
    json: Vec<u8>,
}

impl IssuerAccess {
    pub(crate) fn read(table: &Table<'_>) -> Result<Self, SetupError> {
        let roots = table.path("ca")?.map(|path| Roots::from_file(&path)).transpose();
        Ok(Self {
            roots: roots.map_err(|error| table.error_at("ca", error))?,
            allow_http: table.get_or_default("allow_http")?,
        })
    }

    /// An address that the operator gave.
    pub(crate) fn typed(&self, url: &str) -> Result<Endpoint, CallError> {
        let url = url.parse().map_err(|why| CallError::new(Cause::Usage, why))?;
        self.check_privacy(&url).map(|()| Endpoint { url, trust: Trust::Typed })
    }

    /// Whoever is on the way could read a secret, or put in keys of their own.
    fn check_privacy(&self, Url { origin, .. }: &Url) -> Result<(), CallError> {
        if origin.tls || is_loopback_host(&origin.host) || self.allow_http {
            return Ok(());
        }
        let why = format_args!("refused to trust the issuer at {origin} over plain HTTP");
        Err(CallError::new(Cause::Forbidden, why)
            .with_hint("use HTTPS, or set allow_http = true beside the issuer"))
    }

    pub(crate) async fn discover(
        &self,
        connector: &Connector,
        issuer: &str,
    ) -> Result<Metadata, CallError> {
        let Endpoint { url, trust } = self.typed(issuer)?;
        let (path, mut statuses) = (url.path().trim_end_matches('/'), Vec::new());
        for path in [format!("{path}{OPENID}"), format!("{OAUTH}{path}")] {
            let reply = self.get(connector, &Endpoint { url: url.with_path(path), trust }).await?;
            let named = Value::parse(&reply.body).ok().and_then(|json| text(json, "issuer"));
            match named.filter(|_| reply.status == 200) {
                Some(named) if named.trim_end_matches('/') == issuer.trim_end_matches('/') => {
                    return Ok(Metadata { issuer: url, json: reply.body });
                }
                Some(named) => {
                    let named = String::from_iter(named.chars().take(MAX_QUOTED));
                    let why = format_args!("the issuer's document is that of another, {named}");
                    return Err(CallError::new(Cause::Usage, why)
                        .with_hint("if that is the one you mean, set `issuer` to it"));
                }
                None => statuses.push(reply.status),
            }
        }
        let why = format_args!("{} has no discovery document: HTTP {}", url.origin, statuses[0]);
        Err(CallError::new(Cause::Unreachable, why).with_hint(format_args!(
            "check `issuer`, which is the part of its URL before {OPENID}"
        )))
    }

    pub(crate) async fn get(
        &self,
        connector: &Connector,
        endpoint: &Endpoint,
    ) -> Result<Reply, CallError> {
        self.request(connector, endpoint, Outgoing::get(HeaderMap::new())).await
    }

    /// It follows no redirect, which could take a secret elsewhere.
    pub(super) async fn request(
        &self,
        connector: &Connector,
        &Endpoint { ref url, trust }: &Endpoint,
        mut outgoing: Outgoing,
    ) -> Result<Reply, CallError> {
        self.check_privacy(url)?;
        outgoing.headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
        let to = Destination { url, trust, credentials: None, roots: self.roots.as_ref() };
        let exchange = timeout(PATIENCE, Box::pin(exchange(connector, to, outgoing))).await;
        let late = format!("{} gave no whole answer in {} s", url.origin, PATIENCE.as_secs());
        exchange.unwrap_or(Err(NetError::Silent(late))).map_err(|error| {
            // However it failed, the agent has been sent nothing.
            let is_refused = matches!(error, NetError::Refused(_));
            let cause = if is_refused { Cause::Forbidden } else { Cause::Unreachable };
            CallError::new(
                cause,
                format!("at the issuer: {error}").replace(CA_ADVICE, OWN_CA_ADVICE),
            )
        })
    }
}

async fn exchange(
    connector: &Connector,
    to: Destination<'_>,
    outgoing: Outgoing,
) -> Result<Reply, NetError> {
    let (mut response, mut body) = (connector.request(to, outgoing, PATIENCE).await?, Vec::new());
    while let Some(chunk) = response.chunk(PATIENCE).await? {
        if body.len() + chunk.len() > MAX_DOCUMENT {
            let origin = &to.url.origin;
            let why = format!("{origin} sent more than the limit of {MAX_DOCUMENT} bytes");
            return Err(NetError::Broken(why));
        }
        body.extend_from_slice(&chunk);
    }
    // A cache on the way keeps the first date, and says for how long it has.
    let age = response.header(&AGE).and_then(|age| age.parse().ok()).map(Duration::from_secs);
    let date = response.header(&DATE).and_then(|date| httpdate::parse_http_date(date).ok());
    let date = date.and_then(|date| date.checked_add(age.unwrap_or_default()));
    Ok(Reply { status: response.status(), body, date })
}

impl Metadata {
    pub(crate) fn endpoint(&self, name: &str) -> Result<Endpoint, CallError> {
        let named = Value::parse(&self.json).ok().and_then(|json| text(json, name));
        let url: Url = named.and_then(|url| url.parse().ok()).ok_or_else(|| {
            CallError::new(Cause::Usage, format_args!("the issuer's document has no usable {name}"))
        })?;
        let trust = if url.origin == self.issuer.origin { Trust::Typed } else { Trust::Learnt };
        Ok(Endpoint { url, trust })
    }

    /// Whether it takes a client's secret in the body, and not in a header.
    pub(super) fn wants_secret_in_body(&self) -> bool {
        let json = Value::parse(&self.json).ok();
        json.and_then(|json| json.get("token_endpoint_auth_methods_supported")).is_some_and(
            |ways| has(ways, "client_secret_post") && !has(ways, "client_secret_basic"),
        )
    }
}
