//! Calls that no SDK would make, and who gets which agent.

use bytes::Bytes;

use super::channel::{Answer, Channel, SEND, field, framed, send_of};
use super::{echoing, serving};
use crate::harness::{Request, assert_has};

const OK: &str = "0";
const INVALID_ARGUMENT: &str = "3";
const PERMISSION_DENIED: &str = "7";
const RESOURCE_EXHAUSTED: &str = "8";
const FAILED_PRECONDITION: &str = "9";
const UNIMPLEMENTED: &str = "12";
const UNAUTHENTICATED: &str = "16";

#[tokio::test]
async fn a_message_may_be_split_anywhere() {
    let mote = echoing();
    let (response, mut out) = Channel::to(&mote).await.grpc().begin(SEND).await;
    for byte in framed(&send_of("", &field(1, "crumbs"))) {
        out.send_data(Bytes::from(vec![byte]), false).unwrap();
        tokio::task::yield_now().await;
    }
    out.send_data(Bytes::new(), true).unwrap();
    let answer = Answer::of(response).await;
    answer.assert_ends(OK, "");
    assert_eq!(answer.text().matches("crumbs").count(), 2);
}

#[tokio::test]
async fn each_bad_message_is_refused_by_its_cause_and_the_connection_goes_on() {
    let mote = serving("agents.a.echo = true\nlimits.request = '64 KiB'");
    let (channel, good) = (Channel::to(&mote).await, framed(&send_of("", &field(1, "hi"))));
    let with_part = |part: Vec<u8>| framed(&send_of("", &part));
    let nested = (0..2000).fold(Vec::new(), |inner, _| field(6, field(1, inner)));
    for (body, code, words) in [
        (vec![], INVALID_ARGUMENT, "exactly one whole message"),
        (good[..good.len() - 1].to_vec(), INVALID_ARGUMENT, "exactly one whole message"),
        (good.repeat(2), INVALID_ARGUMENT, "exactly one whole message"),
        ([&[1], &good[1..]].concat(), UNIMPLEMENTED, "compression off"),
        (vec![0, 255, 255, 255, 255], RESOURCE_EXHAUSTED, "limit of 65536 bytes"),
        (with_part(field(2, [7; 60_000])), RESOURCE_EXHAUSTED, "as JSON"),
        (with_part(field(4, nested)), INVALID_ARGUMENT, "data: is nested too deeply"),
        (with_part(field(1, [0xff])), INVALID_ARGUMENT, "text: must be UTF-8"),
        (framed(b"{}"), INVALID_ARGUMENT, "not protobuf"),
        (framed(b""), INVALID_ARGUMENT, "message"),
    ] {
        channel.call("SendMessage", body).await.assert_ends(code, words);
    }
    channel.call("Nothing", good.clone()).await.assert_ends(UNIMPLEMENTED, "no such method");
    let future = channel.with("a2a-version", "9.0");
    future.call("SendMessage", good.clone()).await.assert_ends(FAILED_PRECONDITION, "1.0");
    channel.call("SendMessage", good).await.assert_ends(OK, "");
}

#[tokio::test]
async fn each_agent_is_reached_by_the_tenant_on_its_own_card() {
    let tenants = [("a", "shared"), ("b", "shared"), ("c", "own"), ("d", "a"), ("e", "e")];
    let agent = |(name, tenant)| {
        format!("agents.{name} = {{ exec = 'echo I am {name}', tenant = '{tenant}' }}\n")
    };
    let mote = serving(&String::from_iter(tenants.map(agent)));
    let channel = Channel::to(&mote).await;
    for ((name, _), expected) in tenants.into_iter().zip(["a", "b", "own", "d", "e"]) {
        let line = format!("GET /agents/{name}/.well-known/agent-card.json");
        let card = mote.request(Request::card("1.0").at(&line)).json();
        let interfaces = card["supportedInterfaces"].as_array().unwrap().iter();
        let listed = Vec::from_iter(interfaces.filter(|it| it["protocolBinding"] == "GRPC"));
        let [interface] = listed[..] else { panic!("{card}") };
        assert_eq!(interface["url"], mote.address.to_string());
        assert_eq!(interface["tenant"], expected);
        assert_has(channel.send(expected, "who").await.text(), &format!("I am {name}"));
    }
    channel.send("shared", "who").await.assert_ends(INVALID_ARGUMENT, "no agent here");
    channel.send("", "who").await.assert_ends(INVALID_ARGUMENT, "several agents");
}

#[tokio::test]
async fn the_guards_of_http_hold() {
    let mote = serving(
        "callers.me = { token = 'right', agents = ['a'], rate = '3/h' }
         agents = { a.echo = true, b.echo = true, c = { echo = true, publish = false } }",
    );
    Channel::to(&mote).await.send("a", "hi").await.assert_ends(UNAUTHENTICATED, "credentials");
    let channel = Channel::to(&mote.with_token("right")).await;
    channel.send("a", "hi").await.assert_ends(OK, "");
    channel.send("b", "hi").await.assert_ends(PERMISSION_DENIED, "may not use");
    channel.send("c", "hi").await.assert_ends(INVALID_ARGUMENT, "no agent here");
    let limited = channel.send("a", "hi").await;
    limited.assert_ends(RESOURCE_EXHAUSTED, "rate limit");
    assert_ne!(limited.header("retry-after"), "");

    let stranger = Channel::to(&mote).await;
    for guess in 0..40 {
        stranger.with("authorization", &format!("Bearer {guess}")).send("a", "hi").await;
    }
    channel.send("a", "hi").await.assert_ends(RESOURCE_EXHAUSTED, "failed logins");

    let open = echoing();
    let forwarded = Channel::to(&open).await.with("x-forwarded-for", "192.0.2.1");
    forwarded.send("", "hi").await.assert_ends(PERMISSION_DENIED, "forwarded");
}

#[tokio::test]
async fn a_reply_that_cannot_be_held_names_its_task_which_json_can_read() {
    let mote = serving(
        "limits = { request = '64 KiB', buffers = '128 KiB' }
         agents.a.exec = 'yes | head -c 300000'",
    );
    let answer = Channel::to(&mote).await.send("", "go").await;
    answer.assert_ends(RESOURCE_EXHAUSTED, "raise limits.buffers; the task is ");
    let id = answer.header("grpc-message").rsplit(' ').next().unwrap();
    let task = mote.call("GetTask", &serde_json::json!({"id": id}));
    assert_eq!(task.to_string().matches("y\\n").count(), 150_000);
}
