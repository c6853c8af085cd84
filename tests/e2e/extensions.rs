//! Declared extensions, and their metadata.

use serde_json::json;

use crate::harness::{Mote, Request, assert_has, old_text, text};

const CONFIG: &str = r#"
[agents.a]
exec = "cat > input"
io = "json"
extensions = [
    { uri = "urn:test:needed", required = true, params = { depth = 2, units = ["m", "°C"] } },
    { uri = "urn:test:optional" },
]
"#;

#[test]
fn the_card_declares_them() {
    let card = Mote::configured(CONFIG).request(Request::card("1.0")).json();
    let params = json!({"depth": 2, "units": ["m", "°C"]});
    assert_eq!(
        card["capabilities"]["extensions"].as_array().unwrap()[..2],
        [
            json!({"uri": "urn:test:needed", "required": true, "params": params}),
            json!({"uri": "urn:test:optional"})
        ]
    );
}

#[test]
fn either_header_asks_and_the_versions_own_answers() {
    let mote = Mote::configured(CONFIG);
    for asking in ["A2A-Extensions", "X-A2A-Extensions"] {
        for (request, answering) in [
            (Request::rpc("SendMessage", &text("hi")), "A2A-Extensions"),
            (Request::rpc("message/send", &old_text("hi")), "X-A2A-Extensions"),
        ] {
            let response = mote.request(request.with(asking, "urn:test:unknown, urn:test:needed"));
            assert_eq!(response.code(), None);
            assert_eq!(response.header(answering), Some("urn:test:needed"));
        }
    }
}

#[test]
fn a_required_one_must_be_asked_for() {
    let mote = Mote::configured(CONFIG);
    for request in [
        Request::rpc("SendMessage", &text("hi")).with("A2A-Extensions", "urn:test:optional"),
        Request::rpc("message/send", &old_text("hi")),
    ] {
        assert_eq!(mote.request(request).code(), Some(-32008));
    }
    let rest = mote.request(Request::new("POST /a2a/message:send", text("hi").to_string()));
    assert_eq!(rest.status, 400);
    assert_has(rest.body, "EXTENSION_SUPPORT_REQUIRED");
    assert!(!mote.folder.path("input").exists());
}

#[test]
fn metadata_reaches_the_agent_untouched() {
    // A parser would reorder these keys, round the numbers and undo the escape.
    let metadata = |place| {
        format!(
            r#""metadata":{{"urn:test:needed":{{"z":1.50,"in":"{place}","a":[18446744073709551617,"\u00e9",null]}}}}"#
        )
    };
    let [request, message, part] = ["request", "message", "part"].map(metadata);
    let extensions = r#""extensions":["urn:test:needed"]"#;
    let body = format!(
        r#"{{{request},"message":{{"messageId":"m","role":"ROLE_USER",{extensions},{message},"parts":[{{"text":"hi",{part}}}]}}}}"#
    );
    let mote = Mote::configured(CONFIG);
    let send = Request::new("POST /a2a/message:send", body);
    assert_eq!(mote.request(send.with("A2A-Extensions", "urn:test:needed")).status, 200);
    for sent in [&request, &message, &part, extensions] {
        assert_has(mote.folder.read("input"), sent);
    }
}
