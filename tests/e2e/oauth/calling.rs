//! Peers and commands that get their tokens by client credentials.

use std::time::Duration;

use serde_json::{Value as Json, json};

use super::node;
use crate::harness::issuer::Issuer;
use crate::harness::{Folder, Mote, Reply, Stub, assert_has, eventually, output, said, text};

const SECRET: &str = "hush+/:hush";

/// `keys` go in the peer's `oauth`.
fn peer(url: impl std::fmt::Display, keys: &str) -> String {
    let client = "client_id = 'pi', secret_file = 'secret', scopes = ['agents', 'more']";
    format!(
        "agents.relay.remote = 'far'\npeers.far = {{ url = '{url}', oauth = {{ {client}, {keys} }} }}\n"
    )
}

fn folder(config: &str) -> Folder {
    Folder::new().with("secret", format!("{SECRET}\r\n")).with("mote.toml", config)
}

fn named(issuer: &Issuer) -> String {
    format!("issuer = '{}'", issuer.url())
}

pub(super) fn card(base: &str) -> Json {
    let interface = json!({"url": base, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"});
    json!({"name": "far", "supportedInterfaces": [interface]})
}

fn relaying(issuer: &Issuer) -> (Mote, Mote) {
    let far = node(issuer, "");
    (folder(&peer(far.address, &named(issuer))).serve(&[], &[]), far)
}

#[test]
fn a_command_gets_a_token_by_its_peer_or_by_flags() {
    let issuer = Issuer::start();
    let far = node(&issuer, "");
    let home = folder(&peer(far.address, &format!("{}, audience = 'a b'", named(&issuer))));
    let ran = home.call("send -a far --raw --debug hi");
    assert_eq!(ran.text().trim(), "hi");
    assert!(!ran.stderr.contains("hush") && !ran.stderr.contains("eyJ"));
    let [asked] = issuer.requests("/token").try_into().unwrap();
    // "pi:hush%2B%2F%3Ahush"
    assert_eq!(asked.header("authorization"), Some("Basic cGk6aHVzaCUyQiUyRiUzQWh1c2g="));
    let form =
        json!({"grant_type": "client_credentials", "scope": "agents more", "audience": "a b"});
    assert_eq!(json!(asked.form()), form);

    let flags = format!("-a {} --oauth-client-id pi --oauth-secret-file secret", far.address);
    let listed =
        home.call(&format!("task list -o json {flags} --oauth-token-url {}/token", issuer.url()));
    assert_eq!(listed.json()["totalSize"], 1);
    assert_has(
        home.call(&format!("status {flags} --oauth-issuer {}", issuer.url())).text(),
        "staff",
    );
    assert_has(home.call(&format!("task list {flags}")).stderr, "--oauth-issuer");
}

#[test]
fn the_secret_goes_in_the_body_if_the_issuer_takes_it_only_there() {
    let issuer = Issuer::start();
    issuer.script().metadata =
        json!({"token_endpoint_auth_methods_supported": ["client_secret_post"]});
    let far = node(&issuer, "");
    folder(&peer(far.address, &named(&issuer))).call("send -a far hi").text();
    let [asked] = issuer.requests("/token").try_into().unwrap();
    assert_eq!((asked.header("authorization"), &*asked.form()["client_secret"]), (None, SECRET));
}

#[cfg(feature = "grpc")]
#[test]
fn grpc_carries_a_token_and_keeps_its_subjects_apart() {
    let issuer = Issuer::start();
    let far = node(&issuer, "server.grpc = true");
    let home = folder(&peer(far.address, &named(&issuer)));
    // The first token is refused, and renewed.
    let stale =
        json!({"access_token": issuer.token_with(&json!({"exp": 1})), "token_type": "Bearer"});
    issuer.script().answers.push_back((200, stale));
    assert_eq!(home.call("send -a far --transport grpc --raw hi").text().trim(), "hi");
    assert_eq!(issuer.requests("/token").len(), 2);
    let list = "task list --transport grpc -o json";
    assert_eq!(home.call(&format!("{list} -a far")).json()["totalSize"], 1);

    let list_with = |token| home.call(&format!("{list} -a {} --bearer {token}", far.address));
    assert_eq!(list_with(issuer.token("bob")).json()["totalSize"], 0);
    let refused = list_with(issuer.token_with(&json!({"aud": "other"})));
    assert_has(format!("{}{}", refused.stdout, refused.stderr), "audience");
}

#[test]
fn many_calls_share_one_token() {
    let issuer = Issuer::start();
    let (mote, _far) = relaying(&issuer);
    let tasks = mote.send_all(&[(); 8].map(|()| text("hi")));
    assert!(tasks.iter().all(|task| output(task) == "hi"));
    assert_eq!(issuer.requests("/token").len(), 1);
}

#[test]
fn a_token_is_renewed_before_any_refusal_and_serves_on_while_the_issuer_is_down() {
    let issuer = Issuer::start();
    issuer.script().expires_in = 1;
    let (mote, far) = relaying(&issuer);
    let works = || assert_eq!(output(&mote.send(&text("hi"))), "hi");
    works();
    issuer.script().expires_in = 8;
    let before = issuer.requests("/token").len();
    std::thread::sleep(Duration::from_millis(600));
    works();
    assert!(issuer.requests("/token").len() > before);
    issuer.script().is_down = true;
    let before = issuer.requests("").len();
    eventually("it tries to renew", || {
        works();
        std::thread::sleep(Duration::from_millis(200));
        issuer.requests("").len() > before
    });
    assert_eq!(super::get(&far, issuer.token("a"), "/status").json()["refusals"], json!({}));
}

#[test]
fn a_401_has_the_token_renewed_once() {
    let issuer = Issuer::start();
    let far = node(&issuer, "");
    let home = folder(&peer(far.address, &named(&issuer)));
    let stale = (200, json!({"access_token": issuer.token_with(&json!({"exp": 1}))}));
    issuer.script().answers.push_back(stale.clone());
    assert_eq!(home.call("send -a far --raw hi").text().trim(), "hi");
    assert_eq!(issuer.requests("/token").len(), 2);

    issuer.script().answers.extend([stale.clone(), stale]);
    let error = home.call("task list -a far -o json").failed(4, "A2ACLI_ERR_AUTH_FAILED");
    assert_has(&error["message"], "expired");
    assert_eq!(issuer.requests("/token").len(), 4);
}

#[test]
fn a_401_for_a_file_has_the_token_renewed_too() {
    let (issuer, mut is_first) = (Issuer::start(), true);
    let agent = Stub::agent(card, move |seen| {
        if !seen.line.starts_with("GET /photo") {
            let parts = json!([{"url": format!("{}/photo", seen.base), "filename": "a.png"}]);
            let message = json!({"messageId": "m", "role": "ROLE_AGENT", "parts": parts});
            return Reply::result(&json!({"message": message}));
        }
        if std::mem::take(&mut is_first) { Reply::new(401, "") } else { Reply::new(200, "pixels") }
    });
    let home = folder(&peer(agent.url(), &named(&issuer)));
    assert_has(home.call("send -a far --save out hi").text(), "Saved");
    assert_eq!((&*home.read("out/a.png"), issuer.requests("/token").len()), ("pixels", 2));
}

#[test]
fn a_card_that_is_private_is_read_with_a_token_and_a_repeated_token_is_hidden() {
    let issuer = Issuer::start();
    let agent = Stub::start(|seen| match seen.header("authorization") {
        None => Reply::new(401, ""),
        Some(_) if seen.line.starts_with("GET") => Reply::new(200, card(&seen.base)),
        Some(token) => Reply::error(-32603, &format!("cannot use {token}")),
    });
    let mote = folder(&peer(agent.url(), &named(&issuer))).serve(&[], &[]);
    assert_has(said(&mote.send(&text("hi"))), "cannot use Bearer [hidden]");
}

#[test]
fn a_secret_never_goes_where_only_a_card_or_a_redirect_says() {
    let issuer = Issuer::start();
    let far = node(&issuer, "");
    let hint = |config: &str| {
        let ran = folder(config).call("send -a far -o json hi");
        ran.failed(4, "A2ACLI_ERR_CREDENTIALS_MISSING")["hint"].as_str().unwrap().to_owned()
    };
    let line = format!("issuer = {:?}", issuer.url());
    assert_has(hint(&peer(far.address, "")), &format!("add {line}"));
    assert_has(hint(&format!("peers.far.url = '{}'", far.address)), &format!("oauth = {{ {line}"));

    let onward = format!("{}/token", issuer.url());
    let redirecting = Stub::start(move |_| Reply::new(307, "").with("Location", &onward));
    let config = peer(far.address, &format!("token_url = '{}'", redirecting.url()));
    assert_has(folder(&config).call("send -a far hi").stderr, "HTTP 307");
    assert!(issuer.requests("/token").is_empty());
}

#[test]
fn a_token_goes_only_to_the_origin_that_was_named() {
    let (issuer, elsewhere) = (Issuer::start(), Stub::start(|_| Reply::new(401, "")));
    let url = elsewhere.url();
    let agent = Stub::agent(move |_| card(&url), |_| Reply::HANG_UP);
    let line = format!("send -a far --allow {} hi", elsewhere.address());
    assert_has(folder(&peer(agent.url(), &named(&issuer))).call(&line).stderr, "--endpoint");
    assert!(elsewhere.seen().iter().all(|seen| seen.header("authorization").is_none()));
    assert_eq!(issuer.requests("/token").len(), 1);
}

#[test]
fn an_issuers_refusal_is_quoted_without_the_secret() {
    let issuer = Issuer::start();
    let refusal = json!({"error": "invalid_client", "error_description": format!("not {SECRET}")});
    issuer.script().answers.push_back((401, refusal));
    let (mote, _far) = relaying(&issuer);
    assert_has(said(&mote.send(&text("hi"))), "the issuer refused: invalid_client: not [hidden]");
    assert!(!mote.log().contains("hush"));
    assert_eq!(output(&mote.send(&text("again"))), "again");
}

#[test]
fn a_repeated_token_is_hidden_from_callers_and_the_log_even_where_the_quotation_ends_within_it() {
    let issuer = Issuer::start();
    for padding in [0, 400] {
        let agent = Stub::agent(card, move |seen| {
            let words =
                format!("{} {}", "-".repeat(padding), seen.header("authorization").unwrap());
            Reply::new(401, json!({"error": {"code": 401, "message": words}}))
        });
        let home = folder(&peer(agent.url(), &named(&issuer)));
        let logged = home.call("send -a far --debug hi").stderr;
        let task = home.serve(&[], &[]).send(&text("hi"));
        for shown in [&logged, said(&task)] {
            assert!(shown.contains("Bearer [hidden]"), "{shown}");
            assert!(!shown.contains("eyJ"), "{shown}");
        }
    }
}

#[test]
fn a_token_outlasts_a_reload_unless_it_is_asked_for_differently() {
    let issuer = Issuer::start();
    let (mote, far) = relaying(&issuer);
    for (more, tokens) in [("", 1), ("", 1), (", audience = 'other'", 2)] {
        mote.reload(&peer(far.address, &format!("{}{more}", named(&issuer)))).text();
        assert_eq!(output(&mote.send(&text("hi"))), "hi");
        assert_eq!(issuer.requests("/token").len(), tokens);
    }
}
