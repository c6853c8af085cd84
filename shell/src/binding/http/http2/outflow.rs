//! A stream's response, given to h2 no faster than the client takes it.

use std::sync::{Arc, Mutex};
use std::task::Context;
use std::time::SystemTime;

use bytes::Bytes;
use h2::server::SendResponse;
use h2::{Reason, SendStream};
use hyper::header::DATE;
use hyper::http::response::Parts;
use hyper::{HeaderMap, Response};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use super::places::{Place, UNWRITTEN};
use crate::base::{WINDOW, lock};
use crate::binding::http::connections::WRITE_LIMIT;
use crate::binding::http::entry::Flag;

/// What h2 needs to hold a piece, beside its bytes.
const PER_PIECE: usize = 512;

/// The client has reset the stream, or takes nothing. Dropping the stream tells it so.
pub(super) struct Gone;

impl From<h2::Error> for Gone {
    fn from(_: h2::Error) -> Self {
        Self
    }
}

pub(super) struct Outflow {
    stage: Mutex<Stage>,
    room: Arc<Semaphore>,
    has_ended: Flag,
    pub(super) place: Arc<Place>,
}

/// Responses that have ended, but whose last bytes are still in h2. That has no limit of time, and
/// the bytes hold a place and a buffer.
#[derive(Clone, Default)]
pub(super) struct Tails(Arc<Mutex<Vec<Tail>>>);

struct Tail {
    body: SendStream<Bytes>,
    room: Arc<Semaphore>,
    deadline: Instant,
}

impl Tails {
    pub(super) fn keep(&self, Outflow { stage, room, has_ended, .. }: Outflow) {
        let windows = (UNWRITTEN - room.available_permits()).div_ceil(WINDOW) as u32;
        if let Ok(Stage::Body(body)) = stage.into_inner()
            && has_ended.is_set()
            && windows > 0
        {
            let deadline = Instant::now() + WRITE_LIMIT * windows;
            lock(&self.0).push(Tail { body, room, deadline });
        }
    }

    pub(super) fn forget_written(&self) {
        lock(&self.0).retain(|tail| tail.room.available_permits() < UNWRITTEN);
    }

    pub(super) fn reset_overdue(&self) {
        let (mut tails, now) = (lock(&self.0), Instant::now());
        for mut tail in tails.extract_if(.., |tail| tail.deadline < now) {
            tail.body.send_reset(Reason::CANCEL);
        }
    }
}

enum Stage {
    Head(SendResponse<Bytes>),
    Body(SendStream<Bytes>),
}

/// h2 drops it once it has been written.
struct Piece {
    bytes: Bytes,
    _room: OwnedSemaphorePermit,
    _place: Arc<Place>,
}

impl AsRef<[u8]> for Piece {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Outflow {
    pub(super) fn new(reply: SendResponse<Bytes>, place: Arc<Place>) -> Self {
        let room = Arc::new(Semaphore::new(UNWRITTEN));
        Self { stage: Mutex::new(Stage::Head(reply)), room, has_ended: Flag::default(), place }
    }

    /// If it is not, the waker is told when it is.
    pub(super) fn is_reset(&self, cx: &mut Context<'_>) -> bool {
        match &mut *lock(&self.stage) {
            Stage::Head(reply) => reply.poll_reset(cx).is_ready(),
            Stage::Body(body) => body.poll_reset(cx).is_ready(),
        }
    }

    pub(super) fn has_begun(&self) -> bool {
        matches!(*lock(&self.stage), Stage::Body(_))
    }

    pub(super) fn head(&self, head: Parts, is_last: bool) -> Result<(), Gone> {
        let stage = &mut *lock(&self.stage);
        let Stage::Head(reply) = stage else { return Err(Gone) };
        *stage = Stage::Body(reply.send_response(Response::from_parts(head, ()), is_last)?);
        Ok(())
    }

    /// Caches need the date, which hyper adds in HTTP/1.
    pub(super) fn dated_head(&self, mut head: Parts, is_last: bool) -> Result<(), Gone> {
        let now = httpdate::fmt_http_date(SystemTime::now().max(SystemTime::UNIX_EPOCH));
        head.headers.extend(now.try_into().map(|now| (DATE, now)));
        self.head(head, is_last)
    }

    pub(super) async fn data(&self, mut bytes: Bytes, is_last: bool) -> Result<(), Gone> {
        loop {
            let piece = bytes.split_to(bytes.len().min(WINDOW - PER_PIECE));
            let (room, wanted) = (Arc::clone(&self.room), (piece.len() + PER_PIECE) as u32);
            let _room = match Arc::clone(&room).try_acquire_many_owned(wanted) {
                Ok(room) => room,
                Err(_) => {
                    let room = tokio::time::timeout(WRITE_LIMIT, room.acquire_many_owned(wanted));
                    Box::pin(room).await.ok().and_then(Result::ok).ok_or(Gone)?
                }
            };
            let piece = Piece { bytes: piece, _room, _place: Arc::clone(&self.place) };
            self.with_body(|it| {
                it.send_data(Bytes::from_owner(piece), is_last && bytes.is_empty())
            })?;
            if bytes.is_empty() {
                self.has_ended.set(is_last);
                return Ok(());
            }
        }
    }

    pub(super) fn trailers(&self, trailers: HeaderMap) -> Result<(), Gone> {
        self.has_ended.set(true);
        self.with_body(|body| body.send_trailers(trailers))
    }

    fn with_body(
        &self,
        send: impl FnOnce(&mut SendStream<Bytes>) -> Result<(), h2::Error>,
    ) -> Result<(), Gone> {
        let Stage::Body(body) = &mut *lock(&self.stage) else { return Err(Gone) };
        Ok(send(body)?)
    }
}
