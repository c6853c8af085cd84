//! What stands in for issuers in a build without `oauth`.

use a2a_mote_core::model::Error;
use a2a_mote_core::wire::ListedIssuer;

use super::{Caller, Principal};
use crate::base::{SetupError, Table};

#[derive(Clone, PartialEq)]
pub(crate) enum Rules {}

impl Rules {
    pub(super) fn read(caller: &Table<'_>) -> Result<Option<Self>, SetupError> {
        if caller.is_on("jwt") { Err(SetupError::lacks_feature("oauth")) } else { Ok(None) }
    }
}

pub(crate) struct Issuers;

impl Issuers {
    pub(super) fn new(_: &[Caller], _: Option<&Self>) -> Self {
        Self
    }

    pub(crate) fn is_empty(&self) -> bool {
        true
    }

    pub(super) fn judge(&self, _: &[u8]) -> Option<Result<Principal, Error>> {
        None
    }

    pub(super) async fn judge_after_fetch(&self, _: &[u8]) -> Option<Result<Principal, Error>> {
        None
    }

    pub(crate) fn listed<R>(&self, write: impl FnOnce(&[ListedIssuer<'_>]) -> R) -> R {
        write(&[])
    }

    pub(crate) fn resource_metadata(&self, _: &str) -> String {
        String::new()
    }
}
