//! Receiving a request's body, within the buffers and a deadline.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use a2a_mote_core::model::{Error, ErrorKind};
use bytes::Bytes;
use hyper::body::{Body, Incoming};

use super::entry::Entry;
use super::http2::Upload;
use crate::base::{Buffer, step_aside};
use crate::hub::{Admission, Hub};

/// How long a body waits for room in the buffers.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);

/// A body has this long, and a second more for each `SLOWEST` bytes that have arrived.
const GRACE: Duration = Duration::from_secs(10);
const SLOWEST: usize = 8 * 1024;

const TOO_SLOW: Error = Error::new(
    ErrorKind::Timeout,
    "the body arrived more slowly than the limit of {} bytes a second",
);
pub(super) const BROKEN: Error =
    Error::new(ErrorKind::BadHttp, "the body ended early, or its chunks are malformed");

/// A deadline with no timer: the sweep wakes each busy connection, which then looks at the clock.
enum Watch {
    /// hyper hands over even a body that it has read only on the second poll, so the first is free.
    Unpolled,
    Polled,
    Started(Instant),
}

impl Watch {
    fn has_passed(&mut self, allowed: Duration) -> bool {
        match self {
            Self::Unpolled => *self = Self::Polled,
            Self::Polled => *self = Self::Started(Instant::now()),
            Self::Started(started) => return started.elapsed() > allowed,
        }
        false
    }
}

/// A body that has yet to be read.
pub(super) enum Inflow {
    Http1(Incoming),
    Http2(Box<Upload>),
}

impl Inflow {
    pub(super) fn declared_len(&self) -> Option<u64> {
        match self {
            Self::Http1(body) => body.size_hint().exact(),
            Self::Http2(body) => body.declared_len(),
        }
    }

    fn poll_chunk(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<Bytes>, Error>> {
        match self {
            Self::Http1(body) if body.is_end_stream() => Poll::Ready(Ok(None)),
            Self::Http1(body) => Pin::new(body).poll_frame(cx).map(|frame| {
                let frame = frame.transpose().map_err(|_| BROKEN)?;
                Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
            }),
            Self::Http2(body) => body.poll_chunk(cx),
        }
    }
}

/// The body of a call that has been admitted, as it comes.
pub(super) struct Arrival<'a> {
    body: Inflow,
    entry: &'a Entry,
    received: usize,
    watch: Watch,
}

impl<'a> Arrival<'a> {
    pub(super) fn new(
        body: Inflow,
        admission: &Admission<'_>,
        entry: &'a Entry,
    ) -> Result<Self, Error> {
        if let Inflow::Http2(stream) = &body {
            stream.admit(admission.call.caller())?;
        }
        Ok(Self { body, entry, received: 0, watch: Watch::Unpolled })
    }

    /// None at the end.
    pub(super) async fn next(&mut self) -> Result<Option<Bytes>, Error> {
        let allowed = GRACE + Duration::from_secs((self.received / SLOWEST) as u64);
        let chunk = poll_fn(|cx| match self.body.poll_chunk(cx) {
            Poll::Pending if self.entry.has_hung_up.is_set() => Poll::Ready(Err(BROKEN)),
            Poll::Pending if self.watch.has_passed(allowed) => {
                Poll::Ready(Err(TOO_SLOW.with_number(SLOWEST)))
            }
            next => next,
        });
        Ok(chunk.await?.inspect(|chunk| self.received += chunk.len()))
    }
}

pub(super) async fn receive(
    body: Inflow,
    admission: &Admission<'_>,
    hub: &Hub,
    entry: &Entry,
) -> Result<Buffer, Error> {
    // Routing has refused a declared length that is past the limit.
    let declared = body.declared_len().and_then(|len| usize::try_from(len).ok());
    let mut arrival = Arrival::new(body, admission, entry)?;
    let mut buffer = admission.buffer(declared.unwrap_or(hub.limits.request.0));
    buffer.reserve(declared.unwrap_or(0), PATIENCE).await?;
    while let Some(bytes) = arrival.next().await? {
        admission.call.check_length((buffer.len() + bytes.len()) as u64)?;
        buffer.extend(&bytes, PATIENCE).await?;
    }
    step_aside(buffer.len()).await;
    Ok(buffer)
}
