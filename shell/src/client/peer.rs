//! `[peers.NAME]`

use a2a_mote_core::wire::Version;
use a2a_mote_core::wire::client::Binding;
use hyper::header::{HeaderName, HeaderValue};

use super::Reference;
use super::mqtt::OwnBroker;
use super::oauth::Tokens;
use crate::base::features::GRPC;
use crate::base::{Secret, SetupError, Table, TraceParent, Url};
use crate::net::{Login, Roots};

/// An agent to call, and how. The command line's flags fill in the same fields.
#[derive(Clone, Default)]
pub(crate) struct Peer {
    /// Where its card is. Only with an endpoint can there be none.
    pub(crate) reference: Option<Reference>,
    /// Replaces the address on its card.
    pub(crate) endpoint: Option<Url>,
    pub(crate) token: Option<Secret>,
    /// Gets its tokens from an issuer, in place of `token`.
    pub(crate) oauth: Option<Tokens>,
    pub(crate) api_key: Option<Secret>,
    /// More headers, kept as close as the token is.
    pub(crate) headers: Vec<(HeaderName, HeaderValue)>,
    /// The trace that calls to it are part of.
    pub(crate) trace: Option<TraceParent>,
    /// URIs.
    pub(crate) extensions: Vec<String>,
    /// One more, to be used only if the card lists it, as mote's own for chunks is.
    pub(crate) extension_if_declared: Option<&'static str>,
    pub(crate) allow_http: bool,
    pub(crate) version: Option<Version>,
    pub(crate) transports: Vec<Binding>,
    pub(crate) roots: Option<Roots>,
    /// For its broker.
    pub(crate) login: Login,
    /// The secrets of `[mqtt]`, which may be shown on its behalf.
    pub(crate) lent: Vec<Secret>,
    /// Makes each send one plain request, whatever its card offers.
    pub(crate) no_stream: bool,
    /// Messages go to the person who named it, so they may show its path and what is said.
    pub(crate) is_attended: bool,
    /// Whether it is one of the config's own `[agents]`.
    pub(crate) is_of_own_node: bool,
}

const KEYS: &[&str] = &[
    "url",
    "endpoint",
    "token",
    "token_env",
    "token_file",
    "oauth",
    "api_key",
    "api_key_env",
    "api_key_file",
    "extensions",
    "allow_http",
    "version",
    "transport",
    "no_stream",
    "ca",
    "cert",
    "key",
    "username",
    "password",
    "password_env",
    "password_file",
    "allow_plain",
];

impl Peer {
    pub(super) fn read(table: &Table<'_>) -> Result<Self, SetupError> {
        table.allow_only(KEYS)?;
        let reference = Reference::parse(&table.require::<String>("url")?, table.folder());
        let (ca, cert, key) = (table.path("ca")?, table.path("cert")?, table.path("key")?);
        let roots = Roots::from_files(ca.as_deref(), cert.as_deref(), key.as_deref());
        let (reference, login) =
            (reference.map_err(|error| table.error(error))?, Login::read(table)?);
        if !login.is_empty() && !matches!(reference, Reference::Mqtt(_)) {
            return Err(table.error("`username` and `password` go with an mqtt:// or mqtts:// url"));
        }
        let (token, oauth) = (table.secret("token")?, Tokens::read(table)?);
        if token.is_some() && oauth.is_some() {
            return Err(table.error("set only one of `token` and `oauth`"));
        }
        Ok(Self {
            reference: Some(reference),
            endpoint: table.parsed("endpoint", str::parse)?,
            token,
            oauth,
            api_key: table.secret("api_key")?,
            extensions: table.get_or_default("extensions")?,
            allow_http: table.get_or_default("allow_http")?
                || table.get_or_default("allow_plain")?,
            login,
            no_stream: table.get_or_default("no_stream")?,
            version: table.parsed("version", str::parse)?,
            transports: Vec::from_iter(table.parsed("transport", Self::transport)?),
            roots: roots.map_err(|error| table.error(error))?,
            ..Self::default()
        })
    }

    /// One that is nothing but its reference.
    pub(crate) fn at(reference: Reference) -> Self {
        Self { reference: Some(reference), ..Self::default() }
    }

    /// Has it hide the secrets of `[mqtt]` as it does its own, if it is on a broker.
    pub(super) fn beside(mut self, own: &OwnBroker) -> Self {
        if matches!(self.reference, Some(Reference::Mqtt(_))) {
            self.lent = own.secrets();
        }
        self
    }

    /// Whether it has a bearer token, or a way to get one.
    pub(super) fn shows_bearer(&self) -> bool {
        self.token.is_some() || self.oauth.is_some()
    }

    /// The bearer token to show now.
    pub(super) fn bearer(&self) -> Option<Secret> {
        self.oauth.as_ref().map_or_else(|| self.token.clone(), |tokens| tokens.bearer().get())
    }

    pub(super) fn has_secrets(&self) -> bool {
        self.shows_bearer() || self.api_key.is_some() || !self.headers.is_empty()
    }

    pub(super) fn secrets(&self) -> impl Iterator<Item = Secret> {
        let own = self.token.iter().chain(&self.api_key).chain(&self.login.password);
        self.oauth.iter().flat_map(Tokens::secrets).chain(own.chain(&self.lent).cloned())
    }

    /// Takes out its credentials, which a careless agent may repeat.
    pub(crate) fn without_secrets(&self, text: String) -> String {
        self.secrets().fold(text, |text, secret| secret.hide_in(text))
    }

    /// Keeps the token that it had `before` a reload, which may come while the issuer is down.
    pub(crate) fn carry_on_from(&self, before: &Self) {
        if let Some((tokens, before)) = self.oauth.as_ref().zip(before.oauth.as_ref()) {
            tokens.carry_on_from(before);
        }
    }

    pub(crate) fn transport(name: &str) -> Result<Binding, &'static str> {
        match name.to_ascii_lowercase().as_str() {
            "jsonrpc" | "json-rpc" => Ok(Binding::JsonRpc),
            "rest" | "http+json" | "http-json" => Ok(Binding::Rest),
            "grpc" if GRPC => Ok(Binding::Grpc),
            "grpc" => Err("this build lacks the `grpc` feature"),
            _ => Err("the transport must be jsonrpc, rest or grpc"),
        }
    }
}
