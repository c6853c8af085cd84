//! The JSON-RPC envelope, as borrowed spans of a line.

use std::fmt;

use a2a_mote_core::json::{SyntaxError, Text, Value};
use a2a_mote_core::model::MAX_ID;

pub(crate) enum Message<'a> {
    Request {
        id: Id,
        method: Text<'a>,
        params: Option<Value<'a>>,
    },
    Notification {
        method: Text<'a>,
        params: Option<Value<'a>>,
    },
    /// Its `result`, or its `error`.
    Response {
        id: Value<'a>,
        outcome: Result<Value<'a>, Value<'a>>,
    },
}

pub(crate) enum Unreadable {
    Syntax(SyntaxError),
    /// It is JSON, but no message.
    Shape,
}

/// The id of the other side's request, as it was written.
#[derive(Clone)]
pub(crate) struct Id(Box<str>);

impl Id {
    /// For an error about a line whose id is not known.
    pub(crate) fn null() -> Self {
        Self("null".into())
    }

    fn new(id: Value<'_>) -> Option<Self> {
        let json = id.as_json();
        (json.len() <= MAX_ID && !json.starts_with(['{', '['])).then(|| Self(json.into()))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl<'a> Message<'a> {
    pub(crate) fn parse(line: &'a [u8]) -> Result<Self, Unreadable> {
        const KEYS: [&str; 5] = ["id", "method", "params", "result", "error"];
        let mut found = [None; KEYS.len()];
        for (key, value) in Value::parse(line).map_err(Unreadable::Syntax)?.members() {
            if let Some(at) = KEYS.iter().position(|&known| key == known) {
                found[at] = Some(value);
            }
        }
        let [id, method, params, result, error] = found;
        let message = match (id, method.and_then(Value::as_text)) {
            (Some(id), Some(method)) => Id::new(id).map(|id| Self::Request { id, method, params }),
            (None, Some(method)) => Some(Self::Notification { method, params }),
            (Some(id), None) => {
                let outcome = error.filter(|error| error.is_object()).map(Err).or(result.map(Ok));
                outcome.map(|outcome| Self::Response { id, outcome })
            }
            (None, None) => None,
        };
        message.ok_or(Unreadable::Shape)
    }
}
