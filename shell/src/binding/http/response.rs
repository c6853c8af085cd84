//! Responses: whole at once, or pulled from the node as the socket takes them.

use std::fmt::Display;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use a2a_mote_core::model::Error;
use a2a_mote_core::wire::{KEEP_ALIVE, KEEP_ALIVE_AFTER, Refusal, ResponseHead};
use bytes::Bytes;
use hyper::StatusCode;
use hyper::body::{Frame, SizeHint};
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderName, HeaderValue, RETRY_AFTER};
use tokio::sync::mpsc;
use tokio::time::{Instant, Sleep};

use super::entry::InProgress;
use crate::base::WINDOW;
use crate::hub::{Document, Piece, Reader};

pub(super) type Response = hyper::Response<Body>;

fn with_status(status: u16, body: Body) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() =
        StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response
}

pub(super) fn respond(head: ResponseHead, body: Body) -> Response {
    let mut response = with_status(head.status(), body);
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

/// With other words than its error's, and perhaps the field at fault.
pub(super) fn refuse_saying(
    refusal: &Refusal,
    words: &dyn Display,
    field: Option<&dyn Display>,
) -> Response {
    let mut body = Vec::new();
    refusal.write_saying(words, field, &mut |bytes| body.extend_from_slice(bytes));
    respond(refusal.head(), Body::whole(body))
}

pub(super) fn deny(refusal: &Refusal, retry_after: Option<Duration>) -> Response {
    let mut response = refuse(refusal);
    response
        .headers_mut()
        .extend(retry_after.map(|wait| (RETRY_AFTER, (wait.as_secs() + 1).into())));
    response
}

pub(super) fn empty(status: StatusCode) -> Response {
    with_status(status.as_u16(), Body::whole(Bytes::new()))
}

pub(super) fn document(Document { status, media_type, body }: Document) -> Response {
    uncached(status, media_type, Body::whole(body))
}

pub(super) fn uncached(status: u16, media_type: &'static str, body: Body) -> Response {
    let mut response = with_status(status, body);
    response.headers_mut().extend([
        (CONTENT_TYPE, HeaderValue::from_static(media_type)),
        (CACHE_CONTROL, HeaderValue::from_static("no-store")),
    ]);
    response
}

/// hyper holds what it is given until the socket has taken it. So it is given a window at a time.
pub(super) struct Body {
    ready: Bytes,
    rest: Option<Box<Rest>>,
    pub(super) in_progress: Option<InProgress>,
}

struct Rest {
    source: Source,
    /// Only a stream has a timer for its silence.
    silence: Option<Pin<Box<Sleep>>>,
}

enum Source {
    Reply(Reader),
    Pieces(Box<dyn Iterator<Item = Bytes> + Send>),
    Relayed(mpsc::Receiver<Piece>),
}

impl Body {
    fn new(ready: Bytes, source: Source, is_stream: bool) -> Self {
        let silence = is_stream.then(|| Box::pin(tokio::time::sleep(KEEP_ALIVE_AFTER)));
        Self { ready, rest: Some(Box::new(Rest { source, silence })), in_progress: None }
    }

    pub(super) fn whole(bytes: impl Into<Bytes>) -> Self {
        Self { ready: bytes.into(), rest: None, in_progress: None }
    }

    /// Each piece is made only when the socket has taken those before it.
    pub(super) fn pieces(pieces: impl Iterator<Item = Bytes> + Send + 'static) -> Self {
        // In copies, or the unwritten end of one would keep all of it beside the next.
        let mut pieces = pieces.flat_map(|piece| {
            let len = piece.len();
            let window = move |at| Bytes::copy_from_slice(&piece[at..len.min(at + WINDOW)]);
            (0..len).step_by(WINDOW).map(window)
        });
        let mut start = Vec::new();
        while start.len() < WINDOW {
            let Some(piece) = pieces.next() else { return Self::whole(start) };
            start.extend_from_slice(&piece);
        }
        start.shrink_to_fit();
        Self::new(start.into(), Source::Pieces(Box::new(pieces)), false)
    }

    /// A reply that begins with `first`.
    pub(super) fn continuing(first: Bytes, reader: Reader) -> Self {
        if reader.is_done() {
            Self::whole(first)
        } else {
            Self::new(first, Source::Reply(reader), false)
        }
    }

    pub(super) fn stream(reader: Reader) -> Self {
        Self::new(Bytes::new(), Source::Reply(reader), true)
    }

    pub(super) fn relayed(first: Bytes, rest: mpsc::Receiver<Piece>, is_stream: bool) -> Self {
        Self::new(first, Source::Relayed(rest), is_stream)
    }

    /// All of one that is whole.
    pub(super) fn start(&self) -> &[u8] {
        &self.ready
    }

    fn poll_rest(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<Bytes, Error>>> {
        let Some(Rest { source, silence }) = self.rest.as_deref_mut() else {
            return Poll::Ready(None);
        };
        let mut next = match source {
            Source::Reply(reader) => reader.poll_next(cx),
            Source::Pieces(pieces) => Poll::Ready(pieces.next().map(Ok)),
            Source::Relayed(pieces) => pieces.poll_recv(cx),
        };
        let Some(silence) = silence else { return next };
        if next.is_pending() {
            if !self.in_progress.as_ref().is_some_and(|request| request.0.wants_probe.take()) {
                ready!(silence.as_mut().poll(cx));
            }
            next = Poll::Ready(Some(Ok(Bytes::from_static(KEEP_ALIVE))));
        }
        silence.as_mut().reset(Instant::now() + KEEP_ALIVE_AFTER);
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
        // hyper would ask on, and hold a third window. The connection is woken when the socket has room.
        if self.in_progress.as_ref().is_some_and(|request| request.0.blocked.is_on()) {
            return Poll::Pending;
        }
        if self.ready.is_empty() {
            let Some(more) = ready!(self.poll_rest(cx)) else { return Poll::Ready(None) };
            self.ready = more?;
        }
        let window = if self.ready.len() > WINDOW {
            self.ready.split_to(WINDOW)
        } else {
            std::mem::take(&mut self.ready)
        };
        Poll::Ready(Some(Ok(Frame::data(window))))
    }

    fn is_end_stream(&self) -> bool {
        self.ready.is_empty()
            && self.rest.as_deref().is_none_or(
                |rest| matches!(&rest.source, Source::Reply(reader) if reader.is_done()),
            )
    }

    fn size_hint(&self) -> SizeHint {
        match self.rest {
            None => SizeHint::with_exact(self.ready.len() as u64),
            Some(_) => SizeHint::default(),
        }
    }
}
