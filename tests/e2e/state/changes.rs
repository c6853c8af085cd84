//! The disk takes what changed.

use serde_json::{Value as Json, json};

use super::{DATABASE, folder, kill, start};
use crate::harness::{Folder, Mote, state, text};

fn printing(lines: &[Json]) -> Folder {
    let lines = String::from_iter(lines.iter().map(|line| format!("{line}\n")));
    folder("agents.a = { exec = 'cat lines', io = 'json' }").with("lines", lines)
}

fn status(state: &str, words: &str) -> Json {
    json!({"statusUpdate": {"status": {"state": format!("TASK_STATE_{state}"), "message": {"parts": [{"text": words}]}}}})
}

fn answer(mote: &Mote, task: &Json, words: &str) -> Json {
    let mut params = text(words);
    params["message"]["taskId"] = task["id"].clone();
    mote.send(&params)
}

/// Every kind of change, with enough bytes that it is saved in pieces.
fn eventful() -> Folder {
    let chunk = |id, parts: Json, append| json!({"artifactUpdate": {"artifact": {"artifactId": id, "parts": parts}, "append": append}});
    let described = json!({"artifactId": "a", "name": "A", "metadata": {"k": null}, "parts": [{"text": "é\n"}]});
    printing(&[
        json!({"task": {"status": {}, "metadata": {"m": [1, "]"]}, "artifacts": [described]}}),
        chunk("a", json!([{"text": "\"".repeat(40_000)}]), true),
        chunk("a", json!([{"data": 1}, {"text": "x", "mediaType": "text/csv"}]), true),
        chunk("a", json!([{"text": "y", "mediaType": "text/csv"}]), true),
        status("WORKING", "half way"),
        chunk("b", json!([{"text": "old"}]), false),
        chunk("b", json!([{"raw": "AAE=", "filename": "f"}]), false),
        chunk("log", json!([{"text": "again "}]), true),
        status("INPUT_REQUIRED", "More?"),
    ])
}

#[test]
fn a_task_of_many_turns_and_restarts_comes_back_as_it_was() {
    let folder = eventful();
    let mut mote = start(&folder);
    let mut task = mote.send(&text("first"));
    for _ in 0..3 {
        kill(mote);
        mote = start(&folder);
        assert!(mote.call("GetTask", &json!({"id": task["id"]})) == task);
        answer(&mote, &task, "more");
        task = answer(&mote, &task, "and more");
    }
    assert_eq!(task["history"].as_array().unwrap().len(), 20);
}

#[test]
fn the_view_for_people_shows_a_task_as_callers_see_it() {
    let folder = eventful();
    let mut mote = start(&folder);
    let task = answer(&mote, &mote.send(&text("first")), "more");
    assert!(mote.stop());
    let database = rusqlite::Connection::open(folder.path(DATABASE)).unwrap();
    let shown: String =
        database.query_row("SELECT task FROM tasks_json", [], |row| row.get(0)).unwrap();
    assert!(
        serde_json::from_str::<Json>(&shown).unwrap() == task,
        "{:.2000}",
        shown.replace("\\\"", "")
    );
}

#[test]
fn a_long_context_is_not_written_with_every_message() {
    let (folder, mut params) = (printing(&vec![status("WORKING", ""); 5000]), text("go"));
    params["message"]["contextId"] = json!("c".repeat(256));
    let mut mote = start(&folder);
    let task = mote.send(&params);
    assert!(mote.stop());
    assert!(
        folder.path(DATABASE).metadata().unwrap().len() < task.to_string().len() as u64 * 2 / 3
    );
    assert!(start(&folder).call("GetTask", &json!({"id": task["id"]})) == task);
}

#[test]
fn a_late_turn_writes_no_more_than_an_early_one_and_an_idle_request_nothing() {
    let folder = printing(&[status("INPUT_REQUIRED", &"q".repeat(1000))]);
    let mote = start(&folder);
    let (task, log) = (mote.send(&text("first")), folder.path("state/mote.db-wal"));
    let logged_by = |work: &dyn Fn()| {
        let before = log.metadata().unwrap().len();
        work();
        log.metadata().unwrap().len() - before
    };
    let ten_turns = || {
        (0..10).for_each(|_| {
            assert_eq!(state(&answer(&mote, &task, &"a".repeat(1000))), "INPUT_REQUIRED")
        })
    };
    let written = [(); 5].map(|()| logged_by(&ten_turns));
    assert!(0 < written[4] && written[4] < written[1] * 3 / 2, "{written:?}");
    let absent = json!({"taskId": task["id"], "id": "absent"});
    assert_eq!(logged_by(&|| drop(mote.call("DeleteTaskPushNotificationConfig", &absent))), 0);
}
