//! Webhooks, and what is handed to the host to post.

use std::time::Duration;

use a2a_mote_core::model::Webhook;
use a2a_mote_core::node::{AgentLimits, Limits, Posted};
use serde_json::{Value as Json, json};

use crate::bench::{Bench, NOT_FOUND, chunk};
use crate::model::essence;

/// Ends the next delivery as `posted`, and returns its URL and body.
fn post(bench: &mut Bench, posted: Posted) -> Option<(String, Json)> {
    let (delivery, mut copy) = (bench.node.poll_delivery(bench.now())?, Vec::new());
    let body =
        bench.node.open_delivery(&delivery, &mut |bytes| copy.extend(bytes), bench.now()).unwrap();
    let body = bench.finish(body);
    bench.node.end_delivery(delivery, posted, bench.now());
    Some((Webhook::from_copy(&copy).url.to_string(), body))
}

fn hook(bench: &mut Bench, task: &str, id: &str) -> Result<Json, (u16, i64)> {
    bench.call(
        "CreateTaskPushNotificationConfig",
        json!({"taskId": task, "id": id, "url": format!("https://{id}")}),
    )
}

#[test]
fn a_config_reads_back_in_every_dialect_until_it_is_deleted() {
    let bench = &mut Bench::roomy();
    let task = bench.parked("x").unwrap();
    let config = json!({"id": "a", "url": "https://a", "token": "t", "authentication": {"schemes": ["Basic"], "credentials": "c"}});
    let old = json!({"taskId": task, "pushNotificationConfig": config});
    assert_eq!(bench.call("tasks/pushNotificationConfig/set", old.clone()).unwrap(), old);
    assert_eq!(bench.call("tasks/pushNotificationConfig/get", json!({"id": task})).unwrap(), old);
    let new = json!({"id": "a", "taskId": task, "url": "https://a", "token": "t", "authentication": {"scheme": "Basic", "credentials": "c"}});
    let named = json!({"taskId": task, "id": "a"});
    assert_eq!(bench.call("GetTaskPushNotificationConfig", named.clone()).unwrap(), new);
    let name = format!("tasks/{task}/pushNotificationConfigs/a");
    let rest = bench.http("0.3", "GET", &format!("/v1/{name}"), "").unwrap();
    assert_eq!(bench.finish(rest), json!({"name": name, "pushNotificationConfig": config}));

    let second = hook(bench, &task, "b").unwrap();
    assert_eq!(
        bench.call("ListTaskPushNotificationConfigs", json!({"taskId": task})).unwrap()["configs"],
        json!([new, second])
    );
    assert_eq!(bench.call("DeleteTaskPushNotificationConfig", named.clone()), Ok(json!({})));
    assert_eq!(
        bench.call(
            "tasks/pushNotificationConfig/delete",
            json!({"id": task, "pushNotificationConfigId": "a"})
        ),
        Ok(json!(null))
    );
    assert_eq!(bench.call("GetTaskPushNotificationConfig", named), Err(NOT_FOUND));
    assert_eq!((0..20).take_while(|n| hook(bench, &task, &n.to_string()).is_ok()).count(), 7);
    assert!(hook(bench, &task, "b").is_ok(), "replacing one needs no new place");
}

#[test]
fn events_go_in_order_and_a_failed_one_is_repeated_after_a_pause() {
    let bench = &mut Bench::roomy();
    let params = json!({"message": bench.message("x"), "configuration": {"returnImmediately": true, "taskPushNotificationConfig": {"url": "https://a"}}});
    bench.call("SendMessage", params).unwrap();
    let turn = bench.turn();
    bench.update(&turn, chunk("a", json!([{"text": "1"}]), false)).unwrap();
    bench.end(turn);

    let first = post(bench, Posted::Failed).unwrap();
    assert_eq!(
        (post(bench, Posted::Taken), bench.node.next_delivery()),
        (None, Some(Duration::from_secs(1)))
    );
    bench.wait(Duration::from_secs(1));
    let all: Vec<_> = std::iter::from_fn(|| post(bench, Posted::Taken)).collect();
    assert_eq!(all[0], first);
    let seen: Vec<_> = all.iter().map(|(_, body)| essence(body)["state"].take()).collect();
    assert_eq!(
        (json!(seen), bench.node.next_delivery()),
        (json!(["WORKING", null, "COMPLETED"]), None)
    );
}

#[test]
fn a_0_3_webhook_gets_the_task_at_each_change_of_status() {
    let bench = &mut Bench::roomy();
    let (task, turn) = bench.start("x").unwrap();
    bench
        .call(
            "tasks/pushNotificationConfig/set",
            json!({"taskId": task, "pushNotificationConfig": {"url": "https://a"}}),
        )
        .unwrap();
    bench.update(&turn, chunk("a", json!([{"text": "1"}]), false)).unwrap();
    assert_eq!(post(bench, Posted::Taken), None);
    bench.end(turn);
    assert_eq!(
        post(bench, Posted::Taken).unwrap().1,
        bench.call("tasks/get", json!({"id": task})).unwrap()
    );
    assert_eq!(post(bench, Posted::Taken), None);
}

#[test]
fn a_dead_webhook_holds_up_no_other_and_is_given_up() {
    let bench = &mut Bench::roomy();
    let task = bench.completed("x");
    hook(bench, &task, "dead").and(hook(bench, &task, "live")).unwrap();
    let hanging = bench.node.poll_delivery(bench.now()).unwrap();
    assert_eq!(post(bench, Posted::Taken).unwrap().0, "https://live");
    bench.node.end_delivery(hanging, Posted::Postponed, bench.now());
    let mut attempts = 0;
    while let Some(due) = bench.node.next_delivery() {
        bench.uptime = due;
        attempts += post(bench, Posted::Failed).iter().count();
    }
    assert_eq!((attempts, bench.uptime.as_secs()), (10, 243));
}

#[test]
fn a_task_that_owes_a_notification_is_evicted_last() {
    let bench = &mut Bench::new(1 << 15, Limits::new(2), &[AgentLimits::new(9)]);
    let (owing, other) = (bench.completed("x"), bench.completed("x"));
    hook(bench, &owing, "a").unwrap();
    let in_flight = bench.node.poll_delivery(bench.now()).unwrap();
    let _running = bench.start("x").unwrap();
    assert_eq!((bench.get(&owing).is_ok(), bench.get(&other)), (true, Err(NOT_FOUND)));
    bench.wait(Duration::from_secs(5));
    let _running = bench.start("x").unwrap();
    assert!(bench.node.open_delivery(&in_flight, &mut |_| {}, bench.now()).is_none());
    bench.node.end_delivery(in_flight, Posted::Failed, bench.now());
    assert_eq!(post(bench, Posted::Taken), None);
}
