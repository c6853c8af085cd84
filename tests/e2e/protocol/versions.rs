//! Settling the version, and each version's errors.

use serde_json::json;

use crate::harness::{Endpoint, Request, assert_has};

pub(super) fn negotiation(server: &Endpoint) {
    let get = |method| Request::rpc(method, &json!({"id": "none"})).without("A2A-Version");
    let settled = [
        (get("GetTask").with("A2A-Version", "1.0.7"), "1.0"),
        (get("GetTask").at("POST /a2a?x=1&A2A-Version=1.0"), "1.0"),
        (get("tasks/get").at("POST /a2a?A2A-Version=1.0").with("A2A-Version", "0.3"), "0.3"),
        (get("tasks/get").with("A2A-Version", ""), "0.3"),
        (get("tasks/get"), "0.3"),
    ];
    for (request, version) in settled {
        let response = server.request(request);
        assert_eq!(
            (response.header("a2a-version"), &response.json()["error"]["code"]),
            (Some(version), &json!(-32001))
        );
    }

    let refused = [
        (get("GetTask").with("A2A-Version", "2.0"), "supported versions: 1.0, 0.3"),
        (get("GetTask").with("A2A-Version", "1.01"), "supported versions: 1.0, 0.3"),
        (get("GetTask"), "send the header A2A-Version: 1.0"),
        (get("tasks/get").with("A2A-Version", "1.0"), "send the header A2A-Version: 0.3"),
    ];
    for (request, advice) in refused {
        let reply = server.request(request).json();
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&json!(7), &json!(-32009)));
        assert_has(&reply["error"]["message"], advice);
    }
    assert_has(server.request(Request::new("GET /a2a/v1/tasks", "")).body, "A2A-Version: 0.3");
}

pub(super) fn error_shapes(server: &Endpoint) {
    let info = json!([{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "TASK_NOT_FOUND", "domain": "a2a-protocol.org"}]);
    let absent = json!({"id": "none"});
    let new = server.request(Request::rpc("GetTask", &absent));
    let message = &new.json()["error"]["message"];
    assert_eq!((new.status, &new.json()["error"]["data"]), (200, &info));
    let old = json!({"code": -32001, "message": message});
    assert_eq!(server.request(Request::rpc("tasks/get", &absent)).json()["error"], old);
    assert_eq!(
        server.request(Request::rpc("tasks/resubscribe", &absent)).events()[0]["error"],
        old
    );

    let rest = server.request(Request::new("GET /a2a/tasks/none", ""));
    let status =
        json!({"error": {"code": 404, "status": "NOT_FOUND", "message": message, "details": info}});
    assert_eq!((rest.status, rest.json()), (404, status));
    let rest = server.request(Request::new("GET /a2a/v1/tasks/none", "").without("A2A-Version"));
    assert_eq!((rest.status, rest.json()), (404, old));

    let invalid = server.request(Request::rpc("ListTasks", &json!({"pageSize": 0}))).json();
    assert_eq!(invalid["error"]["data"][1]["fieldViolations"][0]["field"], "pageSize");
}
