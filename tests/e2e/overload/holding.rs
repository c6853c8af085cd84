//! Shares of turns and commands, and work that must not wait for what it holds.

use serde_json::json;

use super::CALLERS;
use crate::harness::{Folder, Mote, Request, assert_has, eventually, output, state, text};

#[test]
fn long_commands_leave_another_caller_a_slot_and_a_turn() {
    let mote = Mote::configured(&format!(
        "{CALLERS}\nlimits.processes = 4\nagents.a = {{ exec = 'read -r pause; sleep $pause; echo done', concurrency = 16 }}"
    ));
    let (greedy, polite) = (mote.with_token("greedy"), mote.with_token("polite"));
    let long: Vec<_> = (0..16).map(|_| greedy.submit(text("600"))).collect();
    assert_eq!(output(&polite.send(&text("0"))), "done\n");
    let running = long.iter().filter(|task| state(&greedy.call("GetTask", task)) == "WORKING");
    assert_eq!(running.count(), 3);
}

#[test]
fn waiting_for_a_slot_is_not_running() {
    let mote = Mote::configured(
        "limits.processes = 1\nserver.root = 'a'\nagents.a = { exec = 'cat', timeout = '3s' }\nagents.b.exec = 'sleep 4'",
    );
    let mut params = text("");
    params["configuration"] = json!({"returnImmediately": true});
    mote.request(Request::rpc("SendMessage", &params).at("POST /agents/b/a2a")).result();
    assert_eq!(output(&mote.send(&text("in time"))), "in time");
}

#[test]
fn a_large_message_to_a_remote_agent_completes_or_is_refused_at_once() {
    let far = Mote::configured("agents.a.echo = true");
    let limits = "limits = { request = 800000, buffers = 1600000 }";
    let near = Mote::configured(&format!(
        "{CALLERS}\n{limits}\npeers.far.url = '{}'\nagents.a.remote = 'far'",
        far.address
    ));
    let greedy = near.with_token("greedy");
    let refused = greedy.request(Request::rpc("SendMessage", &text(&"x".repeat(650_000))));
    assert_eq!(refused.status, 413);
    assert_has(refused.body, "limits.buffers");
    for (count, len) in [(1, 590_000), (3, 250_000)] {
        let long = "x".repeat(len);
        let tasks = greedy.send_all(&Vec::from_iter((0..count).map(|_| text(&long))));
        assert!(tasks.iter().all(|task| output(task) == long));
    }
}

#[test]
fn files_that_cannot_fit_together_are_gathered_in_turn() {
    let mote = Mote::configured(
        "limits = { request = 400000, buffers = 800000 }\n\
         agents.a = { exec = 'for n in 1 2 3 4 5 6; do head -c 60000 /dev/zero; sleep 0.05; done', output = 'image/png' }",
    );
    for task in mote.send_all(&[(); 4].map(|()| text(""))) {
        assert_eq!(task["artifacts"][0]["parts"][0]["raw"].as_str().map(str::len), Some(480_000));
    }
}

#[test]
fn the_agent_that_holds_most_is_evicted_first_and_evictions_are_counted() {
    let mote = Mote::configured(
        "limits.store = '4 MiB'\nlimits.tasks = 100\nserver.root = 'talk'\nagents.talk.echo = true\n\
         agents.camera = { exec = 'head -c 500000 /dev/zero', output = 'image/jpeg' }",
    );
    let remembered = json!({"id": mote.send(&text("my name is Ann"))["id"]});
    for _ in 0..12 {
        mote.request(Request::rpc("SendMessage", &text("")).at("POST /agents/camera/a2a")).result();
    }
    assert_eq!(output(&mote.call("GetTask", &remembered)), "my name is Ann");
    let evicted = |agent| mote.metric(&format!(r#"mote_evictions_total{{agent="{agent}"}}"#));
    assert_eq!((evicted("talk"), evicted("camera")), (0, 6));
    assert_has(
        mote.folder.call(&format!("status -a {}", mote.address)).text(),
        "6 tasks, to make room",
    );
}

#[test]
fn commands_and_their_children_end_when_mote_is_killed() {
    let script = "trap '' TERM; mkfifo alive; (exec 3> alive; sleep 600) & wait";
    let mote = Folder::new().serve(&["--exec", script], &[]);
    mote.submit(text(""));
    eventually("the command runs", || mote.folder.path("alive").exists());
    let alive = std::fs::File::open(mote.folder.path("alive")).unwrap();
    // The command's start is not yet the moment at which mote has noted it.
    assert_eq!(mote.metric("mote_turns"), 1);
    mote.signal("KILL");
    let reader = std::thread::spawn(move || std::io::read_to_string(alive));
    eventually("its child has closed the pipe", || reader.is_finished());
}
