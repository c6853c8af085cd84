//! The client commands and `remote` agents, against mote itself and against scripted servers.

#[cfg(feature = "bench")]
mod bench;
mod cards;
#[cfg(feature = "terminal")]
mod chat;
mod download;
mod kept;
mod names;
mod negotiation;
mod output;
mod parts;
#[cfg(feature = "oasf")]
mod records;
mod remote;
mod resuming;
mod scripting;
mod trust;

use serde_json::{Value as Json, json};

use crate::harness::{Folder, Ran, Reply, Seen, Stub};

/// A 1.0 agent on JSON-RPC that does not stream.
fn card(url: &str) -> Json {
    let interface = json!({"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"});
    json!({"name": "stub", "supportedInterfaces": [interface]})
}

fn streaming_card(url: &str) -> Json {
    let mut card = card(url);
    card["capabilities"] = json!({"streaming": true});
    card
}

fn task(state: &str, text: &str) -> Json {
    json!({
        "id": "t", "contextId": "c", "status": {"state": format!("TASK_STATE_{state}")},
        "artifacts": [{"artifactId": "a", "parts": [{"text": text}]}],
    })
}

/// Completes a send at once.
fn done(_: &Seen) -> Reply {
    Reply::result(&json!({"task": task("COMPLETED", "done")}))
}

fn call(stub: &Stub, line: &str) -> Ran {
    Folder::new().call(&format!("{line} -a {}", stub.url()))
}

fn methods(stub: &Stub) -> Vec<String> {
    stub.calls().iter().map(|seen| seen.method().to_owned()).collect()
}

/// All the artifact text that the events show, so that a repeat shows too.
fn streamed(events: &[Json]) -> String {
    let artifacts = events
        .iter()
        .flat_map(|event| [&event["task"]["artifacts"][0], &event["artifactUpdate"]["artifact"]]);
    let parts = artifacts.filter_map(|artifact| artifact["parts"].as_array()).flatten();
    parts.filter_map(|part| part["text"].as_str()).collect()
}
