//! Responses: whole at once, or pulled from the node as the socket takes them.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use a2a_mote_core::model::Error;
use a2a_mote_core::wire::{KEEP_ALIVE, KEEP_ALIVE_AFTER, Refusal, ResponseHead};
use bytes::Bytes;
use hyper::StatusCode;
use hyper::body::{Frame, SizeHint};
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderName, HeaderValue, RETRY_AFTER};
use tokio::time::{Instant, Sleep};

use super::connections::Entry;
use crate::hub::{Document, Reader};

pub(super) type Response = hyper::Response<Body>;

pub(super) fn respond(head: ResponseHead, body: Body) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() =
        StatusCode::from_u16(head.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    for (name, value) in head.headers() {
        // Nearly every reply has these two, and checking a name again would cost more than sending it.
        let name = match name {
            "content-type" => CONTENT_TYPE,
            "a2a-version" => const { HeaderName::from_static("a2a-version") },
            other => HeaderName::from_static(other),
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

pub(super) fn refuse(refusal: &Refusal) -> Response {
    log::debug!("refused: {}", refusal.error());
    let mut body = Vec::new();
    refusal.write(&mut |bytes| body.extend_from_slice(bytes));
    respond(refusal.head(), Body::whole(body))
}

pub(super) fn deny(refusal: &Refusal, retry_after: Option<Duration>) -> Response {
    let mut response = refuse(refusal);
    response
        .headers_mut()
        .extend(retry_after.map(|wait| (RETRY_AFTER, (wait.as_secs() + 1).into())));
    response
}

pub(super) fn document(Document { status, media_type, body }: Document) -> Response {
    let mut response = Response::new(Body::whole(body));
    *response.status_mut() =
        StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response.headers_mut().extend([
        (CONTENT_TYPE, HeaderValue::from_static(media_type)),
        (CACHE_CONTROL, HeaderValue::from_static("no-store")),
    ]);
    response
}

/// Marks a connection as having a request in progress, until dropped.
pub(super) struct InProgress(Arc<Entry>);

impl InProgress {
    pub(super) fn new(entry: &Arc<Entry>) -> Self {
        entry.idle.set(false);
        Self(Arc::clone(entry))
    }
}

impl Drop for InProgress {
    fn drop(&mut self) {
        self.0.idle.set(true);
    }
}

pub(super) struct Body {
    first: Option<Bytes>,
    rest: Option<Box<Rest>>,
}

struct Rest {
    reader: Reader,
    /// Only a stream has one.
    silence: Option<Pin<Box<Sleep>>>,
    _in_progress: InProgress,
}

impl Body {
    pub(super) fn whole(bytes: impl Into<Bytes>) -> Self {
        Self { first: Some(bytes.into()), rest: None }
    }

    /// A reply that begins with `first`.
    pub(super) fn continuing(first: Bytes, reader: Reader, in_progress: InProgress) -> Self {
        let rest = (!reader.is_done())
            .then(|| Box::new(Rest { reader, silence: None, _in_progress: in_progress }));
        Self { first: Some(first), rest }
    }

    pub(super) fn stream(reader: Reader, in_progress: InProgress) -> Self {
        let silence = Some(Box::pin(tokio::time::sleep(KEEP_ALIVE_AFTER)));
        Self {
            first: None,
            rest: Some(Box::new(Rest { reader, silence, _in_progress: in_progress })),
        }
    }
}

impl Rest {
    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<Bytes, Error>>> {
        let mut next = self.reader.poll_next(cx);
        if let Some(silence) = &mut self.silence {
            if next.is_pending() {
                ready!(silence.as_mut().poll(cx));
                next = Poll::Ready(Some(Ok(Bytes::from_static(KEEP_ALIVE))));
            }
            silence.as_mut().reset(Instant::now() + KEEP_ALIVE_AFTER);
        }
        next
    }
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        match (self.first.take(), &mut self.rest) {
            (None, Some(rest)) => rest.poll_next(cx).map_ok(Frame::data),
            (first, _) => Poll::Ready(first.map(Frame::data).map(Ok)),
        }
    }

    fn is_end_stream(&self) -> bool {
        self.first.is_none() && self.rest.as_ref().is_none_or(|rest| rest.reader.is_done())
    }

    fn size_hint(&self) -> SizeHint {
        match &self.rest {
            None => SizeHint::with_exact(self.first.as_ref().map_or(0, |bytes| bytes.len() as u64)),
            Some(_) => SizeHint::default(),
        }
    }
}
