//! Connections, buffers and deadlines.

use serde_json::json;

use crate::harness::{Mote, Request, assert_has, eventually, output, text};

#[test]
fn idle_connections_give_way_to_a_new_one() {
    let mote = Mote::configured("limits.connections = 2\nagents.a.echo = true");
    let mut silent: Vec<_> = (0..12).map(|_| mote.connect()).collect();
    assert_eq!(output(&mote.send(&text("in"))), "in");
    assert!(silent[0].is_closed());
}

#[test]
fn a_greedy_caller_leaves_connections_for_a_polite_one() {
    let mote = Mote::configured(
        "limits.connections = 4\ncallers = { a.token = 'greedy', b.token = 'polite' }\nagents.a.exec = 'sleep 600'",
    );
    let (greedy, list) = (mote.with_token("greedy"), Request::rpc("ListTasks", &json!({})));
    let task = greedy.submit(text(""));
    let streams: Vec<_> = (0..3).map(|_| greedy.stream("SubscribeToTask", &task)).collect();
    let refused = greedy.request(list.clone());
    assert_eq!(refused.status, 503);
    assert_has(refused.body, "limits.connections");
    assert_eq!(mote.with_token("polite").request(list.clone()).status, 200);
    drop(streams);
    eventually("closed streams are noticed", || greedy.request(list.clone()).status == 200);
}

#[test]
fn a_stalled_upload_holds_only_its_callers_buffers_and_times_out() {
    let mote = Mote::configured(
        "limits = { request = 100000, buffers = 200000 }\ncallers = { a.token = 'greedy', b.token = 'polite' }\nagents.a.echo = true",
    );
    let greedy = mote.with_token("greedy");
    let large = greedy.sign(Request::rpc("SendMessage", &text(&"x".repeat(90_000))));
    let mut stalled = greedy.connect();
    stalled.write(&large.clone().with("Expect", "100-continue").head());
    assert_eq!(stalled.head().status, 100);

    let refused = greedy.request(large.clone());
    assert_eq!((refused.status, refused.header("retry-after")), (503, Some("1")));
    assert_eq!(output(&mote.with_token("polite").send(&text("in"))), "in");
    assert_eq!(stalled.response().status, 408);
    assert_eq!(greedy.request(large).status, 200);
}

#[test]
fn a_reader_that_stops_holds_up_nobody() {
    let mote = Mote::configured("agents.a.echo = true");
    let long = "0123456789".repeat(600_000);
    let mut stopped = mote.connect();
    stopped.write(&Request::rpc("SendMessage", &text(&long)).bytes());
    assert_eq!(stopped.head().status, 200);
    assert_eq!(output(&mote.send(&text("meanwhile"))), "meanwhile");
    let reply: serde_json::Value = serde_json::from_slice(&stopped.rest_of_chunks()).unwrap();
    assert!(output(&reply["result"]["task"]) == long);
}
