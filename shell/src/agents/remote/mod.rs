//! Another agent, served through this node in whichever versions it serves.

mod link;
mod relay;
mod watch;

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use a2a_mote_core::model::{CallerId, Error, Message};
use a2a_mote_core::node::Summary;
use link::Link;

use crate::base::{
    Allowance, BoxFuture, Budget, Outcome, Reason, SetupError, Table, lock, movable,
};
use crate::client::{CallError, Client, Peers, SEEN_MEMORY};
use crate::hub::{
    Agent, Blueprint, BufferUse, DELEGATION_URI, Hub, Needs, Plug, Reach, Runner, Turn,
    reason_for_log,
};

/// How long the remote has to take a cancel.
const CANCEL_LIMIT: Duration = Duration::from_secs(30);
/// How many cancels may be on their way, and what each holds while it waits for a connection.
const MAX_CANCELS: usize = 128;
const PER_CANCEL: usize = 2 * 1024;

pub(crate) const PLUG: Plug = Plug::Agent { keys: &["remote"], read };

fn read(_: &str, table: &Table<'_>) -> Result<Option<Blueprint>, SetupError> {
    let Some(peer) = table.get::<String>("remote")? else { return Ok(None) };
    let remote = Remote(Arc::new(PeerLine {
        peer: peer.clone(),
        connected: Mutex::default(),
        cancels: OnceLock::new(),
        watches: OnceLock::new(),
    }));
    Ok(Some(Blueprint {
        runner: Arc::new(Forwarder(Arc::new(remote.clone()))),
        reach: Reach::Peer(peer),
        needs: Needs {
            fixed: MAX_CANCELS * PER_CANCEL + watch::MEMORY,
            per_turn: SEEN_MEMORY,
            calls_out: true,
            calls_aside: true,
            buffers: BufferUse::MessageAndCopy,
            ..Needs::default()
        },
        direct_replies: true,
        ..Blueprint::new(remote, "Passes messages on to another agent")
    }))
}

#[derive(Clone)]
struct Remote(Arc<PeerLine>);

/// The way to one peer.
struct PeerLine {
    /// Its name.
    peer: String,
    /// Made on first use, and again after a reload or a failure, since its card may have changed.
    connected: Mutex<Option<(Client, Arc<Peers>)>>,
    cancels: OnceLock<Arc<Budget>>,
    watches: OnceLock<Arc<Budget>>,
}

/// Runs a [`Remote`], and passes on the cancel of a task that has no turn.
struct Forwarder(Arc<Remote>);

impl Runner for Forwarder {
    fn check(&self, _: &Message<'_>) -> Result<(), Error> {
        Ok(())
    }

    fn canceled(&self, hub: &Arc<Hub>, task: &Summary) {
        if let Link { task: Some(id), waits: true, .. } = Link::read(&hub.note_of(task)) {
            self.0.cancel(hub, task.caller, id);
        }
    }

    fn start(self: Arc<Self>, turn: Turn) -> BoxFuture<'static, ()> {
        Arc::clone(&self.0).start(turn)
    }
}

impl Agent for Remote {
    async fn run(&self, turn: &Turn) -> Outcome {
        let outcome = self.relay(turn).await;
        if outcome.is_err() && !turn.is_stopped() {
            *lock(&self.0.connected) = None;
        }
        outcome.map_err(|error| {
            let said = self.without_secrets(turn.hub(), error.to_string());
            Reason::quoting(said, reason_for_log(&error)).into()
        })
    }
}

impl Remote {
    fn without_secrets(&self, hub: &Hub, text: String) -> String {
        hub.peers().named.get(&self.0.peer).cloned().unwrap_or_default().without_secrets(text)
    }

    /// The one that was last made, unless a reload has come since, which may have changed the peer.
    async fn client(&self, hub: &Hub, allowance: Allowance) -> Result<Client, CallError> {
        let peers = hub.peers();
        let known = lock(&self.0.connected).clone();
        if let Some((mut client, _)) = known.filter(|(_, then)| Arc::ptr_eq(then, &peers)) {
            client.allowance = allowance;
            return Ok(client);
        }
        let mut peer = peers.named.get(&self.0.peer).cloned().unwrap_or_default();
        peer.extension_if_declared = Some(DELEGATION_URI);
        let client = peers.dialer(peer).connect(allowance).await?.without_card();
        *lock(&self.0.connected) = Some((client.clone(), peers));
        Ok(client)
    }

    fn cancel(&self, hub: &Arc<Hub>, caller: CallerId, id: String) {
        let Some(place) = self.0.cancels.get_or_init(|| hub.shared(MAX_CANCELS)).try_one(caller)
        else {
            return log::warn!(
                "{}: too many cancels are on their way, so a remote task runs on",
                self.0.peer
            );
        };
        let (remote, hub, delay) = (self.clone(), Arc::clone(hub), hub.delay_stop());
        tokio::spawn(movable(Box::pin(async move {
            let _held = (place, delay);
            let cancel = async {
                let _connection = hub.side_connection(caller).await;
                // Boxed, so that it takes its room only once it has a connection.
                Box::pin(async {
                    remote.client(&hub, hub.allowance(caller)).await?.cancel(&id).await
                })
                .await
            };
            if let Ok(Err(error)) = tokio::time::timeout(CANCEL_LIMIT, cancel).await {
                log::debug!("a remote task was not cancelled: {error}");
            }
        })));
    }
}
