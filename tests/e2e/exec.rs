//! Commands as agents.

use std::process::Command;

use serde_json::json;

use crate::harness::{
    Folder, Mote, Request, assert_has, eventually, output, parts, said, state, text,
};

/// Starts a grandchild that ignores SIGTERM, notes its pid, and waits.
const STUBBORN: &str = "(trap '' TERM; exec sleep 600) & echo $! > pid; echo started; wait";

fn scripted(script: &str) -> Mote {
    Folder::new()
        .with("agent.sh", script)
        .with("mote.toml", "agents.a = { exec = 'sh agent.sh', io = 'json' }")
        .serve(&[], &[])
}

fn wait_for_end_of(pid: &str) {
    assert!(pid.trim().parse::<u32>().is_ok(), "no pid in {pid:?}");
    // In a container nobody may reap an orphan, and a zombie has ended all the same.
    let running = || {
        Command::new("ps")
            .args(["-o", "stat=", "-p", pid.trim()])
            .output()
            .unwrap()
            .stdout
            .trim_ascii()
            .first()
            .is_some_and(|&state| state != b'Z')
    };
    eventually("the grandchild is gone", || !running());
}

#[test]
fn the_request_in_the_banner_works() {
    let mote = Mote::exec("tr a-z A-Z");
    assert_has(
        &mote.banner,
        &format!("card: http://{}/.well-known/agent-card.json\nmemory ceiling: ", mote.address),
    );
    assert_has(mote.log(), "no auth");
    let sample = mote.banner.rsplit('\'').nth(1).unwrap();
    assert_eq!(output(&mote.request(Request::new("POST /a2a", sample)).result()["task"]), "HELLO");
}

#[test]
fn content_reaches_the_command_only_as_stdin_and_comes_back_whole() {
    let mote = Mote::exec("cat");
    let long = "$(touch pwned) `é` 😀\0\r\n".repeat(50_000);
    let task = mote.send(&text(&long));
    assert!(output(&task) == long && !mote.folder.path("pwned").exists());
    assert_eq!(
        output(&mote.send(&parts(json!([{"text": "a"}, {"data": {"b": 1}}])))),
        "a\n{\"b\":1}"
    );
    assert_eq!(output(&mote.send(&parts(json!([{"raw": "aGk="}])))), "hi");
    for refused in
        [json!([{"url": "https://example.com"}]), json!([{"text": "a"}, {"raw": "aGk="}])]
    {
        assert_eq!(
            mote.request(Request::rpc("SendMessage", &parts(refused))).json()["error"]["code"],
            -32005
        );
    }
}

