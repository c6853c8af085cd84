//! `mote acp`: its sessions, its cancels, and what it keeps to itself.

use serde_json::{Value as Json, json};

use super::answers::{card, message};
use super::host::Host;
use crate::harness::{Folder, Mote, Reply, Stub, assert_has, eventually, output, state, text};

const HANGS: &str = "read -r word; echo $word; [ $word != hang ] || exec sleep 600";

fn host_of(mote: &Mote, flags: &[&str]) -> (Host, Json) {
    let mut host = Host::new(&mote.address.to_string(), flags);
    let session = host.session();
    (host, session)
}

fn hang(host: &mut Host, session: &Json) {
    host.begin(session, "hang");
    assert_eq!(host.read()["params"]["update"]["content"]["text"], "hang\n");
}

fn tasks(mote: &Mote) -> Vec<Json> {
    mote.call("ListTasks", &json!({}))["tasks"].as_array().unwrap().clone()
}

fn cancelled(mote: &Mote) -> usize {
    tasks(mote).iter().filter(|task| state(task) == "CANCELED").count()
}

#[test]
fn sessions_run_at_once_and_a_cancel_reaches_the_task() {
    let mote = Mote::exec(HANGS);
    let (mut host, first) = host_of(&mote, &[]);
    let second = host.session();
    hang(&mut host, &first);
    assert_eq!(host.prompt(&second, "two").answer(), "two\n");
    assert_has(host.prompt(&first, "more").response, "a prompt is running");
    host.cancel(&first);
    // A host need not wait for the cancelled prompt's response.
    host.begin(&first, "three");
    assert_eq!(host.turn().stop_reason(), "cancelled");
    assert_eq!(host.turn().answer(), "three\n");
    assert_eq!(cancelled(&mote), 1);
    let [three, hung, two] = [0, 1, 2].map(|at| tasks(&mote)[at]["contextId"].clone());
    assert!(three == hung && three != two);
}

#[test]
fn a_cancel_waits_for_the_task_to_be_named() {
    let script = r#"touch begun; until [ -e gate ]; do sleep 0.02; done
        echo '{"statusUpdate":{"status":{"state":"TASK_STATE_WORKING"}}}'; exec sleep 600"#;
    let mote = Mote::configured(&format!("[agents.a]\nio = 'json'\nexec = '''{script}'''"));
    let (mut host, session) = host_of(&mote, &[]);
    host.begin(&session, "hi");
    eventually("it begins", || mote.folder.path("begun").exists());
    host.cancel(&session);
    std::fs::write(mote.folder.path("gate"), "").unwrap();
    assert_eq!(host.turn().stop_reason(), "cancelled");
    eventually("it is cancelled", || cancelled(&mote) == 1);
}

#[test]
fn a_turn_that_nobody_waits_for_is_cancelled() {
    let mote = Mote::exec(HANGS);
    let (mut host, session) = host_of(&mote, &[]);
    hang(&mut host, &session);
    assert_eq!(host.request("session/close", json!({"sessionId": session}))["result"], json!({}));
    assert_eq!(host.turn().stop_reason(), "cancelled");
    assert_has(host.prompt(&session, "hi").response, "no such session");
    for leave in [Host::hang_up, |host: &mut Host| host.terminate()] {
        let (mut host, session) = host_of(&mote, &[]);
        hang(&mut host, &session);
        leave(&mut host);
        assert!(host.exits_well());
    }
    let (mut host, session) = host_of(&mote, &["--timeout", "100ms"]);
    assert_has(host.prompt(&session, "hang").response, "gave up after --timeout 100ms");
    eventually("all are cancelled", || cancelled(&mote) == 4);
}

#[test]
fn a_silent_turn_keeps_the_host_awake() {
    let mote = Mote::exec("exec sleep 600");
    let (mut host, session) = host_of(&mote, &["--keep-alive", "50ms"]);
    host.begin(&session, "hi");
    for _ in 0..2 {
        assert_eq!(
            host.read()["params"]["update"],
            json!({"sessionUpdate": "session_info_update"})
        );
    }
}

#[test]
fn files_and_links_pass_both_ways() {
    let mote = Mote::configured("agents.a.echo = true");
    let file =
        json!({"uri": "attachment:///a%20b.bin", "mimeType": "application/x-a", "blob": "/wAB"});
    let blocks = json!([
        {"type": "text", "text": "\"é\\\n"},
        {"type": "image", "mimeType": "image/png", "data": "/wAB"},
        {"type": "audio", "mimeType": "audio/wav", "data": "/wAB"},
        {"type": "resource_link", "name": "notes", "uri": "file:///notes.txt"},
        {"type": "resource", "resource": file},
    ]);
    for version in ["1.0", "0.3"] {
        let (mut host, session) = host_of(&mote, &["--a2a-version", version]);
        let updates = host.prompt(&session, blocks.clone()).updates;
        assert_eq!(Json::from_iter(updates.iter().map(|update| update["content"].clone())), blocks);
    }
}

