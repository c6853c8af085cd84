//! A token, whole or as the JSON of its header and its claims: none is believed without a signature.

#![no_main]

#[allow(dead_code, unused_imports, reason = "each target uses a part")]
#[path = "../../shell/src/format/oauth/mod.rs"]
mod oauth;

use std::sync::LazyLock;

use a2a_mote_core::json::Value;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use oauth::{Decoded, Key, Verified, read_keys};

static KEYS: LazyLock<Vec<Key>> =
    LazyLock::new(|| read_keys(include_bytes!("../seeds/issuer/keys")).unwrap());

fn check(token: &[u8], rules: &[u8]) {
    let Some(decoded) = Decoded::new(token) else { return };
    let Some(jwt) = decoded.read() else { return };
    assert_ne!(jwt.verify(&KEYS), Verified::Yes);
    let claims = jwt.claims;
    let _ = (claims.time("exp"), claims.has("aud", "mote"), claims.has_scope("agents"));
    let _ = Value::parse(rules).map(|rules| claims.meet(rules));
    assert!(!claims.has_scope("a b"));
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check(bytes, b"{}");
    // Mutations would seldom get through base64.
    let mut lines = bytes.split(|&byte| byte == b'\n');
    let [header, claims, signature, rules] = [(); 4].map(|()| lines.next().unwrap_or_default());
    check([header, claims, signature].map(|part| BASE64.encode(part)).join(".").as_bytes(), rules);
});
