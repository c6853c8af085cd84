//! What stands in for signing in a build without it.

use std::path::Path;

use crate::base::{Failure, SetupError};

pub(crate) enum Signer {}

impl Signer {
    pub(crate) fn load(_: &Path, _: Option<&str>) -> Result<Self, SetupError> {
        Err(SetupError::lacks_feature("signing"))
    }

    pub(crate) fn fingerprint(&self) -> &str {
        match *self {}
    }

    pub(crate) fn sign(&self, _: Vec<u8>, _: &[u8]) -> Vec<u8> {
        match *self {}
    }
}

pub(crate) fn verify(_: &[u8], _: &Path) -> Result<Vec<u8>, Failure> {
    Err(SetupError::lacks_feature("signing").into())
}
