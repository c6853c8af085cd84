//! What reaches stdout and stderr, and the exit status.

use serde_json::json;

use super::{call, card, streaming_card, task};
use crate::harness::{Folder, Mote, Reply, Stub, assert_has};

#[test]
fn a_remote_error_keeps_its_name_words_and_code() {
    let stub = Stub::agent(card, |_| Reply::error(-32001, "never \"heard\" of it"));
    let error = call(&stub, "task get t -o json").failed(1, "TaskNotFoundError");
    let message = "never \"heard\" of it";
    assert_eq!(
        error,
        json!({"code": "TaskNotFoundError", "message": message, "hint": null, "a2aCode": -32001})
    );
    let ran = call(&stub, "task get t");
    assert_eq!((ran.status, ran.stdout.as_str()), (Some(1), ""));
    assert_has(ran.stderr, "error: TaskNotFoundError: never");
}

#[test]
fn each_kind_of_failure_has_its_status() {
    let usage =
        ["send --nonsense", "send hi", "task", "send --media-type a/b hi", "send hi -a a.json"];
    for line in usage {
        Folder::new().call(&format!("{line} -o json")).failed(2, "A2ACLI_ERR_USAGE");
    }
    let silent = Stub::start(|_| Reply::HANG_UP);
    call(&silent, "send hi -o json").failed(3, "A2ACLI_ERR_UNREACHABLE");
    let locked = Stub::agent(card, |_| Reply::new(401, ""));
    call(&locked, "send hi -o json").failed(4, "A2ACLI_ERR_CREDENTIALS_MISSING");
    call(&locked, "send hi -o json --bearer wrong").failed(4, "A2ACLI_ERR_AUTH_FAILED");
    let endless = Stub::agent(card, |_| Reply::result(&task("WORKING", "")));
    call(&endless, "send hi -o json --timeout 300ms").failed(5, "A2ACLI_ERR_TIMEOUT");
    let babbler = Stub::agent(card, |_| Reply::new(200, "<html>"));
    call(&babbler, "send hi -o json").failed(1, "InvalidAgentResponseError");
}

#[test]
fn a_task_that_fails_is_an_outcome_with_a_warning() {
    let mote = Mote::exec("exit 3");
    let ran = Folder::new().call(&format!("send hi -a {}", mote.address));
    assert_has(ran.text(), "State: FAILED\n");
    assert_has(ran.stderr, "warn: the task ended as FAILED");
}

#[test]
fn a_question_comes_with_the_command_that_answers_it() {
    let stub = Stub::agent(card, |_| Reply::result(&task("INPUT_REQUIRED", "")));
    for line in ["send hi", "send hi --stream", "task get t"] {
        let ran = call(&stub, line);
        assert_has(ran.text(), "Task: t\nContext: c\nState: INPUT_REQUIRED\n");
        assert_has(ran.stderr, &format!("mote send -a {} --task-id t ", stub.url()));
    }
}

#[test]
fn an_error_in_a_stream_is_its_last_line() {
    let stub = Stub::agent(streaming_card, |seen| match seen.method() {
        "SendStreamingMessage" => Reply::events(&[
            json!({"task": {"id": "t", "status": {"state": "TASK_STATE_WORKING"}}}),
            json!({"artifactUpdate": {"taskId": "t", "artifact": task("WORKING", "so far")["artifacts"][0]}}),
        ]),
        _ => Reply::error(-32001, "lost"),
    });
    let ran = call(&stub, "send hi --stream -o json");
    ran.failed(1, "TaskNotFoundError");
    assert_eq!(ran.stdout.lines().count(), 3);
    assert!(call(&stub, "send hi --stream").stdout.ends_with("Text:\nso far\n\n"));
}

#[test]
fn control_characters_never_reach_the_terminal() {
    const NOISE: &str = "é\x1b[2J\x07\r\x08\x7f\u{9b}2J\u{a0}";
    let parts = json!([
        {"text": NOISE}, {"data": {NOISE: NOISE}}, {"raw": "", "filename": NOISE, "mediaType": NOISE},
    ]);
    let noisy = json!({
        "id": NOISE, "contextId": NOISE, "metadata": {NOISE: NOISE},
        "status": {
            "state": "TASK_STATE_INPUT_REQUIRED",
            "message": {"messageId": NOISE, "role": "ROLE_AGENT", "parts": parts},
        },
        "artifacts": [{"artifactId": "a", "name": NOISE, "parts": parts}],
    });
    let stub = Stub::agent(
        |url| json!({"name": NOISE, "url": url, "protocolVersion": "1.0", "skills": [{"id": NOISE}]}),
        move |seen| match seen.method() {
            "CancelTask" => Reply::error(-32002, NOISE),
            "ListTasks" => Reply::result(&json!({"tasks": [noisy], "nextPageToken": NOISE})),
            _ => Reply::result(&noisy),
        },
    );
    let lines = [
        "card get",
        "send hi",
        "send hi --stream",
        "task list",
        "task cancel t",
        "task download t",
    ];
    for (line, format) in lines.iter().flat_map(|line| [(line, "text"), (line, "json")]) {
        let ran = call(&stub, &format!("{line} --verbose --debug -o {format}"));
        let shown = ran.stdout + &ran.stderr;
        assert_has(&shown, "[2J");
        assert!(!shown.contains(|c: char| c.is_control() && c != '\n'), "{line}: {shown:?}");
    }
    assert_eq!(call(&stub, "task get t -o json").json()["id"], NOISE);
}
