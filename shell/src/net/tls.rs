//! rustls, set up once for both directions.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use rustls::client::Resumption;
use rustls::crypto::{CryptoProvider, ring};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CipherSuite, ClientConfig, RootCertStore};

use crate::base::{SetupError, pem};

/// What rustls can hold for one connection: a handshake message or a record as it arrives, a
/// decrypted record, the send buffer, and its keys.
pub(crate) const MEMORY: usize = 64 * 1024 + 16 * 1024 + super::SOCKET_BUFFER + 8 * 1024;

/// The cipher suites, in the order that suits this processor.
pub(crate) fn provider() -> Arc<CryptoProvider> {
    Arc::new(provider_for(has_aes()))
}

fn provider_for(has_aes: bool) -> CryptoProvider {
    use CipherSuite::{
        TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256 as ECDSA,
        TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256 as RSA,
        TLS13_CHACHA20_POLY1305_SHA256 as TLS13,
    };
    #[allow(
        deprecated,
        reason = "ring lacks only post-quantum key exchange, and builds for every board"
    )]
    let mut provider = ring::default_provider();
    // In software, AES is several times slower than ChaCha20.
    provider
        .cipher_suites
        .sort_by_key(|suite| has_aes == matches!(suite.suite(), TLS13 | ECDSA | RSA));
    provider
}

pub(crate) fn has_aes() -> bool {
    #[cfg(target_arch = "aarch64")]
    return std::arch::is_aarch64_feature_detected!("aes");
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    return std::arch::is_x86_feature_detected!("aes");
    #[cfg(not(any(target_arch = "aarch64", target_arch = "x86", target_arch = "x86_64")))]
    false
}

pub(crate) fn read_identity(cert: &Path, key: &Path) -> Result<Arc<SingleCertAndKey>, SetupError> {
    let identity =
        CertifiedKey::from_der(pem::certificates(cert)?, pem::private_key(key)?, &provider());
    identity.map(|identity| Arc::new(identity.into())).map_err(|error| {
        let (key, cert) = (key.display(), cert.display());
        SetupError::new(format_args!("{key} is not a usable key for {cert}: {error}"))
    })
}

fn read_authorities(path: &Path) -> Result<RootCertStore, SetupError> {
    let mut store = RootCertStore::empty();
    let added =
        pem::certificates(path)?.into_iter().try_for_each(|certificate| store.add(certificate));
    added.map_err(|error| SetupError::new(format_args!("{}: {error}", path.display())))?;
    Ok(store)
}

/// Whose certificates a client believes, and its own if it has one.
#[derive(Clone, Default)]
pub(crate) struct Roots {
    /// None stands for the system's.
    authorities: Option<Arc<RootCertStore>>,
    identity: Option<Arc<SingleCertAndKey>>,
}

/// Whether they were read at the same time, from the same files.
impl PartialEq for Roots {
    fn eq(&self, other: &Self) -> bool {
        let places = |it: &Self| {
            (it.authorities.as_ref().map(Arc::as_ptr), it.identity.as_ref().map(Arc::as_ptr))
        };
        places(self) == places(other)
    }
}

impl Roots {
    pub(crate) fn from_file(ca: &Path) -> Result<Self, SetupError> {
        Ok(Self { authorities: Some(Arc::new(read_authorities(ca)?)), identity: None })
    }

    /// None if no file is named.
    pub(crate) fn from_files(
        ca: Option<&Path>,
        cert: Option<&Path>,
        key: Option<&Path>,
    ) -> Result<Option<Self>, SetupError> {
        let mut roots = ca.map(Self::from_file).transpose()?;
        match (cert, key) {
            (Some(cert), Some(key)) => {
                roots.get_or_insert_default().identity = Some(read_identity(cert, key)?)
            }
            (None, None) => {}
            _ => return Err(SetupError::new("a client certificate needs both `cert` and `key`")),
        }
        Ok(roots)
    }

    /// Whether no file was named for them.
    pub(crate) fn are_usual(&self) -> bool {
        self.authorities.is_none() && self.identity.is_none()
    }

    /// These, with whatever they lack taken from `other`.
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            authorities: self.authorities.or(other.authorities),
            identity: self.identity.or(other.identity),
        }
    }

    /// These, with `usual`'s authorities if they have none, and their identity only if it is `wanted`.
    pub(super) fn over(&self, usual: &Self, wanted: bool) -> Self {
        Self {
            authorities: self.authorities.clone().or(usual.authorities.clone()),
            identity: self.identity.clone().filter(|_| wanted),
        }
    }

    pub(super) fn client_config(&self) -> Result<ClientConfig, rustls::Error> {
        let builder = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?;
        let builder = builder
            .with_root_certificates(self.authorities.clone().unwrap_or_else(system_authorities));
        let mut config = match self.identity.clone() {
            Some(identity) => builder.with_client_cert_resolver(identity),
            None => builder.with_no_client_auth(),
        };
        config.resumption = Resumption::disabled();
        Ok(config)
    }
}

/// Read on first use, so a node that never calls out over TLS never pays for them.
fn system_authorities() -> Arc<RootCertStore> {
    static SYSTEM: OnceLock<Arc<RootCertStore>> = OnceLock::new();
    Arc::clone(SYSTEM.get_or_init(|| {
        let mut store = RootCertStore::empty();
        if store.add_parsable_certificates(rustls_native_certs::load_native_certs().certs).0 == 0 {
            log::warn!("this system has no CA certificates; install them, or set outbound.ca");
        }
        Arc::new(store)
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chacha_comes_first_only_without_aes() {
        let first = |has_aes| provider_for(has_aes).cipher_suites[0].suite();
        assert_eq!(first(false), CipherSuite::TLS13_CHACHA20_POLY1305_SHA256);
        assert_eq!(first(true), CipherSuite::TLS13_AES_256_GCM_SHA384);
    }
}
