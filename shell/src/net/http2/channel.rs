//! An HTTP/2 connection that makes one request at a time.
//!
//! It has no task of its own, and reads only while its response is being waited for. So TCP holds
//! back a fast server, and the windows can be wide at no cost in memory.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use bytes::Bytes;
use h2::client::{Builder, Connection, SendRequest};
use h2::{Reason, RecvStream};
use hyper::{HeaderMap, Request, Response};
use tokio::time::timeout;

use super::{MAX_HEAD, Pace, Paced};
use crate::base::{Origin, lock};
use crate::net::exchange::Failure;
use crate::net::{Duplex, NetError};

const WINDOW: u32 = 8 << 20;

/// Closes when it and its last response have been dropped.
#[derive(Clone)]
pub(crate) struct Channel(Arc<Shared>);

struct Shared {
    origin: Origin,
    sender: SendRequest<Bytes>,
    /// None once it has ended.
    connection: Mutex<Option<Connection<Paced<'static>>>>,
    pace: Arc<Pace>,
}

/// A response's body.
pub(crate) struct Download {
    body: RecvStream,
    channel: Channel,
}

impl Channel {
    pub(in crate::net) async fn open(
        stream: Box<dyn Duplex>,
        origin: &Origin,
    ) -> Result<Self, NetError> {
        let ((stream, pace), mut builder) = (Paced::new(stream, 0), Builder::new());
        builder.initial_window_size(WINDOW).initial_connection_window_size(WINDOW);
        // The pace bounds what is held, however small its frames are.
        builder.data_frame_budget(WINDOW as usize);
        builder.max_header_list_size(MAX_HEAD).enable_push(false);
        let (sender, connection) =
            builder.handshake(stream).await.map_err(|error| failure(origin, &error))?;
        let (origin, connection) = (origin.clone(), Mutex::new(Some(connection)));
        Ok(Self(Arc::new(Shared { origin, sender, connection, pace })))
    }

    /// Reads what the server has said meanwhile, which may be that it is closing.
    pub(in crate::net) fn is_open(&self) -> bool {
        let cx = &mut Context::from_waker(Waker::noop());
        self.advance(cx);
        matches!(self.0.sender.clone().poll_ready(cx), Poll::Ready(Ok(())))
    }

    pub(in crate::net) async fn send(
        &self,
        request: Request<Bytes>,
    ) -> Result<Response<Download>, Failure> {
        let ((head, body), mut sender) = (request.into_parts(), self.0.sender.clone());
        let sent = sender.send_request(Request::from_parts(head, ()), false);
        let sent =
            sent.and_then(|(response, mut out)| out.send_data(body, true).map(|()| response));
        let failed =
            |error, is_unsent| Failure { error: failure(&self.0.origin, &error), is_unsent };
        let mut response = sent.map_err(|error| failed(error, true))?;
        let response = self.wait(|cx| Pin::new(&mut response).poll(cx)).await.map_err(|error| {
            let is_unsent = is_turned_away(&error);
            failed(error, is_unsent)
        })?;
        Ok(response.map(|body| Download { body, channel: self.clone() }))
    }

    /// Its end needs no notice here, as h2 gives the reason to whatever is still waiting.
    fn advance(&self, cx: &mut Context<'_>) {
        self.0.pace.begin_turn();
        lock(&self.0.connection).take_if(|connection| Pin::new(connection).poll(cx).is_ready());
    }

    async fn wait<T>(
        &self,
        mut wanted: impl FnMut(&mut Context<'_>) -> Poll<Result<T, h2::Error>>,
    ) -> Result<T, h2::Error> {
        let outcome = poll_fn(|cx| match wanted(cx) {
            Poll::Pending => {
                self.advance(cx);
                wanted(cx)
            }
            ready => ready,
        });
        outcome.await
    }
}

impl Download {
    /// None at the end, when the trailers are added to `headers`. A ping shows that the server is
    /// alive, so `patience` starts again after one.
    pub(in crate::net) async fn chunk(
        &mut self,
        headers: &mut HeaderMap,
        patience: Duration,
    ) -> Result<Option<Bytes>, NetError> {
        let Self { body, channel } = self;
        let mut next = |cx: &mut Context<'_>| {
            let Some(chunk) = ready!(body.poll_data(cx)).transpose()? else {
                headers.extend(ready!(body.poll_trailers(cx))?.unwrap_or_default());
                return Poll::Ready(Ok(None));
            };
            Poll::Ready(body.flow_control().release_capacity(chunk.len()).map(|()| Some(chunk)))
        };
        channel.0.pace.has_heard();
        loop {
            match timeout(patience, channel.wait(&mut next)).await {
                Ok(chunk) => return chunk.map_err(|error| failure(&channel.0.origin, &error)),
                Err(_) if channel.0.pace.has_heard() => {}
                Err(_) => return Err(NetError::silent(&channel.0.origin, patience)),
            }
        }
    }
}

/// The server's word that it has not acted (RFC 9113, 8.7).
fn is_turned_away(error: &h2::Error) -> bool {
    let promise = if error.is_go_away() { Reason::NO_ERROR } else { Reason::REFUSED_STREAM };
    error.is_remote() && error.reason() == Some(promise)
}

fn failure(origin: &Origin, error: &h2::Error) -> NetError {
    // Text, or a TLS alert, reads as the start of a huge frame.
    let is_no_frame = error.is_library() && error.reason() == Some(Reason::FRAME_SIZE_ERROR);
    if is_no_frame || error.reason() == Some(Reason::HTTP_1_1_REQUIRED) {
        return NetError::Unreachable(format!(
            "{origin} does not speak HTTP/2, which gRPC needs; check its port and whether it has TLS, or on a mote node set server.grpc = true"
        ));
    }
    NetError::Broken(format!("the connection to {origin} broke: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_a_refused_stream_counts_as_unsent() {
        for (reason, is_unsent) in [(Reason::REFUSED_STREAM, true), (Reason::CANCEL, false)] {
            let (near, far) = tokio::io::duplex(4096);
            tokio::spawn(async move {
                let mut server = h2::server::handshake(far).await.unwrap();
                while let Some(Ok((_request, mut reply))) = server.accept().await {
                    reply.send_reset(reason);
                }
            });
            let origin = Origin { tls: false, host: "agent.test".to_owned(), port: 80 };
            let channel = Channel::open(Box::new(near), &origin).await.unwrap();
            let request = Request::post("http://agent.test/").body(Bytes::new()).unwrap();
            assert_eq!(channel.send(request).await.err().unwrap().is_unsent, is_unsent);
        }
    }
}
