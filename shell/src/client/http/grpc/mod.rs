//! A call over gRPC: its request translated from JSON, and its messages to JSON.

mod messages;

use a2a_mote_core::wire::grpc::Procedure;
use hyper::HeaderMap;
use hyper::header::{CONTENT_TYPE, HeaderValue, TE};
use messages::Messages;

use super::{BODY_LIMIT, Http, Trace};
use crate::base::Url;
use crate::client::{Answer, Attempt, CallError, Cause, Events, Opened};
use crate::format::grpc::{MEDIA_TYPE, Untranslated, encode, room_to_encode, shapes_of};
use crate::net::{Outgoing, Response};

fn procedure(Attempt { ask, protocol, .. }: Attempt<'_>) -> Procedure {
    Procedure { version: protocol.version, method: ask.method() }
}

pub(super) async fn prepare(
    http: &Http,
    attempt: Attempt<'_>,
) -> Result<(Url, Outgoing), CallError> {
    let Attempt { ask, protocol, allowance, .. } = attempt;
    let path = procedure(attempt).path().ok_or_else(|| {
        CallError::new(Cause::Usage, "A2A 0.3 cannot list tasks over gRPC")
            .with_hint("use another --transport, or 1.0")
    })?;
    let write = |out: &mut dyn FnMut(&[u8])| protocol.write_body(ask, http.tenant.as_deref(), out);
    let mut len = 0;
    write(&mut |bytes| len += bytes.len());
    // The limit is on the JSON, as it is in the other bindings.
    let limit = if len <= allowance.limit { allowance.most().max(len) } else { allowance.limit };
    let mut json = allowance.with_limit(limit).buffer();
    json.reserve(room_to_encode(len), allowance.patience()).await?;
    json.append(write).await?;
    Trace::of(&http.dialer.peer).inspect(|trace| trace.body('>', &json));
    let body = encode(shapes_of(procedure(attempt)).0, json).await.map_err(|why| match why {
        Untranslated::Unheld(error) => error.into(),
        Untranslated::Faulty(fault) => {
            CallError::new(Cause::Usage, format_args!("gRPC cannot carry the request: {fault}"))
        }
    })?;
    let mut headers = HeaderMap::new();
    headers.insert(CONTENT_TYPE, MEDIA_TYPE);
    headers.insert(TE, HeaderValue::from_static("trailers"));
    headers.insert("a2a-version", HeaderValue::from_static(protocol.version.as_str()));
    Ok((http.url.at(path.concat()), Outgoing::post(headers, body)))
}

pub(super) async fn receive(
    response: Response,
    attempt: Attempt<'_>,
    trace: Option<Trace>,
) -> Result<Opened, CallError> {
    let Attempt { ask, protocol, allowance, patience, .. } = attempt;
    let messages = Messages::new(response, shapes_of(procedure(attempt)).1, allowance.clone())?;
    let mut events: Box<dyn Events> = Box::new(messages);
    if let Some(trace) = trace {
        events = trace.events(events);
    }
    // A server may send its head at once, and pings for as long as it likes.
    let limit = patience + BODY_LIMIT;
    let first = tokio::time::timeout(limit, async {
        let empty = || CallError::new(Cause::NoEvents, "the call ended without a message");
        let first = events.next(patience).await?.ok_or_else(empty)?;
        // Only the status says that it is the answer.
        if !ask.streams() && events.next(patience).await?.is_some() {
            return Err(CallError::new(Cause::Http, "the agent gave more than one answer"));
        }
        Ok(first)
    });
    let late =
        |_| CallError::new(Cause::Timeout, format_args!("no reply in {} s", limit.as_secs()));
    let body = first.await.map_err(late)??;
    Ok(Opened { first: Answer { body, protocol }, rest: ask.streams().then_some(events) })
}
