//! Stands in for gRPC in a build without it.

use super::{Http, Trace};
use crate::base::Url;
use crate::client::{Attempt, CallError, Cause, Opened};
use crate::net::{Outgoing, Response};

fn lacking() -> CallError {
    CallError::new(Cause::Usage, "this build lacks the `grpc` feature")
}

pub(super) async fn prepare(_: &Http, _: Attempt<'_>) -> Result<(Url, Outgoing), CallError> {
    Err(lacking())
}

pub(super) async fn receive(
    _: Response,
    _: Attempt<'_>,
    _: Option<Trace>,
) -> Result<Opened, CallError> {
    Err(lacking())
}
