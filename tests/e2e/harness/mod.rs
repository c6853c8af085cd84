//! What the tests start and talk to.

mod command;
mod cutter;
pub(crate) mod device;
mod http;
#[cfg(feature = "oauth")]
pub(crate) mod issuer;
#[cfg(any(feature = "signing", feature = "tls"))]
mod keys;
mod listener;
mod mote;
mod stub;

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

pub(crate) use command::Ran;
pub(crate) use cutter::Cutter;
pub(crate) use http::{Connection, Endpoint, Request, Response};
pub(crate) use mote::{Folder, Mote};
use serde_json::{Value as Json, json};
pub(crate) use stub::{Reply, Seen, Stub};

/// No test waits longer for anything. It is generous because an emulator is slow.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Send parameters for a new message.
pub(crate) fn parts(parts: Json) -> Json {
    static SENT: AtomicU32 = AtomicU32::new(0);
    let id = format!("m{}", SENT.fetch_add(1, Ordering::Relaxed));
    json!({"message": {"messageId": id, "role": "ROLE_USER", "parts": parts}})
}

pub(crate) fn text(text: &str) -> Json {
    parts(json!([{"text": text}]))
}

/// Send parameters for a new message, in 0.3's JSON-RPC shape.
pub(crate) fn old_text(words: &str) -> Json {
    let mut params = parts(json!([{"kind": "text", "text": words}]));
    params["message"]["role"] = json!("user");
    params
}

pub(crate) fn output(task: &Json) -> &str {
    task["artifacts"][0]["parts"][0]["text"]
        .as_str()
        .unwrap_or_else(|| panic!("no output in {task}"))
}

pub(crate) fn state(task: &Json) -> &str {
    task["status"]["state"]
        .as_str()
        .unwrap_or_else(|| panic!("no state in {task}"))
        .trim_start_matches("TASK_STATE_")
}

/// What the agent said with its status.
pub(crate) fn said(task: &Json) -> &str {
    task["status"]["message"]["parts"][0]["text"]
        .as_str()
        .unwrap_or_else(|| panic!("nothing said in {task}"))
}

#[track_caller]
pub(crate) fn assert_has(whole: impl ToString, part: &str) {
    let whole = whole.to_string();
    assert!(whole.contains(part), "{part:?} is not in {whole:?}");
}
