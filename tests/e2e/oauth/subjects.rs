//! Each subject has its own tasks, and all have their caller's share.

use serde_json::{Value as Json, json};

use super::{config, get, list, node};
use crate::harness::issuer::Issuer;
use crate::harness::{Folder, Mote, Request, assert_has, output, state, text};

const ASKS: &str = r#"agents.asks = { io = 'json', exec = """echo '{"statusUpdate":{"status":{"state":"TASK_STATE_INPUT_REQUIRED"}}}'""" }
"#;

fn in_context(words: &str) -> Json {
    let mut params = text(words);
    params["message"]["contextId"] = json!("shared");
    params
}

fn ids(mote: &Mote, token: &'static str) -> Vec<Json> {
    let page = list(mote, token).result();
    let tasks = page["tasks"].as_array().cloned().unwrap_or_default();
    assert_eq!(page["totalSize"], tasks.len());
    tasks.iter().map(|task| task["id"].clone()).collect()
}

#[test]
fn no_operation_reaches_another_subjects_task() {
    let issuer = Issuer::start();
    let mote = node(&issuer, &format!("{ASKS}callers.staff.token = 'itself'"));
    let anns = mote.with_token(issuer.token("ann")).agent("asks");
    let id = &anns.send(&in_context("hi"))["id"];
    let mut answer = text("mine");
    answer["message"]["taskId"] = id.clone();
    for token in [issuer.token("bob"), "itself"] {
        let other = mote.with_token(token).agent("asks");
        let mut calls = vec![("SendMessage", answer.clone())];
        calls
            .extend(["GetTask", "CancelTask", "SubscribeToTask"].map(|it| (it, json!({"id": id}))));
        if cfg!(feature = "push") {
            calls.push(("ListTaskPushNotificationConfigs", json!({"taskId": id})));
            calls.push(("DeleteTaskPushNotificationConfig", json!({"taskId": id, "id": "a"})));
        }
        for (method, params) in calls {
            assert_eq!(
                other.request(Request::rpc(method, &params)).code(),
                Some(-32001),
                "{method}"
            );
        }
        assert_eq!(other.call("ListTasks", &json!({"contextId": "shared"}))["totalSize"], 0);
    }
    // A later token is the same subject's.
    let renewed = mote.with_token(issuer.token_with(&json!({"jti": 2}))).agent("asks");
    assert_eq!(state(&renewed.call("CancelTask", &json!({"id": id}))), "CANCELED");
}

#[test]
fn a_retry_joins_only_its_own_subjects_task_and_all_have_one_rate() {
    let issuer = Issuer::start();
    let (mote, params) = (node(&issuer, "callers.staff.rate = '3/1d'"), text("hi"));
    let [first, bobs, again] = ["ann", "bob", "ann"]
        .map(|who| mote.with_token(issuer.token(who)).send(&params)["id"].take());
    assert!(first == again && first != bobs);
    assert_eq!(list(&mote, issuer.token("cat")).status, 429);
}

#[test]
fn the_status_pages_show_a_subject_its_own_and_an_operator_all() {
    let issuer = Issuer::start();
    let mote =
        node(&issuer, &format!("{ASKS}callers.boss = {{ token = 'boss', operator = true }}"));
    let (ann, bob) = (issuer.token("ann"), issuer.token("bob"));
    for agent in ["echo", "asks"] {
        let task = mote.with_token(ann).agent(agent).send(&text("hi"));
        let id = task["id"].as_str().unwrap();
        // More than the page has room for.
        (0..25).for_each(|_| _ = mote.with_token(bob).agent(agent).send(&text("hi")));
        assert_eq!([ann, bob].map(|it| get(&mote, it, "/status").body.contains(id)), [true, false]);
        if cfg!(feature = "telemetry") {
            let path = format!("/status/task?agent={agent}&id={id}");
            assert_eq!([ann, bob, "boss"].map(|it| get(&mote, it, &path).status), [200, 404, 200]);
        }
    }
}

#[cfg(feature = "state")]
#[test]
fn subjects_keep_their_tasks_across_a_restart() {
    let issuer = Issuer::start();
    let more = "server.state_dir = 'state'\ncallers.staff.token = 'itself'";
    let mut mote = node(&issuer, more);
    let tokens = [issuer.token("ann"), issuer.token("bob"), "itself"];
    // A long one is saved in pieces.
    let sent = [text("hi"), text(&"long ".repeat(2000)), text("hi")];
    let before = [0, 1, 2].map(|at| mote.with_token(tokens[at]).send(&sent[at]));
    assert!(mote.stop());
    let mote = mote.folder.clone().serve(&[], &[]);
    for at in 0..3 {
        assert_eq!(ids(&mote, tokens[at]), [before[at]["id"].clone()]);
        assert_eq!(mote.with_token(tokens[at]).send(&sent[at]), before[at]);
    }
}

