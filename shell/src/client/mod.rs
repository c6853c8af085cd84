//! Calling other agents, in whichever version and binding they speak.

mod answer;
mod call;
mod card;
mod connect;
mod dialer;
mod discover;
mod error;
mod file;
mod follow;
mod http;
#[cfg_attr(not(feature = "mqtt"), path = "mqtt/absent.rs")]
pub(crate) mod mqtt;
mod notice;
#[cfg_attr(not(feature = "oauth"), path = "oauth/absent.rs")]
pub(crate) mod oauth;
mod peer;
mod peers;
mod record;
mod reference;
mod send;
mod sibling;
mod transport;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use a2a_mote_core::json::Value;
use a2a_mote_core::model::{ErrorKind, Event, Message, TaskState};
use a2a_mote_core::wire::client::{Ask, ListOptions, Protocol, RemoteCard, SendOptions};
pub use answer::Answer;
pub(crate) use call::PATIENCE;
pub(crate) use card::{Card, MAX_CARD};
pub(crate) use connect::NO_INTERFACE;
pub(crate) use dialer::Dialer;
pub use error::CallError;
pub(crate) use error::Cause;
pub(crate) use follow::{Listener, SEEN_MEMORY, Seen};
pub(crate) use http::{EventStream, Http, read_body};
pub(crate) use notice::{is_notice, notice};
pub(crate) use peer::Peer;
pub(crate) use peers::{DELEGATES_ENV, NODE_ENV, Peers, TOKEN_ENV};
pub(crate) use reference::Reference;
pub(crate) use send::{Begun, new_id};
pub(crate) use transport::{Attempt, Events, Opened, Transport};

use crate::base::{Allowance, Size, TraceParent};

/// The extension by which a caller asks for an artifact's chunks, where others get it whole.
pub(crate) const CHUNKS_URI: &str = "urn:a2a-mote:extension:chunks:v1";
/// The extension that says what each version supports. Every card of a mote node has it.
pub(crate) const COMPATIBILITY_URI: &str = "urn:a2a-mote:extension:protocol-compatibility:v1";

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
    /// It goes with every request.
    pub(crate) trace: Option<TraceParent>,
}

struct Link {
    transport: Arc<dyn Transport>,
    terms: Terms,
    /// The server turned out not to speak what it claimed.
    fell_back: AtomicBool,
    cannot_stream: AtomicBool,
}

/// What was settled before the first call.
pub(crate) struct Terms {
    pub(crate) protocol: Protocol,
    /// Whether the operator chose the version, so that no other is tried.
    pub(crate) is_pinned: bool,
    pub(crate) delivery: Delivery,
    /// A mote node is known to store just what it streams.
    pub(crate) is_mote: bool,
    /// The URIs that requests name.
    pub(crate) extensions: Vec<String>,
    pub(crate) card: Option<Card>,
}

/// How a send is waited for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Delivery {
    Streamed,
    Polled,
    Blocking,
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("agent", &self.link.transport.place())
            .field("protocol", &self.protocol())
            .finish_non_exhaustive()
    }
}

impl Client {
    pub(crate) fn new(transport: Arc<dyn Transport>, terms: Terms, allowance: Allowance) -> Self {
        let (fell_back, cannot_stream) = Default::default();
        let link = Arc::new(Link { transport, terms, fell_back, cannot_stream });
        Self { link, allowance, poll_interval: POLL_INTERVAL, trace: None }
    }

    /// The agent's card.
    pub fn card(&self) -> Option<RemoteCard<'_>> {
        RemoteCard::read(Value::parse(self.link.terms.card.as_ref()?.json()).ok()?).ok()
    }

    /// For a client that is kept long, and has no more use for its card.
    pub(crate) fn without_card(mut self) -> Self {
        if let Some(link) = Arc::get_mut(&mut self.link) {
            link.terms.card = None;
        }
        self
    }

    pub(crate) fn is_mote(&self) -> bool {
        self.link.terms.is_mote
    }

    /// Whether requests name this extension.
    pub(crate) fn uses(&self, uri: &str) -> bool {
        self.link.terms.extensions.iter().any(|used| used == uri)
    }

    /// Sends a message, and waits until the agent's turn is over unless `options` say not to.
    /// The answer is a task or a message. A task has all that the agent streamed or stored, and
    /// an answer that was given only in messages is its artifact `answer`.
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
        let begun = self.begin(message, options).await?;
        begun.follow(&mut Seen::default(), &mut |news| on_event(&news.event)).await.map(drop)
    }

    /// Like [`stream`](Self::stream), for a task that exists. The first event is the task as it stands.
    pub async fn subscribe(
        &self,
        task_id: &str,
        mut on_event: impl FnMut(&Event<'_>) -> std::io::Result<()> + Send,
    ) -> Result<(), CallError> {
        self.follow_task(task_id, &mut |news| on_event(&news.event)).await
    }

    /// Gets a task as the agent has stored it, with at most `history_length` messages of its history.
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

    /// Cancels a task, and returns it. One that was cancelled before is no error.
    pub async fn cancel(&self, task_id: &str) -> Result<Answer, CallError> {
        let is_canceled =
            |it: &Answer| it.task().is_ok_and(|task| task.status.state == TaskState::Canceled);
        match self.call(&Ask::Cancel(task_id)).await {
            Err(error) if error.kind() == Some(ErrorKind::TaskNotCancelable) => {
                self.get(task_id, None).await.ok().filter(is_canceled).ok_or(error)
            }
            answer => answer,
        }
    }
}

/// For a client that is not part of a node: what has been streamed, the stored task, and the
/// task that is made of both.
pub(crate) fn standalone_allowance() -> Allowance {
    Allowance::alone(3 * MAX_REPLY.0, MAX_REPLY.0)
}
