//! An agent's tenant.

use serde_json::json;

use crate::harness::{Mote, Request, output, text};

const CONFIG: &str = "agents.a = { echo = true, tenant = 'acme' }";

#[test]
fn a_body_names_the_cards_tenant_or_none() {
    let mote = Mote::configured(CONFIG);
    let card = mote.request(Request::card("1.0")).json();
    assert_eq!(card["supportedInterfaces"][0]["tenant"], "acme");
    let code = |params| mote.request(Request::rpc("ListTasks", &params)).code();
    assert_eq!(
        [json!({"tenant": "acme"}), json!({}), json!({"tenant": "other"})].map(code),
        [None, None, Some(-32602)]
    );
}

#[test]
fn a_rest_path_names_it_or_none() {
    let mote = Mote::configured(CONFIG);
    let sent = mote.request(Request::new("POST /a2a/acme/message:send", text("hi").to_string()));
    let id = sent.json()["task"]["id"].as_str().unwrap().to_owned();
    let status = |base| mote.request(Request::new(&format!("GET {base}/tasks/{id}"), "")).status;
    assert_eq!(["/a2a/acme", "/a2a", "/a2a/other"].map(status), [200, 200, 404]);
}

#[test]
fn the_client_follows_the_card_in_both_bindings() {
    let mote = Mote::configured(CONFIG);
    for binding in ["jsonrpc", "rest"] {
        let line = format!("send -a {} --transport {binding} -o json hi", mote.address);
        assert_eq!(output(&mote.folder.call(&line).json()["task"]), "hi");
    }
}
