//! Stands in for HTTP/2 in a build without gRPC.

use std::time::Duration;

use bytes::Bytes;
use hyper::{HeaderMap, Request, Response};

use super::exchange::Failure;
use super::{Duplex, NetError};
use crate::base::Origin;

pub(crate) enum Channel {}
pub(crate) enum Download {}

impl Channel {
    pub(super) async fn open(_: Box<dyn Duplex>, _: &Origin) -> Result<Self, NetError> {
        Err(NetError::Refused("this build lacks the `grpc` feature".to_owned()))
    }

    pub(super) fn is_open(&self) -> bool {
        match *self {}
    }

    pub(super) async fn send(&self, _: Request<Bytes>) -> Result<Response<Download>, Failure> {
        match *self {}
    }
}

impl Download {
    pub(super) async fn chunk(
        &mut self,
        _: &mut HeaderMap,
        _: Duration,
    ) -> Result<Option<Bytes>, NetError> {
        match *self {}
    }
}
