//! The task state machine, and what each kind of caller sees of it.

use std::time::Duration;

use a2a_mote_core::node::{AgentLimits, Limits, Progress, Stopped};
use serde_json::json;

use crate::bench::{BUSY, Bench, NOT_FOUND, UNSUPPORTED, events, status};

#[test]
fn the_first_terminal_state_wins() {
    let bench = &mut Bench::roomy();
    let (id, turn) = bench.start("go").unwrap();
    bench.call("CancelTask", json!({"id": id})).unwrap();
    assert!(bench.node.is_stopped(&turn));
    assert_eq!(bench.update(&turn, status("COMPLETED", None)), Err(Stopped));
    bench.node.end_turn(turn, Err("late"), bench.now());
    assert_eq!(bench.state(&id), "CANCELED");
    assert_eq!(bench.call("CancelTask", json!({"id": id})), Err((200, -32002)));
    assert_eq!(bench.call("SubscribeToTask", json!({"id": id})), Err(UNSUPPORTED));
}

#[test]
fn another_caller_or_agent_finds_no_task() {
    let mut limits = Limits::new(10);
    limits.callers = 2;
    let bench = &mut Bench::new(1 << 16, limits, &[AgentLimits::new(1); 2]);
    let id = bench.parked("mine").unwrap();
    let mut follow_up = bench.message("yours");
    follow_up["taskId"] = json!(id);
    for scope in [(1, 0), (0, 1)] {
        (bench.caller, bench.agent) = scope;
        for method in ["GetTask", "CancelTask", "SubscribeToTask"] {
            assert_eq!(bench.call(method, json!({"id": id})), Err(NOT_FOUND));
        }
        assert_eq!(bench.submit(&follow_up), Err(NOT_FOUND));
        assert_eq!(bench.call("ListTasks", json!({})).unwrap()["totalSize"], 0);
    }
}

#[test]
fn a_message_is_the_whole_reply_until_the_task_is_shown() {
    let bench = &mut Bench::roomy();
    let answer = json!({"message": {"parts": [{"text": "hi"}]}});
    let params = json!({"message": bench.message("go")});
    let mut stream = bench.open("SendStreamingMessage", params.clone()).unwrap();
    let turn = bench.turn();
    assert_eq!(bench.drain(&mut stream), (String::new(), Progress::Waiting));
    bench.update(&turn, answer.clone()).unwrap();
    let [event] = &events(&bench.text(stream))[..] else { panic!("expected one event") };
    assert_eq!(event["message"]["parts"], answer["message"]["parts"]);
    assert!(event["message"].get("taskId").is_none());
    assert_eq!(&bench.call("SendMessage", params).unwrap(), event, "a retry gets the same reply");
    assert_eq!(bench.call("ListTasks", json!({})).unwrap()["totalSize"], 0);

    let (id, turn) = bench.start("shown").unwrap();
    bench.update(&turn, answer.clone()).unwrap();
    assert_eq!(bench.state(&id), "COMPLETED");
    assert_eq!(bench.get(&id).unwrap()["status"]["message"]["parts"], answer["message"]["parts"]);
}

#[test]
fn a_subscription_to_a_waiting_task_lasts_through_the_next_turn() {
    let bench = &mut Bench::roomy();
    let id = bench.parked("go").unwrap();
    let mut stream = bench.open("tasks/resubscribe", json!({"id": id})).unwrap();
    let (opening, progress) = bench.drain(&mut stream);
    assert_eq!(
        (&events(&opening)[0]["status"]["state"], progress),
        (&json!("input-required"), Progress::Waiting)
    );

    let mut answer = bench.message("this one");
    answer["taskId"] = json!(id);
    answer["contextId"] = json!("another");
    assert_eq!(bench.submit(&answer), Err((200, -32602)));
    answer["contextId"] = json!("");
    bench.submit(&answer).unwrap();
    let turn = bench.turn();
    bench.end(turn);
    let seen: Vec<_> = events(&bench.text(stream))
        .iter()
        .map(|event| json!([event["status"]["state"], event["final"]]))
        .collect();
    assert_eq!(json!(seen), json!([["submitted", false], ["working", false], ["completed", true]]));
}

