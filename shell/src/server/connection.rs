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
use super::service::{self, Peer};
use super::{Live, gateway, tls};

/// The cap on each of hyper's two buffers, and so on a request's head.
pub(super) const HYPER_BUFFER: usize = 16 * 1024;

/// How long the rest of a refused body is read and dropped. Closing on unread bytes would reset
/// the connection, and the client might never see why it was refused.
const LINGER: Duration = Duration::from_secs(10);

/// Which listener a connection came to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Door {
    Public,
    Gateway,
}

pub(super) fn spawn(live: &Live, door: Door, socket: TcpStream, address: IpAddr) {
    let place = Place { live: live.clone(), door, entry: live.get().connections_at(door).add() };
    let entry = Arc::clone(&place.entry);
    let task = tokio::spawn(async move { place.open(socket, address).await });
    entry.task.get_or_init(|| task.abort_handle());
}

/// A connection's place in the table, given up on drop.
struct Place {
    live: Live,
    door: Door,
    entry: Arc<Entry>,
}

impl Place {
    async fn open(&self, socket: TcpStream, address: IpAddr) {
        let waker = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
        self.entry.waker.get_or_init(|| waker);
        // Without it an event could wait for the acknowledgement of the one before.
        let _ = socket.set_nodelay(true);
        let mut peer = Peer { entry: &self.entry, address, certificate: None };
        let secured = cfg!(feature = "tls") && self.door == Door::Public;
        let Some(acceptor) = self.live.get().tls.clone().filter(|_| secured) else {
            return self.serve(socket, &peer).await;
        };
        // Boxed, so that a plain connection does not carry the room for it.
        Box::pin(async {
            match tls::accept(&acceptor, socket).await {
                Ok(stream) => {
                    let shown = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
                    peer.certificate = shown.map(|shown| shown.clone().into_owned());
                    self.serve(stream, &peer).await;
                }
                Err(error) => log::debug!("a TLS handshake failed: {error}"),
            }
        })
        .await;
    }

    async fn serve(&self, mut stream: impl AsyncRead + AsyncWrite + Unpin, peer: &Peer<'_>) {
        let service = service_fn(async |request| {
            let shared = self.live.get();
            Ok::<_, Infallible>(if cfg!(feature = "delegation") && self.door == Door::Gateway {
                // Boxed, so that a caller's connection does not carry the room for it.
                Box::pin(gateway::answer(&shared, peer, request)).await
            } else {
                service::answer(&shared, peer, request).await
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

impl Drop for Place {
    fn drop(&mut self) {
        self.live.get().connections_at(self.door).remove(&self.entry);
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
