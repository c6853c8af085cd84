//! HTTP requests and their responses, on an open connection.

use std::error::Error;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1;
use hyper::header::{CONTENT_TYPE, HOST, HeaderName, RETRY_AFTER, USER_AGENT};
use hyper::{HeaderMap, Request};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::task::AbortHandle;
use tokio::time::timeout;

use super::{Destination, NetError};
use crate::base::Origin;

/// The cap on hyper's buffers and on rustls's.
pub(crate) const SOCKET_BUFFER: usize = 16 * 1024;

/// A request, less where it goes.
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
}

/// Closes on drop.
pub(crate) struct Connection {
    origin: Origin,
    /// Whether nobody on a network can read it.
    private: bool,
    sender: http1::SendRequest<Full<Bytes>>,
    task: AbortHandle,
}

impl Connection {
    pub(super) async fn new(
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        origin: &Origin,
        private: bool,
    ) -> Result<Self, NetError> {
        let handshake =
            http1::Builder::new().max_buf_size(SOCKET_BUFFER).handshake(TokioIo::new(stream)).await;
        let (sender, connection) = handshake.map_err(|error| broken(origin, &error))?;
        let task = tokio::spawn(connection).abort_handle();
        Ok(Self { origin: origin.clone(), private, sender, task })
    }

    /// Whether it can take a request, once the last response has been read.
    pub(crate) async fn is_open(&mut self, patience: Duration) -> bool {
        matches!(timeout(patience, self.sender.ready()).await, Ok(Ok(())))
    }

    /// Waits up to `patience` for the response's head.
    pub(crate) async fn send(
        &mut self,
        to: Destination<'_>,
        outgoing: Outgoing,
        patience: Duration,
    ) -> Result<Response, NetError> {
        let (request, origin) = (self.request(to, outgoing)?, &self.origin);
        log::debug!("{} {origin}", request.method());
        let response = timeout(patience, self.sender.send_request(request))
            .await
            .map_err(|_| silent(origin, patience))?;
        let response = response.map_err(|error| broken(origin, &error))?;
        log::debug!("{origin} answered {}", response.status());
        Ok(Response { origin: origin.clone(), response, _connection: None })
    }

    fn request(
        &self,
        to: Destination<'_>,
        Outgoing { method, mut headers, body }: Outgoing,
    ) -> Result<Request<Full<Bytes>>, NetError> {
        let (origin, mut url) = (&self.origin, to.url.clone());
        if let Some(credentials) = to.credentials_for(origin) {
            let has_secrets = !credentials.headers.is_empty() || credentials.query.is_some();
            if has_secrets && !self.private && !credentials.allow_http {
                return Err(NetError::Refused(format!(
                    "refused to send credentials to {origin} over plain HTTP; use HTTPS, or set allow_http = true on the peer, or pass --allow-http"
                )));
            }
            headers.extend(credentials.headers.clone());
            url =
                credentials.query.iter().fold(url, |url, query| url.extended(&format!("?{query}")));
        }
        let mut request = Request::builder()
            .method(method)
            .uri(url.target())
            .header(HOST, &url.authority)
            .header(USER_AGENT, concat!("mote/", env!("CARGO_PKG_VERSION")))
            .body(Full::new(body))
            .map_err(|error| {
                NetError::Refused(format!("cannot make a request to {origin}: {error}"))
            })?;
        request.headers_mut().extend(headers);
        Ok(request)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.task.abort();
    }
}

fn broken(origin: &Origin, error: &hyper::Error) -> NetError {
    NetError::Broken(format!(
        "the connection to {origin} broke: {}",
        error.source().unwrap_or(error)
    ))
}

fn silent(origin: &Origin, patience: Duration) -> NetError {
    NetError::Silent(format!("{origin} sent nothing for {} s", patience.as_secs()))
}

pub(crate) struct Response {
    origin: Origin,
    response: hyper::Response<Incoming>,
    _connection: Option<Connection>,
}

impl Response {
    /// Keeps `connection` open for as long as the response lasts.
    pub(super) fn holding(self, connection: Connection) -> Self {
        Self { _connection: Some(connection), ..self }
    }

    pub(crate) fn status(&self) -> u16 {
        self.response.status().as_u16()
    }

    pub(crate) fn header(&self, name: &HeaderName) -> Option<&str> {
        self.response.headers().get(name)?.to_str().ok()
    }

    pub(crate) fn retry_after(&self) -> Option<Duration> {
        self.header(&RETRY_AFTER)?.parse().ok().map(Duration::from_secs)
    }

    pub(crate) fn is_event_stream(&self) -> bool {
        self.header(&CONTENT_TYPE).is_some_and(|kind| kind.starts_with("text/event-stream"))
    }

    /// The next piece of the body, which must come within `patience`. None at the end.
    pub(crate) async fn chunk(&mut self, patience: Duration) -> Result<Option<Bytes>, NetError> {
        let frame = timeout(patience, self.response.frame())
            .await
            .map_err(|_| silent(&self.origin, patience))?;
        // Only trailers are not data, and they end the body.
        Ok(frame
            .transpose()
            .map_err(|error| broken(&self.origin, &error))?
            .and_then(|frame| frame.into_data().ok()))
    }
}
