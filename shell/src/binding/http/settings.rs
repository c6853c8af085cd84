//! The keys of `[server]` that are about HTTP.

use std::fmt::Display;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use hyper::Uri;
use rustls::sign::SingleCertAndKey;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use super::cors::Origins;
use super::tls;
use crate::base::{SetupError, Table, features};
use crate::format::signing::Signer;
use crate::format::signing_key;
use crate::hub::{Caller, Directory};
use crate::net::tls::read_identity;

pub(crate) struct Settings {
    pub(crate) listen: String,
    pub(crate) public_url: Option<Uri>,
    pub(crate) tls: Option<Arc<SingleCertAndKey>>,
    pub(super) signer: Option<Arc<Signer>>,
    pub(super) origins: Origins,
    pub(crate) grpc: bool,
}

impl Default for Settings {
    fn default() -> Self {
        let (public_url, tls, signer, origins, grpc) = Default::default();
        Self { listen: "127.0.0.1:8420".to_owned(), public_url, tls, signer, origins, grpc }
    }
}

impl Settings {
    pub(crate) const KEYS: &[&str] = &["listen", "public_url", "tls", "signing", "cors", "grpc"];

    pub(crate) fn read(server: &Table<'_>) -> Result<Self, SetupError> {
        let tls = server.table("tls")?;
        let path =
            |table: &Table<'_>, key| table.require::<String>(key).map(|it| table.folder().join(it));
        let identity = || {
            tls.allow_only(&["cert", "key"])?;
            read_identity(&path(&tls, "cert")?, &path(&tls, "key")?)
                .map_err(|error| tls.error(error))
        };
        Ok(Self {
            listen: server.get("listen")?.unwrap_or(Self::default().listen),
            public_url: server.parsed("public_url", |text| {
                base_url(text)
                    .ok_or("public_url must be like https://pi.example:8420, with no user or query")
            })?,
            tls: tls.exists().then(identity).transpose()?,
            signer: signing_key::read(server)?,
            origins: Origins::read(server)?,
            grpc: features::GRPC && server.get_or_default("grpc")?,
        })
    }

    pub(crate) fn bind(&self) -> Result<(TcpListener, SocketAddr), SetupError> {
        super::listen(&self.listen).map_err(|error| cannot_listen(&self.listen, &error))
    }

    /// The address that a listener on `listen` would try first.
    pub(crate) fn resolve(listen: &str) -> Result<SocketAddr, SetupError> {
        let mut found = listen.to_socket_addrs().map_err(|error| cannot_listen(listen, &error))?;
        found.next().ok_or_else(|| cannot_listen(listen, &"it has no address"))
    }

    /// None without TLS.
    pub(crate) fn acceptor(
        &self,
        directory: &Directory,
    ) -> Result<Option<TlsAcceptor>, SetupError> {
        let certified = directory.callers.iter().find(|caller| caller.cert.is_some());
        match (self.tls.clone().filter(|_| features::TLS), certified) {
            (Some(identity), _) => tls::acceptor(identity, certified.is_some(), self.grpc)
                .map(Some)
                .map_err(|error| SetupError::new(format_args!("server.tls: {error}"))),
            (None, Some(Caller { name, .. })) => {
                Err(SetupError::new(format_args!("callers.{name}.cert needs server.tls")))
            }
            (None, None) => Ok(None),
        }
    }
}

fn cannot_listen(listen: &str, why: &dyn Display) -> SetupError {
    SetupError::new(format_args!("cannot listen on {listen:?}: {why}; choose another HOST:PORT"))
}

fn base_url(text: &str) -> Option<Uri> {
    let url: Uri = text.trim().parse().ok()?;
    let plain = url.query().is_none() && !url.authority()?.as_str().contains('@');
    (plain && matches!(url.scheme_str()?, "http" | "https")).then_some(url)
}
