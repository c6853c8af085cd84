//! What goes when room is needed, and what never does.

use std::time::Duration;

use a2a_mote_core::node::{AgentLimits, Limits, Progress, Stopped};
use serde_json::json;

use crate::bench::{BUSY, Bench, NOT_FOUND, TOO_LARGE, chunk};

fn small(tasks: u32, callers: u16) -> Bench {
    let mut limits = Limits::new(tasks);
    limits.callers = callers;
    Bench::new(32 * 1024, limits, &[AgentLimits::new(100)])
}

#[test]
fn the_caller_who_holds_most_loses_its_oldest() {
    let bench = &mut small(6, 2);
    let modest = bench.completed("oldest of all");
    bench.caller = 1;
    let greedy: Vec<_> = (0..7).map(|_| bench.completed("x")).collect();
    let kept: Vec<_> = greedy.iter().map(|id| bench.get(id).is_ok()).collect();
    assert_eq!(kept, [false, false, true, true, true, true, true]);
    bench.caller = 0;
    assert!(bench.get(&modest).is_ok());
}

#[test]
fn waiting_tasks_go_only_after_keep_parked_and_after_finished_ones() {
    let bench = &mut small(3, 1);
    let parked = [(); 2].map(|()| bench.parked("x").unwrap());
    let finished = bench.completed("x");
    bench.wait(Duration::from_mins(59));
    let _running = bench.start("x").unwrap();
    assert_eq!(bench.get(&finished), Err(NOT_FOUND));
    assert_eq!(bench.start("x").unwrap_err(), BUSY);
    bench.wait(Duration::from_mins(1));
    let _running = bench.start("x").unwrap();
    assert_eq!(parked.map(|id| bench.get(&id).is_ok()), [false, true]);
}

#[test]
fn unfinished_tasks_cannot_take_another_callers_share() {
    for text in ["x".to_owned(), "x".repeat(2000)] {
        let bench = &mut small(40, 2);
        let held = (0..100).take_while(|_| bench.parked(&text).is_ok()).count();
        assert!((5..=30).contains(&held), "{held}");
        bench.caller = 1;
        assert!(bench.start(&text).is_ok());
    }
}

#[test]
fn a_reader_protects_its_task_until_it_stalls_and_nothing_else_can_go() {
    let bench = &mut small(2, 1);
    let read = bench.completed("x");
    let mut reply = bench.open("GetTask", json!({"id": read})).unwrap();
    let unread = bench.completed("x");
    let _running = bench.start("x").unwrap();
    assert_eq!(bench.get(&unread), Err(NOT_FOUND));
    assert_eq!(bench.start("x").unwrap_err(), BUSY);
    bench.wait(Duration::from_secs(5));
    let _running = bench.start("x").unwrap();
    assert_eq!(bench.drain(&mut reply), (String::new(), Progress::Cut));
    bench.node.close(reply);
}

#[test]
fn readers_cannot_take_another_callers_share() {
    let bench = &mut small(8, 2);
    let mut readers = [(); 8].map(|()| {
        let read = bench.completed("x");
        bench.open("GetTask", json!({"id": read})).unwrap()
    });
    assert_eq!(bench.start("x").unwrap_err(), BUSY);
    bench.caller = 1;
    let _share = [(); 2].map(|()| bench.start("x").unwrap());
    assert_eq!(bench.start("x").unwrap_err(), BUSY);
    let cut = readers.each_mut().map(|reply| bench.drain(reply).1 == Progress::Cut);
    assert_eq!(cut, [true, true, false, false, false, false, false, false]);
    readers.into_iter().for_each(|reply| bench.node.close(reply));
}

#[test]
fn a_refused_send_evicts_nothing() {
    let bench = &mut small(10, 1);
    let finished = bench.completed("x");
    assert_eq!(bench.start(&"x".repeat(20_000)).unwrap_err(), TOO_LARGE);
    let _running = [(); 2].map(|()| bench.start(&"x".repeat(5_000)).unwrap());
    assert_eq!(bench.start(&"x".repeat(10_000)).unwrap_err(), BUSY);
    assert!(bench.get(&finished).is_ok());
}

#[test]
fn a_task_that_outgrows_its_room_fails_with_the_reason_and_keeps_its_output() {
    let bench = &mut small(10, 1);
    let (id, turn) = bench.start("x").unwrap();
    let more = chunk("a", json!([{"text": "0123456789"}]), true);
    let accepted =
        (0..10_000).take_while(|_| bench.update(&turn, more.clone()) != Err(Stopped)).count();
    let task = bench.get(&id).unwrap();
    assert!(task["status"]["message"].to_string().contains("outgrew its limit of half the store"));
    assert_eq!(task["artifacts"][0]["parts"], json!([{"text": "0123456789".repeat(accepted)}]));
}
