//! Certificates and keys, from PEM files.

use std::path::Path;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::{SetupError, read_text};

pub(crate) fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, SetupError> {
    let read: Result<Vec<_>, _> =
        CertificateDer::pem_slice_iter(read_text(path)?.as_bytes()).collect();
    read.ok().filter(|all| !all.is_empty()).ok_or_else(|| lacks(path, "certificate"))
}

pub(crate) fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>, SetupError> {
    let key = PrivateKeyDer::from_pem_slice(read_text(path)?.as_bytes());
    key.map_err(|_| lacks(path, "unencrypted private key"))
}

fn lacks(path: &Path, what: &str) -> SetupError {
    SetupError::new(format_args!("{} holds no {what} in PEM form", path.display()))
}
