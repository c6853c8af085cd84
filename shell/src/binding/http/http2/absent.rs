//! Stands in for HTTP/2 in a build without gRPC.

use std::sync::Arc;
use std::task::{Context, Poll};

use a2a_mote_core::model::{CallerId, Error};
use bytes::Bytes;

use super::HttpServer;
use super::entry::Entry;
use super::service::Remote;
use crate::hub::{Ceiling, Hub};
use crate::net::Duplex;

pub(super) enum Places {}
pub(super) enum Upload {}

impl Places {
    pub(super) fn new(_: &Hub) -> Option<Self> {
        None
    }
}

impl Upload {
    pub(super) fn admit(&self, _: CallerId) -> Result<(), Error> {
        match *self {}
    }

    pub(super) fn declared_len(&self) -> Option<u64> {
        match *self {}
    }

    pub(super) fn poll_chunk(&mut self, _: &mut Context<'_>) -> Poll<Result<Option<Bytes>, Error>> {
        match *self {}
    }
}

pub(super) fn charge(_: usize, _: usize, _: &mut Ceiling) {}

pub(super) async fn serve(_: &Arc<HttpServer>, _: &Arc<Entry>, _: Remote, _: &mut dyn Duplex) {}
