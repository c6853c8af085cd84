//! `--debug`: each exchange as it happens, less its secrets.

use std::time::Duration;

use hyper::header::CONTENT_TYPE;

use crate::base::{BoxFuture, Buffer, HIDDEN, Printable, Url};
use crate::client::{CallError, Events, Peer};
use crate::net::{Outgoing, Response};

/// How much of a body is shown.
const MAX_SHOWN: usize = 2048;
/// How much is searched for secrets, so that one that begins in what is shown is found whole.
const MAX_SEARCHED: usize = 16 * MAX_SHOWN;
/// The members of a webhook that are secret.
const SECRET_KEYS: [&str; 2] = ["\"token\"", "\"credentials\""];

#[derive(Clone)]
pub(in crate::client) struct Trace(Peer);

impl Trace {
    /// None unless a person has asked. A node's log never holds what its callers say.
    pub(in crate::client) fn of(peer: &Peer) -> Option<Self> {
        (peer.is_attended && log::log_enabled!(log::Level::Debug)).then(|| Self(peer.clone()))
    }

    /// A query is left out, as it may hold a key.
    pub(in crate::client) fn request(&self, url: &Url, outgoing: &Outgoing) {
        let path = self.0.without_secrets(url.path().to_owned());
        log::debug!("> {} {}{}", outgoing.method, url.origin, Printable(path));
        // Credentials are added further down.
        for (name, value) in &outgoing.headers {
            log::debug!("> {name}: {}", Printable(value.to_str().unwrap_or_default()));
        }
        // Protobuf has been shown as JSON.
        if !outgoing.needs_http2() {
            self.body('>', &outgoing.body);
        }
    }

    pub(in crate::client) fn response(response: &Response) {
        let kind = response.header(&CONTENT_TYPE).unwrap_or("none");
        log::debug!("< HTTP {}, content-type: {}", response.status(), Printable(kind));
    }

    pub(in crate::client) fn body(&self, way: char, body: &[u8]) {
        if body.is_empty() {
            return;
        }
        let start = String::from_utf8_lossy(&body[..body.len().min(MAX_SEARCHED)]).into_owned();
        let text = SECRET_KEYS.into_iter().fold(self.0.without_secrets(start), without_values_of);
        let shown = &text[..text.floor_char_boundary(MAX_SHOWN)];
        if shown.len() < text.len() {
            log::debug!("{way} {}... ({} bytes in all)", Printable(shown), body.len());
        } else {
            log::debug!("{way} {}", Printable(shown));
        }
    }

    pub(super) fn events(self, events: Box<dyn Events>) -> Box<dyn Events> {
        Box::new(TracedEvents { trace: self, events })
    }
}

/// The text may be cut short, or be no JSON at all, so it is searched and not parsed.
fn without_values_of(text: String, key: &str) -> String {
    let mut pieces = text.split(key);
    let mut shown = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        shown += key;
        let value = piece.trim_start().strip_prefix(':').map(str::trim_start);
        let Some(value) = value.and_then(|value| value.strip_prefix('"')) else {
            shown += piece;
            continue;
        };
        let mut is_escaped = false;
        let end = value.find(|letter| {
            let ends = letter == '"' && !is_escaped;
            is_escaped = letter == '\\' && !is_escaped;
            ends
        });
        shown.extend([":\"", HIDDEN, end.map_or("", |end| &value[end..])]);
    }
    shown
}

struct TracedEvents {
    trace: Trace,
    events: Box<dyn Events>,
}

impl Events for TracedEvents {
    fn next(&mut self, patience: Duration) -> BoxFuture<'_, Result<Option<Buffer>, CallError>> {
        Box::pin(async move {
            let event = self.events.next(patience).await?;
            Ok(event.inspect(|event| self.trace.body('<', event)))
        })
    }

    fn was_within_event(&self) -> bool {
        self.events.was_within_event()
    }
}
