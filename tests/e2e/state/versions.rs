//! Files that earlier releases wrote.

use std::process::Stdio;

use serde_json::{Value as Json, json};

use super::restart::scripted;
use super::{DATABASE, kill, start};
use crate::harness::{Folder, Mote, Request, output, state, text};

/// Each schema version has a file, made by the mote of its day and never made again.
const FILES: [&[u8]; 2] = [include_bytes!("v1.db"), include_bytes!("v2.db")];

fn holding(file: &[u8]) -> Folder {
    let folder = scripted("callers.laptop.token = 't'");
    std::fs::create_dir(folder.path("state")).unwrap();
    folder.with(DATABASE, file)
}

fn tasks(mote: &Mote) -> Json {
    mote.with_token("t").call("ListTasks", &json!({"includeArtifacts": true}))["tasks"].take()
}

#[test]
fn every_version_opens_and_goes_on() {
    for file in FILES {
        let folder = holding(file);
        let mote = start(&folder);
        let (laptop, before) = (mote.with_token("t"), tasks(&mote));
        assert_eq!(
            [0, 1, 2].map(|at| state(&before[at])),
            ["FAILED", "INPUT_REQUIRED", "COMPLETED"]
        );
        assert_eq!(before[2]["history"][0]["parts"], json!([{"text": "é"}, {"data": {"n": 1}}]));
        let webhooks =
            laptop.call("ListTaskPushNotificationConfigs", &json!({"taskId": before[1]["id"]}));
        assert_eq!(webhooks["configs"][0]["token"], "hook-token");
        let retry = json!({"message": {"messageId": "asks", "contextId": "named", "role": "ROLE_USER", "parts": [{"text": "ask"}]}});
        assert_eq!(laptop.send(&retry)["id"], before[1]["id"]);

        let hook = json!({"taskId": before[1]["id"], "id": webhooks["configs"][0]["id"]});
        laptop.call("DeleteTaskPushNotificationConfig", &hook);
        let mut answer = text(&"long ".repeat(20_000));
        answer["message"]["taskId"] = before[1]["id"].clone();
        assert_eq!(output(&laptop.send(&answer)), "answered");
        let after = tasks(&mote);
        kill(mote);
        assert!(tasks(&start(&folder)) == after);
    }
}

#[test]
fn a_version_2_task_in_pieces_is_whole() {
    let task = &tasks(&start(&holding(FILES[1])))[3];
    assert_eq!(task["history"][0]["parts"][0]["text"], "pieces ".repeat(6000));
}

#[test]
fn a_migration_that_is_killed_loses_nothing() {
    let settled = tasks(&start(&holding(FILES[0])))[2].take();
    for micros in (0..20).map(|step| step * 1500) {
        let folder = holding(FILES[0]);
        let mut command = folder.command(&["serve", "--listen", "127.0.0.1:0"]);
        let mut doomed = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(std::time::Duration::from_micros(micros));
        doomed.kill().and_then(|()| doomed.wait()).unwrap();
        let after = tasks(&start(&folder));
        assert_eq!((after.as_array().unwrap().len(), &after[2]), (3, &settled));
    }
}

#[test]
fn on_a_full_disk_a_version_1_file_is_served_and_migrated_later() {
    let folder = holding(FILES[0]);
    let full =
        folder.clone().start_logging(folder.limited("trap '' XFSZ; ulimit -f 1"), Stdio::null());
    let listed = || tasks(&full).as_array().unwrap().clone();
    let settled = listed().pop().unwrap();
    assert_eq!(state(&settled), "COMPLETED");
    assert_eq!(
        full.with_token("t").request(Request::rpc("SendMessage", &text("no room"))).status,
        503
    );
    kill(full);
    assert!(std::fs::read(folder.path(DATABASE)).unwrap() == FILES[0]);
    assert_eq!(tasks(&start(&folder))[2], settled);
}
