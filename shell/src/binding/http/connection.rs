//! One connection, from accept to close.

use std::convert::Infallible;
use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::TcpStream;

use super::connections::Entry;
use super::service::{self, Remote};
use super::{HttpServer, gateway, tls};
use crate::base::{features, lock};

/// The cap on each of hyper's two buffers, and so on a request's head.
pub(super) const HYPER_BUFFER: usize = 16 * 1024;

/// How long the rest of a refused body is read and dropped. Closing on unread bytes would reset
/// the connection, and the client might never see why it was refused.
const LINGER: Duration = Duration::from_secs(10);

/// Which listener a connection came to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Entrance {
    Public,
    Gateway,
}

pub(super) fn spawn(
    server: &Arc<HttpServer>,
    entrance: Entrance,
    socket: TcpStream,
    address: IpAddr,
) {
    let seat =
        Seat { server: Arc::clone(server), entrance, entry: server.connections(entrance).add() };
    let entry = Arc::clone(&seat.entry);
    let task = tokio::spawn(async move { seat.open(socket, address).await });
    entry.task.get_or_init(|| task.abort_handle());
}

/// A connection's seat in the table, given up on drop.
struct Seat {
    server: Arc<HttpServer>,
    entrance: Entrance,
    entry: Arc<Entry>,
}

impl Seat {
    async fn open(&self, socket: TcpStream, address: IpAddr) {
        let waker = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
        self.entry.waker.get_or_init(|| waker);
        // Without it an event could wait for the acknowledgement of the one before.
        let _ = socket.set_nodelay(true);
        let mut remote = Remote { entry: &self.entry, address, certificate: None };
        let secured = features::TLS && self.entrance == Entrance::Public;
        let Some(acceptor) = lock(&self.server.tls).clone().filter(|_| secured) else {
            return self.serve(socket, &remote).await;
        };
        // Boxed, so that a plain connection does not carry the room for it.
        Box::pin(async {
            match tls::accept(&acceptor, socket).await {
                Ok(stream) => {
                    let shown = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
                    remote.certificate = shown.map(|shown| shown.clone().into_owned());
                    self.serve(stream, &remote).await;
                }
                Err(error) => log::debug!("a TLS handshake failed: {error}"),
            }
        })
        .await;
    }

    async fn serve(&self, mut stream: impl AsyncRead + AsyncWrite + Unpin, remote: &Remote<'_>) {
        let service = service_fn(async |request| {
            Ok::<_, Infallible>(if features::DELEGATION && self.entrance == Entrance::Gateway {
                // Boxed, so that a caller's connection does not carry the room for it.
                Box::pin(gateway::answer(&self.server, remote, request)).await
            } else {
                service::answer(&self.server, remote, request).await
            })
        });
        let io = TokioIo::new(Watched { stream: &mut stream, entry: &self.entry });
        if let Err(error) = http1::Builder::new()
            .max_buf_size(HYPER_BUFFER)
            .writev(false)
            .serve_connection(io, service)
            .await
        {
            log::debug!("a connection ended: {error}");
        }
        self.entry.idle.set(true);
        let linger = async {
            stream.shutdown().await?;
            tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
        };
        let _ = tokio::time::timeout(LINGER, linger).await;
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.server.connections(self.entrance).remove(&self.entry);
    }
}

/// Notes when writes stall, for the sweep to see.
struct Watched<'a, S> {
    stream: S,
    entry: &'a Entry,
}

impl<S: Unpin> Watched<'_, S> {
    fn watch<T>(&mut self, write: impl FnOnce(Pin<&mut S>) -> Poll<T>) -> Poll<T> {
        let poll = write(Pin::new(&mut self.stream));
        self.entry.blocked.set(poll.is_pending());
        poll
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Watched<'_, S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Watched<'_, S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.watch(|stream| stream.poll_write(cx, bytes))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.watch(|stream| stream.poll_write_vectored(cx, slices))
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.watch(|stream| stream.poll_flush(cx))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.watch(|stream| stream.poll_shutdown(cx))
    }
}
