//! `[server]`

use std::path::PathBuf;
use std::sync::Arc;

use a2a_mote_core::wire::{Version, Versions};
use hyper::Uri;
use rustls::sign::SingleCertAndKey;
use serde::Deserialize;
use toml::Spanned;

use super::{SetupError, Source};
use crate::net::tls::read_identity;
use crate::signing::Signer;

#[derive(Clone)]
pub(crate) struct ServerConfig {
    pub(crate) listen: String,
    pub(crate) public_url: Option<Uri>,
    pub(crate) root: Option<String>,
    pub(crate) state_dir: Option<PathBuf>,
    pub(crate) versions: Versions,
    pub(crate) allow_anonymous: bool,
    pub(crate) tls: Option<Arc<SingleCertAndKey>>,
    pub(crate) signer: Option<Arc<Signer>>,
    /// Set from `[discovery]`.
    pub(crate) discovery: bool,
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            listen: "127.0.0.1:8420".to_owned(),
            public_url: None,
            root: None,
            state_dir: None,
            versions: Versions::ALL,
            allow_anonymous: false,
            tls: None,
            signer: None,
            discovery: false,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Table {
    listen: Option<String>,
    public_url: Option<Spanned<String>>,
    root: Option<String>,
    state_dir: Option<PathBuf>,
    versions: Option<Spanned<Vec<String>>>,
    default_version: Option<Spanned<String>>,
    allow_anonymous: bool,
    tls: Option<Spanned<TlsTable>>,
    signing: Option<Spanned<SigningTable>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TlsTable {
    cert: PathBuf,
    key: PathBuf,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SigningTable {
    key: PathBuf,
    id: Option<String>,
}

impl Table {
    pub(super) fn check(self, source: &Source<'_>) -> Result<ServerConfig, SetupError> {
        let public_url = |url: &Spanned<String>| {
            base_url(url.get_ref()).ok_or_else(|| {
                source.error(
                    url,
                    "public_url must be like https://pi.example:8420, with no user or query",
                )
            })
        };
        let folder = source.folder();
        let tls = |table: &Spanned<TlsTable>| {
            if !cfg!(feature = "tls") {
                return Err(source.error(table, "this build of mote lacks the `tls` feature"));
            }
            let TlsTable { cert, key } = table.get_ref();
            read_identity(&folder.join(cert), &folder.join(key))
                .map_err(|message| source.error(table, message))
        };
        let signer = |table: &Spanned<SigningTable>| {
            let SigningTable { key, id } = table.get_ref();
            Signer::load(&folder.join(key), id.as_deref())
                .map_err(|message| source.error(table, message))
        };
        Ok(ServerConfig {
            tls: self.tls.as_ref().map(tls).transpose()?,
            signer: self.signing.as_ref().map(signer).transpose()?.map(Arc::new),
            public_url: self.public_url.as_ref().map(public_url).transpose()?,
            versions: self.versions(source)?,
            listen: self.listen.unwrap_or(ServerConfig::default().listen),
            root: self.root,
            state_dir: self.state_dir.map(|path| folder.join(path)),
            allow_anonymous: self.allow_anonymous,
            discovery: false,
        })
    }

    fn versions(&self, source: &Source<'_>) -> Result<Versions, SetupError> {
        let served: Vec<Version> = match &self.versions {
            None => Versions::ALL.iter().collect(),
            Some(listed) => {
                let parsed: Option<Vec<_>> =
                    listed.get_ref().iter().map(|version| version.parse().ok()).collect();
                let parsed = parsed.filter(|versions| !versions.is_empty());
                parsed.ok_or_else(|| {
                    source.error(listed, "versions must list \"1.0\", \"0.3\" or both")
                })?
            }
        };
        let default = match &self.default_version {
            None => served.iter().copied().min().unwrap_or(Versions::ALL.default_version()),
            Some(named) => {
                let default =
                    named.get_ref().parse().ok().filter(|version| served.contains(version));
                default.ok_or_else(|| {
                    source.error(named, "default_version must be one of the versions served")
                })?
            }
        };
        Ok(served.into_iter().fold(Versions::only(default), Versions::and))
    }
}

fn base_url(text: &str) -> Option<Uri> {
    let url: Uri = text.trim().parse().ok()?;
    let plain = url.query().is_none() && !url.authority()?.as_str().contains('@');
    (plain && matches!(url.scheme_str()?, "http" | "https")).then_some(url)
}
