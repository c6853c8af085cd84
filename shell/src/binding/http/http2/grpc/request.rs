//! Receiving a call's one message, as JSON.

use a2a_mote_core::model::{Error, ErrorKind};
use bytes::Bytes;

use crate::base::Buffer;
use crate::binding::http::body::{Arrival, Inflow, PATIENCE};
use crate::binding::http::service::Exchange;
use crate::format::grpc::{Prefix, Shape, Untranslated, decode, likely_json_len, tenant_in};
use crate::hub::Admission;

const NOT_ONE: Error =
    Error::new(ErrorKind::InvalidRequest, "a call must have exactly one whole message");
const COMPRESSED: Error = Error::new(
    ErrorKind::MethodNotFound,
    "compressed messages are not read here; turn the channel's compression off",
);
const LARGE_AS_JSON: Error = Error::new(
    ErrorKind::TooLarge,
    "as JSON, where a file takes a third more, the request is larger than the limit of {} bytes; send less, or pass a file by URL",
);

/// No agent's name or tenant is longer.
const MAX_TENANT: usize = 128;

/// Returns the JSON, and the tenant that it names.
pub(super) async fn receive(
    shape: Shape,
    body: Inflow,
    admission: &Admission<'_>,
    exchange: &Exchange<'_>,
) -> Result<(Buffer, String), Untranslated> {
    let mut arrival = Arrival::new(body, admission, exchange.entry)?;
    let (mut prefix, mut chunk) = (Prefix::default(), Bytes::new());
    while !prefix.fill(&mut chunk) {
        chunk = arrival.next().await?.ok_or(NOT_ONE)?;
    }
    let len = prefix.message_len().ok_or(COMPRESSED)?;
    admission.call.check_length(len as u64)?;

    let hub = &exchange.server.hub;
    let beside = hub.buffers.budget.most(admission.call.caller()).saturating_sub(len);
    let limit = hub.limits.request.0.min(beside);
    let (mut message, mut json) = (admission.buffer(len), admission.buffer(limit));
    message.reserve_with(len, &mut json, likely_json_len(len).min(limit), PATIENCE).await?;
    loop {
        if message.len() + chunk.len() > len {
            return Err(NOT_ONE.into());
        }
        message.extend_reserved(&chunk);
        match arrival.next().await? {
            Some(more) => chunk = more,
            None if message.len() == len => break,
            None => return Err(NOT_ONE.into()),
        }
    }
    decode(shape, &message, &mut json, PATIENCE).await.map_err(|why| match why {
        Untranslated::Unheld(error) if error.kind() == ErrorKind::TooLarge => {
            LARGE_AS_JSON.with_number(limit).into()
        }
        why => why,
    })?;
    let tenant = tenant_in(shape, &message);
    Ok((json, tenant[..tenant.floor_char_boundary(MAX_TENANT + 1)].to_owned()))
}
