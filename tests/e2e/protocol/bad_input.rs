//! Each fault gets its error, which names the field or the limit.

use serde_json::{Value as Json, json};

use crate::harness::{Endpoint, Request, assert_has, parts, text};

fn raw(body: impl Into<Vec<u8>>) -> Request {
    Request::new("POST /a2a", body)
}

fn send_with(key: &str, value: Json) -> Request {
    let mut params = text("x");
    params["message"][key] = value;
    Request::rpc("SendMessage", &params)
}

fn second_part(part: Json) -> Request {
    Request::rpc("SendMessage", &parts(json!([{"text": "x"}, part])))
}

fn faults() -> Vec<(Request, i32, &'static str)> {
    let deep = (0..70).fold(json!(0), |inner, _| json!({"a": inner}));
    let old_part = |part| {
        Request::rpc(
            "message/send",
            &json!({"message": {"messageId": "1", "role": "user", "parts": [part]}}),
        )
    };
    vec![
        (raw(r#"{"jsonrpc": "2.0", "#), -32700, "ends early, at byte 19"),
        (raw(*b"{\"a\": \"\xff\"}"), -32700, "invalid UTF-8 at byte 7"),
        (raw(r#"{"a": "\ud800"}"#), -32700, "unpaired surrogate"),
        (raw("[{}]"), -32600, "batches are not supported"),
        (raw("7"), -32600, "jsonrpc"),
        (raw(r#"{"jsonrpc": "2.0", "id": 1}"#), -32600, "method: is required"),
        (raw(r#"{"jsonrpc": "2.0", "id": {}, "method": "GetTask"}"#), -32600, "id: must be"),
        (raw(json!({"id": "i".repeat(200)}).to_string()), -32600, "limit of 128 bytes"),
        (send_with("metadata", deep), -32600, "limit of 64 levels"),
        (Request::rpc("Dance", &json!({})), -32601, "method not found"),
        (Request::rpc("SendMessage", &json!([])), -32602, "params: must be an object"),
        (Request::rpc("SendMessage", &json!({})), -32602, "message: is required"),
        (Request::rpc("GetTask", &json!({})), -32602, "id: is required"),
        (
            Request::rpc("GetTask", &json!({"id": "x", "historyLength": -1})),
            -32602,
            "historyLength",
        ),
        (
            Request::rpc("ListTasks", &json!({"pageSize": 101})),
            -32602,
            "pageSize: must be from 1 to 100",
        ),
        (Request::rpc("ListTasks", &json!({"pageToken": "x"})), -32602, "pageToken"),
        (Request::rpc("ListTasks", &json!({"status": "ASLEEP"})), -32602, "status"),
        (
            Request::rpc("ListTasks", &json!({"statusTimestampAfter": "today"})),
            -32602,
            "statusTimestampAfter",
        ),
        (send_with("messageId", json!("")), -32602, "message.messageId: is required"),
        (
            send_with("contextId", json!("c".repeat(257))),
            -32602,
            "message.contextId: is longer than the limit of 256",
        ),
        (send_with("contextId", json!("\u{8}".repeat(50))), -32602, "limit of 256"),
        (send_with("role", json!(null)), -32602, "message.role: is required"),
        (send_with("parts", json!([])), -32602, "message.parts: must hold at least one"),
        (send_with("metadata", json!([])), -32602, "message.metadata: must be an object"),
        (send_with("taskId", json!("none")), -32001, "task not found"),
        (second_part(json!({})), -32602, "message.parts[1]: must be an object with exactly one"),
        (second_part(json!({"text": "a", "url": "b"})), -32602, "exactly one"),
        (second_part(json!({"text": 1})), -32602, "message.parts[1].text: must be a string"),
        (second_part(json!({"raw": "A=A="})), -32602, "base64"),
        (old_part(json!({"kind": "video", "text": "x"})), -32602, "message.parts[0].kind"),
        (old_part(json!({"type": "video", "text": "x"})), -32602, "message.parts[0].type"),
        (old_part(json!({"kind": "data", "data": 1})), -32602, "data: must be an object"),
        (
            second_part(json!({"raw": "AA", "mediaType": "audio/ogg"})),
            -32005,
            "message.parts[1]: the agent does not take",
        ),
        (raw("{}").with("Content-Type", "text/plain"), -32005, "Content-Type: application/json"),
    ]
}

pub(super) fn is_refused_and_changes_nothing(server: &Endpoint) {
    server.send(&text("kept"));
    let stored = || server.call("ListTasks", &json!({"includeArtifacts": true}));
    let before = stored();
    for (request, code, cause) in faults() {
        let error = server.request(request).json()["error"].take();
        assert_has(&error["message"], cause);
        assert_eq!(error["code"], code, "{cause}");
    }
    assert_eq!(stored(), before);
}
