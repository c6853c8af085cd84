//! Coming back.

use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::{DATABASE, folder, kill, start};
use crate::harness::{
    Folder, Reply, Stub, assert_has, eventually, output, parts, said, state, text,
};

/// Notes each run. It asks once, waits for a file, answers directly, or completes.
const AGENT: &str = r#"
line=$(cat); echo run >> runs
case $line in
*Which*) echo '{"artifactUpdate":{"artifact":{"parts":[{"text":"answered"}]}}}' ;;
*'"ask"'*) echo '{"statusUpdate":{"status":{"state":"TASK_STATE_INPUT_REQUIRED","message":{"parts":[{"text":"Which?"}]}}}}' ;;
*'"hang"'*) while [ -e runs ]; do sleep 0.1; done ;;
*'"direct"'*) echo '{"message":{"parts":[{"text":"hi"}]}}' ;;
esac
"#;

fn scripted(config: &str) -> Folder {
    folder(&format!("{config}\nagents.a = {{ exec = 'sh agent.sh', io = 'json' }}"))
        .with("agent.sh", AGENT)
}

#[test]
fn finished_tasks_come_back_whole_in_order_and_private() {
    let folder = folder("agents.a.echo = true");
    let (mote, all) = (start(&folder), json!({"includeArtifacts": true}));
    mote.send(&parts(json!([{"text": "é😀\n"}, {"data": [1], "metadata": {"k": 1}}, {"raw": "AAE=", "filename": "f"}])));
    mote.send(&text(&"large ".repeat(300_000)));
    let before = mote.call("ListTasks", &all);
    for (path, mode) in [("state", 0o700), (DATABASE, 0o600), ("state/mote.db-wal", 0o600)] {
        assert_eq!(
            folder.path(path).metadata().unwrap().permissions().mode() & 0o777,
            mode,
            "{path}"
        );
    }
    kill(mote);
    assert!(start(&folder).call("ListTasks", &all) == before);
}

#[test]
fn a_running_task_fails_a_waiting_one_goes_on_and_no_retry_runs_again() {
    let folder = scripted("");
    let mote = start(&folder);
    let (hang, direct, mut ask) = (text("hang"), text("direct"), text("ask"));
    ask["message"]["contextId"] = json!("named");
    let (running, reply, asked) =
        (mote.submit(hang.clone()), mote.call("SendMessage", &direct), mote.send(&ask));
    eventually("all three have run", || folder.read("runs").lines().count() == 3);
    kill(mote);

    let mote = start(&folder);
    assert_has(
        said(&mote.call("GetTask", &running)),
        "the node stopped while the task was running",
    );
    assert_eq!(
        (&mote.send(&hang)["id"], mote.call("SendMessage", &direct), mote.send(&ask)),
        (&running["id"], reply, asked.clone())
    );
    let mut answer = text("this one");
    answer["message"]["taskId"] = asked["id"].clone();
    let done = mote.send(&answer);
    assert_eq!((state(&done), output(&done)), ("COMPLETED", "answered"));
    kill(mote);
    assert_eq!(start(&folder).send(&answer), done);
    assert_eq!(folder.read("runs").lines().count(), 4);
}

#[test]
fn an_undelivered_push_is_sent_after_a_restart() {
    let is_up = Arc::new(AtomicBool::new(false));
    let up = Arc::clone(&is_up);
    let receiver =
        Stub::start(move |_| Reply::new(if up.load(Ordering::Relaxed) { 200 } else { 500 }, ""));
    let folder =
        folder(&format!("outbound.allow = ['{}']\nagents.a.echo = true", receiver.address()));
    let (mote, mut params) = (start(&folder), text("news"));
    params["configuration"] =
        json!({"taskPushNotificationConfig": {"url": receiver.url(), "token": "t"}});
    let task = mote.send(&params);
    kill(mote);

    is_up.store(true, Ordering::Relaxed);
    let _mote = start(&folder);
    let whole = || receiver.seen().into_iter().find(|seen| seen.body["task"] == task);
    eventually("the task is posted", || whole().is_some());
    assert_eq!(whole().unwrap().header("x-a2a-notification-token"), Some("t"));
}

#[test]
fn eviction_deletes_so_the_file_is_bounded() {
    let folder = folder("limits = { tasks = 4, store = '256 KiB' }\nagents.a.echo = true");
    let mut mote = start(&folder);
    (0..60).for_each(|_| drop(mote.send(&text(&"x".repeat(20_000)))));
    assert!(mote.stop());
    assert!(folder.path(DATABASE).metadata().unwrap().len() < 400_000);
    assert_eq!(start(&folder).call("ListTasks", &json!({}))["totalSize"], 4);
}

#[test]
fn the_tasks_of_an_agent_that_left_the_config_wait_for_its_return() {
    let folder = folder("agents.a.echo = true");
    let task = start(&folder).send(&text("kept"));
    let config = folder.read("mote.toml");
    let other = start(&folder.clone().with("mote.toml", config.replace("agents.a", "agents.b")));
    assert_has(other.log(), "1 saved tasks belong to callers or agents that are not in the config");
    other.send(&text("meanwhile"));
    drop(other);
    assert_eq!(
        start(&folder.with("mote.toml", config)).call("GetTask", &json!({"id": task["id"]})),
        task
    );
}

/// Every schema version has such a file, made by the mote of its day and never made again.
#[test]
fn a_version_1_database_opens() {
    let folder = scripted("callers.laptop.token = 't'");
    std::fs::create_dir(folder.path("state")).unwrap();
    let mote = start(&folder.with(DATABASE, include_bytes!("v1.db")));
    let laptop = mote.with_token("t");
    let tasks = laptop.call("ListTasks", &json!({}))["tasks"].take();
    assert_eq!([0, 1, 2].map(|at| state(&tasks[at])), ["FAILED", "INPUT_REQUIRED", "COMPLETED"]);
    assert_eq!(tasks[2]["history"][0]["parts"], json!([{"text": "é"}, {"data": {"n": 1}}]));
    let webhooks =
        laptop.call("ListTaskPushNotificationConfigs", &json!({"taskId": tasks[1]["id"]}));
    assert_eq!(webhooks["configs"][0]["token"], "hook-token");
    let retry = json!({"message": {"messageId": "asks", "contextId": "named", "role": "ROLE_USER", "parts": [{"text": "ask"}]}});
    assert_eq!(laptop.send(&retry)["id"], tasks[1]["id"]);
}
