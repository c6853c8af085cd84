//! Where an answer is, and how it is framed.

use serde_json::{Value as Json, json};

use super::ways::assert_shown_once;
use super::{
    artifact, call, chunk, envelope, message, methods, opening, remembered, server, storing, task,
    update,
};
use crate::harness::{Folder, Reply, Stub, assert_has, output};

fn completed(answer: &str) -> Json {
    task("COMPLETED", None, &[artifact("a", answer)])
}

fn silent_stream() -> Vec<Json> {
    vec![opening(), update("COMPLETED", None)]
}

#[test]
fn an_artifact_that_is_streamed_and_never_stored() {
    let events =
        vec![opening(), chunk("a", "po", false), chunk("a", "ng", true), update("COMPLETED", None)];
    let formal = task("COMPLETED", Some("Task completed successfully"), &[]);
    for stored in [formal, Json::Null] {
        assert_shown_once(&server(events.clone(), stored).url(), "pong");
    }
}

#[test]
fn an_artifact_that_is_stored_and_never_streamed() {
    assert_shown_once(&server(silent_stream(), completed("pong")).url(), "pong");
    let half = vec![opening(), chunk("a", "po", false), update("COMPLETED", None)];
    assert_shown_once(&server(half, completed("pong")).url(), "pong");
}

#[test]
fn an_answer_that_is_only_in_the_history() {
    let stub = server(silent_stream(), remembered("COMPLETED", &["pong"]));
    assert_shown_once(&stub.url(), "pong");
    for line in ["send ping --no-stream", "send ping --async", "task get t", "task get t --wait"] {
        assert_has(call(&stub, line).text(), "Artifact: answer\nText:\npong\n");
    }
    let short = call(&stub, "task get t --history 1 -o json").json();
    assert_eq!((output(&short), short["history"].as_array().unwrap().len()), ("pong", 1));
}

#[test]
fn a_question_or_a_reason_that_is_only_in_the_history() {
    for state in ["INPUT_REQUIRED", "FAILED"] {
        let stub =
            server(vec![opening(), update(state, None)], remembered(state, &["Which city?"]));
        assert_shown_once(&stub.url(), "Which city?");
    }
}

#[test]
fn a_question_that_is_streamed_as_an_artifact_and_never_stored() {
    let events = vec![opening(), chunk("i", "Which city?", false), update("INPUT_REQUIRED", None)];
    assert_shown_once(&server(events, remembered("INPUT_REQUIRED", &[])).url(), "Which city?");
}

#[test]
fn an_answer_in_messages_that_share_an_id() {
    let pieces = ["po", "ng"].map(|piece| json!({"message": message("m", piece)}));
    assert_shown_once(&server(pieces.to_vec(), Json::Null).url(), "pong");
}

#[test]
fn an_answer_in_working_statuses_that_grow() {
    let said = ["po", "pon", "pong", "pong"].map(|it| update("WORKING", Some(it)));
    let events = [&[opening()][..], &said, &[update("COMPLETED", None)]].concat();
    assert_shown_once(&server(events, task("COMPLETED", None, &[])).url(), "pong");
}

#[test]
fn an_answer_that_is_given_in_every_place_at_once() {
    let said = Some("pong");
    let events = vec![
        opening(),
        update("WORKING", said),
        chunk("a", "pong", false),
        update("COMPLETED", said),
    ];
    let stored = task("COMPLETED", said, &[artifact("stored", "pong")]);
    assert_shown_once(&server(events, stored).url(), "pong");
}

#[test]
fn a_stream_in_any_framing() {
    let events = [opening(), chunk("a", "pong", false), update("COMPLETED", None)];
    let each = |frame: fn(String) -> String| events.iter().map(envelope).map(frame).collect();
    for (kind, body) in [
        ("application/x-ndjson", each(|event| event + "\n")),
        ("application/json", json!(events).to_string()),
        ("text/event-stream", each(|event| format!("data: {event}\r\n"))),
        ("text/plain", each(|event| format!("data: {event}\n\n")) + "data: [DONE]\n\n"),
    ] as [(_, String); 4]
    {
        let stub = storing(move || Reply::new(200, &body).with("Content-Type", kind), Json::Null);
        assert_shown_once(&stub.url(), "pong");
    }
}

#[test]
fn a_last_event_without_its_blank_line_is_sent_once() {
    let body = format!("data: {}", envelope(&json!({"task": completed("pong")})));
    let reply = move || Reply::new(200, &body).with("Content-Type", "text/event-stream");
    let stub = storing(reply, Json::Null);
    assert_has(call(&stub, "send ping").text(), "pong");
    assert_eq!(methods(&stub), ["SendStreamingMessage"]);
}

#[test]
fn a_message_that_is_cut_between_its_pieces_is_an_error() {
    let first = envelope(&json!({"message": message("m", "po")}));
    let body = format!("data: {first}\n\ndata: {}", &first[..20]);
    let stub = storing(move || Reply::new(200, &body), Json::Null);
    let error = call(&stub, "send ping -o json").failed(3, "A2ACLI_ERR_UNREACHABLE");
    assert_has(&error["hint"], "cut short");
}

#[test]
#[ignore = "it waits for 30 s"]
fn a_message_that_stalls_within_a_piece_is_an_error() {
    let first = envelope(&json!({"message": message("m", "po")}));
    let body = format!("data: {first}\n\ndata: {}", &first[..20]);
    let unfinished = move || Reply::new(200, &body).with("Connection", "keep-alive");
    let stub = storing(unfinished, Json::Null);
    let ran = Folder::new().command(&["send", "-a", &stub.url(), "ping"]).output().unwrap();
    assert_eq!((ran.status.success(), &ran.stdout[..]), (false, &b""[..]));
    assert_has(String::from_utf8_lossy(&ran.stderr), "stalled within an event");
}

