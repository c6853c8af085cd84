//! `[peers.NAME]`

use std::path::{Path, PathBuf};

use a2a_mote_core::wire::Version;
use a2a_mote_core::wire::client::Binding;
use hyper::header::{HeaderName, HeaderValue};
use serde::Deserialize;

use super::Secret;
use crate::client::Reference;
use crate::net::{Roots, Url};

/// An agent to call, and how. The command line's flags fill in the same fields.
#[derive(Clone, Default)]
pub(crate) struct Peer {
    /// Where its card is. Only with an endpoint can there be none.
    pub(crate) reference: Option<Reference>,
    /// Replaces the address on its card.
    pub(crate) endpoint: Option<Url>,
    pub(crate) token: Option<Secret>,
    pub(crate) api_key: Option<Secret>,
    /// More headers, kept as close as the token is.
    pub(crate) headers: Vec<(HeaderName, HeaderValue)>,
    /// URIs.
    pub(crate) extensions: Vec<String>,
    /// One more, to be used only if the card lists it.
    pub(crate) extension_if_declared: Option<&'static str>,
    pub(crate) allow_http: bool,
    pub(crate) version: Option<Version>,
    pub(crate) transports: Vec<Binding>,
    pub(crate) roots: Option<Roots>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Table {
    url: String,
    endpoint: Option<String>,
    token: Option<Secret>,
    token_env: Option<String>,
    token_file: Option<PathBuf>,
    api_key: Option<Secret>,
    api_key_env: Option<String>,
    api_key_file: Option<PathBuf>,
    #[serde(default)]
    extensions: Vec<String>,
    #[serde(default)]
    allow_http: bool,
    version: Option<String>,
    transport: Option<String>,
    ca: Option<PathBuf>,
    cert: Option<PathBuf>,
    key: Option<PathBuf>,
}

impl Table {
    pub(super) fn secret_env(&self) -> impl Iterator<Item = String> + use<> {
        self.token_env.clone().into_iter().chain(self.api_key_env.clone())
    }

    pub(super) fn check(self, folder: &Path) -> Result<Peer, String> {
        let [ca, cert, key] =
            [self.ca, self.cert, self.key].map(|path| path.map(|path| folder.join(path)));
        Ok(Peer {
            reference: Some(Reference::parse(&self.url, folder)?),
            endpoint: self.endpoint.as_deref().map(str::parse).transpose()?,
            token: Secret::fetch("token", (self.token, self.token_env, self.token_file), folder)?,
            api_key: Secret::fetch(
                "api_key",
                (self.api_key, self.api_key_env, self.api_key_file),
                folder,
            )?,
            headers: Vec::new(),
            extensions: self.extensions,
            extension_if_declared: None,
            allow_http: self.allow_http,
            version: self
                .version
                .map(|version| version.parse())
                .transpose()
                .map_err(|error| format!("{error}"))?,
            transports: self
                .transport
                .as_deref()
                .map(Peer::transport)
                .into_iter()
                .collect::<Result<_, _>>()?,
            roots: Roots::from_files(ca.as_deref(), cert.as_deref(), key.as_deref())?,
        })
    }
}

impl Peer {
    /// Takes out its credentials, which a careless agent may repeat.
    pub(crate) fn without_secrets(&self, text: String) -> String {
        self.token.iter().chain(&self.api_key).fold(text, |text, secret| secret.hide_in(text))
    }

    pub(crate) fn transport(name: &str) -> Result<Binding, String> {
        match name.to_ascii_lowercase().as_str() {
            "jsonrpc" | "json-rpc" => Ok(Binding::JsonRpc),
            "rest" | "http+json" | "http-json" => Ok(Binding::Rest),
            _ => Err("the transport must be jsonrpc or rest".to_owned()),
        }
    }
}
