//! A response, whose body is read a piece at a time.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::HeaderMap;
use hyper::body::{Body as _, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderName, RETRY_AFTER};
use hyper::http::response::Parts;
use tokio::runtime::Handle;
use tokio::time::timeout;

use super::exchange::broken;
use super::http2::Download;
use super::pool::Lease;
use super::{Connection, NetError};
use crate::base::Origin;

/// A reader that has its answer leaves the end of the body unread. If that is as short and as prompt
/// as this, the connection is kept. Otherwise it is closed, which tells the server to stop.
const TAIL: usize = 4096;
const TAIL_PATIENCE: Duration = Duration::from_millis(100);

pub(crate) struct Response {
    origin: Origin,
    head: Parts,
    /// None once it has ended.
    body: Option<Body>,
    connection: Option<(Connection, Lease)>,
}

pub(super) enum Body {
    Http1(Incoming),
    Http2(Download),
}

impl Response {
    pub(super) fn new(origin: &Origin, response: hyper::Response<Body>) -> Self {
        let (head, body) = response.into_parts();
        Self { origin: origin.clone(), head, body: Some(body), connection: None }
    }

    /// Keeps `connection` open for as long as the response lasts, and then leaves it to the pool.
    pub(super) fn holding(mut self, connection: Connection, lease: Lease) -> Self {
        self.connection = Some((connection, lease));
        self
    }

    pub(crate) fn status(&self) -> u16 {
        self.head.status.as_u16()
    }

    /// In HTTP/2 they gain the trailers at the body's end.
    pub(crate) fn headers(&self) -> &HeaderMap {
        &self.head.headers
    }

    pub(crate) fn header(&self, name: &HeaderName) -> Option<&str> {
        self.headers().get(name)?.to_str().ok()
    }

    pub(crate) fn retry_after(&self) -> Option<Duration> {
        self.header(&RETRY_AFTER)?.parse().ok().map(Duration::from_secs)
    }

    pub(crate) fn is_event_stream(&self) -> bool {
        self.header(&CONTENT_TYPE).is_some_and(|kind| kind.starts_with("text/event-stream"))
    }

    /// The next piece of the body, which must come within `patience`. None at the end.
    pub(crate) async fn chunk(&mut self, patience: Duration) -> Result<Option<Bytes>, NetError> {
        let chunk = match &mut self.body {
            None => None,
            Some(Body::Http2(body)) => {
                Box::pin(body.chunk(&mut self.head.headers, patience)).await?
            }
            Some(Body::Http1(body)) => {
                let frame = timeout(patience, body.frame()).await;
                let frame = frame.map_err(|_| NetError::silent(&self.origin, patience))?;
                let frame = frame.transpose().map_err(|error| broken(&self.origin, &error))?;
                // Only trailers are not data, and they end the body.
                frame.and_then(|frame| frame.into_data().ok())
            }
        };
        if chunk.is_none() {
            self.body = None;
        }
        Ok(chunk)
    }
}

impl Drop for Response {
    fn drop(&mut self) {
        let (Some((connection, lease)), Ok(runtime)) =
            (self.connection.take(), Handle::try_current())
        else {
            return;
        };
        // A refusal may have come before the request was all sent.
        if !self.head.status.is_success() {
            return;
        }
        match self.body.take() {
            Some(Body::Http1(body)) if !body.is_end_stream() => {
                runtime.spawn(timeout(TAIL_PATIENCE, pass_over(body)));
            }
            // In HTTP/2 this resets the stream, once the connection is next polled.
            body => drop(body),
        }
        if connection.may_be_kept() {
            lease.keep(connection);
        }
    }
}

async fn pass_over(mut body: Incoming) {
    let mut len = 0;
    while len <= TAIL
        && let Some(Ok(frame)) = body.frame().await
    {
        len += frame.data_ref().map_or(0, Bytes::len);
    }
}