#[cfg(feature = "triggers")]
#[test]
fn a_hooks_task_is_that_of_whoever_posts() {
    let issuer = Issuer::start();
    let mote =
        node(&issuer, "triggers.bell = { agent = 'echo', webhook = true, caller = 'staff' }");
    let post = |token| mote.with_token(token).request(Request::new("POST /hooks/bell", "1"));
    let (ann, bob) = (issuer.token("ann"), issuer.token("bob"));
    let id = post(ann).json()["id"].take();
    assert_eq!([ann, bob].map(|it| ids(&mote, it)), [vec![id.clone()], vec![]]);
    assert!(!get(&mote, bob, "/status").body.contains(id.as_str().unwrap()));
    assert_eq!(post(issuer.token_with(&json!({"scope": ""}))).status, 403);
    assert_has(post("wrong").header("www-authenticate").unwrap(), "resource_metadata");
}

#[cfg(feature = "delegation")]
#[test]
fn what_is_delegated_is_the_same_subjects_and_commands_are_told_which() {
    let issuer = Issuer::start();
    let boss = format!("{} send -a who --raw hi", Folder::program());
    let agents = format!(
        "agents.who.exec = 'printf %s \"$MOTE_CALLER $MOTE_SUBJECT\"'\n\
         agents.boss = {{ exec = '{boss}', delegates = ['who'] }}"
    );
    let mote = node(&issuer, &agents);
    let [ann, bob] = ["ann", "bob"].map(|who| mote.with_token(issuer.token(who)));
    let delegated = ann.agent("boss").send(&text("hi"));
    let counts =
        [ann, bob].map(|it| it.agent("who").call("ListTasks", &json!({}))["totalSize"].take());
    assert_eq!(counts, [1, 0]);
    let [anns, bobs] = [ann, bob].map(|it| output(&it.agent("who").send(&text("hi"))).to_owned());
    assert_eq!((output(&delegated).trim(), anns.len()), (&*anns, "staff ".len() + 32));
    assert_ne!(anns, bobs);
}

#[test]
fn a_remote_agent_keeps_their_contexts_apart() {
    let (issuer, far) = (Issuer::start(), Mote::configured("agents.echo.echo = true"));
    let mote =
        node(&issuer, &format!("peers.far.url = '{}'\nagents.far.remote = 'far'", far.address));
    for who in ["ann", "bob", "ann"] {
        mote.with_token(issuer.token(who)).agent("far").send(&in_context(who));
    }
    let page = far.call("ListTasks", &json!({}));
    let [again, bobs, first] = [0, 1, 2].map(|at| &page["tasks"][at]["contextId"]);
    assert!(first == again && first != bobs, "{page}");
}

#[cfg(feature = "chat")]
#[test]
fn a_model_remembers_only_the_same_subjects_words() {
    let (issuer, model) = (Issuer::start(), crate::team::model::passing_to("echo"));
    let chat = format!("chat = {{ url = '{}/v1', model = 'tiny' }}", model.url());
    let mote = node(&issuer, &format!("agents.bot = {{ {chat}, delegates = ['echo'] }}"));
    let heard = |who, words| {
        mote.with_token(issuer.token(who)).agent("bot").send(&in_context(words));
        model.seen().pop().unwrap().text
    };
    heard("ann", "my-secret");
    assert!(!heard("bob", "hello").contains("my-secret"));
    assert_has(heard("ann", "again"), "my-secret");
}

#[cfg(feature = "acp")]
#[test]
fn each_has_its_own_acp_session_and_may_answer_or_cancel_its_question() {
    let issuer = Issuer::start();
    let mote = Folder::new()
        .with("agent.sh", include_str!("../acp/agent.sh"))
        .with("mote.toml", config(&issuer, "agents.a.acp = 'exec sh agent.sh'"))
        .serve(&[], &[]);
    let [ann, bob] = ["ann", "bob"].map(|who| mote.with_token(issuer.token(who)).agent("a"));
    let sessions = [ann, bob, ann].map(|it| output(&it.send(&in_context("who")))[..2].to_owned());
    assert_eq!(sessions, ["s1", "s2", "s1"]);
    let asked = ann.send(&in_context("ask"));
    ann.call("CancelTask", &json!({"id": asked["id"]}));
    let mut yes = text("yes");
    yes["message"]["taskId"] = ann.send(&in_context("ask"))["id"].take();
    assert_eq!(state(&ann.send(&yes)), "COMPLETED");
}
