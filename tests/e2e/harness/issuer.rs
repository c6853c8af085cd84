//! An issuer that a test controls: its keys, its tokens, and what its token endpoint answers.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::UNIX_EPOCH;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use percent_encoding::percent_decode_str;
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde_json::{Value as Json, json};

use super::{Reply, Seen, Stub};

pub(crate) fn unix_now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap().as_secs()
}

/// `base` with the members of `changes`, less those that are null there.
pub(crate) fn changed(mut base: Json, changes: &Json) -> Json {
    let members = base.as_object_mut().unwrap();
    members.extend(changes.as_object().unwrap().clone());
    members.retain(|_, value| !value.is_null());
    base
}

/// An Ed25519 key, which follows from its number.
#[derive(Clone, Copy)]
pub(crate) struct SigningKey(pub(crate) u8);

impl SigningKey {
    fn pair(self) -> Ed25519KeyPair {
        Ed25519KeyPair::from_seed_unchecked(&[self.0; 32]).unwrap()
    }

    pub(crate) fn jwk(self) -> Json {
        let x = BASE64.encode(self.pair().public_key());
        json!({"kty": "OKP", "crv": "Ed25519", "kid": self.0.to_string(), "x": x})
    }

    pub(crate) fn sign(self, claims: &Json) -> &'static str {
        self.sign_under(&json!({}), claims)
    }

    /// With these changes to the usual header.
    pub(crate) fn sign_under(self, header: &Json, claims: &Json) -> &'static str {
        let header = changed(json!({"alg": "EdDSA", "kid": self.0.to_string()}), header);
        let signed = [&header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
        format!("{signed}.{}", BASE64.encode(self.pair().sign(signed.as_bytes()))).leak()
    }
}

/// What a test may change while the issuer runs.
pub(crate) struct Script {
    /// It signs with the first.
    pub(crate) keys: Vec<SigningKey>,
    pub(crate) is_down: bool,
    /// Changes to its discovery document.
    pub(crate) metadata: Json,
    /// Its `Date` header.
    pub(crate) date: Option<String>,
    /// What its token endpoint answers first. After these it grants what is asked.
    pub(crate) answers: VecDeque<(u16, Json)>,
    pub(crate) expires_in: u64,
    granted: u32,
}

pub(crate) struct Issuer {
    stub: Stub,
    script: Arc<Mutex<Script>>,
}

impl Issuer {
    pub(crate) fn start() -> Self {
        let script = Arc::new(Mutex::new(Script {
            keys: vec![SigningKey(1)],
            is_down: false,
            metadata: json!({}),
            date: None,
            answers: VecDeque::new(),
            expires_in: 3600,
            granted: 0,
        }));
        let shared = Arc::clone(&script);
        Self { stub: Stub::start(move |seen| shared.lock().unwrap().answer(seen)), script }
    }

    pub(crate) fn url(&self) -> String {
        self.stub.url()
    }

    pub(crate) fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock().unwrap()
    }

    /// A `jwt` that its usual tokens meet, with `more` keys.
    pub(crate) fn rules(&self, more: &str) -> String {
        format!("{{ issuer = '{}', audience = 'mote', scopes = ['agents'], {more} }}", self.url())
    }

    pub(crate) fn claims(&self, subject: &str) -> Json {
        claims(&self.url(), subject)
    }

    pub(crate) fn token(&self, subject: &str) -> &'static str {
        self.token_with(&json!({"sub": subject}))
    }

    pub(crate) fn token_with(&self, changes: &Json) -> &'static str {
        let key = self.script().keys[0];
        key.sign(&changed(self.claims("ann"), changes))
    }

    pub(crate) fn requests(&self, path: &str) -> Vec<Seen> {
        self.stub.seen().into_iter().filter(|seen| seen.line.ends_with(path)).collect()
    }
}

fn claims(issuer: &str, subject: &str) -> Json {
    json!({"iss": issuer, "sub": subject, "aud": "mote", "scope": "agents", "exp": unix_now() + 3600})
}

impl Script {
    fn answer(&mut self, seen: &Seen) -> Reply {
        let (base, granted) = (&seen.base, &mut self.granted);
        let (status, body) = match &*seen.line {
            _ if self.is_down => (503, json!("down")),
            "GET /.well-known/openid-configuration" => {
                let usual = json!({
                    "issuer": base,
                    "jwks_uri": format!("{base}/keys"),
                    "token_endpoint": format!("{base}/token"),
                    "device_authorization_endpoint": format!("{base}/device"),
                });
                (200, changed(usual, &self.metadata))
            }
            "GET /keys" => (200, json!({"keys": Vec::from_iter(self.keys.iter().map(|it| it.jwk()))})),
            "POST /device" => {
                let page = "https://id.example/\u{1b}[2J";
                (200, json!({"device_code": "d-c", "user_code": "WXYZ", "verification_url": page, "interval": 0}))
            }
            "POST /token" => self.answers.pop_front().unwrap_or_else(|| {
                *granted += 1;
                let token = self.keys[0].sign(&changed(claims(base, "client"), &json!({"jti": granted})));
                let refresh = format!("refresh-{granted}");
                (200, json!({"access_token": token, "token_type": "bearer", "expires_in": self.expires_in, "refresh_token": refresh}))
            }),
            _ => (404, json!({})),
        };
        self.date.iter().fold(Reply::new(status, body), |reply, date| reply.with("Date", date))
    }
}

impl Seen {
    pub(crate) fn form(&self) -> BTreeMap<&str, String> {
        let pairs = self.text.split('&').filter_map(|pair| pair.split_once('='));
        pairs.map(|(name, it)| (name, percent_decode_str(it).decode_utf8_lossy().into())).collect()
    }
}
