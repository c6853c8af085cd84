//! Where an issuer's keys come from.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use crate::base::{Failure, SetupError, Table, read_text};
use crate::client::oauth::{Endpoint, IssuerAccess, MAX_DOCUMENT};
use crate::format::oauth::{Key, read_keys};
use crate::net::Connector;

const KINDS: &str = "RSA (2048 bits or more), P-256 or Ed25519 public key";

pub(super) type Keys = Arc<[Key]>;

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Place {
    /// That which this issuer's document names.
    Discovered(String),
    Url(String),
    File(PathBuf),
}

pub(super) struct KeySource {
    pub(super) place: Place,
    access: IssuerAccess,
    ca: Option<PathBuf>,
    /// A file's, as they were when the config was read.
    pub(super) first_keys: Option<Keys>,
}

pub(super) struct Fetched {
    pub(super) keys: Keys,
    /// What the issuer's clock said.
    pub(super) date: Option<SystemTime>,
}

impl KeySource {
    pub(super) fn read(jwt: &Table<'_>, issuer: &str) -> Result<Self, SetupError> {
        let (access, mut first_keys) = (IssuerAccess::read(jwt)?, None);
        let place = match (jwt.get::<String>("keys_url")?, jwt.path("keys_file")?) {
            (None, None) => {
                access.typed(issuer).map_err(|why| jwt.error(format_args!("issuer: {why}")))?;
                Place::Discovered(issuer.to_owned())
            }
            (Some(url), None) => {
                access.typed(&url).map_err(|why| jwt.error(format_args!("keys_url: {why}")))?;
                Place::Url(url)
            }
            (None, Some(path)) => {
                first_keys = Some(read_file(&path).map_err(|why| jwt.error_at("keys_file", why))?);
                Place::File(path)
            }
            _ => return Err(jwt.error("set only one of `keys_url` and `keys_file`")),
        };
        Ok(Self { place, access, ca: jwt.path("ca")?, first_keys })
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        let [own, other] = [self, other].map(|it| (&it.place, &it.ca, it.access.allow_http));
        own == other
    }

    /// `known` keeps what discovery has found, for as long as it works.
    pub(super) async fn fetch(
        &self,
        connector: &Connector,
        known: &mut Option<Endpoint>,
    ) -> Result<Fetched, Failure> {
        let endpoint = match (known.take(), &self.place) {
            (Some(endpoint), _) => endpoint,
            (None, Place::Discovered(issuer)) => {
                self.access.discover(connector, issuer).await?.endpoint("jwks_uri")?
            }
            (None, Place::Url(url)) => self.access.typed(url)?,
            (None, Place::File(path)) => {
                let path = path.clone();
                let keys = tokio::task::spawn_blocking(move || read_file(&path)).await??;
                return Ok(Fetched { keys, date: None });
            }
        };
        let (reply, origin) = (self.access.get(connector, &endpoint).await?, &endpoint.url.origin);
        let keys = read_keys(&reply.body).filter(|_| reply.status == 200);
        let keys = keys.ok_or_else(|| format!("{origin} gave no keys: HTTP {}", reply.status))?;
        // That is the issuer's word, so the old ones go all the same.
        if keys.is_empty() {
            log::warn!("jwt: {origin} lists no {KINDS}");
        }
        *known = Some(endpoint);
        Ok(Fetched { keys: keys.into(), date: reply.date })
    }
}

fn read_file(path: &Path) -> Result<Keys, SetupError> {
    let refuse = |why: &str| SetupError::new(format_args!("{} {why}", path.display()));
    if path.metadata().is_ok_and(|file| file.len() > MAX_DOCUMENT as u64) {
        return Err(refuse(&format!("is larger than the limit of {MAX_DOCUMENT} bytes")));
    }
    let keys = read_keys(read_text(path)?.as_bytes()).filter(|keys| !keys.is_empty());
    keys.map(Keys::from).ok_or_else(|| {
        refuse(&format!(
            "holds no {KINDS}, as a JWK set or PEM; `openssl pkey -pubout` converts a key"
        ))
    })
}
