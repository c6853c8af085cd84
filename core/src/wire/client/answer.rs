//! Reading replies.

use super::{Binding, Protocol};
use crate::json::{Text, Value};
use crate::model::{Error, ErrorKind, Event, Task, Webhook};
use crate::wire::Dialect;
use crate::wire::read::{self, pick};
use crate::wire::refusal::{A2A_KINDS, codes};

/// What a server said when it refused.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RemoteError<'a> {
    /// Which of A2A's or JSON-RPC's errors it is, if that can be told.
    pub kind: Option<ErrorKind>,
    /// Its JSON-RPC code, if it had one.
    pub code: Option<i64>,
    /// Its own words, if it was JSON that had any.
    pub message: Option<Text<'a>>,
}

/// One page of a list of tasks.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Page<'a> {
    /// What to send for the next page, if there is one.
    pub next_token: Option<Text<'a>>,
    /// The page size that the server used.
    pub size: Option<u32>,
    /// How many tasks match, on all pages.
    pub total: Option<u32>,
    tasks: Value<'a>,
    dialect: Dialect,
}

impl<'a> Page<'a> {
    /// The tasks.
    pub fn tasks(&self) -> impl Iterator<Item = Result<Task<'a>, Error>> + use<'a> {
        let dialect = self.dialect;
        self.tasks.elements().map(move |task| read::task(task, dialect))
    }
}

impl Protocol {
    /// Takes the result out of a reply, or out of one event of a stream.
    ///
    /// A body that is no reply at all is an error with nothing in it: only its HTTP status is known.
    pub fn result(self, status: u16, body: &[u8]) -> Result<Value<'_>, RemoteError<'_>> {
        const SILENT: RemoteError<'_> = RemoteError { kind: None, code: None, message: None };
        let succeeded = (200..300).contains(&status);
        let json = match Value::parse(body) {
            Ok(json) => json,
            Err(_)
                if succeeded && self.binding == Binding::Rest && body.trim_ascii().is_empty() =>
            {
                Value::NULL
            }
            Err(_) => return Err(SILENT),
        };
        let [error, result, envelope] = &pick(json, &["error", "result", "jsonrpc"]);
        match error.any() {
            Some(error) => Err(self.error(status, error)),
            None if !succeeded => Err(self.error(status, json)),
            None if self.binding.is_bare() => Ok(json),
            // Some servers leave out a result that is null, and others the envelope.
            None => (result.raw().or(envelope.raw().map(|_| Value::NULL)))
                .or_else(|| self.event(json).is_ok().then_some(json))
                .ok_or(SILENT),
        }
    }

    fn error(self, status: u16, json: Value<'_>) -> RemoteError<'_> {
        let [code, message, detail, details, data] =
            &pick(json, &["code", "message", "detail", "details", "data"]);
        // In a google.rpc.Status the code is the HTTP status again.
        let code = code.any().and_then(Value::as_i64).filter(|&code| code < 0);
        let details = details.or(data).any().unwrap_or(Value::NULL);
        let reason = details.elements().find_map(|detail| detail.get("reason")?.as_text());
        let find =
            |is_it: &dyn Fn(ErrorKind) -> bool| A2A_KINDS.into_iter().find(|&kind| is_it(kind));
        let kind = find(&|kind| code == Some(codes(kind).rpc.into()))
            .or_else(|| find(&|kind| reason.is_some_and(|reason| reason == codes(kind).reason)))
            .or(match (self.dialect(), status) {
                // The 0.3 SDK's REST errors have only their status.
                (Dialect::Rest03, 404) if message.any().is_some() => Some(ErrorKind::TaskNotFound),
                (Dialect::Rest03, 409) => Some(ErrorKind::TaskNotCancelable),
                (Dialect::Rest03, 501) => Some(ErrorKind::UnsupportedOperation),
                _ => None,
            });
        RemoteError { kind, code, message: message.or(detail).any().unwrap_or(json).as_text() }
    }

    /// Reads the result of a send, a get or a cancel, or of one event of a stream.
    pub fn event(self, result: Value<'_>) -> Result<Event<'_>, Error> {
        read::event(result, self.dialect())
    }

    /// Whether the result of one event says that the stream has no more, as 0.3 does with `final`.
    pub fn is_final(self, result: Value<'_>) -> bool {
        let update = pick(result, &["statusUpdate"])[0].any().unwrap_or(result);
        update.get("final").and_then(Value::as_bool) == Some(true)
    }

    /// Reads the result of a list.
    pub fn page(self, result: Value<'_>) -> Result<Page<'_>, Error> {
        let [tasks, token, size, total] =
            &pick(result, &["tasks", "nextPageToken", "pageSize", "totalSize"]);
        let tasks = tasks.array()?.unwrap_or(result);
        Ok(Page {
            next_token: token.text()?,
            size: size.count()?,
            total: total.count()?,
            tasks,
            dialect: self.dialect(),
        })
    }

    /// Reads the result of creating or getting a webhook.
    pub fn webhook(self, result: Value<'_>) -> Result<Webhook<'_>, Error> {
        read::webhook(result)
    }

    /// Reads the result of listing webhooks.
    pub fn webhooks(self, result: Value<'_>) -> impl Iterator<Item = Result<Webhook<'_>, Error>> {
        result.get("configs").unwrap_or(result).elements().map(read::webhook)
    }
}
