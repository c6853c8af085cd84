//! Subjects who share a greedy caller, and forgers, while the issuer changes its key and goes silent.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use a2a_mote_core::model::{ErrorKind, Message, Part, Role};
use a2a_mote_core::wire::Site;
use a2a_mote_core::wire::client::{ListOptions, SendOptions};
use a2a_mote_core::wire::mqtt::{Envelope, property};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use fastrand::Rng;
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use super::callers::Caller;
use super::world::Order;
use crate::client::standalone_allowance;
use crate::hub::{Principal, Visitor};

pub(super) const CONFIG: &str = "\
    callers.c1.jwt = { issuer = 'https://issuer.example', audience = 'mote' }
    peers.peer.oauth = { token_url = 'https://tokens.example', client_id = 'c', secret = 'hush' }\n";

/// The longest that any token may wait for keys.
const LONGEST_WAIT: Duration = Duration::from_secs(3);
const ROTATIONS: u8 = 3;
/// The issuer never has this one.
const FORGED: u8 = ROTATIONS + 1;

static KEYS: LazyLock<Vec<Ed25519KeyPair>> = LazyLock::new(|| {
    (0..=FORGED).map(|it| Ed25519KeyPair::from_seed_unchecked(&[it; 32]).unwrap()).collect()
});

#[derive(Default)]
pub(super) struct Issuer {
    /// It lists this key and all before it.
    latest: AtomicU8,
    is_silent: AtomicBool,
    fetches: AtomicU64,
}

impl Issuer {
    /// None for a host that is not its own.
    pub(super) async fn answer(&self, host: &str) -> Option<Value> {
        Some(match host {
            "issuer.example" => {
                json!({"issuer": "https://issuer.example", "jwks_uri": "https://keys.example"})
            }
            "tokens.example" => json!({"access_token": "granted", "expires_in": 7}),
            "keys.example" => {
                self.fetches.fetch_add(1, Relaxed);
                if self.is_silent.load(Relaxed) {
                    std::future::pending::<()>().await;
                }
                let jwk = |id: u8| {
                    let x = BASE64.encode(KEYS[usize::from(id)].public_key());
                    json!({"kty": "OKP", "crv": "Ed25519", "kid": id.to_string(), "x": x})
                };
                json!({"keys": Vec::from_iter((0..=self.latest.load(Relaxed)).map(jwk))})
            }
            _ => return None,
        })
    }
}

fn bearer(key: u8, subject: u8) -> String {
    let header = json!({"alg": "EdDSA", "kid": key.to_string()});
    let claims = json!({"iss": "https://issuer.example", "aud": "mote", "sub": subject.to_string(), "exp": 1e11});
    let signed = [header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
    format!("Bearer {signed}.{}", BASE64.encode(KEYS[usize::from(key)].sign(signed.as_bytes())))
}

impl Caller {
    pub(super) async fn share_among_subjects(self, mut rng: Rng) {
        let (this, began, mut crowd) = (Arc::new(self), Instant::now(), JoinSet::new());
        let issuer = &this.world.issuer;
        assert!(this.sign_in(0, 0).await.is_some());
        for subject in 0..4 {
            crowd.spawn(Arc::clone(&this).be_subject(subject, rng.fork()));
            crowd.spawn(Arc::clone(&this).forge(rng.fork()));
        }
        for key in 1..=ROTATIONS {
            issuer.is_silent.store(true, Relaxed);
            sleep(Duration::from_millis(rng.u64(..20_000))).await;
            issuer.latest.store(key, Relaxed);
            issuer.is_silent.store(false, Relaxed);
            // A fetch that met the silence must time out, and the next must have its turn.
            let rotated = Instant::now();
            while this.sign_in(key, 0).await.is_none() {
                assert!(rotated.elapsed() < Duration::from_secs(30), "a new key is never learnt");
                sleep(Duration::from_secs(1)).await;
            }
        }
        crowd.join_all().await;
        // Each reload brings a new burst.
        let most = 3 * (1 + super::reloads::RELOADS as u64) + began.elapsed().as_secs() / 10;
        assert!(issuer.fetches.load(Relaxed) <= most, "the issuer is flooded");
    }

    async fn sign_in(&self, key: u8, subject: u8) -> Option<Principal> {
        let (token, began) = (bearer(key, subject), Instant::now());
        let mut envelope = Envelope::new(Some("$a2a/v1/reply/o/u/a/r"), Some(b"c"), false).unwrap();
        envelope.property(property::AUTHORIZATION, &token);
        let mut visitor = Visitor::outsider(&self.hub, [127, 0, 0, 1].into(), None);
        visitor.check_token(envelope.credentials(), |_| {}).await;
        assert!(began.elapsed() <= LONGEST_WAIT + Duration::from_millis(1));
        visitor.authenticate(envelope.credentials()).map(|caller| visitor.principal(caller))
    }

    async fn forge(self: Arc<Self>, mut rng: Rng) {
        for _ in 0..30 {
            assert_eq!(self.sign_in(FORGED, 0).await, None);
            sleep(Duration::from_millis(rng.u64(..1500))).await;
        }
    }

    /// Its key is known from the start, so it never waits. It may find its caller's share used up.
    async fn be_subject(self: Arc<Self>, subject: u8, mut rng: Rng) {
        for _ in 0..6 {
            sleep(Duration::from_millis(rng.u64(..6000))).await;
            let began = Instant::now();
            let principal = self.sign_in(0, subject).await.unwrap();
            assert_eq!((principal.caller, began.elapsed()), (self.id, Duration::ZERO));

            let agent = rng.choice(["echo", "text", "chat", "remote", "acp", "foreman"]).unwrap();
            let client = |agent| {
                let agent = self.hub.directory().find_agent(agent).unwrap();
                let mut client = self.hub.client_of_part(principal, agent);
                client.allowance = standalone_allowance();
                client
            };
            let mark = format!(" by-subject-{subject}");
            let text = Order { millis: rng.u64(..500), answer: 20, route: 0 }.text(0) + &mark;
            let parts = [Part::text(&text)];
            let mut message = Message::new(Role::User, &parts);
            message.context_id = Some("shared".into());
            let sent = client(agent).send(&message, &SendOptions::default()).await;
            // What `foreman` delegates goes to `text`.
            for outcome in [sent, client("text").list(&ListOptions::default()).await] {
                match outcome {
                    Ok(answer) => {
                        let json = str::from_utf8(&answer.body).unwrap();
                        assert_eq!(
                            json.matches("by-subject-").count(),
                            json.matches(&mark).count()
                        );
                    }
                    Err(error) => assert_eq!(error.kind(), Some(ErrorKind::Busy), "{error}"),
                }
            }
        }
    }
}
