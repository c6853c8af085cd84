//! A file that must not be used, and a disk that fills.

use std::fs;

use serde_json::json;

use super::{DATABASE, folder, kill, start};
use crate::harness::{Folder, Mote, Request, assert_has, output, state, text};

/// Where SQLite's header keeps `user_version`.
const USER_VERSION_AT: usize = 63;
const PAGE: usize = 4096;

fn refusal(folder: &Folder) -> String {
    let output = folder.run(&["serve", "--listen", "127.0.0.1:0"]);
    assert_eq!(output.status.code(), Some(2));
    String::from_utf8(output.stderr).unwrap()
}

/// A limit on the size of files fails a write as a full disk does, and needs no privilege.
fn on_a_disk_of(folder: &Folder, blocks: usize) -> Mote {
    folder.clone().start(folder.limited(&format!("trap '' XFSZ; ulimit -f {blocks}")))
}

fn with_tasks() -> Folder {
    let folder = folder("agents.a.echo = true");
    let mote = start(&folder);
    (0..3).for_each(|_| drop(mote.send(&text("saved"))));
    folder
}

#[test]
fn a_second_mote_cannot_open_it() {
    let folder = with_tasks();
    let first = start(&folder);
    assert_has(refusal(&folder), "another process has it open");
    first.send(&text("still here"));
}

#[test]
fn a_damaged_or_newer_file_is_reported_and_left_alone() {
    let folder = with_tasks();
    let whole = fs::read(folder.path(DATABASE)).unwrap();
    let changed =
        |at: usize, bytes: &[u8]| [&whole[..at], bytes, &whole[at + bytes.len()..]].concat();
    let in_a_task = whole.windows(9).position(|window| window == br#""status":"#).unwrap();
    let faults = [
        (b"not a database, though long enough to have a header".repeat(9), "it is damaged"),
        (whole[..PAGE + 100].to_vec(), "it is damaged"),
        (changed(PAGE, &[0xff; 64]), "it is damaged"),
        (changed(in_a_task, b"???"), "is damaged"),
        (changed(USER_VERSION_AT, &[99]), "from a newer mote"),
    ];
    for (bytes, cause) in faults {
        fs::write(folder.path(DATABASE), &bytes).unwrap();
        assert_has(refusal(&folder), cause);
        assert!(fs::read(folder.path(DATABASE)).unwrap() == bytes, "{cause}");
    }
}

#[test]
fn more_than_the_limits_allow_is_reported_and_not_trimmed() {
    let folder = with_tasks();
    let config = folder.read("mote.toml");
    assert_has(
        refusal(&folder.clone().with("mote.toml", format!("limits.tasks = 2\n{config}"))),
        "holds more than limits.store and limits.tasks allow",
    );
    assert_eq!(
        start(&folder.with("mote.toml", config)).call("ListTasks", &json!({}))["totalSize"],
        3
    );
}

#[test]
fn a_full_disk_refuses_new_work_and_serves_reads() {
    let folder = folder("agents.a.exec = 'echo run >> runs'");
    let mote = on_a_disk_of(&folder, 400);
    let saved = mote.send(&text("small"));
    let refused = mote.request(Request::rpc("SendMessage", &text(&"x".repeat(1_000_000))));
    assert_eq!(refused.status, 503);
    assert_has(refused.body, "cannot write to its disk");
    assert_eq!(mote.call("ListTasks", &json!({}))["tasks"][0]["id"], saved["id"]);
    assert_eq!(mote.call("GetTask", &json!({"id": saved["id"]})), saved);
    crate::harness::eventually("it saves again", || mote.log().contains("being saved again"));
    assert_has(mote.log(), "cannot save tasks");
    mote.send(&text("small again"));
    assert_eq!(folder.read("runs").lines().count(), 2);
}

#[test]
fn an_answer_too_large_for_the_disk_holds_up_no_other_task_now_or_after_a_restart() {
    let folder = folder("agents.a.exec = 'read -r bytes; yes | head -c $bytes'");
    let mote = on_a_disk_of(&folder, 4000);
    let large = mote.submit(text("6000000"));
    crate::harness::eventually("it has failed to save", || {
        mote.log().contains("cannot save tasks")
    });
    assert_has(mote.request(Request::rpc("GetTask", &large)).body, "cannot write to its disk");
    (0..3).for_each(|_| assert_eq!(output(&mote.send(&text("40000"))).len(), 40_000));
    kill(mote);

    let mote = on_a_disk_of(&folder, 4000);
    assert_eq!(state(&mote.call("GetTask", &large)), "FAILED");
    assert_eq!(output(&mote.send(&text("600000"))).len(), 600_000);
}

#[test]
fn the_log_stays_short_whatever_the_size_of_a_task() {
    let folder = folder("agents.a.echo = true");
    let mote = start(&folder);
    mote.send(&text(&"x".repeat(5_000_000)));
    assert!(folder.path("state/mote.db-wal").metadata().unwrap().len() < 2_000_000);
}
