//! Calling other agents, in whichever version and binding they speak.

mod answer;
mod call;
mod catch_up;
mod discover;
mod error;
mod events;
mod follow;
#[cfg(feature = "bench")]
mod line;
#[cfg(feature = "oasf")]
mod record;
mod reference;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use a2a_mote_core::json::Value;
use a2a_mote_core::model::{CallerId, Event, Message};
use a2a_mote_core::wire::client::{Ask, ListOptions, Protocol, RemoteCard, SendOptions};
pub use answer::Answer;
#[cfg(feature = "acp")]
pub(crate) use catch_up::Told;
pub(crate) use discover::{Caller, Card};
pub use error::CallError;
pub(crate) use error::Cause;
#[cfg(any(feature = "acp", feature = "bench", feature = "chat"))]
pub(crate) use follow::new_id;
#[cfg(feature = "bench")]
pub(crate) use line::Line;
pub(crate) use reference::Reference;
#[cfg(feature = "chat")]
pub(crate) use {call::read_body, events::Events};

use crate::config::{Config, Peer, Size};
use crate::hub::{Allowance, Budget};
use crate::net::{Trust, Url};

/// The largest request or reply of a client that is not part of a node.
const MAX_REPLY: Size = Size::mib(64);
const POLL_INTERVAL: Duration = Duration::from_secs(2);

/// One remote agent. It is cheap to clone.
///
/// ```no_run
/// use a2a_mote::{Client, Config, Message, Part, Role, SendOptions};
///
/// # async fn example() -> Result<(), a2a_mote::CallError> {
/// let client = Client::connect(&Config::default(), "localhost:8420").await?;
/// let parts = [Part::text("hello")];
/// let answer = client.send(&Message::new(Role::User, &parts), &SendOptions::default()).await?;
/// println!("{:?}", answer.task()?.status.state);
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Client {
    link: Arc<Link>,
    pub(crate) allowance: Allowance,
    /// The longest pause between two polls.
    pub(crate) poll_interval: Duration,
}

/// What was settled when the card was read.
struct Link {
    caller: Caller,
    card: Option<Card>,
    streaming: bool,
    url: Url,
    trust: Trust,
    tenant: Option<String>,
    claimed: Protocol,
    /// The server turned out not to speak what it claimed.
    fell_back: AtomicBool,
}

impl Client {
    /// Reads an agent's card and chooses how to call it.
    ///
    /// `reference` is the name of one of the config's peers, else a host or URL, or (with a `/` or
    /// `file:`) a file that holds a card or an OASF record. It is trusted as the operator's own choice.
    pub async fn connect(config: &Config, reference: &str) -> Result<Self, CallError> {
        let caller = Caller::new(config.peer(reference)?, &config.outbound, Trust::Typed);
        caller.connect(standalone_allowance()).await
    }

    /// The agent's card.
    pub fn card(&self) -> Option<RemoteCard<'_>> {
        RemoteCard::read(Value::parse(self.link.card.as_ref()?.json()).ok()?).ok()
    }

    /// Whether requests name this extension.
    pub(crate) fn uses(&self, uri: &str) -> bool {
        self.link.caller.peer.extensions.iter().any(|used| used == uri)
    }

    /// Sends a message, and waits until the agent's turn is over unless `options` say not to.
    /// The answer is a task or a message.
    ///
    /// A message without an id is given one. The wait survives a dropped connection.
    pub async fn send(
        &self,
        message: &Message<'_>,
        options: &SendOptions<'_>,
    ) -> Result<Answer, CallError> {
        self.send_watching(message, options, &mut |_| Ok(())).await
    }

    /// Sends a message, and passes on each event until the agent's turn is over. An error from
    /// `on_event` ends the call, and leaves the task running.
    ///
    /// If the connection drops, or the agent cannot stream, what has happened since is made into
    /// events, so nothing is missed or repeated. The last is a message, or a status that is settled.
    pub async fn stream(
        &self,
        message: &Message<'_>,
        options: &SendOptions<'_>,
        mut on_event: impl FnMut(&Event<'_>) -> std::io::Result<()> + Send,
    ) -> Result<(), CallError> {
        self.follow_send(message, options, &mut on_event).await.map(drop)
    }

    /// Like [`stream`](Self::stream), for a task that exists. The first event is the task as it stands.
    pub async fn subscribe(
        &self,
        task_id: &str,
        mut on_event: impl FnMut(&Event<'_>) -> std::io::Result<()> + Send,
    ) -> Result<(), CallError> {
        self.follow_task(task_id, true, &mut on_event).await
    }

    /// Gets a task, with at most `history_length` messages of its history.
    pub async fn get(
        &self,
        task_id: &str,
        history_length: Option<u32>,
    ) -> Result<Answer, CallError> {
        self.call(&Ask::Get(task_id, history_length)).await
    }

    /// Gets one page of tasks.
    pub async fn list(&self, options: &ListOptions<'_>) -> Result<Answer, CallError> {
        self.call(&Ask::List(options)).await
    }

    /// Cancels a task, and returns it.
    pub async fn cancel(&self, task_id: &str) -> Result<Answer, CallError> {
        self.call(&Ask::Cancel(task_id)).await
    }
}

/// For a client that is not part of a node: a request and a reply at once, and one more reply held.
pub(crate) fn standalone_allowance() -> Allowance {
    Allowance { budget: Budget::new(3 * MAX_REPLY.0, 1), caller: CallerId(0), limit: MAX_REPLY.0 }
}

impl Config {
    /// The peer of this name, or else one that is nothing but this reference.
    pub(crate) fn peer(&self, reference: &str) -> Result<Peer, CallError> {
        if let Some(peer) = self.peers.get(reference) {
            return Ok(peer.clone());
        }
        let reference = (self.allow_stranger())
            .and_then(|()| Reference::parse(reference, Path::new("")))
            .map_err(|message| CallError::new(Cause::Usage, message))?;
        Ok(Peer { reference: Some(reference), ..Peer::default() })
    }
}
