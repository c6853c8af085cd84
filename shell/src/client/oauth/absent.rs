//! What stands in for getting tokens in a build without `oauth`.

use std::sync::Arc;

use super::{CallError, Card, Dialer, Peer, Transport};
use crate::base::{Secret, SetupError, Table};
use crate::net::{Bearer, Connector};

#[derive(Clone)]
pub(crate) enum Tokens {}

impl Tokens {
    pub(super) fn read(peer: &Table<'_>) -> Result<Option<Self>, SetupError> {
        if peer.is_on("oauth") { Err(SetupError::lacks_feature("oauth")) } else { Ok(None) }
    }

    pub(super) fn bearer(&self) -> &Bearer {
        match *self {}
    }

    pub(super) fn secrets(&self) -> Vec<Secret> {
        match *self {}
    }

    pub(super) fn carry_on_from(&self, _: &Self) {
        match *self {}
    }
}

impl Dialer {
    pub(super) async fn sign_in(&self) -> Result<(), CallError> {
        Ok(())
    }

    pub(super) fn signed_in<F: Future>(&self, request: impl Fn() -> F) -> F {
        request()
    }

    pub(super) fn signed_in_if_asked<F: Future>(&self, request: impl Fn() -> F) -> F {
        request()
    }
}

pub(super) fn with_tokens(
    transport: Arc<dyn Transport>,
    _: (&Peer, &Arc<Connector>),
    _: Option<&Card>,
) -> Arc<dyn Transport> {
    transport
}
