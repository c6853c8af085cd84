//! One HTTP request and its response, on an open connection.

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

use super::{NetError, Origin, Url};

/// The cap on hyper's buffers and on rustls's.
pub(super) const BUFFER: usize = 16 * 1024;

pub(super) fn request(
    method: &str,
    url: &Url,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Request<Full<Bytes>>, NetError> {
    let builder = Request::builder().method(method).uri(url.target()).header(HOST, &url.authority);
    let request = builder
        .header(USER_AGENT, concat!("mote/", env!("CARGO_PKG_VERSION")))
        .body(Full::new(body));
    let mut request = request.map_err(|error| {
        NetError::Refused(format!("cannot make a request to {}: {error}", url.origin))
    })?;
    request.headers_mut().extend(headers);
    Ok(request)
}

pub(super) async fn send(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    origin: &Origin,
    request: Request<Full<Bytes>>,
    patience: Duration,
) -> Result<Response, NetError> {
    log::debug!("{} {origin}", request.method());
    let handshake =
        http1::Builder::new().max_buf_size(BUFFER).handshake(TokioIo::new(stream)).await;
    let (mut sender, connection) = handshake.map_err(|error| broken(origin, &error))?;
    let connection = Connection(tokio::spawn(connection).abort_handle());
    let response = timeout(patience, sender.send_request(request))
        .await
        .map_err(|_| silent(origin, patience))?;
    let response = response.map_err(|error| broken(origin, &error))?;
    log::debug!("{origin} answered {}", response.status());
    Ok(Response { origin: origin.clone(), response, _connection: connection })
}

fn broken(origin: &Origin, error: &hyper::Error) -> NetError {
    NetError::Broken(format!(
        "the connection to {origin} broke: {}",
        error.source().unwrap_or(error)
    ))
}

fn silent(origin: &Origin, patience: Duration) -> NetError {
    NetError::Broken(format!("{origin} sent nothing for {} s", patience.as_secs()))
}

/// Closes on drop.
struct Connection(AbortHandle);

impl Drop for Connection {
    fn drop(&mut self) {
        self.0.abort();
    }
}

pub(crate) struct Response {
    origin: Origin,
    response: hyper::Response<Incoming>,
    _connection: Connection,
}

impl Response {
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
