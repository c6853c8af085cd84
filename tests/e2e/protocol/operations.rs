//! Each operation, in each binding.

use serde_json::{Value as Json, json};

use crate::harness::{Endpoint, Request, assert_has, output, parts, state, text};

pub(super) fn send_get_and_list(server: &Endpoint) {
    // The reply holds this twice, so is larger than the embedded server's buffer.
    let sent = json!([{"text": "é😀\n".repeat(200)}, {"data": {"n": [1]}}, {"raw": "AAE=", "mediaType": "IMAGE/png; q=1"}]);
    let mut params = parts(sent.clone());
    params["message"]["contextId"] = json!("talk");
    let task = server.send(&params);
    assert_eq!(
        (state(&task), &task["artifacts"][0]["parts"], &task["history"][0]["parts"]),
        ("COMPLETED", &sent, &sent)
    );
    assert_eq!(server.send(&params), task, "a retry");
    assert_eq!(server.call("GetTask", &json!({"id": task["id"]})), task);
    assert_eq!(
        server.call("GetTask", &json!({"id": task["id"], "historyLength": 0})).get("history"),
        None
    );
    assert_eq!(
        server.call("tasks/get", &json!({"id": task["id"]}))["status"]["state"],
        "completed"
    );
    let page = server.call("ListTasks", &json!({"contextId": "talk", "includeArtifacts": true}));
    assert_eq!(page, json!({"tasks": [task], "nextPageToken": "", "pageSize": 50, "totalSize": 1}));
}

pub(super) fn stream(server: &Endpoint) {
    let outline = |method, params: &Json, show: fn(&Json) -> Json| -> Json {
        let events = server.request(Request::rpc(method, params)).events();
        assert!(events.iter().all(|event| event["id"] == 7));
        events.iter().map(|event| show(&event["result"])).collect()
    };
    let keys = outline("SendStreamingMessage", &text("hi"), |result| {
        result.as_object().unwrap().keys().cloned().collect()
    });
    assert_eq!(keys, json!([["task"], ["statusUpdate"], ["artifactUpdate"], ["statusUpdate"]]));

    let old = json!({"message": {"kind": "message", "messageId": "s", "role": "user", "parts": [{"kind": "text", "text": "hi"}]}});
    let kinds = |result: &Json| json!([result["kind"], result["final"]]);
    let expected = json!([
        ["task", null],
        ["status-update", false],
        ["artifact-update", null],
        ["status-update", true]
    ]);
    assert_eq!(outline("message/stream", &old, kinds), expected);
    assert_eq!(
        outline("message/stream", &old, kinds),
        json!([["task", null], ["status-update", true]]),
        "a retry"
    );
}

pub(super) fn rest(server: &Endpoint) {
    let typed = Request::new("POST /a2a/message:send", text("hi").to_string())
        .with("Content-Type", "application/a2a+json; charset=utf-8");
    let sent = server.request(typed);
    assert_eq!(sent.header("content-type"), Some("application/a2a+json"));
    let task = sent.json()["task"].take();
    let id = task["id"].as_str().unwrap();
    assert_eq!(output(&task), "hi");
    assert_eq!(server.request(Request::new(&format!("GET /a2a/tasks/{id}"), "")).json(), task);
    assert_eq!(
        server.request(Request::new("GET /a2a/tasks?pageSize=1", "")).json()["tasks"][0]["id"],
        id
    );
    assert_eq!(
        server
            .request(Request::new("POST /a2a/message:stream", text("hi").to_string()))
            .events()
            .len(),
        4
    );

    let old = |line: &str| server.request(Request::new(line, "").without("A2A-Version"));
    assert_eq!(
        old(&format!("GET /a2a/v1/tasks/{id}")).json()["history"][0]["content"],
        json!([{"text": "hi"}])
    );
    assert_eq!(old(&format!("POST /a2a/v1/tasks/{id}:cancel")).status, 409);
    for line in [
        format!("POST /a2a/tasks/{id}:cancel"),
        format!("GET /a2a/tasks/{id}:subscribe"),
        format!("POST /a2a/tasks/{id}:subscribe"),
    ] {
        assert_eq!(
            server.request(Request::new(&line, "")).json()["error"]["status"],
            "FAILED_PRECONDITION"
        );
    }
}

pub(super) fn cards(server: &Endpoint) {
    let get = Request::new("GET /.well-known/agent-card.json", "");
    let (new, old) =
        (server.connect().send(&get), server.connect().send(&get.clone().without("A2A-Version")));
    assert_eq!(
        (new.header("vary"), new.header("a2a-version"), old.header("a2a-version")),
        (Some("A2A-Version"), Some("1.0"), Some("0.3"))
    );
    assert_ne!(new.header("etag"), old.header("etag"));
    assert_eq!(
        server.connect().send(&get.with("If-None-Match", new.header("etag").unwrap())).status,
        304
    );

    let (new, old) = (new.json(), old.json());
    assert_eq!(
        (new.get("url"), new.get("security"), new["securitySchemes"]["bearer"].get("type")),
        (None, None, None)
    );
    assert_eq!(old["supportedInterfaces"], new["supportedInterfaces"]);
    assert_eq!(
        (&old["supportedInterfaces"][0]["protocolVersion"], &old["url"]),
        (&json!("1.0"), &old["supportedInterfaces"][0]["url"])
    );
    assert_eq!(
        old["securitySchemes"]["bearer"],
        json!({"httpAuthSecurityScheme": {"scheme": "Bearer"}, "type": "http", "scheme": "Bearer"})
    );
    assert_eq!(
        server.connect().send(&Request::new("GET /agents/echo/.well-known/agent.json", "")).json(),
        new
    );
    assert_eq!(server.connect().send(&Request::new("GET /agents", "")).json(), json!([new]));
}

pub(super) fn routes_and_auth(server: &Endpoint) {
    let list = Request::rpc("ListTasks", &json!({"pageSize": 1, "historyLength": 0}));
    for line in ["POST /", "POST /a2a/", "POST /agents/echo", "POST /agents/echo/a2a"] {
        assert_eq!(server.request(list.clone().at(line)).result()["pageSize"], 1, "{line}");
    }
    for line in ["POST /agents/nobody/a2a", "GET /nothing", "GET /a2a/tasks/x/y"] {
        assert_eq!(server.request(list.clone().at(line)).status, 404, "{line}");
    }
    let wrong_method = server.request(Request::new("GET /a2a", ""));
    assert_eq!((wrong_method.status, wrong_method.header("allow")), (405, Some("POST")));

    for credentials in
        ["", "Bearer", "Bearer open-sesam", "Bearer open-sesame!", "Basic open-sesame"]
    {
        // No body follows, so the answer shows that none was waited for.
        let mut connection = server.connect();
        connection.write(&list.clone().with("Authorization", credentials).head());
        let refused = connection.response();
        assert_eq!(
            (refused.status, refused.header("www-authenticate")),
            (401, Some("Bearer")),
            "{credentials}"
        );
        assert_has(refused.body, "Authorization: Bearer");
    }
    assert_eq!(
        server.connect().send(&list.with("Authorization", "bearer  open-sesame")).status,
        200
    );
}
