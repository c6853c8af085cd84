//! `mote bench`

use std::collections::HashSet;

use serde_json::{Value as Json, json};

use super::{call, card, done, streaming_card, task};
use crate::harness::{Folder, Reply, Stub};

const BRIEFLY: &str = "--duration 500ms --concurrency 2 -o json";

/// Runs again if the machine was so busy that no request ended.
fn report(run: impl Fn() -> Json) -> Json {
    let ended = |report: &Json| report["replies"] != 0 || report["errors"] != 0;
    std::iter::repeat_with(run).take(20).find(ended).unwrap()
}

#[test]
fn each_operation_loads_an_agent_in_each_dialect() {
    let mote = Folder::new().serve(&["--echo"], &[]);
    for (operation, version, binding) in
        [("send", "0.3", "rest"), ("get", "1.0", "rest"), ("stream", "0.3", "jsonrpc")]
    {
        let line = format!(
            "bench {operation} -a {} --a2a-version {version} --transport {binding} --size 20KB --expect-echo {BRIEFLY}",
            mote.address
        );
        let report = report(|| mote.folder.call(&line).json());
        assert_eq!((&report["errorKinds"], &report["size"]), (&json!({}), &json!(20_000)));
        let latency = |name| report["latencyMs"][name].as_f64().unwrap();
        assert!(0.0 < latency("p50") && latency("p50") <= latency("max"), "{report}");
        assert_eq!(report["peakRssBytes"], Json::Null);
    }
}

#[test]
fn with_no_agent_it_measures_a_node_of_its_own() {
    // An emulated program cannot start itself.
    if std::env::var_os("MOTE_COMMAND").is_some() || !cfg!(target_os = "linux") {
        return;
    }
    let folder = Folder::new().with("mote.toml", "callers.me.token = 'not for the echo node'");
    let report = report(|| folder.call(&format!("bench {BRIEFLY}")).json());
    assert_eq!(report["errors"], 0);
    assert!(report["peakRssBytes"].as_u64().unwrap() > 1 << 20);
    assert!(report["cpuMicrosecondsPerRequest"].is_f64());
    let text = folder.call("bench stream --duration 100ms");
    assert!(text.text().starts_with("load: stream, 200 bytes, 32 at once"), "{text:?}");
    assert!(text.text().contains("node's peak RSS: "));
}

#[test]
fn every_send_is_a_new_message() {
    let stub = Stub::agent(card, done);
    report(|| call(&stub, &format!("bench {BRIEFLY}")).json());
    let calls = stub.calls();
    let ids: HashSet<_> =
        calls.iter().map(|seen| seen.body["params"]["message"]["messageId"].to_string()).collect();
    assert!(calls.len() > 1);
    assert_eq!(ids.len(), calls.len());
}

#[test]
fn a_wrong_reply_is_an_error_and_has_no_latency() {
    type Script = fn() -> Reply;
    let cases: [(&str, Script, &str); 5] = [
        ("send", || Reply::result(&json!({"task": task("FAILED", "")})), "is FAILED"),
        (
            "send --expect-echo",
            || Reply::result(&json!({"task": task("COMPLETED", "A")})),
            "not the text",
        ),
        ("send", || Reply::error(-32603, "broken \u{1b}[2J"), r"broken \u{1b}[2J"),
        ("stream", || Reply::events(&[json!({"task": task("WORKING", "")})]), "is WORKING"),
        (
            "get",
            || Reply::result(&json!({"id": "u", "status": {"state": "TASK_STATE_COMPLETED"}})),
            "another task",
        ),
    ];
    for (operation, script, why) in cases {
        let report = report(|| {
            let mut is_first = true;
            let stub = Stub::agent(streaming_card, move |seen| {
                if std::mem::take(&mut is_first) { done(seen) } else { script() }
            });
            call(&stub, &format!("bench {operation} {BRIEFLY}")).json()
        });
        assert_eq!((&report["replies"], &report["latencyMs"]), (&json!(0), &json!({})));
        let kinds = report["errorKinds"].as_object().unwrap();
        assert!(kinds.keys().all(|kind| kind.contains(why)), "{report}");
    }
}

#[test]
fn an_agent_that_refuses_the_first_send_gets_no_load() {
    let stub = Stub::agent(card, |_| Reply::new(401, ""));
    call(&stub, "bench -o json").failed(4, "A2ACLI_ERR_CREDENTIALS_MISSING");
    assert_eq!(stub.calls().len(), 1);
    for flag in ["--size 1GB", "--concurrency 0", "--duration 5"] {
        call(&stub, &format!("bench {flag} -o json")).failed(2, "A2ACLI_ERR_USAGE");
    }
}
