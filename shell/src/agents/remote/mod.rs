//! Another agent, served through this node in whichever versions it serves.

mod links;

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use a2a_mote_core::json::Value;
use a2a_mote_core::model::{CallerId, Event, Message, TaskState};
use a2a_mote_core::wire::client::SendOptions;
use links::{Key, Links};
use tokio::sync::SetOnce;

use crate::base::{Buffer, Failure, Outcome, SetupError, Table, lock};
use crate::client::{CallError, Client, Peers};
use crate::hub::{Agent, AgentMemory, Blueprint, DELEGATION_URI, Hub, Mandate, Plug, Reach, Turn};

/// How long the remote has to take a cancel.
const CANCEL_LIMIT: Duration = Duration::from_secs(30);

const FORGOTTEN: &str =
    "the remote task that this one stood for is no longer known; start a new task";

pub(crate) const PLUG: Plug = Plug::Agent { keys: &["remote"], read };

fn read(_: &str, table: &Table<'_>) -> Result<Option<Blueprint>, SetupError> {
    Ok(table.get::<String>("remote")?.map(|peer| Blueprint {
        reach: Reach::Peer(peer.clone()),
        memory: AgentMemory { calls_out: true, ..AgentMemory::default() },
        direct_replies: true,
        ..Blueprint::new(Remote::new(peer), "Passes messages on to another agent")
    }))
}

struct Remote {
    /// Its name.
    peer: String,
    /// Made on first use, and again after a reload or a failure, since its card may have changed.
    connected: Mutex<Option<Connected>>,
    contexts: Mutex<Links<String>>,
    waiting: Mutex<Links<RemoteTask>>,
}

/// A client, and the peers and connector that it was made with.
#[derive(Clone)]
struct Connected {
    client: Client,
    peers: Arc<Peers>,
}

impl Connected {
    /// `known`, unless a reload has come since, which may have changed the peer's credentials.
    async fn to(
        peer: &str,
        known: Option<Self>,
        hub: &Hub,
        caller: CallerId,
    ) -> Result<Self, CallError> {
        let (peers, allowance) = (hub.peers(), hub.allowance(caller));
        if let Some(mut connected) = known.filter(|connected| Arc::ptr_eq(&connected.peers, &peers))
        {
            connected.client.allowance = allowance;
            return Ok(connected);
        }
        let mut peer = peers.named.get(peer).cloned().unwrap_or_default();
        peer.extension_if_declared = Some(DELEGATION_URI);
        let client = peers.dialer(peer).connect(allowance).await?;
        Ok(Self { client, peers })
    }

    /// The message's metadata with the turn's chain in it, for a remote that reads chains.
    async fn chained(&self, turn: &Turn, message: &Message<'_>) -> Result<Option<Buffer>, Failure> {
        if !self.client.uses(DELEGATION_URI) {
            return Ok(None);
        }
        let (chain, allowance) = (Mandate::of(turn)?.chain, turn.allowance());
        Ok(Some(allowance.written(|out| chain.write_within(message.metadata, out)).await?))
    }
}

/// A task on the remote, and what it takes to cancel it.
struct RemoteTask {
    id: String,
    peer: String,
    connected: Connected,
    hub: std::sync::Weak<Hub>,
}

impl Remote {
    fn new(peer: String) -> Self {
        Self {
            peer,
            connected: Mutex::default(),
            contexts: Mutex::default(),
            waiting: Mutex::default(),
        }
    }

