//! Where requests and credentials may go. The address that is not allowed is a second loopback port.

use serde_json::json;

use super::{call, card, done, task};
use crate::harness::{Folder, Ran, Reply, Seen, Stub, assert_has};

const SECRETS: &str = "--bearer secret-1 --api-key secret-2 --svc-param X-Own:secret-3";

fn holds_a_secret(seen: &Seen) -> bool {
    format!("{seen:?}").contains("secret-")
}

/// `lure` makes a server that points at the URL it is given.
fn is_followed_only_if_allowed_and_without_secrets(line: &str, lure: impl Fn(String) -> Stub) {
    let elsewhere = Stub::agent(card, done);
    let named = lure(elsewhere.url());
    let run = |flags: &str| -> Ran { call(&named, &format!("{line} {SECRETS} --debug {flags}")) };

    let refused = run("-o json");
    let error = refused.failed(3, "A2ACLI_ERR_UNREACHABLE");
    assert_has(&error["message"], &elsewhere.url());
    assert_has(&error["message"], "outbound.allow");
    assert_eq!(elsewhere.connections(), 0);

    let allowed = run(&format!("--allow {}", elsewhere.address()));
    allowed.text();
    assert!(named.seen().iter().all(holds_a_secret));
    assert!(!elsewhere.seen().is_empty() && !elsewhere.seen().iter().any(holds_a_secret));
    assert!(!format!("{refused:?}{allowed:?}").contains("secret-"));
}

#[test]
fn a_redirect_draws_no_request_and_no_token() {
    is_followed_only_if_allowed_and_without_secrets("send hi", |url| {
        let location = format!("{url}/.well-known/agent-card.json");
        Stub::start(move |_| Reply::new(307, "").with("Location", &location))
    });
}

#[test]
fn a_card_draws_no_request_and_no_token() {
    is_followed_only_if_allowed_and_without_secrets("send hi", |url| {
        Stub::agent(move |_| card(&url), done)
    });
}

#[test]
fn a_file_part_draws_no_request_and_no_token() {
    is_followed_only_if_allowed_and_without_secrets("task download t", |url| {
        let mut task = task("COMPLETED", "");
        task["artifacts"][0]["parts"] = json!([{"url": url}]);
        Stub::agent(card, move |_| Reply::result(&task))
    });
}

#[test]
fn a_call_follows_no_redirect_even_to_an_allowed_address() {
    let elsewhere = Stub::start(done);
    let location = elsewhere.url();
    let named = Stub::agent(card, move |_| Reply::new(307, "").with("Location", &location));
    let ran = call(&named, &format!("send hi -o json --allow {}", elsewhere.address()));
    assert_eq!(ran.failed(1, "A2ACLI_ERR_INTERNAL")["a2aCode"], 307);
    assert_eq!(elsewhere.connections(), 0);
}

#[test]
fn a_loop_of_redirects_ends() {
    let stub = Stub::start(|_| Reply::new(302, "").with("Location", "again"));
    call(&stub, "card get -o json").failed(3, "A2ACLI_ERR_CARD_NOT_FOUND");
    assert_eq!(stub.seen().len(), 6);
}

#[test]
fn a_peers_token_goes_with_its_name_and_not_with_its_address() {
    let stub = Stub::agent(card, done);
    let config = format!("peers.lab = {{ url = '{}', token_file = 'lab.token' }}", stub.url());
    let folder = Folder::new().with("mote.toml", config).with("lab.token", "secret-1\n");
    folder.call("send hi -a lab").text();
    folder.call(&format!("send hi -a {}", stub.url())).text();
    let [named, typed] = stub.calls().try_into().unwrap();
    assert_eq!(named.header("authorization"), Some("Bearer secret-1"));
    assert!(!holds_a_secret(&typed));
}
