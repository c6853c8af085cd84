//! One connection's messages, as NIP-01 has them, and NIP-42's challenge.

use std::time::Duration;

use a2a_mote_core::json::Value;
use futures_util::{SinkExt, StreamExt};
use tokio::time::{Instant, timeout};
use tokio_tungstenite::tungstenite::{Message, Utf8Bytes};

use super::Member;
use super::event::{self, Event, Signed};
use super::websocket::{self, WebSocket};
use crate::base::{Failure, Json, Printable, Verbatim, json};

/// The largest event that Buzz takes unless told otherwise, and its envelope.
pub(super) const MAX_MESSAGE: usize = 513 * 1024;
/// In characters: how much is kept of a relay's reason, its challenge or an id.
const MAX_WORDS: usize = 512;
const WRITE_LIMIT: Duration = Duration::from_secs(20);

pub(super) struct Relay<'a> {
    member: &'a Member,
    socket: WebSocket,
    auth: Auth,
    pub(super) last_heard: Instant,
}

enum Auth {
    Unasked,
    /// The id of our answer to the challenge.
    Offered(String),
    Accepted,
}

/// The relay's reason. Its first word is for machines.
pub(super) struct Refusal(pub(super) String);

impl Refusal {
    pub(super) fn wants_auth(&self) -> bool {
        self.0.starts_with("auth-required:")
    }

    pub(super) fn is_temporary(&self) -> bool {
        self.wants_auth() || self.0.starts_with("rate-limited:") || self.0.starts_with("error:")
    }
}

pub(super) enum Heard<'a> {
    /// With its subscription.
    Event(String, Option<Event<'a>>),
    /// On the event or the subscription of this id. A subscription's `Ok` ends its backlog.
    Verdict(String, Result<(), Refusal>),
    /// Buzz refuses an event over its rate with a notice, which names none.
    SlowDown(Refusal),
    Nothing,
}

impl<'a> Relay<'a> {
    pub(super) async fn connect(member: &'a Member) -> Result<Self, Failure> {
        let peers = member.hub.peers();
        let socket = websocket::open(&peers.connector, &member.config.relay, MAX_MESSAGE).await?;
        Ok(Self { member, socket, auth: Auth::Unasked, last_heard: Instant::now() })
    }

    pub(super) fn is_authenticated(&self) -> bool {
        matches!(self.auth, Auth::Accepted)
    }

    pub(super) async fn send(&mut self, message: impl Into<Message>) -> Result<(), Failure> {
        let sent = timeout(WRITE_LIMIT, self.socket.send(message.into())).await;
        sent.map_err(|_| "the relay stopped reading")?.map_err(broken)
    }

    pub(super) async fn ping(&mut self) -> Result<(), Failure> {
        self.send(Message::Ping(Default::default())).await
    }

    /// The next message, or nothing for one that is not text. Dropping the wait loses none.
    pub(super) async fn receive(&mut self) -> Result<Utf8Bytes, Failure> {
        // However fast they come, the rest of the node has a turn between two.
        tokio::task::yield_now().await;
        let message = self.socket.next().await.transpose().map_err(broken)?;
        self.last_heard = Instant::now();
        match message {
            Some(Message::Text(text)) => Ok(text),
            Some(Message::Close(_)) | None => Err("the relay closed the connection".into()),
            Some(_) => Ok(Utf8Bytes::default()),
        }
    }

    /// Answers a challenge whenever it comes: some relays ask at once, and some after a refusal.
    pub(super) async fn read<'m>(&mut self, message: &'m str) -> Result<Heard<'m>, Failure> {
        let Ok(json) = Value::parse(message.as_bytes()) else { return Ok(Heard::Nothing) };
        let field = |number| json.elements().nth(number);
        let words = |number| -> String {
            let text = field(number).and_then(Value::as_text).unwrap_or_default();
            text.chars().take(MAX_WORDS).collect()
        };
        let subject = words(1);
        Ok(match words(0).as_str() {
            "EVENT" => Heard::Event(subject, field(2).and_then(Event::read)),
            "EOSE" => Heard::Verdict(subject, Ok(())),
            "CLOSED" => Heard::Verdict(subject, Err(Refusal(words(2)))),
            "OK" => {
                let (accepted, why) = (field(2).and_then(Value::as_bool) == Some(true), words(3));
                let is_stored = accepted || why.starts_with("duplicate:");
                self.judged(subject, if is_stored { Ok(()) } else { Err(Refusal(why)) })?
            }
            "AUTH" => self.authenticate(&subject).await.map(|()| Heard::Nothing)?,
            "NOTICE" if subject.starts_with("rate-limited:") => Heard::SlowDown(Refusal(subject)),
            "NOTICE" => {
                log::debug!("{}: the relay says: {}", self.member.name, Printable(subject));
                Heard::Nothing
            }
            _ => Heard::Nothing,
        })
    }

    async fn authenticate(&mut self, challenge: &str) -> Result<(), Failure> {
        let (config, challenge) = (self.member.config.clone(), challenge.to_owned());
        let sign = move || {
            let tags: [&[&str]; 2] =
                [&["relay", &config.relay_as_typed], &["challenge", &challenge]];
            Signed::new(&config.key, event::now(), event::AUTH, &tags, "")
        };
        // A relay can ask as often as it likes, so this too is kept off the serving thread.
        let proof = tokio::task::spawn_blocking(sign).await??;
        self.auth = Auth::Offered(proof.id);
        self.send(json!(["AUTH", Verbatim(proof.json)]).to_json()).await
    }

    fn judged(
        &mut self,
        id: String,
        verdict: Result<(), Refusal>,
    ) -> Result<Heard<'static>, Failure> {
        if !matches!(&self.auth, Auth::Offered(offered) if *offered == id) {
            return Ok(Heard::Verdict(id, verdict));
        }
        verdict.map_err(|Refusal(why)| {
            let npub = self.member.config.key.public.npub();
            format!("the relay refused the key ({why}); have it admit {npub}, and check `relay` and this machine's clock")
        })?;
        self.auth = Auth::Accepted;
        Ok(Heard::Nothing)
    }
}

fn broken(error: impl std::fmt::Display) -> Failure {
    format!("the connection to the relay broke: {error}").into()
}
