//! An agent's handle on the task that it is working on.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use a2a_mote_core::json::Value;
use a2a_mote_core::model::{
    Artifact, Content, Error, ErrorKind, Event, Message, Part, Role, TaskState,
};
use a2a_mote_core::node::{self, Stopped};
use a2a_mote_core::wire;

use super::waiters::Ticket;
use super::{Buffer, Hub, Reader};

/// How long an agent waits for room in the buffers.
const PATIENCE: Duration = Duration::from_secs(60);

const STOPPED: Error = Error::new(ErrorKind::UnsupportedOperation, "the turn is over");
const UNREADABLE: Error =
    Error::new(ErrorKind::Internal, "the stored message could not be read back");

/// One message to answer, and the means to answer it.
pub struct Turn {
    pub(super) hub: Arc<Hub>,
    pub(super) turn: node::Turn,
}

impl Turn {
    /// Fetches the caller's message. It counts against the `buffers` limit until it is dropped.
    pub async fn input(&self) -> Result<Input, Error> {
        self.fetch(false).await
    }

    /// Fetches the caller's message together with the task so far.
    pub async fn input_with_task(&self) -> Result<Input, Error> {
        self.fetch(true).await
    }

    /// Reports an event. A terminal or interrupted status, or a message, ends the turn.
    pub fn update(&self, event: &Event<'_>) -> Result<(), Stopped> {
        self.hub.with(|locked| locked.node.update(&self.turn, event, locked.now))
    }

    /// Adds text to the artifact `output`. Streams see each piece; the stored task has one part.
    pub fn write(&self, text: &str) -> Result<(), Stopped> {
        self.update(&Event::append(Artifact::new(&[Part::text(text)])))
    }

    /// Asks the caller a question. Their answer starts another turn of the same task.
    pub fn ask(&self, question: &str) -> Result<(), Stopped> {
        let parts = [Part::text(question)];
        self.update(&Event::status(
            TaskState::InputRequired,
            Some(Message::new(Role::Agent, &parts)),
        ))
    }

    /// Waits until the turn is over: cancelled, timed out, or settled by the agent itself.
    pub async fn stopped(&self) {
        struct Watch<'a>(&'a Hub, Ticket);
        impl Drop for Watch<'_> {
            fn drop(&mut self) {
                if self.1.is_used() {
                    self.0.with_no_change(|locked| locked.waiters.leave(&mut self.1));
                }
            }
        }
        let mut watch = Watch(&self.hub, Ticket::default());
        poll_fn(|cx| {
            self.hub.with_no_change(|locked| {
                if locked.node.is_stopped(&self.turn) {
                    return Poll::Ready(());
                }
                locked.waiters.wait(&mut watch.1, self.turn.topic(), cx.waker());
                Poll::Pending
            })
        })
        .await;
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.hub.with_no_change(|locked| locked.node.is_stopped(&self.turn))
    }

    /// The input as a line of JSON, a window at a time.
    pub(crate) fn input_reader(&self, with_task: bool) -> Result<Reader, Error> {
        let reply = self.hub.with(|locked| locked.node.input(&self.turn, with_task, locked.now));
        Ok(Reader::new(&self.hub, reply.map_err(|Stopped| STOPPED)?))
    }

    /// A buffer for output that must be whole before it can be reported.
    pub(crate) fn buffer(&self) -> Collector {
        Collector(Buffer::new(&self.hub, self.turn.caller(), self.hub.max_body))
    }

    async fn fetch(&self, with_task: bool) -> Result<Input, Error> {
        let mut reader = self.input_reader(with_task)?;
        let mut window = reader.next().await.transpose()?;
        let total = window.as_ref().map_or(0, |first| first.len()) + reader.readable();
        let mut json =
            Buffer::new(&self.hub, self.turn.caller(), total.min(self.hub.buffers.most()));
        json.reserve(total, PATIENCE).await?;
        while let Some(bytes) = window {
            json.extend_reserved(&bytes);
            window = reader.next().await.transpose()?;
        }
        Ok(Input(json))
    }
}

/// Gathers an agent's output, up to the size of a request.
pub(crate) struct Collector(pub(crate) Buffer);

impl Collector {
    pub(crate) async fn push(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.0.extend(bytes, PATIENCE).await
    }
}

/// The caller's message, copied out of the store.
pub struct Input(Buffer);

impl Input {
    /// The message, with the request's metadata, and the task if it was asked for.
    pub fn read(&self) -> Result<wire::Input<'_>, Error> {
        wire::read_input(Value::parse(&self.0).map_err(|_| UNREADABLE)?)
    }

    /// The message's text parts, a line apart.
    pub fn text(&self) -> String {
        let parts = self.read().into_iter().flat_map(|input| input.message.parts.iter());
        let texts = parts.filter_map(|part| {
            if let Content::Text(text) = part.content { Some(text.to_string()) } else { None }
        });
        texts.reduce(|all, next| all + "\n" + &next).unwrap_or_default()
    }
}
