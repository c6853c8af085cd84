//! Cards of each generation, and the choice of an interface.

use a2a_mote_core::json::Value;
use a2a_mote_core::wire::Version::{self, V0_3, V1_0};
use a2a_mote_core::wire::client::Binding::{self, JsonRpc, Rest};
use a2a_mote_core::wire::client::RemoteCard;

const CARD_0_1: &str = r#"{
    "name": "Kettle", "url": "/old", "version": "2", "description": null,
    "capabilities": {"streaming": true}, "authentication": {"schemes": ["Basic"]},
    "skills": [{"id": "boil"}]
}"#;
const CARD_0_2: &str = r#"{
    "name": "Kettle", "url": "/rpc", "protocolVersion": "0.2.5",
    "supportsAuthenticatedExtendedCard": true
}"#;
const CARD_0_3: &str = r#"{
    "name": "Kettle", "url": "/grpc", "preferredTransport": "GRPC", "protocolVersion": "0.3.0",
    "additionalInterfaces": [
        {"url": "/rest", "transport": "HTTP+JSON"}, {"url": "/rpc", "transport": "jsonrpc"}
    ],
    "securitySchemes": {"key": {"type": "apiKey", "in": "query", "name": "k"}}
}"#;
const CARD_1_0: &str = r#"{
    "name": "Kettle", "capabilities": {"pushNotifications": true, "extendedAgentCard": true},
    "supportedInterfaces": [
        {"url": "/future", "protocolBinding": "JSONRPC", "protocolVersion": "2.0"},
        {"url": "/rpc", "protocolBinding": "JSONRPC", "protocolVersion": "1.0.1", "tenant": "home"},
        {"url": "/rest", "protocolBinding": "HTTP+JSON", "protocolVersion": "1.0", "tenant": ""}
    ],
    "securitySchemes": {"key": {"apiKeySecurityScheme": {"location": "header", "name": "K"}}}
}"#;
const SNAKE_CASE: &str = r#"{
    "name": "Kettle",
    "supported_interfaces": [{"url": "/rest", "protocol_binding": "HTTP+JSON"}]
}"#;
const MIXED: &str = r#"{
    "name": "Kettle", "url": "/old", "protocolVersion": "0.3.0", "skills": 7, "capabilities": [],
    "supportedInterfaces": [
        null, {"protocolBinding": "JSONRPC"},
        {"url": "/old-rest", "protocolBinding": "HTTP+JSON", "protocolVersion": "0.3"},
        {"url": "/new", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
    ]
}"#;

fn read(json: &str) -> RemoteCard<'_> {
    RemoteCard::read(Value::parse(json.as_bytes()).unwrap()).unwrap()
}

fn choice<'a>(
    json: &'a str,
    pinned: Option<Version>,
    preferred: &[Binding],
) -> Option<(&'a str, Version, Binding)> {
    let (interface, protocol) = read(json).choose(pinned, preferred)?;
    Some((interface.url.as_str().unwrap(), protocol.version, protocol.binding))
}

#[test]
fn the_first_interface_of_the_newest_spoken_version_is_chosen() {
    let cases = [
        (CARD_0_1, ("/old", V0_3, JsonRpc)),
        (CARD_0_2, ("/rpc", V0_3, JsonRpc)),
        (CARD_0_3, ("/rest", V0_3, Rest)),
        (CARD_1_0, ("/rpc", V1_0, JsonRpc)),
        (SNAKE_CASE, ("/rest", V1_0, Rest)),
        (MIXED, ("/new", V1_0, JsonRpc)),
    ];
    for (card, expected) in cases {
        assert_eq!(choice(card, None, &[]), Some(expected), "{card}");
    }
}

#[test]
fn a_version_is_a_demand_and_a_binding_is_a_preference() {
    assert_eq!(choice(MIXED, Some(V0_3), &[JsonRpc]), Some(("/old", V0_3, JsonRpc)));
    assert_eq!(choice(MIXED, None, &[Rest, JsonRpc]), Some(("/old-rest", V0_3, Rest)));
    assert_eq!(choice(CARD_0_1, None, &[Rest]), Some(("/old", V0_3, JsonRpc)));
    assert_eq!(choice(CARD_1_0, Some(V0_3), &[]), None);
}

#[test]
fn capabilities_are_found_where_each_generation_keeps_them() {
    let offers = |json| {
        let card = read(json);
        [card.streaming, card.push, card.extended_card]
    };
    assert_eq!(offers(CARD_0_1), [true, false, false]);
    assert_eq!(offers(CARD_0_2), [false, false, true]);
    assert_eq!(offers(CARD_1_0), [false, true, true]);
    assert_eq!(offers(MIXED), [false; 3]);
    assert_eq!(read(CARD_0_1).skills().next().unwrap().name, "boil");
    assert_eq!(read(MIXED).skills().count(), 0);
}

#[test]
fn so_are_security_schemes() {
    let key = |json| read(json).api_key().map(|(place, name)| format!("{place} {name}"));
    assert_eq!([key(CARD_0_3).unwrap(), key(CARD_1_0).unwrap()], ["query k", "header K"]);
    assert_eq!(key(CARD_0_1), None);
    assert_eq!(read(CARD_0_1).security_schemes().collect::<Vec<_>>(), ["Basic"]);
    assert_eq!(read(CARD_1_0).security_schemes().collect::<Vec<_>>(), ["key"]);
}

#[test]
fn an_empty_tenant_is_none() {
    let tenant = |binding| read(CARD_1_0).choose(None, &[binding]).unwrap().0.tenant;
    assert_eq!([tenant(JsonRpc), tenant(Rest)], [Some("home".into()), None]);
}

#[test]
fn other_json_is_not_a_card() {
    let others = [
        "null",
        "[]",
        r#"{"name": "Kettle"}"#,
        r#"{"url": "/rpc"}"#,
        r#"{"name": 1, "url": "/rpc"}"#,
        r#"{"name": "Kettle", "supportedInterfaces": [{}]}"#,
    ];
    for json in others {
        let error = RemoteCard::read(Value::parse(json.as_bytes()).unwrap()).unwrap_err();
        assert!(error.to_string().contains("not an agent card"), "{json}");
    }
}
