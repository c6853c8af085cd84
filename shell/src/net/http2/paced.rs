//! A socket as h2 sees it. h2 reads for as long as bytes come, and holds all that they say before it
//! hands any of it over. So it is given a little at a time.

use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncBufRead, AsyncRead, AsyncWrite, BufReader, ReadBuf};

use super::frames::{Frames, TURN};
use crate::net::Duplex;

pub(crate) struct Paced<'a> {
    stream: BufReader<Box<dyn Duplex + 'a>>,
    frames: Frames,
    pace: Arc<Pace>,
}

/// Kept by whoever polls the connection.
#[derive(Default)]
pub(crate) struct Pace {
    spent: AtomicUsize,
    has_heard: AtomicBool,
}

impl Pace {
    pub(crate) fn begin_turn(&self) {
        self.spent.store(0, Relaxed);
    }

    /// Whether anything has been read since this was last asked.
    pub(super) fn has_heard(&self) -> bool {
        self.has_heard.swap(false, Relaxed)
    }
}

impl<'a> Paced<'a> {
    /// `preface` bytes come before the first frame.
    pub(crate) fn new(stream: Box<dyn Duplex + 'a>, preface: usize) -> (Self, Arc<Pace>) {
        let (stream, pace) = (BufReader::new(stream), Arc::<Pace>::default());
        (Self { stream, frames: Frames::after(preface), pace: Arc::clone(&pace) }, pace)
    }
}

impl AsyncRead for Paced<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Self { stream, frames, pace } = &mut *self;
        let mut spent = pace.spent.load(Relaxed);
        if spent >= TURN {
            // Unlike a plain wake, it lets the runtime look at the other sockets first.
            let _ = pin!(tokio::task::yield_now()).poll(cx);
            return Poll::Pending;
        }
        let held = ready!(Pin::new(&mut *stream).poll_fill_buf(cx))?;
        let len = frames.pass(&held[..held.len().min(buffer.remaining())], &mut spent);
        buffer.put_slice(&held[..len]);
        Pin::new(stream).consume(len);
        pace.spent.store(spent, Relaxed);
        pace.has_heard.store(true, Relaxed);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Paced<'_> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
