//! Another agent, served through this node in whichever versions it serves.

mod link;

use std::io;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use a2a_mote_core::json::Value;
use a2a_mote_core::model::{CallerId, Error, Event, Message, TaskState};
use a2a_mote_core::node::Summary;
use a2a_mote_core::wire::client::SendOptions;
use link::Link;
use tokio::sync::SetOnce;

use crate::base::{
    Allowance, BoxFuture, Budget, Failure, Outcome, SetupError, Table, lock, movable,
};
use crate::client::{Begun, CallError, Client, Peers, Reported};
use crate::hub::{
    Agent, Blueprint, BufferUse, DELEGATION_URI, Hub, Mandate, Needs, Plug, Reach, Runner, Turn,
};

/// How long the remote has to take a cancel.
const CANCEL_LIMIT: Duration = Duration::from_secs(30);
/// How many cancels may be on their way, and what each holds while it waits for a connection.
const MAX_CANCELS: usize = 128;
const PER_CANCEL: usize = 2 * 1024;

const FORGOTTEN: &str =
    "the remote task that this one stood for is no longer known; start a new task";

pub(crate) const PLUG: Plug = Plug::Agent { keys: &["remote"], read };

fn read(_: &str, table: &Table<'_>) -> Result<Option<Blueprint>, SetupError> {
    let Some(peer) = table.get::<String>("remote")? else { return Ok(None) };
    let remote = Remote(Arc::new(PeerLine {
        peer: peer.clone(),
        connected: Mutex::default(),
        cancels: OnceLock::new(),
    }));
    Ok(Some(Blueprint {
        runner: Arc::new(Forwarder(Arc::new(remote.clone()))),
        reach: Reach::Peer(peer),
        needs: Needs {
            fixed: MAX_CANCELS * PER_CANCEL,
            per_turn: Reported::MEMORY,
            calls_out: true,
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
            let peer = turn.hub().peers().named.get(&self.0.peer).cloned().unwrap_or_default();
            peer.without_secrets(error.to_string()).into()
        })
    }
}

impl Remote {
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

    async fn relay(&self, turn: &Turn) -> Outcome {
        let (hub, task) = (turn.hub(), turn.task()?);
        let mut link = if turn.is_continuation() {
            let link = Link { waits: false, ..Link::read(&hub.note_of(&task)) };
            link.task.as_ref().ok_or(FORGOTTEN)?;
            link.keep(turn).map(|()| link)?
        } else {
            Link { context: Link::read(&turn.context_note()).context, ..Link::default() }
        };
        let remote_id = SetOnce::new_with(link.task.clone());
        let converse = async {
            let client = self.client(hub, turn.allowance()).await?;
            let begun = send(turn, &client, &link).await?;
            // The context's next task may look here, when this one's elders have gone.
            let mut is_kept = turn.is_continuation();
            let mut pass_on = |event: &Event<'_>| {
                let is_new = link.learn(event);
                link.task.as_ref().filter(|_| is_new).inspect(|&id| _ = remote_id.set(id.clone()));
                if !std::mem::replace(&mut is_kept, true) || is_new {
                    link.keep(turn).map_err(io::Error::other)?;
                }
                turn.update(&as_ours(event, link.task.is_some())).map_err(io::Error::other)
            };
            Ok(begun.follow(&mut pass_on).await.map(drop)?)
        };
        let outcome = tokio::select! {
            biased;
            outcome = converse => outcome,
            // Until the remote has named its task there is nothing to cancel.
            _ = async { tokio::join!(turn.stopped(), remote_id.wait()) } => Err("the turn was stopped".into()),
        };
        if let (Err(_), Some(id)) = (&outcome, remote_id.get()) {
            self.cancel(hub, task.caller, id.clone());
        }
        outcome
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

/// Holds the message only until the remote has taken it, because the answer may need its room.
async fn send<'a>(turn: &Turn, client: &'a Client, link: &Link) -> Result<Begun<'a>, Failure> {
    let held = turn.input().await?;
    let input = held.view();
    let (mut message, mut options) = (input.message, SendOptions::default());
    (options.metadata, options.accepted_output_modes) =
        (input.metadata, input.accepted_output_modes);

    let chained;
    if client.uses(DELEGATION_URI) {
        let chain = Mandate::of(turn)?.chain;
        chained = client.allowance.written(|out| chain.write_within(message.metadata, out)).await?;
        message.metadata = Some(Value::parse(&chained)?);
    }
    // The remote sees one caller, so our callers' ids, which may clash, must not reach it.
    message.task_id = link.task.as_deref().map(Into::into);
    message.context_id = link.context.as_deref().map(Into::into);
    (message.id, message.reference_task_ids) = (None, None);
    Ok(client.begin(&message, &options).await?)
}

/// What a remote's event means for our own task.
fn as_ours<'a>(event: &Event<'a>, has_task: bool) -> Event<'a> {
    match *event {
        // Its status comes again, as the last event, if it is the outcome.
        Event::Task(mut task) => {
            (task.status.state, task.status.message) = (TaskState::Working, None);
            Event::Task(task)
        }
        Event::Message(remark) if has_task => Event::status(TaskState::Working, Some(remark)),
        other => other,
    }
}
