//! The records that are published, in each schema.

use super::*;

#[test]
fn each_schema_leads_to_its_agent() {
    let agent = Stub::start(done);
    for (schema, name) in [
        ("0.7.0", "runtime/a2a"),
        ("v0.8.0", "integration/a2a"),
        ("1.0.0", "integration/a2a"),
        ("1.12.0-rc.1", "integration/a2a"),
    ] {
        let data = json!({"card_data": card(&agent.url())});
        let record = record(schema, json!({"name": name, "data": data, "artifact": null}));
        assert_has(from_file(record, "send hi").text(), "done");
    }
}

#[test]
fn irregular_cards_are_called_in_the_version_that_they_state() {
    let agent = Stub::start(|_| Reply::new(404, ""));
    let rest = json!([{"url": agent.url(), "protocolBinding": "HTTP+JSON"}]);
    for card in [
        json!({"name": "a", "protocol_version": "0.2.6", "url": agent.url()}),
        json!({"name": "a", "protocolVersions": ["0.2.6"], "supportedInterfaces": rest}),
    ] {
        let mut record = with_card(card);
        record["modules"][1]["data"]["card_schema_version"] = json!("v1.0.0");
        from_file(record, "send hi");
    }
    let [rpc, rest] = agent.seen().try_into().unwrap();
    assert_eq!((rpc.method(), &*rest.line), ("message/send", "POST /v1/message:send"));
}

#[test]
fn a_record_without_a_usable_card_says_why() {
    let module = with_card(card(UNCALLED))["modules"][1].take();
    for schema in ["0.6.0", "2.0.0", "10.0", "latest", ""] {
        assert_invalid(&record(schema, module.clone()), "mote reads 0.7 to 1.x");
    }
    assert_invalid(&record("1.1.0", json!({"name": "integration/acp"})), "no A2A agent");
    assert_invalid(&json!({"name": "a", "schema_version": "1.0.0"}), "no A2A agent");
    assert_invalid(&record("1.0.0", json!({"name": "integration/a2a"})), "data.card_data");
    assert_invalid(&with_card(json!({"name": "a"})), "the record's card: not an agent card");
    assert_invalid(&with_card(with_card(card(UNCALLED))), "the record's card: not an agent card");
}

#[test]
fn a_card_with_a_schema_version_is_still_a_card() {
    let card = json!({"name": "a", "url": UNCALLED, "schema_version": "1.0.0"});
    assert_eq!(from_file(&card, "card get").json(), card);
}

#[test]
fn a_record_at_a_url_without_json_in_it_is_read_and_its_faults_are_told() {
    let get = |record: Json| {
        let shelf = Stub::start(move |seen| match seen.line.as_str() {
            "GET /records/7" => Reply::new(200, format!("\u{feff}{record}")),
            _ => Reply::new(404, ""),
        });
        Folder::new().call(&format!("card get -o json -a {}/records/7", shelf.url()))
    };
    assert_eq!(get(with_card(card(UNCALLED))).json(), card(UNCALLED));
    let error = get(record("1.0.0", json!({}))).failed(1, "A2ACLI_ERR_CARD_INVALID");
    assert_has(&error["message"], "no A2A agent");
}