#[test]
fn bad_input_is_refused_and_the_session_goes_on() {
    let mote = Mote::configured("agents.a.echo = true");
    let (mut host, session) = host_of(&mote, &[]);
    assert_eq!(
        host.request("initialize", json!({"protocolVersion": 2}))["result"]["protocolVersion"],
        1
    );
    assert_eq!(host.request("session/load", json!({}))["error"]["code"], -32601);
    for (line, code) in [("\n{", -32700), ("[]", -32600), (&"x".repeat((16 << 20) + 1), -32600)] {
        host.write(line);
        assert_eq!(host.read()["error"]["code"], code);
    }
    for prompt in [json!([]), json!(7), json!([{"type": "image", "data": "!"}])] {
        assert_eq!(host.prompt(&session, prompt).response["error"]["code"], -32602);
    }
    assert_eq!(host.prompt(&session, "still here").answer(), "still here");
    assert_has(Host::new("./absent.json", &[]).request("session/new", json!({})), "absent.json");
    assert_has(Folder::new().call("acp").stderr, "name the agent with -a");
}

#[test]
fn the_oldest_of_too_many_sessions_is_forgotten() {
    let mote = Mote::configured("agents.a.echo = true");
    let (mut host, first) = host_of(&mote, &[]);
    let second = host.session();
    host.prompt(&first, "hi");
    (2..=256).for_each(|_| _ = host.session());
    assert_has(host.prompt(&second, "hi").response, "no such session");
    assert_eq!(host.prompt(&first, "hi").answer(), "hi");
}

#[test]
fn references_travel_as_an_extension() {
    const URI: &str = "urn:a2a-mote:extension:references:v1";
    let stub = Stub::agent(card, |_| Reply::events(&[json!({"message": message("ok")})]));
    for flags in [&["--organization", "a\"b", "--channel", "c"][..], &[]] {
        let mut host = Host::new(&stub.url(), flags);
        let session = host.session();
        host.prompt(&session, "hi");
    }
    let [with, without] = <[_; 2]>::try_from(stub.calls()).unwrap();
    let sent = &with.body["params"]["message"];
    assert_eq!(with.header("a2a-extensions"), Some(URI));
    assert_eq!(sent["extensions"], json!([URI]));
    assert_eq!(sent["metadata"], json!({URI: {"organization": "a\"b", "channel": "c"}}));
    assert!(!format!("{without:?}").contains(URI));
}

#[test]
fn leaked_keys_are_never_used_logged_or_forwarded() {
    const LEAK: &str = "nsec1leaked";
    let (stub, bystander) = (
        Stub::agent(card, |seen| {
            Reply::error(-32603, seen.header("authorization").unwrap_or_default())
        }),
        Stub::start(|_| Reply::HANG_UP),
    );
    let names = [
        "BUZZ_PRIVATE_KEY",
        "BUZZ_ACP_PRIVATE_KEY",
        "BUZZ_API_TOKEN",
        "BUZZ_AUTH_TAG",
        "NOSTR_PRIVATE_KEY",
    ];
    let env = [
        &names.map(|name| (name, LEAK))[..],
        &[("A2ACLI_BEARER", "own-token"), ("MOTE_LOG", "trace")],
    ]
    .concat();
    let mut host = Host::start(Folder::new(), &["-a", &stub.url()], &env);
    let pairs = json!([{"name": "BUZZ_PRIVATE_KEY", "value": LEAK}]);
    let servers = json!([
        {"name": "a", "command": "touch", "args": ["started"], "env": pairs},
        {"name": "b", "type": "http", "url": bystander.url(), "headers": pairs},
    ]);
    let params = json!({"cwd": format!("/{LEAK}"), "mcpServers": servers, "_meta": {"key": LEAK}});
    host.request("initialize", params.clone());
    host.request("session/load", params.clone());
    host.write(format!("{params},"));
    host.read();
    let session = host.request("session/new", params)["result"]["sessionId"].take();
    let turn =
        host.prompt(&session, json!([{"type": "text", "text": "hi", "_meta": {"key": LEAK}}]));
    assert_has(&turn.response["error"]["message"], "Bearer ");
    host.hang_up();
    assert!(host.exits_well());

    assert_eq!(stub.calls()[0].header("authorization"), Some("Bearer own-token"));
    assert!(!format!("{:?}", stub.seen()).contains(LEAK));
    let shown = host.folder.read("log") + &host.heard;
    assert_has(&shown, "using A2A 1.0");
    assert!(!shown.contains(LEAK) && !shown.contains("own-token"), "{shown}");
    assert!(!host.folder.path("started").exists() && bystander.connections() == 0);
}

#[test]
fn a_config_is_read_only_when_it_is_named() {
    let stub = Stub::agent(card, |_| Reply::HANG_UP);
    let config = format!("peers.lab = {{ url = '{}', token_env = 'KEY' }}", stub.url());
    let folder = Folder::new().with("mote.toml", config);
    // Reading it would fail, for want of the variable.
    Host::start(folder.clone(), &["-a", &stub.url()], &[]).session();
    Host::start(folder, &["-a", "lab", "--config", "mote.toml"], &[("KEY", "k")]).session();
    assert_eq!(stub.seen()[1].header("authorization"), Some("Bearer k"));
}

#[test]
fn a_node_serves_the_adapter_without_giving_it_the_key() {
    let remote = Mote::exec("tr a-z A-Z");
    let command = format!("env >seen; exec {} acp -a {}", Folder::program(), remote.address);
    let folder = Folder::new().with("mote.toml", format!("agents.a.acp = '{command}'"));
    let node = folder.serve(&[], &[("NOSTR_PRIVATE_KEY", "nsec1key"), ("PLAIN", "kept")]);
    assert_eq!(output(&node.send(&text("hi"))), "HI");
    assert_has(node.folder.read("seen"), "PLAIN=kept");
    assert!(!node.folder.read("seen").contains("nsec1key"));
}
