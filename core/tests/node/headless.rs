//! Calls that come with no HTTP head.

use a2a_mote_core::model::{AgentId, CallerId, ErrorKind};
use a2a_mote_core::node::{AgentLimits, Limits, Progress, Reply};
use a2a_mote_core::wire::{Call, Credentials, Refusal, Site, Version, Versions};
use serde_json::{Value as Json, json};

use crate::bench::{Bench, Numbered, chunk, events, status};

fn open(
    bench: &mut Bench,
    site: &impl Site,
    method: &str,
    params: &Json,
) -> Result<Reply, Refusal> {
    let version = if method.contains('/') { Version::V0_3 } else { Version::V1_0 };
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string();
    let call = Call::new(CallerId(bench.caller), AgentId(0), version, &["urn:known"], site)?;
    let request = call.read(body.as_bytes(), site)?;
    bench.node.handle(&request, bench.now()).map_err(|error| request.refuse(error))
}

/// The result of each response, read through a window of `size` bytes.
fn results(bench: &mut Bench, mut reply: Reply, size: usize) -> Vec<Json> {
    let (mut results, mut event, mut window) = (Vec::new(), Vec::new(), vec![0; size]);
    let mut progress = Progress::More;
    while progress == Progress::More {
        let len;
        (len, progress) = bench.node.read(&mut reply, &mut window, bench.now());
        event.extend(&window[..len]);
        if reply.ends_event() {
            results.push(serde_json::from_slice::<Json>(&event).unwrap()["result"].take());
            event.clear();
        }
    }
    assert_eq!((progress, event.len()), (Progress::Done, 0));
    bench.node.close(reply);
    results
}

#[test]
fn a_stream_gives_the_events_of_sse_one_at_a_time_through_any_window() {
    for method in ["SubscribeToTask", "tasks/resubscribe"] {
        let bench = &mut Bench::roomy();
        let (id, turn) = bench.start("go").unwrap();
        let params = json!({"id": id});
        let sizes = (1..200).chain([1 << 16]);
        let replies: Vec<_> =
            sizes.map(|size| (size, open(bench, &Numbered, method, &params).unwrap())).collect();
        let over_http = bench.open(method, params).unwrap();
        bench.update(&turn, chunk("a", json!([{"text": "po\n\n"}]), false)).unwrap();
        bench.update(&turn, status("WORKING", Some("half"))).unwrap();
        bench.update(&turn, chunk("a", json!([{"text": "ng"}]), true)).unwrap();
        bench.end(turn);

        let expected = events(&bench.text(over_http));
        assert_eq!(expected.len(), 5);
        for (size, reply) in replies {
            assert_eq!(results(bench, reply, size), expected, "{method}, {size} bytes");
        }
    }
}

#[test]
fn a_task_is_its_callers_whichever_way_it_came() {
    let mut limits = Limits::new(8);
    limits.callers = 2;
    let bench = &mut Bench::new(1 << 16, limits, &[AgentLimits::new(1)]);
    let params = json!({"id": bench.completed("go")});
    let reply = open(bench, &Numbered, "GetTask", &params).unwrap();
    assert_eq!(results(bench, reply, 61), [bench.call("GetTask", params.clone()).unwrap()]);
    bench.caller = 1;
    let refusal = open(bench, &Numbered, "GetTask", &params).unwrap_err();
    assert_eq!(refusal.error().kind(), ErrorKind::TaskNotFound);
}

/// Serves 0.3 alone, to caller 0 alone, and requires this extension.
struct Strict(&'static str);

impl Site for Strict {
    fn versions(&self) -> Versions {
        Versions::only(Version::V0_3)
    }
    fn max_body(&self) -> usize {
        1024
    }
    fn agent(&self, _: Option<&str>) -> Option<AgentId> {
        None
    }
    fn authenticate(&self, _: Credentials<'_>) -> Option<CallerId> {
        None
    }
    fn permits(&self, caller: CallerId, _: AgentId) -> bool {
        caller.0 == 0
    }
    fn input_modes(&self, _: AgentId) -> impl Iterator<Item = &str> {
        ["*/*"].into_iter()
    }
    fn required_extensions(&self, _: AgentId) -> impl Iterator<Item = &str> {
        [self.0].into_iter()
    }
}

#[test]
fn the_site_has_its_say_and_a_refusal_is_bare_json() {
    for (caller, required, method, code) in [
        (1, "urn:known", "tasks/resubscribe", -32000),
        (0, "urn:known", "SubscribeToTask", -32009),
        (0, "urn:other", "tasks/resubscribe", -32008),
        (0, "urn:known", "tasks/resubscribe", -32001),
    ] {
        let (bench, mut body) = (&mut Bench::roomy(), Vec::new());
        bench.caller = caller;
        let refusal = open(bench, &Strict(required), method, &json!({"id": "x"})).unwrap_err();
        refusal.write(&mut |bytes| body.extend(bytes));
        assert_eq!(serde_json::from_slice::<Json>(&body).unwrap()["error"]["code"], code);
    }
}
