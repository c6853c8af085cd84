//! Loops, mutual calls and fan-out.

use serde_json::{Value as Json, json};

use super::children::{node, pass_to};
use super::model::team_player;
use crate::harness::{Folder, Mote, Request, Stub, assert_has, eventually, output, state, text};

const CHAIN: &str = "urn:a2a-mote:extension:delegation:v1";

/// Two nodes, each with one agent and with the other as the peer `other`.
fn pair(agent: &str) -> [Mote; 2] {
    let config = |address: String| format!("peers.other.url = '{address}'\n[agents.one]\n{agent}");
    // The first learns the second's address by a reload, before it has called anyone.
    let first = node(&config("127.0.0.1:1".to_owned()));
    let second = node(&config(first.address.to_string()));
    first.folder.clone().with("mote.toml", config(second.address.to_string()));
    first.signal("HUP");
    eventually("it reloads", || first.log().contains("reloaded"));
    [first, second]
}

/// Once `meeting` shows that both have begun, each asks `delegate`, which just answers.
fn calls_back(delegate: &str, meeting: &Folder) -> String {
    format!(
        "concurrency = 1\ndelegates = ['{delegate}']\nexec = '''\n\
        [ \"$(cat)\" = start ] || {{ echo pong; exit; }}\n\
        cd {}; touch $$\n\
        until [ $(ls | wc -l) = 2 ]; do sleep 0.02; done\n\
        $MOTE send -a {delegate} ping'''",
        meeting.path("").display()
    )
}

fn assert_both_finish(sends: [(&Mote, &str); 2]) {
    let send = |(node, agent): (&Mote, &str)| {
        let send = Request::rpc("SendMessage", &text("start"));
        node.request(send.at(&format!("POST /agents/{agent}/a2a"))).result()["task"].take()
    };
    std::thread::scope(|scope| {
        for sent in sends.map(|to| scope.spawn(move || send(to))) {
            assert_has(output(&sent.join().unwrap()), "pong");
        }
    });
}

#[test]
fn a_loop_across_two_nodes_is_refused() {
    let [first, second] = pair(&pass_to("other").replace("exec = '", "exec = 'echo >>runs; "));
    assert_has(output(&first.send(&text("round"))), "delegation refused: a loop");
    assert_eq!([first.folder.read("runs"), second.folder.read("runs")], ["\n", "\n"]);
}

#[test]
fn a_loop_within_a_node_is_refused() {
    let (a, b) = (pass_to("b"), pass_to("a"));
    let mote = node(&format!("server.root = 'a'\n[agents.a]\n{a}\n[agents.b]\n{b}"));
    assert_has(output(&mote.send(&text("round"))), "delegation refused: a loop");
}

#[test]
fn two_agents_that_call_each_other_at_once_both_finish() {
    let meeting = Folder::new();
    let (a, b) = (calls_back("b", &meeting), calls_back("a", &meeting));
    let mote = node(&format!("[agents.a]\n{a}\n[agents.b]\n{b}"));
    assert_both_finish([(&mote, "a"), (&mote, "b")]);
}

#[test]
fn so_do_two_on_different_nodes() {
    let meeting = Folder::new();
    let [first, second] = pair(&calls_back("other", &meeting));
    assert_both_finish([(&first, "one"), (&second, "one")]);
}

#[test]
fn a_root_task_has_a_limit_on_delegations_at_every_depth() {
    let mote = node(&format!(
        "limits.delegations = 3\nserver.root = 'boss'\nagents.leaf.exec = 'echo >>runs'\n\
        [agents.boss]\n{}\n[agents.fan]\ndelegates = ['leaf']\n\
        exec = 'while $MOTE send -a leaf work 2>&1; do :; done'",
        pass_to("fan")
    ));
    for runs in [2, 4] {
        assert_has(output(&mote.send(&text("go"))), "all 3 of limits.delegations");
        assert_eq!(mote.folder.read("runs").len(), runs);
    }
}

#[test]
fn a_chain_from_outside_is_checked() {
    let mote = node(&format!(
        "server.root = 'boss'\nagents.echo.echo = true\n[agents.boss]\n{}",
        pass_to("echo")
    ));
    assert_has(mote.request(Request::card("1.0")).body, CHAIN);
    let send = |chain: Json| {
        let mut params = text("hi");
        params["message"]["metadata"] = json!({CHAIN: {"root": "r", "chain": chain}});
        mote.request(Request::rpc("SendMessage", &params))
    };
    let hops = |count| (0..count).map(|number| format!("a{number}@far")).collect();
    let too_deep = "passed on 8 times";
    let deepest = send(hops(7)).result()["task"].take();
    assert!(state(&deepest) == "COMPLETED" && !output(&deepest).contains(too_deep), "{deepest}");
    assert_has(output(&send(hops(8)).result()["task"]), too_deep);
    assert_has(send(hops(9)).body, too_deep);
    assert_eq!(send(json!(["new\nline"])).code(), Some(-32602));
}

#[test]
fn several_callers_chains_that_cannot_all_fit_the_buffers_take_turns() {
    let model = Stub::start(team_player);
    let chat = |role| {
        format!("chat = {{ url = '{}', model = 'm', prompt = 'You are the {role}.' }}", model.url())
    };
    let mote = Mote::configured(&format!(
        "limits = {{ request = '256 KiB', buffers = '1 MiB' }}\nserver.root = 'lead'\n\
         callers = {{ a.token = 'a', b.token = 'b', c.token = 'c', d.token = 'd' }}\n\
         agents.lead = {{ delegates = ['aide'], {} }}\nagents.aide = {{ delegates = ['count'], {} }}\n\
         agents.count.exec = 'wc -c'",
        chat("lead"),
        chat("aide"),
    ));
    let send = |token| {
        let caller = mote.with_token(token);
        std::thread::spawn(move || caller.send(&text(&"x".repeat(50_000))))
    };
    for sent in ["a", "b", "c", "d"].map(send) {
        assert_eq!(output(&sent.join().unwrap()).replace([' ', '\n'], ""), "lead(aide(50000))");
    }
}
