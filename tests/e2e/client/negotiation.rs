//! The version, the binding and the tenant.

use serde_json::json;

use super::{call, card, done, methods, streamed, streaming_card, task};
use crate::harness::{Reply, Stub, assert_has};

fn only_0_3_behind_a_1_0_card() -> Stub {
    Stub::agent(card, |seen| match seen.method() {
        "message/send" => Reply::result(&json!({
            "kind": "message", "messageId": "m", "role": "agent",
            "parts": [{"kind": "text", "text": "of old"}],
        })),
        _ => Reply::error(-32601, "no such method"),
    })
}

#[test]
fn a_server_that_only_claims_1_0_is_called_in_0_3_with_a_warning() {
    let stub = only_0_3_behind_a_1_0_card();
    let ran = call(&stub, "send hi");
    assert_has(ran.text(), "of old");
    assert_has(&ran.stderr, "warn: ");
    assert_has(&ran.stderr, "using 0.3");
    let [new, old] = stub.calls().try_into().unwrap();
    assert_eq!([new.header("a2a-version"), old.header("a2a-version")], [Some("1.0"), Some("0.3")]);
    assert_eq!(old.body["params"]["configuration"]["acceptedOutputModes"], json!([]));
}

#[test]
fn a_pinned_version_does_not_fall_back() {
    let stub = only_0_3_behind_a_1_0_card();
    call(&stub, "send hi --a2a-version 1.0 -o json").failed(1, "MethodNotFoundError");
    assert_eq!(methods(&stub), ["SendMessage"]);
}

#[test]
fn a_1_0_server_that_lacks_one_method_is_not_taken_for_0_3() {
    let stub = Stub::agent(streaming_card, |seen| match seen.method() {
        "SendStreamingMessage" => Reply::events(&[json!({"task": task("WORKING", "half")})]),
        "GetTask" => Reply::result(&task("COMPLETED", "half and half")),
        _ if seen.header("a2a-version") == Some("0.3") => Reply::error(-32009, "only 1.0"),
        _ => Reply::error(-32601, "no such method"),
    });
    let ran = call(&stub, "send hi --stream -o json");
    assert_eq!((streamed(&ran.events()).as_str(), ran.stderr.as_str()), ("half and half", ""));
    call(&stub, "task list -o json").failed(1, "MethodNotFoundError");
}

#[test]
fn the_version_and_the_cards_tenant_go_with_every_call() {
    let with_tenant = |tenant: &'static str| {
        move |url: &str| {
            let interfaces = ["JSONRPC", "HTTP+JSON"].map(|binding| {
                json!({"url": url, "protocolBinding": binding, "protocolVersion": "1.0", "tenant": tenant})
            });
            json!({"name": "stub", "supportedInterfaces": interfaces})
        }
    };
    let stub = Stub::agent(with_tenant("a/b"), |seen| match seen.method() {
        "" => Reply::new(200, task("COMPLETED", "done")),
        _ => done(seen),
    });
    call(&stub, "send hi").text();
    call(&stub, "task cancel t").text();
    call(&stub, "task get t/1 --history 2 --transport rest").text();
    let [send, cancel, get] = stub.calls().try_into().unwrap();
    assert_eq!([&send.body["params"]["tenant"], &cancel.body["params"]["tenant"]], ["a/b"; 2]);
    assert_eq!(get.line, "GET /a%2Fb/tasks/t%2F1?historyLength=2");
    assert!(stub.seen().iter().all(|seen| seen.header("a2a-version") == Some("1.0")));

    let stub = Stub::agent(with_tenant(""), |_| Reply::new(201, task("COMPLETED", "done")));
    call(&stub, "send hi --transport rest").text();
    assert_eq!(stub.calls()[0].line, "POST /message:send");
}