#[test]
fn a_completed_task_whose_answer_cannot_be_got_is_an_error() {
    let stub = Stub::agent(super::card, |seen| match seen.method() {
        "GetTask" => Reply::error(-32603, "the store is down"),
        _ => Reply::events(&silent_stream()),
    });
    assert_has(call(&stub, "send ping -o json").failed(1, "InternalError"), "the store is down");
}

#[test]
fn misspelt_cards_states_and_roles_are_read_as_they_are_meant() {
    let card = |url: &str| json!({"name": "old", "url": url, "preferredTransport": "REST"});
    let stub = Stub::agent(card, |seen| {
        assert_eq!(seen.line, "POST /v1/message:send");
        let said = json!({"role": "assistant", "content": [{"text": "pong"}]});
        Reply::new(
            200,
            json!({"task": {"id": "t", "status": {"state": "Completed", "message": said}}}),
        )
    });
    assert_shown_once(&stub.url(), "pong");

    let stub = Stub::agent(
        |_| json!({"name": "lost", "url": null}),
        |seen| {
            assert_eq!(seen.method(), "message/send");
            let said = json!({"role": "agent", "parts": [{"kind": "text", "text": "pong"}]});
            Reply::result(
                &json!({"kind": "task", "id": "t", "status": {"state": "COMPLETED", "message": said}}),
            )
        },
    );
    assert_has(call(&stub, &format!("send ping --endpoint {}", stub.url())).text(), "pong");
    let error = call(&stub, "send ping -o json").failed(1, "A2ACLI_ERR_CARD_INVALID");
    assert_has(&error["hint"], "--endpoint");
}

#[test]
fn a_final_event_of_a_task_that_works_for_good_is_reported() {
    let mut last = update("WORKING", Some("That is all"));
    last["statusUpdate"]["final"] = json!(true);
    let stub = server(vec![opening(), last], task("WORKING", None, &[]));
    let ran = call(&stub, "send ping -o json");
    assert_has(&ran.failed(1, "InvalidAgentResponseError")["message"], "That is all");
    assert_has(&ran.stderr, "still working; polling");
    assert_has(&ran.stderr, "--wait t");
}

/// The answer, and then the last message, of a task that says all but the last of these as it works.
fn said_in_statuses(texts: &[&str]) -> (String, Json) {
    let (last, earlier) = texts.split_last().unwrap();
    let remarks = earlier.iter().enumerate().map(|(at, text)| {
        let mut remark = update("WORKING", Some(text));
        remark["statusUpdate"]["status"]["message"]["messageId"] = json!(at.to_string());
        remark
    });
    let end = update("COMPLETED", Some(*last).filter(|last| !last.is_empty()));
    let stub = server([opening()].into_iter().chain(remarks).chain([end]).collect(), Json::Null);
    let task = call(&stub, "send ping -o json").json()["task"].take();
    (output(&task).to_owned(), task["status"]["message"]["parts"][0]["text"].clone())
}

#[test]
fn statuses_are_joined_as_they_were_meant() {
    let row = "0,0,0,0,0,0,0,0,0,0\n";
    for (texts, answer, last) in [
        (&["It is 42", "Task abc123 completed successfully"][..], "It is 42", None),
        (&["It is 42", "Request processed."], "It is 42", None),
        (&["Checking the disk", "OK"], "Checking the disk", Some("OK")),
        (&["Do not", " open the", " valve"], "Do not open the valve", None),
        (&["Do ", "not ", "open"], "Do not open", None),
        (&["It ", "is ", "42", "It is 42", ""], "It is 42", None),
        (&["It ", "is ", "It is 42", ""], "It is 42", None),
        (&["Thinking...", "It", "It is", "It is 42", ""], "Thinking...\nIt is 42", None),
        (&[row, row, ""], &row.repeat(2), None),
    ] {
        assert_eq!(said_in_statuses(texts), (answer.to_owned(), json!(last)), "{texts:?}");
    }
}

#[test]
fn an_empty_last_chunk_that_forgets_to_append_erases_nothing() {
    let events = vec![
        opening(),
        chunk("a", "pong", false),
        chunk("a", "", false),
        update("COMPLETED", None),
    ];
    assert_shown_once(&server(events, Json::Null).url(), "pong");
}

#[test]
fn an_artifact_that_begins_like_another_is_not_taken_for_it() {
    let events = vec![opening(), chunk("width", "12", false), update("COMPLETED", None)];
    let stub = server(events, task("COMPLETED", None, &[artifact("height", "120")]));
    let task = call(&stub, "send ping -o json").json()["task"].take();
    assert_eq!(task["artifacts"], json!([artifact("width", "12"), artifact("height", "120")]));
}

#[test]
fn a_draft_that_is_only_stored_comes_with_its_question() {
    let (asks, draft) = (Some("Approve?"), [artifact("a", "the draft")]);
    let stub = server(
        vec![opening(), update("INPUT_REQUIRED", asks)],
        task("INPUT_REQUIRED", asks, &draft),
    );
    assert_shown_once(&stub.url(), "the draft");
}

#[test]
fn a_later_turns_answer_is_not_hidden_by_an_earlier_artifact() {
    let mut stored = remembered("COMPLETED", &["Approve?", "yes", "FINAL"]);
    stored["history"][2]["role"] = json!("ROLE_USER");
    stored["artifacts"] = json!([artifact("a", "draft")]);
    let stub = server(Vec::new(), stored);
    for line in ["task get t", "send yes --task-id t --no-stream"] {
        assert_has(call(&stub, line).text(), "Message:\nFINAL\n");
    }
}
