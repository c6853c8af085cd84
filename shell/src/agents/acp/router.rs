//! Reads the process's output, and hands each line to the call that it is for.

use std::time::Duration;

use a2a_mote_core::json::Value;
use tokio::io::AsyncRead;

use super::link::{Link, MAX_BACKLOG, Route};
use super::permission::cancelled;
use crate::base::{Lines, Outcome, Printable};
use crate::format::acp::schema::CLIENT_METHOD_NAMES;
use crate::format::acp::{self, Serialized};
use crate::format::rpc::{Error, Id, Message, Unreadable};

/// How long one call with a full backlog may hold up the others, before it is cut off.
const STALL_LIMIT: Duration = Duration::from_secs(5);

/// How many lines that are no messages reach the log in one run, and how much of each.
const MAX_STRAYS_LOGGED: usize = 16;
const MAX_STRAY: usize = 256;

/// Returns at the end of the output. A line that is lost may have been anyone's, so it is an error.
pub(super) async fn run(link: &Link, stdout: impl AsyncRead + Unpin, name: &str) -> Outcome {
    let (mut lines, mut strays) = (Lines::new(stdout), 0);
    while let Some(line) = lines.next(|| link.gather()).await? {
        let content = line.trim_ascii();
        let (route, request) = match Message::parse_lenient(content) {
            Ok(message) => address(link, message),
            Err(Unreadable::Syntax(error)) if content.starts_with(b"{") => {
                return Err(error.to_string().into());
            }
            // Programs print banners, and their wrappers do too.
            Err(_) => {
                if !content.is_empty() && strays < MAX_STRAYS_LOGGED {
                    strays += 1;
                    let start = String::from_utf8_lossy(&content[..content.len().min(MAX_STRAY)]);
                    log::warn!("{name}: skipped a line that is not JSON-RPC: {}", Printable(start));
                }
                continue;
            }
        };
        if let Some(route) = route {
            if route.lines.send_timeout(line, STALL_LIMIT).await.is_ok() {
                continue;
            }
            link.forget(route.request);
        }
        if let Some(id) = request {
            link.outbox.respond(&id, Serialized(cancelled()));
        }
    }
    Ok(())
}

/// Who wants the message, and its id if it asks for permission. Other requests are refused here.
fn address(link: &Link, message: Message<'_>) -> (Option<Route>, Option<Id>) {
    match message {
        Message::Response { id, .. } => {
            let id = id.as_i64();
            (link.route(|route| Some(route.request) == id), None)
        }
        Message::Notification { method, params: Some(params) }
            if method == CLIENT_METHOD_NAMES.session_update =>
        {
            (prompt_of(link, params).filter(|route| is_wanted(params, route)), None)
        }
        Message::Notification { .. } => (None, None),
        Message::Request { id, method, params }
            if method == CLIENT_METHOD_NAMES.session_request_permission =>
        {
            (params.and_then(|params| prompt_of(link, params)), Some(id))
        }
        Message::Request { id, .. } => {
            link.outbox.refuse(&id, Error::method_not_found());
            (None, None)
        }
    }
}

/// A session with no prompt has no route, so the history that a load replays goes nowhere.
fn prompt_of(link: &Link, params: Value<'_>) -> Option<Route> {
    let session = acp::text(params, "sessionId")?;
    link.route(|route| route.session.as_ref().is_some_and(|known| session == &*known.0))
}

/// The progress of other tools would fill a parked prompt's backlog, and be stale when it was read.
fn is_wanted(params: Value<'_>, route: &Route) -> bool {
    let kind = params.get("update").and_then(|update| acp::text(update, "sessionUpdate"));
    kind.is_some_and(|kind| {
        kind == "agent_message_chunk"
            || kind == "tool_call"
            || (kind == "tool_call_update" && route.lines.capacity() > MAX_BACKLOG / 2)
    })
}
