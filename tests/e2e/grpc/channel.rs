//! An HTTP/2 client, and protobuf by hand.

use bytes::Bytes;
use h2::SendStream;
use h2::client::{Builder, ResponseFuture, SendRequest};
use hyper::{HeaderMap, Request};
use prost::encoding::encode_varint;

use crate::harness::{Endpoint, PATIENCE};

pub(super) fn field(tag: u64, content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_varint(tag << 3 | 2, &mut bytes);
    encode_varint(content.as_ref().len() as u64, &mut bytes);
    [&bytes, content.as_ref()].concat()
}

pub(super) fn framed(message: &[u8]) -> Vec<u8> {
    [&[0][..], &(message.len() as u32).to_be_bytes(), message].concat()
}

/// A `SendMessageRequest` of one part.
pub(super) fn send_of(tenant: &str, part: &[u8]) -> Vec<u8> {
    let message = [field(1, fastrand::u64(..).to_string()), vec![4 << 3, 1], field(5, part)];
    [field(1, tenant), field(2, message.concat())].concat()
}

#[derive(Debug)]
pub(super) struct Answer {
    pub(super) status: u16,
    /// With the trailers.
    headers: HeaderMap,
    pub(super) body: Vec<u8>,
}

impl Answer {
    pub(super) async fn of(response: ResponseFuture) -> Self {
        let read = async {
            let (head, mut stream) = response.await.unwrap().into_parts();
            let (mut headers, mut body) = (head.headers, Vec::new());
            while let Some(chunk) = stream.data().await.transpose().unwrap() {
                stream.flow_control().release_capacity(chunk.len()).unwrap();
                body.extend_from_slice(&chunk);
            }
            headers.extend(stream.trailers().await.ok().flatten().unwrap_or_default());
            Self { status: head.status.as_u16(), headers, body }
        };
        tokio::time::timeout(PATIENCE, read).await.unwrap()
    }

    pub(super) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub(super) fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    pub(super) fn assert_ends(&self, code: &str, words: &str) {
        let ended = (self.header("grpc-status"), self.header("grpc-message"));
        assert!(ended.0 == code && ended.1.contains(words), "{ended:?}");
    }
}

pub(super) struct Channel {
    sender: SendRequest<Bytes>,
    pub(super) headers: Vec<(String, String)>,
}

impl Channel {
    pub(super) async fn to(endpoint: &Endpoint) -> Self {
        Self::with_window(endpoint, 65_535).await
    }

    /// It takes this much of a response before it is read.
    pub(super) async fn with_window(endpoint: &Endpoint, window: u32) -> Self {
        let socket = tokio::net::TcpStream::connect(endpoint.address).await.unwrap();
        socket.set_nodelay(true).unwrap();
        let mut builder = Builder::new();
        builder.initial_window_size(window).initial_connection_window_size(1 << 30);
        let (sender, connection) = builder.handshake(socket).await.unwrap();
        tokio::spawn(connection);
        let login = endpoint.token.map(|it| ("authorization".to_owned(), format!("Bearer {it}")));
        Self { sender, headers: Vec::from_iter(login) }
    }

    pub(super) fn with(&self, name: &str, value: &str) -> Self {
        let mut headers = self.headers.clone();
        headers.push((name.to_owned(), value.to_owned()));
        Self { sender: self.sender.clone(), headers }
    }

    /// Sends only the head. `line` is like `GET /path`.
    pub(super) async fn begin(&self, line: &str) -> (ResponseFuture, SendStream<Bytes>) {
        let (verb, path) = line.split_once(' ').unwrap();
        let request = Request::builder().method(verb).uri(format!("http://localhost{path}"));
        let request = self.headers.iter().fold(request, |it, (name, value)| it.header(name, value));
        let mut sender = self.sender.clone().ready().await.unwrap();
        sender.send_request(request.body(()).unwrap(), false).unwrap()
    }

    pub(super) async fn start(&self, line: &str, body: impl Into<Bytes>) -> ResponseFuture {
        let (response, mut out) = self.begin(line).await;
        // It may have been refused already.
        let _ = out.send_data(body.into(), true);
        response
    }

    pub(super) async fn request(&self, line: &str, body: impl Into<Bytes>) -> Answer {
        Answer::of(self.start(line, body).await).await
    }

    pub(super) fn grpc(&self) -> Self {
        self.with("content-type", "application/grpc")
    }

    /// `body` has its prefix.
    pub(super) async fn call(&self, method: &str, body: Vec<u8>) -> Answer {
        self.grpc().request(&format!("POST /lf.a2a.v1.A2AService/{method}"), body).await
    }

    pub(super) async fn send(&self, tenant: &str, text: &str) -> Answer {
        self.call("SendMessage", framed(&send_of(tenant, &field(1, text)))).await
    }
}

pub(super) const SEND: &str = "POST /lf.a2a.v1.A2AService/SendMessage";
