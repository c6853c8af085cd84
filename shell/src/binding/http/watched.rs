//! A connection's stream as hyper sees it: with its stalls noted, and a half-close told from a close.
//!
//! A client that shuts down its sending side still wants its reply, and one that has closed should
//! not hold its place for the rest of a long turn. Both send the same FIN, and only writing to them
//! tells them apart. So a reply that has yet to start is sent its first bytes early, which are the
//! same in all, and a stream is sent a comment.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Instant, Sleep, sleep};

use super::entry::Entry;
use crate::base::Backoff;

const EVERY_REPLY_STARTS: &[u8] = b"HTTP/1.";
/// The first probe draws a reset from a client that has gone, and a later one finds it.
const PROBES: Backoff = Backoff::new(Duration::from_millis(20), Duration::from_secs(60));
/// Each pause is this many doublings longer, so that the few bytes last.
const DOUBLINGS: u32 = 2;

pub(super) struct Watched<'a, S> {
    stream: S,
    entry: &'a Entry,
    next_probe: Option<Pin<Box<Sleep>>>,
    probes: u32,
    /// How many bytes of the next reply have been sent already.
    sent_early: usize,
}

impl<'a, S: AsyncWrite + Unpin> Watched<'a, S> {
    pub(super) fn new(stream: S, entry: &'a Entry) -> Self {
        Self { stream, entry, next_probe: None, probes: 0, sent_early: 0 }
    }

    fn watch<T>(
        &mut self,
        cx: &mut Context<'_>,
        write: impl FnOnce(Pin<&mut S>, &mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        let poll = write(Pin::new(&mut self.stream), cx);
        // A body gives nothing while the socket is blocked, and leaves no waker.
        if poll.is_ready() && self.entry.blocked.is_on() {
            cx.waker().wake_by_ref();
        }
        self.entry.blocked.set(poll.is_pending());
        poll
    }

    fn owes_reply(&self) -> bool {
        !self.entry.idle.is_on() || self.entry.blocked.is_on()
    }

    /// Ready only once the client is known to have gone.
    fn poll_gone(&mut self, cx: &mut Context<'_>) -> Poll<io::Error> {
        loop {
            if let Some(timer) = &mut self.next_probe {
                ready!(timer.as_mut().poll(cx));
            }
            if let Err(error) = self.probe(cx) {
                return Poll::Ready(error);
            }
            let due = Instant::now() + PROBES.pause(self.probes.saturating_mul(DOUBLINGS), 0);
            self.next_probe
                .get_or_insert_with(|| Box::pin(sleep(Duration::ZERO)))
                .as_mut()
                .reset(due);
            self.probes += 1;
        }
    }

    fn probe(&mut self, cx: &mut Context<'_>) -> io::Result<()> {
        if self.entry.is_replying.is_set() || self.entry.blocked.is_on() {
            self.entry.wants_probe.set(true);
        } else if let Some(byte) = EVERY_REPLY_STARTS.get(self.sent_early..=self.sent_early)
            && let Poll::Ready(sent) = Pin::new(&mut self.stream).poll_write(cx, byte)?
        {
            self.sent_early += sent;
            let _ = Pin::new(&mut self.stream).poll_flush(cx)?;
        }
        Ok(())
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncRead for Watched<'_, S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if !self.entry.has_hung_up.is_set() {
            let before = buffer.remaining();
            match ready!(Pin::new(&mut self.stream).poll_read(cx, buffer)) {
                // TLS has a word for the end, which many clients leave out.
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {}
                Ok(()) if buffer.remaining() == before => {}
                read => return Poll::Ready(read),
            }
            self.entry.has_hung_up.set(true);
        }
        if self.owes_reply() { self.poll_gone(cx).map(Err) } else { Poll::Ready(Ok(())) }
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Watched<'_, S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.entry.is_replying.set(true);
        match self.sent_early.min(bytes.len()) {
            0 => self.watch(cx, |stream, cx| stream.poll_write(cx, bytes)),
            sent => {
                self.sent_early -= sent;
                Poll::Ready(Ok(sent))
            }
        }
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        if self.sent_early > 0 {
            let first = slices.iter().find(|slice| !slice.is_empty());
            return self.poll_write(cx, first.map_or(&[], |slice| slice));
        }
        self.entry.is_replying.set(true);
        self.watch(cx, |stream, cx| stream.poll_write_vectored(cx, slices))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let flushed = self.watch(cx, |stream, cx| stream.poll_flush(cx));
        // hyper may now hear of the end that was kept from it.
        if self.next_probe.is_some() && !self.owes_reply() {
            self.next_probe = None;
            cx.waker().wake_by_ref();
        }
        flushed
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.watch(cx, |stream, cx| stream.poll_shutdown(cx))
    }
}
