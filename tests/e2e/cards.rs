//! The extended card, and caching.

use serde_json::{Value as Json, json};

use crate::harness::{Mote, Request};

const CONFIG: &str = r#"
server.allow_anonymous = true
callers.member.token = "member-token"

[agents.a]
echo = true
description = "For all"
extended = { description = "For members", skills = [{ id = "hidden", description = "More" }] }
"#;

fn extended_card_requests() -> [Request; 4] {
    [
        Request::rpc("GetExtendedAgentCard", &json!({})),
        Request::new("GET /a2a/extendedAgentCard", ""),
        Request::rpc("agent/getAuthenticatedExtendedCard", &json!({})),
        Request::new("GET /a2a/v1/card", "").with("A2A-Version", "0.3"),
    ]
}

fn skills(card: &Json) -> Vec<&Json> {
    card["skills"].as_array().unwrap().iter().map(|skill| &skill["id"]).collect()
}

#[test]
fn a_caller_gets_the_extended_card_in_each_version_and_binding() {
    let mote = Mote::configured(CONFIG);
    let legacy = [None, None, Some("0.3.0"), Some("0.3.0")];
    for (request, legacy) in extended_card_requests().into_iter().zip(legacy) {
        let response = mote.with_token("member-token").request(request);
        let body = response.json();
        let card = body.get("result").unwrap_or(&body);
        assert_eq!(card["description"], "For members", "{response:?}");
        assert_eq!(skills(card), ["a", "hidden"]);
        assert_eq!(card["protocolVersion"].as_str(), legacy);
        // A shared cache must not hand it to others.
        assert!(!response.header("cache-control").is_some_and(|how| how.contains("max-age")));
    }
}

#[test]
fn an_anonymous_caller_learns_only_that_there_is_one() {
    let mote = Mote::configured(CONFIG);
    assert_eq!(extended_card_requests().map(|request| mote.request(request).status), [401; 4]);
    let card = mote.request(Request::card("0.3")).json();
    assert_eq!(card["description"], "For all");
    assert_eq!(skills(&card), ["a"]);
    assert_eq!(card["capabilities"]["extendedAgentCard"], true);
    assert_eq!(card["supportsAuthenticatedExtendedCard"], true);
}

#[test]
fn a_card_is_not_sent_again_to_one_who_has_its_date() {
    let mote = Mote::configured(CONFIG);
    let first = mote.request(Request::card("1.0"));
    let since = |date| Request::card("1.0").with("If-Modified-Since", date);
    let date = first.header("last-modified").unwrap();
    assert!(httpdate::parse_http_date(date).is_ok());

    let again = mote.request(since(date));
    assert_eq!((again.status, again.header("etag")), (304, first.header("etag")));
    assert_eq!(mote.request(since("Sat, 01 Jan 2000 00:00:00 GMT")).body, first.body);
    assert_eq!(mote.request(since(date).with("If-None-Match", "\"stale\"")).body, first.body);
}
