//! JSON-RPC, REST and pages over HTTP/2, and what each stream is charged to.

use std::time::Duration;

use serde_json::json;

use super::channel::{Answer, Channel, SEND, field, framed, send_of};
use super::{echoing, serving};
use crate::harness::{PATIENCE, assert_has, output, text};

const CALLERS: &str = "callers = { greedy.token = 'greedy', polite.token = 'polite' }\n";

fn as_json(channel: &Channel) -> Channel {
    channel.with("content-type", "application/json").with("a2a-version", "1.0")
}

fn rpc(method: &str, words: &str) -> String {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": text(words)}).to_string()
}

async fn until(mut holds: impl AsyncFnMut() -> bool) {
    let poll = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(PATIENCE, poll).await.unwrap();
}

#[tokio::test]
async fn every_kind_of_route_is_served() {
    let mote = echoing();
    let channel = as_json(&Channel::to(&mote).await);
    let long = "long ".repeat(300_000);
    let reply = channel.request("POST /a2a", rpc("SendMessage", &long)).await;
    let reply: serde_json::Value = serde_json::from_slice(&reply.body).unwrap();
    assert!(output(&reply["result"]["task"]) == long);
    let events = channel.request("POST /a2a", rpc("SendStreamingMessage", "hi")).await;
    assert_eq!(events.header("content-type"), "text/event-stream");
    assert_has(events.text(), "TASK_STATE_COMPLETED");
    assert_has(
        channel.request("GET /a2a/tasks?historyLength=0", "").await.text(),
        "\"totalSize\":2",
    );

    let card = channel.request("GET /.well-known/agent-card.json", "").await;
    let head = channel.request("HEAD /.well-known/agent-card.json", "").await;
    assert_eq!(
        (head.header("content-length"), head.body.len()),
        (&*card.body.len().to_string(), 0)
    );
    let cached = channel.with("if-none-match", card.header("etag"));
    assert_eq!(cached.request("GET /.well-known/agent-card.json", "").await.status, 304);
    assert_eq!(channel.request("GET /status", "").await.status, 200);
    assert_eq!(channel.request("GET /nothing", "").await.status, 404);
    let many = (0..101).fold(channel, |channel, _| channel.with("x", ""));
    assert_has(many.request("GET /healthz", "").await.text(), "100 headers at most");
}

#[tokio::test]
async fn many_calls_share_a_connection_and_none_is_mixed_up() {
    let mote = serving("agents.a = { exec = 'cat', concurrency = 4 }");
    let (channel, mut responses) = (Channel::to(&mote).await.grpc(), Vec::new());
    let words = |number: usize| format!("<{number}>").repeat(number * 300 + 1);
    for number in 0..40 {
        responses.push(channel.start(SEND, framed(&send_of("", &field(1, words(number))))).await);
    }
    for (number, response) in responses.into_iter().enumerate() {
        let answer = Answer::of(response).await;
        answer.assert_ends("0", "");
        assert_eq!(answer.text().matches('<').count() / (number * 300 + 1), 2, "{number}");
        assert_has(answer.text(), &words(number));
    }
}

#[tokio::test]
async fn replies_that_are_not_read_hold_only_their_callers_share() {
    let mote = serving(&format!("{CALLERS}limits.connections = 8\nagents.a.echo = true"));
    let greedy = Channel::with_window(&mote.with_token("greedy"), 0).await;
    let mut unread = Vec::new();
    for _ in 0..20 {
        let request = framed(&send_of("", &field(1, "unread")));
        unread.push(greedy.grpc().start(SEND, request).await.await.unwrap());
    }
    let is_held = |it: &&hyper::Response<_>| !it.headers().contains_key("grpc-status");
    assert_eq!(unread.iter().filter(is_held).count(), 6);
    Channel::to(&mote.with_token("polite")).await.send("", "hi").await.assert_ends("0", "");

    let again = Channel::to(&mote.with_token("greedy")).await;
    again.send("", "hi").await.assert_ends("14", "limits.connections");
    drop(unread);
    until(async || again.send("", "hi").await.header("grpc-status") == "0").await;
}

#[tokio::test]
#[ignore = "it waits for 50 s"]
async fn a_short_reply_that_is_never_read_is_reset() {
    let mote = serving(&format!("{CALLERS}agents.a.echo = true"));
    let channel = Channel::with_window(&mote.with_token("greedy"), 0).await;
    let response = channel.grpc().start(SEND, framed(&send_of("", &field(1, "unread")))).await;
    let mut body = response.await.unwrap().into_body();
    let next = tokio::time::timeout(Duration::from_secs(90), body.data()).await.unwrap();
    assert_eq!(next.unwrap().unwrap_err().reason(), Some(h2::Reason::CANCEL));
}

#[tokio::test]
async fn strangers_who_read_no_cards_keep_none_from_a_caller() {
    let mote = serving(&format!("{CALLERS}agents.a.echo = true"));
    let (stranger, mut unread) = (Channel::with_window(&mote, 0).await, Vec::new());
    for _ in 0..60 {
        unread.push(stranger.start("GET /agents", "").await.await.unwrap());
    }
    let served = unread.iter().filter(|response| response.status() == 200).count();
    assert!((2..32).contains(&served), "{served}");
    assert_eq!(Channel::to(&mote).await.request("GET /agents", "").await.status, 200);
}

#[tokio::test]
async fn a_reset_frees_the_stream_and_leaves_its_task_running() {
    let mote = serving("agents.a.exec = 'until [ -e go ]; do sleep 0.02; done; echo done'");
    let (response, mut out) = Channel::to(&mote).await.grpc().begin(SEND).await;
    out.send_data(framed(&send_of("", &field(1, "hi"))).into(), true).unwrap();
    let requests = || mote.metric("mote_in_use{budget=\"requests\"}");
    until(async || requests() == 1).await;
    until(async || mote.call("ListTasks", &json!({}))["totalSize"] == 1).await;
    drop((response, out));
    until(async || requests() == 0).await;
    std::fs::write(mote.folder.path("go"), "").unwrap();
    until(async || mote.call("ListTasks", &json!({})).to_string().contains("COMPLETED")).await;
}
