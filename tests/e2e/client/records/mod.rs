//! OASF records in place of cards.

mod artifacts;
mod shapes;
mod trust;
mod uses;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use ring::digest::{Algorithm, SHA256, digest};
use serde_json::{Value as Json, json};

use super::{card, done};
use crate::harness::{Folder, Ran, Reply, Stub, assert_has};

/// For cards that are read and never called.
const UNCALLED: &str = "https://agent.invalid";

fn record(schema: &str, module: Json) -> Json {
    json!({
        "name": "listing", "version": "1", "schema_version": schema, "description": "",
        "authors": ["Tests"], "created_at": "2026-01-01T00:00:00Z", "skills": [],
        "modules": [{"name": "integration/mcp", "data": {"name": "tools"}}, module],
    })
}

fn with_card(card: Json) -> Json {
    record("1.0.0", json!({"name": "integration/a2a", "data": {"card_data": card}}))
}

/// Its `card_data` is a good card by another name, so that a fallback would show.
fn with_artifact(artifact: Json) -> Json {
    let mut record = with_card(json!({"name": "fallback", "url": UNCALLED}));
    record["modules"][1]["artifact"] = artifact;
    record
}

fn hex(algorithm: &'static Algorithm, payload: &str) -> String {
    digest(algorithm, payload.as_bytes()).as_ref().iter().map(|b| format!("{b:02x}")).collect()
}

/// A true description of `payload`, with `key` to say where it is.
fn artifact(payload: &str, key: &str, value: Json) -> Json {
    let digest = format!("sha256:{}", hex(&SHA256, payload));
    json!({"media_type": "application/json", "size": payload.len(), "digest": digest, key: value})
}

fn inline(payload: &str) -> Json {
    artifact(payload, "data", json!(BASE64.encode(payload)))
}

fn linked(payload: &str, urls: &[String]) -> Json {
    with_artifact(artifact(payload, "urls", json!(urls)))
}

fn json_reply(body: impl ToString) -> Reply {
    Reply::new(200, body).with("Content-Type", "Application/JSON; charset=utf-8")
}

fn serving(body: impl ToString) -> Stub {
    let body = body.to_string();
    Stub::start(move |_| json_reply(&body))
}

fn from_file(record: impl ToString, line: &str) -> Ran {
    Folder::new().with("r.json", record.to_string()).call(&format!("{line} -a ./r.json -o json"))
}

fn from_url(shelf: &Stub, line: &str) -> Ran {
    Folder::new().call(&format!("{line} -a {}/r.json -o json", shelf.url()))
}

#[track_caller]
fn assert_invalid(record: &Json, why: &str) {
    assert_has(&from_file(record, "card get").failed(1, "A2ACLI_ERR_CARD_INVALID")["message"], why);
}

#[track_caller]
fn assert_forbidden(ran: &Ran, why: &str) {
    assert_has(&ran.failed(3, "A2ACLI_ERR_UNREACHABLE")["message"], why);
}
