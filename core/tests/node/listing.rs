//! Filters and pages.

use std::time::Duration;

use serde_json::{Value as Json, json};

use crate::bench::{Bench, chunk};

fn ids(page: &Json) -> Vec<&str> {
    page["tasks"].as_array().unwrap().iter().map(|task| task["id"].as_str().unwrap()).collect()
}

#[test]
fn pages_run_newest_first_and_are_unmoved_by_new_tasks() {
    let bench = &mut Bench::roomy();
    let mut expected: Vec<_> = (0..7).map(|_| bench.completed("x")).collect();
    expected.reverse();
    let (mut token, mut seen) = (json!(null), Vec::new());
    while token != "" {
        let page = bench.call("ListTasks", json!({"pageSize": 3, "pageToken": token})).unwrap();
        seen.extend(ids(&page).into_iter().map(String::from));
        token = page["nextPageToken"].clone();
        bench.completed("newer");
    }
    assert_eq!(seen, expected);
}

#[test]
fn filters_combine_and_the_total_counts_only_matches() {
    let bench = &mut Bench::roomy();
    let mut in_context = bench.message("x");
    in_context["contextId"] = json!("é 1");
    let first = bench.submit(&in_context).unwrap();
    let turn = bench.turn();
    bench.update(&turn, chunk("a", json!([{"text": "out"}]), false)).unwrap();
    bench.end(turn);
    bench.wait(Duration::from_secs(5));
    let (second, parked) = (bench.completed("x"), bench.parked("x").unwrap());

    let cases = [
        ("contextId=%C3%A9%201", vec![&first]),
        ("status=TASK_STATE_COMPLETED", vec![&second, &first]),
        ("statusTimestampAfter=2026-01-01T01:00:05%2B01:00", vec![&parked, &second]),
        ("statusTimestampAfter=2026-01-01T00:00:05.0001Z", vec![]),
        ("status=3&status_timestamp_after=2026-01-01T00:00:01Z", vec![&second]),
    ];
    for (query, expected) in cases {
        let reply = bench.http("1.0", "GET", &format!("/tasks?{query}"), "").unwrap();
        let page = bench.finish(reply);
        assert_eq!(ids(&page), expected, "{query}");
        assert_eq!(page["totalSize"], expected.len());
        assert!(page["tasks"][0].get("artifacts").is_none());
    }

    let page =
        bench.call("ListTasks", json!({"includeArtifacts": true, "historyLength": 0})).unwrap();
    assert_eq!(
        (&page["tasks"][1]["artifacts"], page["tasks"][1].get("history")),
        (&json!([]), None)
    );
    assert_eq!(page["tasks"][2]["artifacts"][0]["parts"], json!([{"text": "out"}]));
}
