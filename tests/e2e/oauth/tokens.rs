//! Which tokens get in.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use ring::hmac;
use serde_json::json;

use super::{get, list, node};
use crate::harness::issuer::{Issuer, SigningKey, changed, unix_now};
use crate::harness::{Request, assert_has};

#[test]
fn bad_tokens_are_refused_with_their_cause_and_lock_nobody_out() {
    let (issuer, now) = (Issuer::start(), unix_now());
    let mote = node(&issuer, "callers.plain.token = 'plain'");
    let (claims, own, other) = (issuer.claims("ann"), SigningKey(1), SigningKey(2));
    let with = |changes| issuer.token_with(&changes);
    let under = |header| own.sign_under(&header, &claims);
    let unsigned = |token: &'static str| &token[..=token.rfind('.').unwrap()];
    // The old trick: the public key, used as a shared one.
    let shared = unsigned(under(json!({"alg": "HS256"}))).trim_end_matches('.');
    let public = BASE64.decode(own.jwk()["x"].as_str().unwrap()).unwrap();
    let mac = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &public), shared.as_bytes());
    let anns_signature = issuer.token("ann").rsplit('.').next().unwrap();

    for (token, status, cause) in [
        (unsigned(under(json!({"alg": "none"}))), 401, "algorithm"),
        (unsigned(under(json!({"alg": "NONE"}))), 401, "algorithm"),
        (format!("{shared}.{}", BASE64.encode(mac)).leak(), 401, "algorithm"),
        (under(json!({"crit": ["b64"]})), 401, "crit"),
        (under(json!({"alg": "RS256"})), 401, "key is not among"),
        (unsigned(issuer.token("ann")), 401, "signature"),
        (format!("{}{anns_signature}", unsigned(issuer.token("bob"))).leak(), 401, "signature"),
        (other.sign_under(&json!({"kid": "1"}), &claims), 401, "signature"),
        (other.sign_under(&json!({"kid": null, "jwk": other.jwk()}), &claims), 401, "signature"),
        (other.sign(&claims), 401, "key is not among"),
        (with(json!({"iss": issuer.url() + "/"})), 401, "issuer"),
        (with(json!({"iss": null})), 401, "issuer"),
        (with(json!({"aud": "motel"})), 401, "audience"),
        (with(json!({"aud": ["a", "b"]})), 401, "audience"),
        (with(json!({"aud": null})), 401, "audience"),
        (with(json!({"exp": now - 90})), 401, "expired"),
        (with(json!({"exp": null})), 401, "expiry"),
        (with(json!({"exp": (now + 90).to_string()})), 401, "numbers"),
        (with(json!({"nbf": now + 900})), 401, "clock"),
        (with(json!({"iat": now + 900})), 401, "clock"),
        (with(json!({"sub": null})), 401, "subject"),
        (with(json!({"sub": ""})), 401, "subject"),
        (with(json!({"cnf": {"jkt": "x"}})), 401, "bound"),
        (with(json!({"scope": "agents:read myagents"})), 403, "scope"),
        (with(json!({"scope": null})), 403, "scope"),
        ("opaque", 401, "credentials"),
        ("e30.e30.", 401, "credentials"),
        (format!("{}.x", issuer.token("ann")).leak(), 401, "credentials"),
    ] {
        for refused in [list(&mote, token), get(&mote, token, "/status")] {
            assert_eq!(refused.status, status, "{token}: {refused:?}");
            assert_has(&refused.body, cause);
            let error = if status == 401 { "invalid_token" } else { "insufficient_scope" };
            assert_has(refused.header("www-authenticate").unwrap(), error);
        }
    }
    assert_eq!([issuer.token("ann"), "plain"].map(|it| list(&mote, it).status), [200; 2]);
    assert!(!mote.log().contains("eyJ"));
}

#[test]
fn every_usual_spelling_of_a_good_token_gets_in() {
    let (issuer, now) = (Issuer::start(), unix_now());
    let mote = node(&issuer, "");
    for changes in [
        json!({"aud": ["other", "mote"]}),
        json!({"scope": "openid agents email"}),
        json!({"scope": ["openid", "agents"]}),
        json!({"scope": null, "scp": "agents"}),
        json!({"scope": null, "scp": ["agents"]}),
        json!({"exp": now - 1, "nbf": now + 30, "iat": now as f64 + 0.5}),
        json!({"groups": vec!["a group with a long name"; 300]}),
    ] {
        assert_eq!(list(&mote, issuer.token_with(&changes)).status, 200, "{changes}");
    }
    for header in [json!({"kid": null}), json!({"alg": "Ed25519", "typ": "at+jwt"})] {
        let token = SigningKey(1).sign_under(&header, &issuer.claims("ann"));
        assert_eq!(list(&mote, token).status, 200, "{header}");
    }
}

#[test]
fn a_guesser_at_the_same_address_keeps_out_no_issuers_token() {
    let issuer = Issuer::start();
    let mote = node(&issuer, "callers.plain.token = 'plain'");
    let mut guesses = (0..100).map(|guess| list(&mote, guess.to_string().leak()).status);
    assert!(guesses.any(|status| status == 429));
    assert_eq!(list(&mote, issuer.token("ann")).status, 200);
}

#[test]
fn a_token_is_the_callers_that_asks_most_of_it_and_a_bad_one_is_never_anonymous() {
    let issuer = Issuer::start();
    let admins = issuer.rules("claims = { groups = ['admin', 'root'] }");
    let mote = node(&issuer, &format!("callers.top.jwt = {admins}\nserver.allow_anonymous = true"));
    let caller =
        |changes| get(&mote, issuer.token_with(&changes), "/status").json()["caller"].take();
    assert_eq!(caller(json!({"groups": ["cooks", "root"]})), "top");
    assert_eq!(caller(json!({"groups": ["cooks"]})), "staff");
    let expired = SigningKey(1).sign(&changed(issuer.claims("ann"), &json!({"exp": 1})));
    assert_eq!(list(&mote, expired).status, 401);
    assert_eq!(mote.request(Request::rpc("ListTasks", &json!({}))).status, 200);
    assert_eq!(issuer.requests("/keys").len(), 1);
}

#[test]
fn each_rule_within_a_claim_counts_towards_asking_most() {
    let issuer = Issuer::start();
    let one = issuer.rules("claims.access = { mote = 'use' }");
    let both = issuer.rules("claims.access = { mote = 'use', ops = 'use' }");
    let mote = node(&issuer, &format!("callers.a.jwt = {one}\ncallers.b.jwt = {both}"));
    let token = issuer.token_with(&json!({"access": {"mote": "use", "ops": "use"}}));
    assert_eq!(get(&mote, token, "/status").json()["caller"], "b");
}

#[test]
fn an_opaque_token_is_named_as_no_jwt() {
    let refused = list(&node(&Issuer::start(), ""), "opaque");
    assert_eq!(refused.status, 401);
    assert!(refused.body.contains("nor a JWT"), "{}", refused.body);
}
