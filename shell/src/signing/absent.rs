//! What stands in for signing in a build without it.

use std::path::Path;

const ABSENT: &str = "this build of mote lacks the `signing` feature";

pub(crate) enum Signer {}

impl Signer {
    pub(crate) fn load(_: &Path, _: Option<&str>) -> Result<Self, String> {
        Err(ABSENT.to_owned())
    }

    pub(crate) fn fingerprint(&self) -> &str {
        match *self {}
    }

    pub(crate) fn sign(&self, _: Vec<u8>, _: &[u8]) -> Vec<u8> {
        match *self {}
    }
}

pub(crate) fn verify(_: &[u8], _: &Path) -> Result<Vec<u8>, String> {
    Err(ABSENT.to_owned())
}
