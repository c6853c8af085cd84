//! The envelope, as borrowed spans of a line.

use a2a_mote_core::json::{SyntaxError, Text, Value};

use super::{Id, VERSION};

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
    /// Nothing but white space.
    Blank,
    Syntax(SyntaxError),
    /// It has a `result` or an `error`, but is no response.
    BadResponse,
    /// Any other JSON, with its id if that is usable, or else null.
    BadRequest(Id),
}

impl<'a> Message<'a> {
    /// Insists on the version, and on a string or an integer as a request's id.
    pub(crate) fn parse_strict(line: &'a [u8]) -> Result<Self, Unreadable> {
        let envelope = Envelope::parse(line)?;
        let id = envelope.id.and_then(Id::string_or_integer);
        if envelope.version.is_some_and(|version| version == VERSION) {
            envelope.into_message(id)
        } else {
            Err(envelope.fault(id))
        }
    }

    /// Ignores the version, and takes any short scalar as a request's id.
    pub(crate) fn parse_lenient(line: &'a [u8]) -> Result<Self, Unreadable> {
        let envelope = Envelope::parse(line)?;
        let id = envelope.id.and_then(Id::short_scalar);
        envelope.into_message(id)
    }
}

#[derive(Default)]
struct Envelope<'a> {
    version: Option<Text<'a>>,
    id: Option<Value<'a>>,
    method: Option<Text<'a>>,
    params: Option<Value<'a>>,
    result: Option<Value<'a>>,
    error: Option<Value<'a>>,
}

impl<'a> Envelope<'a> {
    /// Finds every member in one pass, because a line may be megabytes long.
    fn parse(line: &'a [u8]) -> Result<Self, Unreadable> {
        if line.trim_ascii().is_empty() {
            return Err(Unreadable::Blank);
        }
        let mut envelope = Self::default();
        for (key, value) in Value::parse(line).map_err(Unreadable::Syntax)?.members() {
            match key {
                _ if key == "jsonrpc" => envelope.version = value.as_text(),
                _ if key == "id" => envelope.id = Some(value),
                _ if key == "method" => envelope.method = value.as_text(),
                _ if key == "params" => envelope.params = Some(value),
                _ if key == "result" => envelope.result = Some(value),
                _ if key == "error" => envelope.error = Some(value),
                _ => {}
            }
        }
        Ok(envelope)
    }

    fn into_message(self, usable_id: Option<Id>) -> Result<Message<'a>, Unreadable> {
        let params = self.params;
        let outcome = self.error.filter(|error| error.is_object()).map(Err).or(self.result.map(Ok));
        match (self.method, self.id, outcome) {
            (Some(method), None, _) => Ok(Message::Notification { method, params }),
            (Some(method), Some(_), _) => match usable_id {
                Some(id) => Ok(Message::Request { id, method, params }),
                None => Err(Unreadable::BadRequest(Id::null())),
            },
            (None, Some(id), Some(outcome)) => Ok(Message::Response { id, outcome }),
            (None, ..) => Err(self.fault(usable_id)),
        }
    }

    fn fault(&self, usable_id: Option<Id>) -> Unreadable {
        match self.result.or(self.error) {
            Some(_) => Unreadable::BadResponse,
            None => Unreadable::BadRequest(usable_id.unwrap_or_else(Id::null)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_strict_reading_minds_the_version_and_the_kind_of_id() {
        for line in [r#"{"id":1,"method":"m"}"#, r#"{"jsonrpc":"2.0","id":null,"method":"m"}"#] {
            let line = line.as_bytes();
            assert!(matches!(Message::parse_lenient(line), Ok(Message::Request { .. })));
            assert!(matches!(Message::parse_strict(line), Err(Unreadable::BadRequest(_))));
        }
    }
}
