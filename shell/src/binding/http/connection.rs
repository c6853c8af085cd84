//! One connection, from accept to close.

use std::convert::Infallible;
use std::future::poll_fn;
use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::task::Poll;

use hyper::header::{CONNECTION, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use tokio_rustls::TlsAcceptor;

use super::body::Inflow;
use super::entry::{Entry, InProgress};
use super::lobby::Opening;
use super::service::{self, Remote};
use super::watched::Watched;
use super::{HttpServer, gateway, http2, lobby, tls};
use crate::base::{features, lock, movable};
use crate::hub::network;
use crate::net::Duplex;

/// The cap on each of hyper's two buffers, and so on a request's head.
pub(super) const HYPER_BUFFER: usize = 16 * 1024;

/// How much of a reply may wait in the kernel for the client to have room.
#[cfg(target_os = "linux")]
const MAX_UNSENT: u32 = 256 * 1024;

/// Empty SETTINGS, and a GOAWAY with HTTP_1_1_REQUIRED and words that clients show.
const ONLY_HTTP1: &[u8] = b"\0\0\0\x04\0\0\0\0\0\
    \0\0\x2c\x07\0\0\0\0\0\0\0\0\0\0\0\0\x0dHTTP/2 needs server.grpc = true here";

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
    let entry = server.connections(entrance).add(network(address));
    let guest = Arc::new(Guest {
        server: Arc::clone(server),
        entrance,
        entry: Arc::clone(&entry),
        address,
    });
    let task = tokio::spawn(guest.attend(socket));
    entry.task.get_or_init(|| task.abort_handle());
}

fn tune(socket: &TcpStream) -> io::Result<()> {
    // Without it an event could wait for the acknowledgement of the one before.
    socket.set_nodelay(true)?;
    // Else it takes megabytes, and no more until a third has gone: a slow client would seem stalled.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(socket).set_tcp_notsent_lowat(MAX_UNSENT)?;
    Ok(())
}

/// A connection's place in the table, given up on drop.
struct Guest {
    server: Arc<HttpServer>,
    entrance: Entrance,
    entry: Arc<Entry>,
    address: IpAddr,
}

impl Guest {
    async fn attend(self: Arc<Self>, mut socket: TcpStream) {
        let waker = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
        self.entry.waker.get_or_init(|| waker);
        let Ok(opening) = lobby::first_head(&socket, self.acceptor().is_some()).await else {
            return;
        };
        let connections = self.server.connections(self.entrance);
        connections.take_seat(&self.entry).await;
        let (guest, (back, returned)) = (Arc::clone(&self), oneshot::channel());
        movable(Box::pin(async move {
            guest.open(&mut socket, opening).await;
            let _ = back.send(socket);
        }))
        .await;
        connections.leave_seat(&self.entry);
        if let Ok(socket) = returned.await {
            lobby::linger(&socket).await;
        }
    }

    fn acceptor(&self) -> Option<TlsAcceptor> {
        let may_be_secured = features::TLS && self.entrance == Entrance::Public;
        lock(&self.server.tls).clone().filter(|_| may_be_secured)
    }

    async fn open(&self, socket: &mut TcpStream, opening: Opening) {
        let _ = tune(socket);
        let mut remote = Remote { address: self.address, certificate: None };
        let Some(acceptor) = self.acceptor().filter(|_| features::TLS) else {
            if features::GRPC && opening == Opening::Http2 {
                return Box::pin(self.serve_http2(socket, remote)).await;
            }
            return self.serve(socket, &remote).await;
        };
        // Boxed, so that a plain connection does not carry the room for it.
        Box::pin(async {
            match tls::accept(&acceptor, socket).await {
                Ok(mut stream) => {
                    let shown = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
                    remote.certificate = shown.map(|shown| shown.clone().into_owned());
                    if features::GRPC && stream.get_ref().1.alpn_protocol() == Some(tls::HTTP2) {
                        return self.serve_http2(&mut stream, remote).await;
                    }
                    self.serve(stream, &remote).await;
                }
                Err(error) => log::debug!("a TLS handshake failed: {error}"),
            }
        })
        .await;
    }

    async fn serve_http2(&self, stream: &mut dyn Duplex, remote: Remote) {
        if self.server.front.has_grpc && self.entrance == Entrance::Public {
            http2::serve(&self.server, &self.entry, remote, stream).await;
        } else {
            let _ = stream.write_all(ONLY_HTTP1).await;
        }
        self.entry.idle.set(true);
        let _ = stream.shutdown().await;
    }

    async fn serve(&self, mut stream: impl AsyncRead + AsyncWrite + Unpin, remote: &Remote) {
        let service = service_fn(|request: hyper::Request<_>| {
            let request = request.map(Inflow::Http1);
            let (server, in_progress) = (&self.server, InProgress::new(&self.entry));
            async move {
                let entry = &in_progress.0;
                let mut response = if features::DELEGATION && self.entrance == Entrance::Gateway {
                    // Boxed, so that a caller's connection does not carry the room for it.
                    Box::pin(gateway::answer(server, entry, request)).await
                } else {
                    service::answer(server, remote, entry, request).await
                };
                if response.status().as_u16() >= 400 {
                    // hyper closes if an unread body is not all there. Given a turn, it says so.
                    tokio::task::yield_now().await;
                }
                let is_brief = hyper::body::Body::size_hint(response.body()).exact().is_some();
                if server.connections(self.entrance).should_give_way(entry, is_brief) {
                    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
                }
                response.body_mut().in_progress = Some(in_progress);
                Ok::<_, Infallible>(response)
            }
        });
        let io = TokioIo::new(Watched::new(&mut stream, &self.entry));
        if let Err(error) = http1::Builder::new()
            .max_buf_size(HYPER_BUFFER)
            .writev(true)
            .serve_connection(io, service)
            .await
        {
            log::debug!("a connection ended: {error}");
        }
        self.entry.idle.set(true);
        let _ = stream.shutdown().await;
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        self.server.connections(self.entrance).remove(&self.entry);
    }
}