#[test]
fn output_streams_as_it_comes_with_keep_alives_between() {
    let mote =
        Mote::exec(r"printf 'one \303'; until [ -e go ]; do sleep 0.05; done; printf '\251'");
    let params = text("");
    let mut stream = mote.stream("SendStreamingMessage", &params);
    stream.until(r#""text":"one ""#);
    stream.until(": keep-alive");
    std::fs::write(mote.folder.path("go"), "").unwrap();
    let rest = stream.until("TASK_STATE_COMPLETED");
    assert_has(&rest, r#"{"text":"é"}]},"append":true"#);
    assert_has(&rest, r#""lastChunk":true"#);
    assert_eq!(output(&mote.send(&params)), "one é");
}

#[test]
fn a_failure_keeps_its_output_and_logs_stderr_as_plain_text() {
    let mote = Mote::exec(r"echo partial; printf 'oh \033[2Jno\n' >&2; exit 3");
    let task = mote.send(&text(&"unread ".repeat(100_000)));
    assert_eq!(
        (state(&task), output(&task), said(&task)),
        ("FAILED", "partial\n", "the command failed (exit status: 3)")
    );
    assert_has(mote.log(), r"exec: stderr: oh \u{1b}[2Jno");
}

#[test]
fn binary_output_needs_a_media_type() {
    let command = r"printf '\377\000\001'";
    assert_has(said(&Mote::exec(command).send(&text(""))), "set the agent's `output`");
    let mote = Mote::configured(&format!(
        "[agents.camera]\nexec = {}\noutput = 'image/jpeg'",
        json!(command)
    ));
    assert_eq!(
        mote.send(&text(""))["artifacts"][0]["parts"],
        json!([{"raw": "/wAB", "mediaType": "image/jpeg"}])
    );
}

#[test]
fn cancel_ends_the_whole_group() {
    let mote = Mote::exec(STUBBORN);
    let task = mote.submit(text(""));
    let mut stream = mote.stream("SubscribeToTask", &task);
    stream.until("started");
    assert_eq!(state(&mote.call("CancelTask", &task)), "CANCELED");
    stream.until("TASK_STATE_CANCELED");
    wait_for_end_of(&mote.folder.read("pid"));
}

#[test]
fn a_timeout_ends_the_whole_group() {
    let mote =
        Mote::configured(&format!("[agents.slow]\nexec = {}\ntimeout = '2s'", json!(STUBBORN)));
    assert_has(said(&mote.send(&text(""))), "timeout");
    wait_for_end_of(&mote.folder.read("pid"));
}

#[test]
fn neither_a_turn_nor_mote_leaves_a_child_behind() {
    let mote = Mote::exec("sleep 600 & echo $!");
    wait_for_end_of(output(&mote.send(&text(""))));
    let mut mote = Mote::exec(STUBBORN);
    mote.stream("SendStreamingMessage", &text("")).until("started");
    assert!(mote.stop());
    wait_for_end_of(&mote.folder.read("pid"));
}

#[test]
fn a_full_queue_is_refused_and_the_rest_run_in_order() {
    let mote = Mote::configured(
        "[agents.a]\nexec = 'until [ -e go ]; do sleep 0.05; done; cat >> order'\nconcurrency = 1\nqueue = 2",
    );
    let tasks = ["1", "2", "3"].map(|number| mote.submit(text(number)));
    assert_eq!(
        tasks.each_ref().map(|task| state(&mote.call("GetTask", task)).to_owned()),
        ["WORKING", "SUBMITTED", "SUBMITTED"]
    );
    let refused = mote.request(Request::rpc("SendMessage", &text("4")));
    assert_eq!((refused.status, refused.header("retry-after")), (503, Some("1")));
    std::fs::write(mote.folder.path("go"), "").unwrap();
    eventually("all have run", || mote.folder.read("order") == "123");
}

#[test]
fn endless_output_fails_its_task_and_nothing_else() {
    let mote = Mote::configured(
        "limits = { store = '256 KiB', tasks = 10 }\nagents.a.exec = 'yes $(cat) >&2 & yes'",
    );
    for _ in 0..2 {
        assert_has(said(&mote.send(&text("noise"))), "outgrew its limit");
    }
}

#[test]
fn children_do_not_inherit_secrets() {
    let config = "callers.a.token_env = 'A_TOKEN'\n[agents.a]\nexec = 'env'\nenv.ADDED = 'yes'\npass_env = ['BUZZ_API_TOKEN']";
    let env = [
        ("A_TOKEN", "hidden-1"),
        ("NOSTR_PRIVATE_KEY", "hidden-2"),
        ("A2ACLI_BEARER", "hidden-3"),
        ("BUZZ_API_TOKEN", "passed"),
        ("PLAIN", "kept"),
    ];
    let task = Folder::new()
        .with("mote.toml", config)
        .serve(&[], &env)
        .with_token("hidden-1")
        .send(&text(""));
    assert!(!output(&task).contains("hidden-"));
    for variable in ["ADDED=yes", "BUZZ_API_TOKEN=passed", "PLAIN=kept"] {
        assert_has(output(&task), variable);
    }
}

#[test]
fn a_script_asks_for_input_and_sees_the_conversation() {
    let mote = scripted(
        r#"read -r line; case $line in
        *Which*) printf '{"artifactUpdate":{"artifact":{"parts":[{"data":%s}]}}}' "$line" ;;
        *) printf '\r\n{"statusUpdate":{"status":{"state":"TASK_STATE_INPUT_REQUIRED","message":{"parts":[{"text":"Which?"}]}}}}\r\n' ;;
        esac"#,
    );
    let asked = mote.send(&text("one"));
    assert_eq!((state(&asked), said(&asked)), ("INPUT_REQUIRED", "Which?"));
    let mut answer = text("two");
    answer["message"]["taskId"] = asked["id"].clone();
    let done = mote.send(&answer);
    let seen = &done["artifacts"][0]["parts"][0]["data"];
    assert_eq!(
        (state(&done), &seen["message"], &seen["task"]["history"]),
        ("COMPLETED", &done["history"][2], &done["history"])
    );
}

#[test]
fn a_script_answers_with_a_bare_message() {
    let reply = scripted(r#"echo '{"message":{"parts":[{"text":"hi"}]}}'; sleep 600"#)
        .call("SendMessage", &text(""));
    assert_eq!(
        (&reply["message"]["role"], &reply["message"]["parts"]),
        (&json!("ROLE_AGENT"), &json!([{"text": "hi"}]))
    );
}

#[test]
fn a_bad_line_fails_the_task_and_is_named() {
    assert_has(
        said(&scripted("echo; echo hello").send(&text(""))),
        "line 2 of the command's output: invalid JSON",
    );
    assert_has(
        said(&scripted("echo '{}'").send(&text(""))),
        "one of task, message, statusUpdate and artifactUpdate",
    );
}

#[test]
fn a_command_that_closes_stdout_still_gets_all_its_input() {
    let (mote, long) = (Mote::exec("exec cat > saved"), "x".repeat(1_000_000));
    assert_eq!(state(&mote.send(&text(&long))), "COMPLETED");
    assert_eq!(mote.folder.read("saved").len(), long.len());
}

#[test]
fn a_background_writer_does_not_keep_the_task_working() {
    let task = Mote::exec("while sleep 0.2; do echo .; done & echo ok").send(&text(""));
    assert_eq!((state(&task), output(&task).lines().next()), ("COMPLETED", Some("ok")));
    assert_has(said(&task), "the output is cut short");
}

#[test]
fn a_background_writer_is_read_until_it_falls_silent() {
    let task =
        Mote::exec("for n in 0 1 2 3 4 5 6 7 8 9; do echo $n; sleep 0.2; done &").send(&text(""));
    assert_eq!((state(&task), output(&task).lines().count()), ("COMPLETED", 10));
}

#[test]
fn text_cannot_break_or_reorder_a_line_of_the_log_or_of_a_terminal() {
    let mote = Mote::exec("echo 'a\u{202e}b\u{2028}c' | tee /dev/stderr");
    let send = |flags| mote.folder.call(&format!("send hi -a {}{flags}", mote.address)).stdout;
    assert_has(send(""), r"a\u{202e}b\u{2028}c");
    assert_has(send(" -o json"), r"a\u202eb\u2028c");
    assert_has(mote.log(), r"exec: stderr: a\u{202e}b\u{2028}c");
}
