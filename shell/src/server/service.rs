//! One request's way from hyper to the node and back.

use std::sync::Arc;

use a2a_mote_core::model::{Error, ErrorKind};
use a2a_mote_core::node::Reply;
use a2a_mote_core::wire::{self, Call, Head, Refusal, Route};
use hyper::Request;
use hyper::body::Incoming;
use hyper::header::{CONNECTION, HeaderValue};
use hyper::http::request::Parts;

use super::connections::Entry;
use super::response::{Body, InProgress, Response, refuse, respond};
use super::{Shared, body, cards, local_only};
use crate::hub::Reader;

const CROWDED: Error = Error::new(
    ErrorKind::Busy,
    "too many requests are in progress (limits.connections); try again shortly",
);

pub(super) async fn answer(
    shared: &Shared,
    entry: &Arc<Entry>,
    request: Request<Incoming>,
) -> Response {
    let in_progress = InProgress::new(entry);
    let (parts, body) = request.into_parts();
    let head = head(&parts);
    let directory = &shared.directory;
    let guard = if directory.is_local_only() {
        local_only::check(&parts.headers, &directory.authority)
    } else {
        Ok(())
    };
    let mut response = match (wire::route(&head, directory), guard) {
        (Ok(Route::Call(call)), Ok(())) => perform(shared, &call, body, in_progress)
            .await
            .unwrap_or_else(|refusal| refuse(&refusal)),
        (Ok(Route::Call(call)), Err(error)) => refuse(&call.refuse(error)),
        (_, Err(error)) => refuse(&Refusal::unrouted(error)),
        (Ok(Route::Card(agent, version)), _) => {
            cards::one(directory, agent, version, &head, &parts.headers)
        }
        (Ok(Route::Cards(version)), _) => cards::all(directory, version, &parts.headers),
        (Ok(_), _) => refuse(&Refusal::unrouted(Error::new(
            ErrorKind::NoRoute,
            "this route is not served here",
        ))),
        (Err(refusal), _) => refuse(&refusal),
    };
    // A long reply would keep the newcomer waiting as long.
    if hyper::body::Body::size_hint(response.body()).exact().is_some()
        && shared.connections.should_give_way()
    {
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

fn head(parts: &Parts) -> Head<'_> {
    let mut head = Head::new(
        parts.method.as_str(),
        parts.uri.path_and_query().map_or("/", |target| target.as_str()),
    );
    parts.headers.iter().for_each(|(name, value)| head.header(name.as_str(), value.as_bytes()));
    head
}

async fn perform(
    shared: &Shared,
    call: &Call<'_>,
    body: Incoming,
    in_progress: InProgress,
) -> Result<Response, Refusal> {
    let mut permit = shared.hub.requests.permit(call.caller());
    if !permit.try_resize(1) {
        return Err(call.refuse(CROWDED));
    }
    let body = body::receive(body, call, &shared.hub).await.map_err(|error| call.refuse(error))?;
    let reply = apply(shared, call, &body)?;
    // The agent's copy of the message can now have the body's room.
    drop(body);
    let (head, mut reader) = (reply.head(), Reader::new(&shared.hub, reply));
    shared.hub.dispatch();

    let held = (in_progress, permit);
    if head.is_stream() {
        return Ok(respond(head, Body::stream(reader, held)));
    }
    let first = reader.next().await.transpose().map_err(|error| call.refuse(error))?;
    Ok(respond(head, Body::continuing(first.unwrap_or_default(), reader, held)))
}

fn apply(shared: &Shared, call: &Call<'_>, body: &[u8]) -> Result<Reply, Refusal> {
    let request = call.read(body, &shared.directory)?;
    let agent = shared.hub.agent(call.agent());
    let checked = request.message().map_or(Ok(()), |message| agent.check(message));
    let reply =
        checked.and_then(|()| shared.hub.with(|locked| locked.node.handle(&request, locked.now)));
    if let (Ok(_), Some(task_id)) = (&reply, request.cancels()) {
        agent.canceled(&task_id.to_string());
    }
    reply.map_err(|error| request.refuse(error))
}
