//! HTTP requests, on an open connection.

use std::error::Error;
use std::net::IpAddr;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::client::conn::http1;
use hyper::header::{HOST, HeaderValue, TE, USER_AGENT};
use hyper::{HeaderMap, Request};
use hyper_util::rt::TokioIo;
use tokio::task::AbortHandle;
use tokio::time::timeout;

use super::http2::Channel;
use super::response::Body;
use super::{Destination, Duplex, NetError, Response};
use crate::base::Origin;
use crate::base::features::GRPC;

const AGENT: HeaderValue = HeaderValue::from_static(concat!("mote/", env!("CARGO_PKG_VERSION")));

/// The cap on hyper's buffers and on rustls's.
pub(crate) const SOCKET_BUFFER: usize = 16 * 1024;

/// A request, less where it goes.
#[derive(Clone)]
pub(crate) struct Outgoing {
    pub(crate) method: &'static str,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
}

impl Outgoing {
    pub(crate) fn get(headers: HeaderMap) -> Self {
        Self { method: "GET", headers, body: Bytes::new() }
    }

    pub(crate) fn post(headers: HeaderMap, body: Bytes) -> Self {
        Self { method: "POST", headers, body }
    }

    pub(super) fn is_get(&self) -> bool {
        self.method == "GET"
    }

    /// Only gRPC asks for trailers, and only gRPC goes over HTTP/2.
    pub(crate) fn needs_http2(&self) -> bool {
        GRPC && self.headers.contains_key(TE)
    }
}

/// Closes on drop.
pub(crate) struct Connection {
    origin: Origin,
    pub(super) address: IpAddr,
    /// Whether it has carried anything but a `GET`.
    pub(super) has_posted: bool,
    sender: Sender,
}

/// Why a request has no response.
pub(crate) struct Failure {
    pub(crate) error: NetError,
    /// Not a byte of it was written, or the server says that it has not acted on it.
    pub(super) is_unsent: bool,
}

impl From<NetError> for Failure {
    fn from(error: NetError) -> Self {
        Self { error, is_unsent: false }
    }
}

enum Sender {
    Http1(http1::SendRequest<Full<Bytes>>, AbortHandle),
    Http2(Channel),
}

impl Connection {
    pub(super) async fn new(
        stream: Box<dyn Duplex>,
        origin: &Origin,
        address: IpAddr,
        is_http2: bool,
    ) -> Result<Self, NetError> {
        let sender = if GRPC && is_http2 {
            Sender::Http2(Box::pin(Channel::open(stream, origin)).await?)
        } else {
            let mut builder = http1::Builder::new();
            let handshake = builder.max_buf_size(SOCKET_BUFFER).handshake(TokioIo::new(stream));
            let (sender, connection) = handshake.await.map_err(|error| broken(origin, &error))?;
            Sender::Http1(sender, tokio::spawn(connection).abort_handle())
        };
        Ok(Self { origin: origin.clone(), address, has_posted: false, sender })
    }

    /// Whether it can take a request, once the last response has been read.
    pub(crate) async fn is_open(&mut self, patience: Duration) -> bool {
        match &mut self.sender {
            Sender::Http1(sender, _) => {
                matches!(timeout(patience, sender.ready()).await, Ok(Ok(())))
            }
            Sender::Http2(channel) => channel.is_open(),
        }
    }

    /// Whether it can take one now.
    pub(super) fn is_free(&self) -> bool {
        match &self.sender {
            Sender::Http1(sender, _) => sender.is_ready(),
            Sender::Http2(channel) => channel.is_open(),
        }
    }

    /// Whether it may come to take another.
    pub(super) fn may_be_kept(&self) -> bool {
        match &self.sender {
            Sender::Http1(sender, _) => !sender.is_closed(),
            Sender::Http2(channel) => channel.is_open(),
        }
    }

    pub(super) fn is_secured(&self) -> bool {
        self.origin.tls
    }

    /// Waits up to `patience` for the response's head.
    pub(crate) async fn send(
        &mut self,
        to: Destination<'_>,
        outgoing: Outgoing,
        patience: Duration,
    ) -> Result<Response, Failure> {
        self.has_posted |= !outgoing.is_get();
        let (request, origin) = (self.request(to, outgoing)?, &self.origin);
        log::debug!("{} {origin}", request.method());
        let response = timeout(patience, async {
            match &mut self.sender {
                Sender::Http1(sender, _) => {
                    match sender.try_send_request(request.map(Full::new)).await {
                        Ok(response) => Ok(response.map(Body::Http1)),
                        Err(failed) => Err(Failure {
                            error: broken(origin, failed.error()),
                            is_unsent: failed.message().is_some(),
                        }),
                    }
                }
                Sender::Http2(channel) => {
                    Ok(Box::pin(channel.send(request)).await?.map(Body::Http2))
                }
            }
        });
        let response = response.await.map_err(|_| NetError::silent(origin, patience))??;
        log::debug!("{origin} answered {}", response.status());
        Ok(Response::new(origin, response))
    }

    fn request(
        &self,
        to: Destination<'_>,
        Outgoing { method, mut headers, body }: Outgoing,
    ) -> Result<Request<Bytes>, NetError> {
        let (origin, mut url) = (&self.origin, to.url.clone());
        if let Some(credentials) = to.credentials_for(origin) {
            let secret_headers = credentials.current_headers();
            let has_secrets = !secret_headers.is_empty() || credentials.query.is_some();
            let is_private = origin.tls || self.address.to_canonical().is_loopback();
            if has_secrets && !is_private && !credentials.allow_http {
                return Err(NetError::Refused(format!(
                    "refused to send credentials to {origin} over plain HTTP; use HTTPS, or set allow_http = true on the peer, or pass --allow-http"
                )));
            }
            headers.extend(secret_headers);
            url =
                credentials.query.iter().fold(url, |url, query| url.extended(&format!("?{query}")));
        }
        let addressed = match self.sender {
            Sender::Http1(..) => Request::builder().uri(url.target()).header(HOST, &url.authority),
            Sender::Http2(_) => Request::builder().uri(url.whole()),
        };
        let mut request =
            addressed.method(method).header(USER_AGENT, AGENT).body(body).map_err(|error| {
                NetError::Refused(format!("cannot make a request to {origin}: {error}"))
            })?;
        request.headers_mut().extend(headers);
        Ok(request)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if let Sender::Http1(_, task) = &self.sender {
            task.abort();
        }
    }
}

pub(super) fn broken(origin: &Origin, error: &hyper::Error) -> NetError {
    let advice =
        if error.is_parse() && !origin.tls { "; if it has TLS, write https://" } else { "" };
    NetError::Broken(format!(
        "the connection to {origin} broke: {}{advice}",
        error.source().unwrap_or(error)
    ))
}
