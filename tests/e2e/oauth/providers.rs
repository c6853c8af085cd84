//! The manual's recipes, with tokens shaped as each provider documents them, and a key of our own.

use serde_json::{Value as Json, json};

use super::list;
use crate::harness::Folder;
use crate::harness::issuer::{SigningKey, changed, unix_now};

const PAGE: &str = include_str!("../../../docs/oauth.md");

/// `claims` get in. Each of `others` is a change to them, and the status that it earns.
fn check(provider: &str, claims: &Json, others: &[(Json, u16)]) {
    let title = format!("[callers.{provider}.jwt]");
    let recipe = PAGE.lines().skip_while(|&line| line != title).take_while(|line| line.len() > 3);
    let recipe = Vec::from_iter(recipe).join("\n");
    let mote = Folder::new()
        .with("keys.json", SigningKey(1).jwk().to_string())
        .with("mote.toml", format!("agents.echo.echo = true\n{recipe}\nkeys_file = 'keys.json'"))
        .serve(&[], &[]);
    let claims = changed(json!({"iat": unix_now(), "exp": unix_now() + 3600}), claims);
    for (changes, status) in [(json!({}), 200)].iter().chain(others) {
        let answer = list(&mote, SigningKey(1).sign(&changed(claims.clone(), changes)));
        assert_eq!(answer.status, *status, "{changes}: {answer:?}");
    }
}

#[test]
fn keycloak() {
    let claims = json!({
        "iss": "https://sso.example/realms/home", "aud": ["mote", "account"], "sub": "5b1c",
        "typ": "Bearer", "azp": "laptop", "scope": "profile email",
        "realm_access": {"roles": ["offline_access", "agents"]},
    });
    let no_role = json!({"realm_access": {"roles": ["offline_access"]}});
    check("keycloak", &claims, &[(json!({"aud": "account"}), 401), (no_role, 403)]);
}

#[test]
fn entra() {
    let claims = json!({
        "iss": "https://login.microsoftonline.com/TENANT/v2.0", "aud": "APP_ID", "ver": "2.0",
        "sub": "AAAA", "oid": "77e2", "tid": "TENANT", "roles": ["Agents.Use"],
    });
    let version_1 = json!({"iss": "https://sts.windows.net/TENANT/", "aud": "api://APP_ID"});
    let other_tenant = json!({"iss": "https://sts.windows.net/OTHER/"});
    check(
        "entra",
        &claims,
        &[(version_1, 200), (other_tenant, 401), (json!({"roles": null}), 403)],
    );
}

#[test]
fn auth0() {
    let claims = json!({
        "iss": "https://TENANT.auth0.com/", "sub": "auth0|64f1", "scope": "openid agents",
        "aud": ["https://mote.example", "https://TENANT.auth0.com/userinfo"],
    });
    let machine = json!({"sub": "abc@clients", "aud": "https://mote.example", "scope": "agents"});
    check("auth0", &claims, &[(machine, 200), (json!({"scope": "openid"}), 403)]);
}

#[test]
fn google() {
    let claims = json!({
        "iss": "https://accounts.google.com", "aud": "https://mote.example", "sub": "1076",
        "email": "robot@PROJECT.iam.gserviceaccount.com", "email_verified": true,
    });
    let others = [
        (json!({"iss": "accounts.google.com"}), 200),
        (json!({"email": "anyone@example.com"}), 403),
        (json!({"email_verified": false}), 403),
    ];
    check("google", &claims, &others);
}

#[test]
fn cognito() {
    let claims = json!({
        "iss": "https://cognito-idp.REGION.amazonaws.com/POOL_ID", "sub": "9d2e",
        "client_id": "CLIENT_ID", "token_use": "access", "scope": "mote/agents",
    });
    let id_token = json!({"client_id": null, "aud": "CLIENT_ID", "token_use": "id"});
    let others = [(id_token, 401), (json!({"token_use": "id"}), 403)];
    check("cognito", &claims, &others);
}
