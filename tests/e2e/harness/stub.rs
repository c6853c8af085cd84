//! An HTTP server that answers as a script says, and remembers what it was asked.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value as Json, json};

use super::listener::Listener;

#[derive(Clone, Debug)]
pub(crate) struct Seen {
    /// The stub's own URL.
    pub(crate) base: String,
    /// The client's, which tells its connections apart.
    pub(crate) port: u16,
    /// The method and target.
    pub(crate) line: String,
    headers: Vec<(String, String)>,
    /// Null if there is none.
    pub(crate) body: Json,
    /// The body as it came.
    pub(crate) text: String,
}

impl Seen {
    fn read(stream: &TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let mut head =
            reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let line = head.next()?.strip_suffix(" HTTP/1.1")?.to_owned();
        let header = |line: String| {
            line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        };
        let base = format!("http://{}", stream.local_addr().ok()?);
        let (port, headers) = (stream.peer_addr().ok()?.port(), head.filter_map(header).collect());
        let seen = Self { base, port, line, headers, body: Json::Null, text: String::new() };
        let mut body = vec![0; seen.header("content-length").unwrap_or("0").parse().ok()?];
        reader.read_exact(&mut body).ok()?;
        let text = String::from_utf8_lossy(&body).into_owned();
        Some(Self { body: serde_json::from_slice(&body).unwrap_or_default(), text, ..seen })
    }

    /// `name` is in lower case.
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(other, _)| other == name).map(|(_, value)| value.as_str())
    }

    /// The JSON-RPC method, or nothing.
    pub(crate) fn method(&self) -> &str {
        self.body["method"].as_str().unwrap_or_default()
    }

    fn wants_card(&self) -> bool {
        self.line == "GET /.well-known/agent-card.json"
    }
}

/// The bytes that are written before the connection is closed.
pub(crate) struct Reply(String);

impl Reply {
    pub(crate) const HANG_UP: Self = Self(String::new());

    pub(crate) fn new(status: u16, body: impl ToString) -> Self {
        Self(format!("HTTP/1.1 {status} Scripted\r\nConnection: close\r\n\r\n{}", body.to_string()))
    }

    pub(crate) fn with(self, name: &str, value: &str) -> Self {
        Self(self.0.replacen("\r\n", &format!("\r\n{name}: {value}\r\n"), 1))
    }

    /// With its length, and no word that the connection will close.
    pub(crate) fn unannounced(self) -> Self {
        let len = self.0.split_once("\r\n\r\n").unwrap().1.len();
        Self(self.0.replacen("Connection: close", &format!("Content-Length: {len}"), 1))
    }

    /// The connection then waits for another request.
    pub(crate) fn keeping(self) -> Self {
        self.unannounced().with("Connection", "keep-alive")
    }

    pub(crate) fn result(result: &Json) -> Self {
        Self::new(200, json!({"jsonrpc": "2.0", "id": "1", "result": result}))
    }

    pub(crate) fn error(code: i32, message: &str) -> Self {
        let error = json!({"code": code, "message": message});
        Self::new(200, json!({"jsonrpc": "2.0", "id": "1", "error": error}))
    }

    pub(crate) fn events(results: &[Json]) -> Self {
        let event = |result| {
            format!("data: {}\n\n", json!({"jsonrpc": "2.0", "id": "1", "result": result}))
        };
        Self::new(200, results.iter().map(event).collect::<String>())
            .with("Content-Type", "text/event-stream")
    }
}

pub(crate) struct Stub {
    listener: Listener,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Stub {
    pub(crate) fn start(script: impl FnMut(&Seen) -> Reply + Send + 'static) -> Self {
        let (script, seen) = (Mutex::new(script), Arc::<Mutex<Vec<_>>>::default());
        let record = Arc::clone(&seen);
        let listener = Listener::start(move |mut stream| {
            while let Some(request) = Seen::read(&stream) {
                record.lock().unwrap().push(request.clone());
                let Reply(reply) = script.lock().unwrap()(&request);
                // A client may rightly leave before the end.
                let _ = stream.write_all(reply.as_bytes());
                if !reply.contains("Connection: keep-alive") {
                    return;
                }
            }
        });
        Self { listener, seen }
    }

    /// Serves the card that `card` makes from the stub's URL, and leaves the rest to `script`.
    pub(crate) fn agent(
        card: impl Fn(&str) -> Json + Send + 'static,
        mut script: impl FnMut(&Seen) -> Reply + Send + 'static,
    ) -> Self {
        Self::start(move |seen| {
            if seen.wants_card() { Reply::new(200, card(&seen.base)) } else { script(seen) }
        })
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.listener.address
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.address())
    }

    /// Counts even those that brought no request.
    pub(crate) fn connections(&self) -> usize {
        self.listener.accepted()
    }

    pub(crate) fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    /// What it has seen, apart from requests for its card.
    pub(crate) fn calls(&self) -> Vec<Seen> {
        self.seen().into_iter().filter(|seen| !seen.wants_card()).collect()
    }
}
