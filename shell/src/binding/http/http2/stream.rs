//! One request over HTTP/2.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use a2a_mote_core::model::{Error, ErrorKind};
use a2a_mote_core::wire::Refusal;
use bytes::Bytes;
use h2::RecvStream;
use h2::server::SendResponse;
use http_body_util::BodyExt;
use hyper::body::Body;
use hyper::header::{CONTENT_LENGTH, HOST};
use hyper::{Method, Request};

use super::grpc;
use super::outflow::{Gone, Outflow, Tails};
use super::places::{CROWDED, Line, Place, SHORT};
use super::upload::{Intake, Upload};
use crate::base::lock;
use crate::binding::http::body::Inflow;
use crate::binding::http::lobby::MAX_HEADERS;
use crate::binding::http::response::{Response, refuse};
use crate::binding::http::service;
use crate::format::grpc::is_labelled;

const MANY_HEADERS: Error = Error::new(ErrorKind::BadHttp, "a request may have {} headers at most");

pub(super) async fn answer(
    line: Arc<Line>,
    request: Request<RecvStream>,
    reply: SendResponse<Bytes>,
    tails: Tails,
) {
    let (out, is_grpc) = (Outflow::new(reply, Place::new(line)), is_labelled(request.headers()));
    if let Err(error) = attend(request, &out, is_grpc).await {
        let response = refuse(&Refusal::unrouted(error));
        out.place.line.server.hub.refusals.note(response.status().as_u16());
        // Nobody is left to tell if this fails.
        let _ = if is_grpc { grpc::end_with(response, &out) } else { send(response, &out).await };
    }
    tails.keep(out);
}

/// After an error nothing has been done, or sent.
async fn attend(request: Request<RecvStream>, out: &Outflow, is_grpc: bool) -> Result<(), Error> {
    let ((mut head, body), place) = (request.into_parts(), &out.place);
    if head.headers.len() > MAX_HEADERS {
        return Err(MANY_HEADERS.with_number(MAX_HEADERS));
    }
    if let Some(host) = head.uri.authority().and_then(|host| host.as_str().try_into().ok()) {
        head.headers.insert(HOST, host);
    }
    let declared_len =
        head.headers.get(CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse().ok());
    let (intake, wants_body) = (Intake::new(body), head.method != Method::HEAD);
    let body = Inflow::Http2(Box::new(Upload::new(&intake, place, declared_len)));
    let request = Request::from_parts(head, body);
    let mut work = pin!(async {
        let Line { server, remote, entry, .. } = &*place.line;
        if is_grpc {
            let _ = grpc::answer(request, out).await;
            return Ok(());
        }
        let response = Box::pin(service::answer(server, remote, entry, request)).await;
        if !wants_body {
            let _ = out.dated_head(measured(response).into_parts().0, true);
            return Ok(());
        }
        let is_short = response.body().size_hint().exact().is_some_and(|len| len <= SHORT as u64);
        if !is_short && !place.secure() {
            return Err(CROWDED);
        }
        let _ = send(response, out).await;
        Ok(())
    });
    poll_fn(|cx| {
        if out.is_reset(cx) {
            return Poll::Ready(Ok(()));
        }
        lock(&intake).gather(cx);
        match work.as_mut().poll(cx) {
            Poll::Pending if !place.secure() => Poll::Ready(Err(CROWDED)),
            poll => poll,
        }
    })
    .await
}

fn measured(mut response: Response) -> Response {
    let len = response.body().size_hint().exact().filter(|&len| len > 0);
    response.headers_mut().extend(len.map(|len| (CONTENT_LENGTH, len.into())));
    response
}

/// A body that fails is dropped unfinished, which resets the stream.
async fn send(response: Response, out: &Outflow) -> Result<(), Gone> {
    let (head, mut body) = measured(response).into_parts();
    let mut is_over = body.is_end_stream();
    out.dated_head(head, is_over)?;
    while !is_over {
        let frame = body.frame().await.transpose().map_err(|_| Gone)?;
        is_over = frame.is_none() || body.is_end_stream();
        out.data(frame.and_then(|frame| frame.into_data().ok()).unwrap_or_default(), is_over)
            .await?;
    }
    Ok(())
}
