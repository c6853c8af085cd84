//! The HTTP+JSON binding: paths and queries, turned into the parameters that JSON-RPC would carry.

use percent_encoding::percent_decode_str;

use super::head::query_pairs;
use super::method::Method;
use super::route::{NO_ROUTE, wrong_method};
use super::{Dialect, Operation, params};
use crate::json::{Value, Window, Writer};
use crate::model::{Error, MAX_ID};

/// Room for the parameters of a URL, as JSON: the longest id and every filter.
const MAX_PARAMS: usize = 2 * MAX_ID + 128;

/// An operation as a URL names it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Resource<'h> {
    pub(super) method: Method,
    pub(super) task: &'h str,
    webhook: &'h str,
    query: &'h str,
}

impl<'h> Resource<'h> {
    /// `path` follows `/a2a/`, and in 0.3 `v1/`.
    pub(super) fn find(verb: &str, path: &'h str, query: &'h str) -> Result<Self, Error> {
        let (task, suffix) = match path.strip_prefix("tasks/") {
            Some(rest) => rest.split_at(rest.find([':', '/']).unwrap_or(rest.len())),
            None => ("", path),
        };
        let (get, post, delete) = match (task, suffix) {
            ("", "message:send") => (None, Some(Method::Send), None),
            ("", "message:stream") => (None, Some(Method::Stream), None),
            ("", "tasks") => (Some(Method::List), None, None),
            ("", "extendedAgentCard" | "card") => (Some(Method::ExtendedCard), None, None),
            ("", _) => return Err(NO_ROUTE),
            (_, "") => (Some(Method::Get), None, None),
            (_, ":cancel") => (None, Some(Method::Cancel), None),
            // The proto says GET, and the prose says POST.
            (_, ":subscribe") => (Some(Method::Subscribe), Some(Method::Subscribe), None),
            (_, "/pushNotificationConfigs") => {
                (Some(Method::ListPush), Some(Method::CreatePush), None)
            }
            _ if suffix.starts_with("/pushNotificationConfigs/") => {
                (Some(Method::GetPush), None, Some(Method::DeletePush))
            }
            _ => return Err(NO_ROUTE),
        };
        let method = match verb {
            "GET" => get,
            "POST" => post,
            "DELETE" => delete,
            _ => None,
        };
        let method = method.ok_or(wrong_method(get.is_some(), post.is_some(), delete.is_some()))?;
        let webhook = suffix.strip_prefix("/pushNotificationConfigs/").unwrap_or_default();
        Ok(Self { method, task, webhook, query })
    }

    /// One whose URL names nothing, such as a send.
    pub(super) const fn of(method: Method) -> Self {
        Self { method, task: "", webhook: "", query: "" }
    }

    /// Whether the parameters are in the body. Other bodies only repeat the URL, and are ignored.
    pub(super) fn has_body(&self) -> bool {
        matches!(self.method, Method::Send | Method::Stream | Method::CreatePush)
    }

    // Inlined, its buffers would lie under every other request's frames on a small stack.
    #[cfg_attr(target_os = "none", inline(never))]
    pub(super) fn read_url(&self, dialect: Dialect) -> Result<Operation<'static>, Error> {
        let mut buffer = [0; MAX_PARAMS];
        let mut window = Window::new(&mut buffer, 0);
        let in_path = match self.method.is_push() {
            true => [("taskId", self.task), ("id", self.webhook)],
            false => [("id", self.task), ("", "")],
        };
        let mut readable = true;
        Writer::new(&mut |bytes| window.put(bytes)).object(|params| {
            for (key, value) in query_pairs(self.query).chain(in_path) {
                let mut decoded = heapless::Vec::<u8, { MAX_ID + 1 }>::new();
                // Form encoders write a space as `+`. No other parameter can hold a space, and a
                // time's offset may have a `+`.
                let is_form = crate::FRAMEWORKS && matches!(key, "contextId" | "context_id");
                let mut push = |byte| decoded.push(byte).is_ok();
                readable &= if is_form {
                    value.split('+').enumerate().all(|(number, word)| {
                        (number == 0 || push(b' ')) && percent_decode_str(word).all(&mut push)
                    })
                } else {
                    percent_decode_str(value).all(push)
                };
                match core::str::from_utf8(&decoded) {
                    Ok("") => {}
                    Ok(value) => params.member(key, value),
                    Err(_) => readable = false,
                }
            }
        });
        let len = window.len();
        let unreadable =
            Error::invalid("", "the URL's parameters must be UTF-8, of at most {} bytes each");
        let json = Value::parse(&buffer[..len]).ok().filter(|_| readable);
        params::bodiless(self.method, json.ok_or(unreadable.with_number(MAX_ID))?, dialect)
    }
}