    async fn relay(&self, turn: &Turn, caller: CallerId) -> Outcome {
        let _connection = turn.hub().connection_out(caller).await?;
        let known = lock(&self.connected).clone();
        let connected = Connected::to(&self.peer, known, turn.hub(), caller).await?;
        *lock(&self.connected) = Some(connected.clone());
        let input = turn.input().await?;
        let input = input.view();
        let (mut message, mut options) = (input.message, SendOptions::default());
        (options.metadata, options.accepted_output_modes) =
            (input.metadata, input.accepted_output_modes);

        let metadata = connected.chained(turn, &message).await?;
        if let Some(metadata) = &metadata {
            message.metadata = Some(Value::parse(metadata)?);
        }

        // The remote sees one caller, so our callers' ids, which may clash, must not reach it.
        let task = Key::of(message.task_id.unwrap_or_default().to_string());
        let context = Key::of((caller, message.context_id.unwrap_or_default().to_string()));
        let continued = lock(&self.waiting).remove(task);
        if continued.is_none() && turn.is_continuation() {
            return Err(FORGOTTEN.into());
        }
        let remote_context = lock(&self.contexts).get(context).cloned();
        message.task_id = continued.as_ref().map(|task| task.id.as_str().into());
        message.context_id = remote_context.as_deref().map(Into::into);
        (message.id, message.reference_task_ids) = (None, None);

        let remote_id = SetOnce::new_with(continued.as_ref().map(|task| task.id.clone()));
        let remote_task = |id: &String| RemoteTask {
            id: id.clone(),
            peer: self.peer.clone(),
            connected: connected.clone(),
            hub: Arc::downgrade(turn.hub()),
        };
        let pass_on = |event: &Event<'_>| {
            let (task_id, context_id) = event.ids();
            task_id.inspect(|id| _ = remote_id.set(id.to_string()));
            context_id.inspect(|id| lock(&self.contexts).insert(context, id.to_string()));
            let mut event = *event;
            match &mut event {
                // Its status comes again, as the last event, if it is the outcome.
                Event::Task(task) => {
                    (task.status.state, task.status.message) = (TaskState::Working, None)
                }
                Event::Message(remark) if remote_id.initialized() => {
                    event = Event::status(TaskState::Working, Some(*remark))
                }
                Event::Status(update) if update.status.state.is_interrupted() => {
                    remote_id.get().inspect(|id| lock(&self.waiting).insert(task, remote_task(id)));
                }
                _ => {}
            }
            turn.update(&event).map_err(io::Error::other)
        };
        let outcome = tokio::select! {
            biased;
            outcome = connected.client.stream(&message, &options, pass_on) => outcome.map_err(Into::into),
            // Until the remote has named its task there is nothing to cancel.
            _ = async { tokio::join!(turn.stopped(), remote_id.wait()) } => Err("the turn was stopped".into()),
        };
        if let (Err(_), Some(id)) = (&outcome, remote_id.get()) {
            remote_task(id).cancel();
        }
        outcome
    }
}

impl RemoteTask {
    fn cancel(self) {
        let Some(hub) = self.hub.upgrade() else { return };
        let (delay, caller) = (hub.delay_stop(), self.connected.client.allowance.caller);
        let cancel = async move {
            let _connection = hub.connection_out(caller).await?;
            Connected::to(&self.peer, Some(self.connected), &hub, caller)
                .await?
                .client
                .cancel(&self.id)
                .await
        };
        tokio::spawn(async move {
            if let Ok(Err(error)) = tokio::time::timeout(CANCEL_LIMIT, cancel).await {
                log::debug!("a remote task was not cancelled: {error}");
            }
            drop(delay);
        });
    }
}

impl Agent for Remote {
    async fn run(&self, turn: &Turn) -> Outcome {
        let outcome = self.relay(turn, turn.allowance().caller).await;
        if outcome.is_err() && !turn.is_stopped() {
            *lock(&self.connected) = None;
        }
        outcome.map_err(|error| {
            let peer = turn.hub().peers().named.get(&self.peer).cloned().unwrap_or_default();
            peer.without_secrets(error.to_string()).into()
        })
    }

    fn canceled(&self, task_id: &str) {
        lock(&self.waiting).remove(Key::of(task_id)).into_iter().for_each(RemoteTask::cancel);
    }
}
