//! Callers who come by gRPC, through the real client and server and a pipe between them.

use std::sync::Arc;
use std::time::Duration;

use a2a_mote_core::model::{Message, Part, Role};
use a2a_mote_core::wire::client::{Ask, SendOptions};
use fastrand::Rng;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use super::callers::{Caller, POLITE_LIMIT, is_whole, shown};
use super::world::Order;
use crate::base::Secret;
use crate::client::{CallError, Opened, Peer, Reference, new_id, standalone_allowance};

pub(super) const CONFIG: &str = "server.grpc = true\n";
pub(super) const NODE: &str = "node.example";
/// `AGENT.cards.example` serves that agent's card.
pub(super) const CARDS: &str = ".cards.example";

const AGENTS: [&str; 6] = ["echo", "text", "file", "filter", "lines", "remote"];

pub(super) fn card(agent: &str) -> serde_json::Value {
    let interface = serde_json::json!({
        "url": NODE, "protocolBinding": "GRPC", "protocolVersion": "1.0", "tenant": agent,
    });
    serde_json::json!({"name": agent, "supportedInterfaces": [interface]})
}

impl Caller {
    async fn by_grpc(&self, agent: &str, text: &str, streams: bool) -> Result<Opened, CallError> {
        let mut peer = Peer::at(Reference::of_url(&format!("https://{agent}{CARDS}"))?);
        peer.endpoint = format!("https://{NODE}").parse().ok();
        peer.token = Some(Secret::new(&format!("t{}", self.id.0)).unwrap());
        let client = self.hub.peers().dialer(peer).connect(standalone_allowance()).await?;
        let (id, parts, mut options) = (new_id()?, [Part::text(text)], SendOptions::default());
        let mut message = Message::new(Role::User, &parts);
        // With it a reply would be a long step, and leave paused time.
        (message.id, options.history_length) = (Some(id.as_str().into()), Some(0));
        client.open(&if streams { Ask::Stream } else { Ask::Send }(&message, &options)).await
    }

    pub(super) async fn multiplex_politely(self, mut rng: Rng) {
        for _ in 0..12 {
            sleep(Duration::from_millis(rng.u64(..8000))).await;
            let (agent, order) =
                (rng.choice(AGENTS).unwrap(), Order { millis: 10, answer: 50, route: 0 });
            let (text, started) = (order.text(20), Instant::now());
            let answer = self.by_grpc(agent, &text, false).await.unwrap().first;
            assert!(is_whole(&answer, agent, order, &text), "{agent}: {}", shown(&answer));
            let waited = started.elapsed();
            assert!(!self.setup.has_shares || waited < POLITE_LIMIT, "{waited:?} for {agent}");
        }
    }

    /// Sends in bursts, and sometimes hangs up or stops reading.
    pub(super) async fn multiplex_greedily(self, mut rng: Rng) {
        let (this, mut sends) = (Arc::new(self), JoinSet::new());
        for _ in 0..3 {
            for _ in 0..rng.usize(2..10) {
                sends.spawn(Arc::clone(&this).send_by_grpc(rng.fork()));
            }
            sleep(Duration::from_millis(rng.u64(..20_000))).await;
        }
        sends.join_all().await;
    }

    async fn send_by_grpc(self: Arc<Self>, mut rng: Rng) {
        let (agent, largest) = (rng.choice(AGENTS).unwrap(), self.setup.request / 2);
        let order = Order { millis: rng.u64(..2000), answer: rng.usize(1..largest), route: 0 };
        let (text, stalls) = (order.text(rng.usize(..largest)), rng.u8(..5) == 0);
        let patience =
            if rng.u8(..6) == 0 { Duration::from_millis(rng.u64(..2000)) } else { Duration::MAX };
        match timeout(patience, self.by_grpc(agent, &text, stalls)).await {
            Ok(Ok(_unread)) if stalls => self.world.work(rng.u64(..45_000)).await,
            Ok(Ok(Opened { first, .. })) => assert!(
                is_whole(&first, agent, order, &text) || shown(&first).contains("large bodies"),
                "{agent} failed: {}",
                shown(&first)
            ),
            Ok(Err(error)) => assert_eq!(error.status(), Some(503), "{agent}: {error}"),
            Err(_hung_up) => {}
        }
        self.world.note_progress();
    }
}
