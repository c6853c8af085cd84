//! Commands that delegate with `mote send`, and what they are trusted with.

use serde_json::json;

use crate::harness::{
    Endpoint, Folder, Mote, Request, assert_has, eventually, output, state, text,
};

/// In its commands, `$MOTE` runs mote.
pub(super) fn node(config: &str) -> Mote {
    Folder::new().with("mote.toml", config).serve(&[], &[("MOTE", &Folder::program())])
}

/// A command that passes its input to `delegate`, and prints the task or the error.
pub(super) fn pass_to(delegate: &str) -> String {
    format!("delegates = ['{delegate}']\nexec = '$MOTE send -a {delegate} -o json 2>&1 || true'")
}

#[test]
fn a_child_holds_only_its_own_token_and_only_during_its_turn() {
    let lab =
        Mote::configured("callers.pi.token = 'secret-of-lab'\nagents.lab.exec = 'tr a-z A-Z'");
    let config = format!(
        "callers.ann.token_env = 'ANN'\npeers.lab = {{ url = '{}', token_env = 'LAB' }}\n\
        server.root = 'boss'\n\
        agents.bot.chat = {{ url = 'http://127.0.0.1:1', model = 'm', key_env = 'KEY' }}\n\
        [agents.boss]\ndelegates = ['lab']\nexec = 'env >env; $MOTE send -a lab'",
        lab.address
    );
    let secrets = [("ANN", "secret-of-ann"), ("LAB", "secret-of-lab"), ("KEY", "secret-of-model")];
    let program = Folder::program();
    let env = [&secrets[..], &[("MOTE", &program)]].concat();
    let mote = Folder::new().with("mote.toml", config).serve(&[], &env);
    assert_has(output(&mote.with_token("secret-of-ann").send(&text("hi"))), "HI");

    let env = mote.folder.read("env");
    assert!(!env.contains("secret-of-"), "{env}");
    let variable = |name| env.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    let gateway = Endpoint::new(variable("MOTE_NODE=http://").parse().unwrap());
    let token = variable("MOTE_NODE_TOKEN=");
    for (door, path) in [(gateway, "POST /agents/lab/a2a"), (*mote, "POST /a2a")] {
        let send = Request::rpc("SendMessage", &text("late")).at(path);
        assert_eq!(
            door.request(send.with("Authorization", &format!("Bearer {token}"))).status,
            401
        );
    }
    assert!(!mote.log().contains(token));
}

#[test]
fn a_child_may_call_its_delegates_and_no_others() {
    let mote = node(
        "server.root = 'boss'\nagents.friend.echo = true\nagents.private.exec = 'touch ran'\n\
        [agents.boss]\ndelegates = ['friend']\nexec = '. ./script 2>&1 || true'",
    );
    let run = |script: &str| {
        mote.folder.clone().with("script", script);
        output(&mote.send(&text("hi"))).to_owned()
    };
    assert_has(run("$MOTE send -a friend hello"), "hello");
    assert_has(run("$MOTE send -a private hello"), "only its delegates, by name: friend");
    // The node decides, whatever the child believes.
    assert_has(run("MOTE_DELEGATES=private $MOTE send -a private hello"), "error:");
    assert!(!mote.folder.path("ran").exists());
}

#[test]
fn cancel_reaches_the_leaves_on_another_node() {
    let far = node(&format!(
        "server.root = 'branch'\n[agents.branch]\n{}\n\
        [agents.leaf]\nexec = 'trap \"touch ended\" TERM; touch started; sleep 600 & wait'",
        pass_to("leaf")
    ));
    let near = node(&format!(
        "server.root = 'root'\npeers.far.url = '{}'\n[agents.root]\n{}\n[agents.trunk]\n{}",
        far.address,
        pass_to("trunk"),
        pass_to("far")
    ));
    let task = near.submit(text("grow"));
    eventually("the leaf runs", || far.folder.path("started").exists());
    assert_eq!(state(&near.call("CancelTask", &task)), "CANCELED");
    eventually("the leaf is stopped", || far.folder.path("ended").exists());
    for (node, agent) in [(&near, "trunk"), (&near, "far"), (&far, "branch"), (&far, "leaf")] {
        eventually(agent, || node.log().contains(&format!("agent={agent} state=CANCELED")));
    }
    assert_has(far.log(), " asker=trunk@");
}

#[test]
fn a_task_that_fails_cancels_what_it_delegated() {
    let mote = node(
        "server.root = 'boss'\nagents.slow.exec = 'sleep 600'\n\
        [agents.boss]\ndelegates = ['slow']\nexec = '$MOTE send -a slow --async; exit 1'",
    );
    assert_eq!(state(&mote.send(&text("hi"))), "FAILED");
    eventually("it is cancelled", || mote.log().contains("agent=slow state=CANCELED"));
}

#[test]
fn the_node_runs_no_more_commands_than_its_limit() {
    // `mkdir` fails if another is between it and `rmdir`.
    let alone = "exec = 'mkdir busy && sleep 0.1 && rmdir busy'";
    let mote = node(&format!(
        "limits.processes = 1\nserver.root = 'a'\nagents.a.{alone}\nagents.b.{alone}"
    ));
    let send = |agent| {
        let send =
            Request::rpc("SendMessage", &text("hi")).at(&format!("POST /agents/{agent}/a2a"));
        mote.request(send).result()["task"]["status"]["state"].clone()
    };
    std::thread::scope(|scope| {
        for sent in ["a", "b", "a", "b"].map(|agent| scope.spawn(move || send(agent))) {
            assert_eq!(sent.join().unwrap(), json!("TASK_STATE_COMPLETED"));
        }
    });
}