#[test]
fn a_retry_joins_its_task_unless_anything_differs() {
    let mut forgetful = AgentLimits::new(9);
    forgetful.dedupe = false;
    let bench = &mut Bench::new(1 << 16, Limits::new(20), &[AgentLimits::new(9), forgetful]);
    let message = bench.message("go");
    let id = bench.submit(&message).unwrap();
    let old = json!({"messageId": message["messageId"], "role": "user", "parts": [{"kind": "text", "text": "go"}]});
    assert_eq!(
        bench
            .call("message/send", json!({"message": old, "configuration": {"blocking": false}}))
            .unwrap()["id"],
        id
    );
    let turn = bench.turn();
    assert!(bench.node.poll_turn(bench.now()).is_none());
    bench.end(turn);

    for (key, value) in [
        ("messageId", json!("other")),
        ("contextId", json!("c")),
        ("parts", json!([{"text": "Go"}])),
    ] {
        let mut different = message.clone();
        different[key] = value;
        assert_ne!(bench.submit(&different).unwrap(), id);
    }
    bench.agent = 1;
    assert_ne!(bench.submit(&message), bench.submit(&message));
}

#[test]
fn callers_take_turns_and_each_has_a_bounded_queue() {
    let (mut limits, mut agent) = (Limits::new(40), AgentLimits::new(1));
    (limits.callers, agent.queue) = (2, 3);
    let bench = &mut Bench::new(1 << 16, limits, &[agent]);
    let (_, mut turn) = bench.start("running").unwrap();
    let mut submit = |caller| {
        bench.caller = caller;
        let message = bench.message("queued");
        bench.submit(&message).map(drop)
    };
    assert_eq!([0, 0, 0, 0, 1].map(&mut submit), [Ok(()), Ok(()), Ok(()), Err(BUSY), Ok(())]);
    for caller in [1, 0, 0, 0] {
        assert!(bench.node.poll_turn(bench.now()).is_none());
        bench.end(turn);
        turn = bench.turn();
        assert_eq!(turn.caller().0, caller);
    }
}

#[test]
fn turns_time_out_and_finished_tasks_expire() {
    let bench = &mut Bench::roomy();
    let (id, turn) = bench.start("slow").unwrap();
    bench.wait(Duration::from_mins(9));
    bench.update(&turn, status("WORKING", Some("progress buys no time"))).unwrap();
    assert_eq!(bench.node.next_deadline(), Some(Duration::from_mins(10)));
    bench.wait(Duration::from_mins(1));
    let status = &bench.get(&id).unwrap()["status"];
    assert_eq!(
        (&status["state"], &status["timestamp"]),
        (&json!("TASK_STATE_FAILED"), &json!("2026-01-01T00:10:00.000Z"))
    );
    assert!(status["message"].to_string().contains("timeout"));
    bench.wait(Duration::from_hours(24));
    assert_eq!((bench.get(&id), bench.node.next_deadline()), (Err(NOT_FOUND), None));
}

#[test]
fn the_wall_clock_can_jump_by_years_either_way() {
    const YEAR: Duration = Duration::from_hours(365 * 24);
    let bench = &mut Bench::roomy();
    let (running, _turn) = bench.start("x").unwrap();
    let mut newest_first = vec![running.clone()];
    for booted in [bench.booted + 30 * YEAR, YEAR, bench.booted] {
        bench.booted = booted;
        bench.wait(Duration::from_secs(1));
        newest_first.insert(0, bench.completed("x"));
    }
    let listed = bench.call("ListTasks", json!({})).unwrap();
    assert!(listed["tasks"].as_array().unwrap().iter().map(|task| &task["id"]).eq(&newest_first));
    assert_eq!(bench.state(&running), "WORKING");
    assert_eq!(bench.node.next_deadline(), Some(Duration::from_mins(10)));
}
