//! Inputs that would make one long step of the serving thread.

use std::process::Stdio;

use serde_json::json;

use crate::harness::{Folder, Mote, Request, assert_has, output, parts, said, state, text};

fn printing(line: &serde_json::Value) -> Mote {
    let config = "agents.a = { exec = 'cat line', io = 'json' }";
    Folder::new().with("mote.toml", config).with("line", line.to_string()).serve(&[], &[])
}

#[test]
fn a_task_that_repeats_its_last_artifact_is_taken_in_whole() {
    let artifact = |number: usize, text: usize| json!({"artifactId": number.to_string(), "parts": [{"text": text.to_string()}]});
    let repeats = (0..20_000).map(|time| artifact(1023 - time % 3, time));
    let artifacts = Vec::from_iter((0..1024).map(|number| artifact(number, number)).chain(repeats));
    let task = printing(&json!({"task": {"status": {}, "artifacts": artifacts}})).send(&text(""));
    let expected = (0..1021).map(|number| artifact(number, number)).chain(
        [(1021, 19_997), (1022, 19_999), (1023, 19_998)].map(|(it, text)| artifact(it, text)),
    );
    assert!(task["artifacts"] == json!(Vec::from_iter(expected)));
}

#[test]
fn very_many_parts_are_sliced_or_refused_by_their_limit() {
    let many = json!(Vec::from_iter((0..16_385).map(|number| json!({"data": number}))));
    let mote = printing(&json!({"artifactUpdate": {"artifact": {"name": "all", "parts": many}}}));
    let artifact = &mote.send(&text(""))["artifacts"][0];
    assert!(artifact["parts"] == many && artifact["name"] == "all");

    let refused = mote.request(Request::rpc("SendMessage", &parts(many.clone())));
    assert_eq!(refused.code(), Some(-32602));
    assert_has(refused.body, "limit of 16384 parts");
    let failed = printing(&json!({"message": {"parts": many}})).send(&text(""));
    assert_eq!(state(&failed), "FAILED");
    assert_has(said(&failed), "limit of 16384 parts");
}

#[test]
fn a_log_that_nobody_reads_loses_lines_and_stops_nothing() {
    let (folder, (_unread, log)) = (Folder::new(), std::io::pipe().unwrap());
    let noisy = "yes 'a line of some length, for the log' | head -n 1500 >&2; cat";
    let command = folder.command(&["serve", "--listen", "127.0.0.1:0", "--exec", noisy]);
    let mut mote = folder.start_logging(command, Stdio::from(log));
    (0..8).for_each(|_| assert_eq!(output(&mote.send(&text("heard"))), "heard"));
    assert!(mote.metric("mote_log_lines_dropped_total") > 0);
    assert!(mote.stop());
}

#[test]
fn long_data_with_white_space_comes_back_the_same() {
    let data = json!(Vec::from_iter((0..9000).map(|number| json!([number, "a \\", " \" b"]))));
    let params = parts(json!([{"data": data}, {"text": "after"}]));
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": params});
    let mote = Mote::configured("agents.a.echo = true");
    let reply = mote.request(Request::new("POST /a2a", format!("{body:#}")));
    assert!(reply.result()["task"]["artifacts"][0]["parts"] == params["message"]["parts"]);
    assert!(!reply.body.contains('\n'));
}
