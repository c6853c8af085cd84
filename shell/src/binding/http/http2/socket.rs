//! A connection's socket, with its stalls noted. A client that does not read is not heard either,
//! or the answers to all that it asked would pile up.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::binding::http::entry::Entry;
use crate::net::Duplex;

pub(super) struct Socket<'a> {
    pub(super) stream: &'a mut dyn Duplex,
    pub(super) entry: &'a Entry,
}

impl Socket<'_> {
    fn watch<T>(&self, cx: &Context<'_>, write: Poll<T>) -> Poll<T> {
        if write.is_ready() && self.entry.blocked.is_on() {
            // For the read that was put off.
            cx.waker().wake_by_ref();
        }
        self.entry.blocked.set(write.is_pending());
        write
    }
}

impl AsyncRead for Socket<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.entry.blocked.is_on() {
            return Poll::Pending;
        }
        Pin::new(&mut *self.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Socket<'_> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let write = Pin::new(&mut *self.stream).poll_write(cx, bytes);
        self.watch(cx, write)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let flush = Pin::new(&mut *self.stream).poll_flush(cx);
        self.watch(cx, flush)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let shutdown = Pin::new(&mut *self.stream).poll_shutdown(cx);
        self.watch(cx, shutdown)
    }
}
