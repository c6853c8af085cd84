//! How updates fold into a task's artifacts.

use a2a_mote_core::node::{AgentLimits, Limits};
use serde_json::{Value as Json, json};

use crate::bench::{Bench, chunk, events};

fn folded(updates: impl IntoIterator<Item = Json>) -> Json {
    let bench = &mut Bench::roomy();
    let (id, turn) = bench.start("go").unwrap();
    updates.into_iter().for_each(|update| bench.update(&turn, update).unwrap());
    bench.get(&id).unwrap()["artifacts"].take()
}

#[test]
fn text_joins_only_plain_text_of_its_own_type() {
    let parts = [
        json!({"text": "a"}),
        json!({"text": "b"}),
        json!({"text": "c", "mediaType": "text/html"}),
        json!({"text": "d", "mediaType": "text/html"}),
        json!({"text": "e", "mediaType": "text/htmL"}),
        json!({"text": "f", "metadata": {}}),
        json!({"text": "g"}),
        json!({"text": "h", "filename": "h"}),
        json!({"text": "i"}),
    ];
    let mut expected = vec![json!({"text": "ab"}), json!({"text": "cd", "mediaType": "text/html"})];
    expected.extend_from_slice(&parts[4..]);
    assert_eq!(
        folded(parts.map(|part| chunk("x", json!([part]), true)))[0]["parts"],
        json!(expected)
    );
}

#[test]
fn the_latest_description_wins_until_the_artifact_is_replaced() {
    let update = |mut artifact: Json, append| {
        artifact["parts"] = json!([{"text": "."}]);
        json!({"artifactUpdate": {"artifact": artifact, "append": append}})
    };
    let updates = [
        update(json!({"name": "n", "metadata": {"v": 1}}), false),
        update(json!({"metadata": {"v": 2}}), true),
    ];
    let expected = json!([{"artifactId": "output", "name": "n", "metadata": {"v": 2}, "parts": [{"text": ".."}]}]);
    assert_eq!(folded(updates.clone()), expected);
    let replaced = folded(updates.into_iter().chain([update(json!({}), false)]));
    assert_eq!(replaced, json!([{"artifactId": "output", "parts": [{"text": "."}]}]));
}

#[test]
fn a_whole_task_sets_its_artifacts_status_and_metadata() {
    let bench = &mut Bench::roomy();
    let (id, turn) = bench.start("go").unwrap();
    let artifacts = json!([{"artifactId": "a", "parts": [{"text": "1"}]}, {"artifactId": "b", "parts": [{"data": {}}]}]);
    let task = json!({"status": {"state": "TASK_STATE_REJECTED"}, "artifacts": artifacts, "metadata": {"k": 1}});
    bench.update(&turn, json!({"task": task})).unwrap();
    let stored = bench.get(&id).unwrap();
    assert_eq!((&stored["artifacts"], &stored["metadata"]), (&artifacts, &task["metadata"]));
    assert_eq!(bench.state(&id), "REJECTED");
}

#[test]
fn too_many_artifacts_fail_the_task() {
    let bench = &mut Bench::roomy();
    let (id, turn) = bench.start("go").unwrap();
    let accepted = (0..2000)
        .take_while(|n| bench.update(&turn, chunk(&n.to_string(), json!([]), false)).is_ok())
        .count();
    assert_eq!(accepted, 1024);
    assert!(
        bench.get(&id).unwrap()["status"]["message"]
            .to_string()
            .contains("limit of 1024 artifacts")
    );
}

#[test]
fn an_artifact_can_be_replaced_without_end_while_its_readers_keep_up() {
    let bench = &mut Bench::new(8 * 1024, Limits::new(4), &[AgentLimits::new(1)]);
    let (id, turn) = bench.start("go").unwrap();
    let mut stream = bench.open("SubscribeToTask", json!({"id": id})).unwrap();
    let mut received = String::new();
    for reading in 0..2000 {
        bench.update(&turn, chunk("reading", json!([{"data": reading}]), false)).unwrap();
        if reading % 7 > 3 {
            received += &bench.drain(&mut stream).0;
        }
    }
    bench.end(turn);
    let seen = events(&(received + &bench.text(stream)));
    let readings = seen
        .iter()
        .filter_map(|event| event["artifactUpdate"]["artifact"]["parts"][0]["data"].as_i64());
    assert!(readings.eq(0..2000));
    assert_eq!(bench.get(&id).unwrap()["artifacts"][0]["parts"], json!([{"data": 1999}]));
}

#[test]
fn data_too_deep_to_read_back_fails_the_task() {
    let bench = &mut Bench::roomy();
    let (id, turn) = bench.start("go").unwrap();
    let nested = |depth| {
        chunk("a", json!([{"data": (0..depth).fold(json!(0), |inner, _| json!([inner]))}]), false)
    };
    assert!(bench.update(&turn, nested(112)).is_ok() && bench.update(&turn, nested(113)).is_err());
    assert!(bench.get(&id).unwrap()["status"]["message"].to_string().contains("112 levels"));
}
