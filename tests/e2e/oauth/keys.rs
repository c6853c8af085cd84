//! Keys: rotation, outages, floods, files and clocks.

use std::time::{Duration, Instant, SystemTime};

use serde_json::json;

use super::{config, list, node};
use crate::harness::issuer::{Issuer, SigningKey, unix_now};
use crate::harness::{Folder, Mote, Reply, Stub, assert_has, eventually};

#[test]
fn a_new_key_works_at_once_and_a_withdrawn_one_no_longer() {
    let issuer = Issuer::start();
    let (mote, old) = (node(&issuer, ""), issuer.token("ann"));
    assert_eq!([(); 3].map(|()| list(&mote, old).status), [200; 3]);
    assert_eq!(issuer.requests("/keys").len(), 1);
    issuer.script().keys = vec![SigningKey(2)];
    assert_eq!([issuer.token("ann"), old].map(|it| list(&mote, it).status), [200, 401]);
}

#[test]
fn unknown_keys_neither_flood_the_issuer_nor_keep_anyone_out() {
    let (issuer, began) = (Issuer::start(), Instant::now());
    let mote = node(&issuer, "");
    for number in 0..200 {
        let token =
            SigningKey(9).sign_under(&json!({"kid": number.to_string()}), &issuer.claims("eve"));
        assert_eq!(list(&mote, token).status, 401);
    }
    assert_eq!(list(&mote, issuer.token("ann")).status, 200);
    assert!(issuer.requests("/keys").len() as u64 <= 3 + began.elapsed().as_secs() / 10);
    assert_eq!(issuer.requests("configuration").len(), 1);
}

#[test]
fn keys_outlast_an_outage_and_a_reload_during_it() {
    let issuer = Issuer::start();
    let mote = node(&issuer, "");
    assert_eq!(list(&mote, issuer.token("ann")).status, 200);
    issuer.script().is_down = true;
    assert_eq!(list(&mote, SigningKey(2).sign(&issuer.claims("ann"))).status, 401);
    eventually("the log says so", || mote.log().contains("those that it had stay in use"));
    mote.reload(&config(&issuer, "callers.staff.rate = '99/s'")).text();
    assert_eq!(list(&mote, issuer.token("ann")).status, 200);
}

#[test]
fn callers_that_trust_their_issuer_differently_fetch_its_keys_apart() {
    let issuer = Issuer::start();
    let _mote = node(
        &issuer,
        &format!("callers.lax.jwt = {}", issuer.rules("allow_http = true, claims.x = 1")),
    );
    eventually("each has fetched them", || issuer.requests("/keys").len() == 2);
}

#[test]
fn a_node_starts_without_its_issuer_and_takes_tokens_once_that_is_back() {
    let issuer = Issuer::start();
    issuer.script().is_down = true;
    let mote = node(&issuer, "callers.plain.token = 'plain'");
    let refused = list(&mote, issuer.token("ann"));
    assert_eq!((refused.status, refused.header("retry-after")), (503, Some("1")));
    assert_has(refused.body, "cannot get the issuer's keys");
    assert_eq!(list(&mote, "plain").status, 200);
    issuer.script().is_down = false;
    eventually("it is let in", || list(&mote, issuer.token("ann")).status == 200);
}

#[test]
fn a_reload_adds_and_removes_an_issuer() {
    let (issuer, plain) = (Issuer::start(), "callers.plain.token = 'plain'\n");
    let without = format!("agents.echo.echo = true\n{plain}");
    let mote = Mote::configured(&without);
    assert_eq!(list(&mote, issuer.token("ann")).status, 401);
    assert_has(mote.reload(&config(&issuer, plain)).text(), "callers.staff");
    assert_eq!(list(&mote, issuer.token("ann")).status, 200);
    mote.reload(&without).text();
    assert_eq!(list(&mote, issuer.token("ann")).status, 401);
}

#[test]
fn a_file_of_keys_is_read_again_when_a_token_needs_it() {
    let issuer = Issuer::start();
    let saved = |key: SigningKey| {
        let for_encryption =
            json!({"kty": "OKP", "crv": "Ed25519", "use": "enc", "x": SigningKey(7).jwk()["x"]});
        let set = json!({"keys": [{"kty": "oct", "k": "c2VjcmV0"}, for_encryption, key.jwk()]});
        format!("\u{feff}{set:#}\n").replace('\n', "\r\n")
    };
    let rules = issuer.rules("keys_file = 'keys.json'");
    let mote = Folder::new()
        .with("keys.json", saved(SigningKey(1)))
        .with("mote.toml", format!("agents.echo.echo = true\ncallers.staff.jwt = {rules}"))
        .serve(&[], &[]);
    let status = |key| list(&mote, SigningKey(key).sign(&issuer.claims("ann"))).status;
    assert_eq!(status(1), 200);
    mote.folder.clone().with("keys.json", saved(SigningKey(2)));
    eventually("the new key works", || status(2) == 200);
    assert_eq!([1, 7].map(status), [401; 2]);
    assert!(issuer.requests("").is_empty());
}

#[test]
fn what_a_document_names_is_a_learnt_address_and_another_issuers_is_refused() {
    let elsewhere = Stub::start(|_| Reply::new(200, json!({"keys": [SigningKey(1).jwk()]})));
    let issuer = Issuer::start();
    issuer.script().metadata = json!({"jwks_uri": elsewhere.url()});
    let refuses = |cause| {
        let mote = node(&issuer, "");
        assert_eq!(list(&mote, issuer.token("ann")).status, 503);
        eventually("the log says why", || mote.log().contains(cause));
    };
    refuses("outbound.allow");
    assert_eq!(elsewhere.connections(), 0);
    let allowed = node(&issuer, &format!("outbound.allow = ['{}']", elsewhere.address()));
    assert_eq!(list(&allowed, issuer.token("ann")).status, 200);

    issuer.script().metadata = json!({"issuer": "https://id.example"});
    refuses("that of another, https://id.example");
    issuer.script().metadata = json!({"padding": "x".repeat(70_000)});
    refuses("more than the limit");
}

#[test]
fn a_clock_that_is_ahead_of_the_issuers_is_named() {
    let (issuer, day) = (Issuer::start(), Duration::from_hours(24));
    issuer.script().date = Some(httpdate::fmt_http_date(SystemTime::now() - day));
    let mote = node(&issuer, "");
    let refused = list(&mote, issuer.token_with(&json!({"exp": unix_now() - day.as_secs() + 300})));
    assert_eq!(refused.status, 401);
    assert_has(refused.body, "this node's clock is 864");
    eventually("the log says so too", || mote.log().contains("set the clock"));
}
