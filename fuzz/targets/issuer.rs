//! What an issuer sends: keys as JWK or PEM, grants, device codes and refusals.

#![no_main]

#[allow(dead_code, unused_imports, reason = "each target uses a part")]
#[path = "../../shell/src/format/oauth/mod.rs"]
mod oauth;

use std::time::Instant;

use a2a_mote_core::json::Value;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use oauth::{Decoded, DeviceCode, Grant, OAuthError, read_keys};

libfuzzer_sys::fuzz_target!(|document: &[u8]| {
    if let Some(keys) = read_keys(document) {
        for (algorithm, len) in [("RS256", 256), ("PS512", 256), ("ES256", 64), ("EdDSA", 64)] {
            let header = BASE64.encode(format!(r#"{{"alg":"{algorithm}"}}"#));
            let token = format!("{header}.e30.{}", BASE64.encode(vec![1; len]));
            Decoded::new(token.as_bytes()).unwrap().read().unwrap().verify(&keys);
        }
    }
    let Ok(json) = Value::parse(document) else { return };
    let (grant, code) = (Grant::read(json), DeviceCode::read(json));
    assert!(grant.as_ref().is_none_or(|grant| !grant.access_token.is_empty()));
    let times = code.iter().flat_map(|code| [code.lifetime, code.interval]);
    for time in times.chain(grant.map(|grant| grant.lifetime)).flatten() {
        assert!(Instant::now().checked_add(time * 8).is_some());
    }
    assert!(OAuthError::read(json).is_none_or(|error| !error.code.is_empty()));
});
