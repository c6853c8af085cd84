//! An agent's handle on the task that it is working on.

use std::fmt;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use a2a_mote_core::json::{Text, Value};
use a2a_mote_core::model::{
    self, AgentId, Artifact, Error, ErrorKind, Event, Message, Part, Role, TaskState,
};
use a2a_mote_core::node::{self, Stopped, Summary};

use super::provisions::Provisions;
use super::room::Room;
use super::waiters::Ticket;
use super::{Crew, Hub, Reader, slices};
use crate::base::{Allowance, Buffer, Prepaid, step_aside};
use crate::client::notice;
use crate::format::words;

const STOPPED: Error = Error::new(ErrorKind::UnsupportedOperation, "the turn is over");

/// One message to answer, and the means to answer it.
pub struct Turn {
    pub(super) hub: Arc<Hub>,
    /// Its agent, as it was when the turn started.
    pub(crate) crew: Arc<Crew>,
    pub(super) turn: node::Turn,
    pub(super) provisions: Provisions,
}

impl Turn {
    /// Fetches the caller's message. It counts against the `buffers` limit until it is dropped.
    pub async fn input(&self) -> Result<Input, Error> {
        let len = self.hub.locked(|it| it.node.input_len(&self.turn)).map_err(|Stopped| STOPPED)?;
        let Provisions { allowance, room, .. } = &self.provisions;
        let mut copy = allowance.with_limit(len.min(allowance.most())).buffer();
        copy.reserve(len, Allowance::PATIENCE).await?;
        step_aside(len).await;
        let copied = self.hub.locked(|locked| {
            locked.node.copy_input(&self.turn, &mut |bytes| copy.extend_reserved(bytes))
        });
        let _prepaid = room.as_deref().and_then(Room::hand_to_input);
        copied.map(|()| Input { copy, _prepaid }).map_err(|Stopped| STOPPED)
    }

    /// Reports an event. A terminal or interrupted status, or a message, ends the turn.
    pub fn update(&self, event: &Event<'_>) -> Result<(), Stopped> {
        slices::each(event, &|slice| {
            self.hub.with(|locked| locked.node.update(&self.turn, slice, locked.now))
        })
    }

    /// Keeps `note` with the task, unseen by its caller.
    pub(crate) fn set_note(&self, note: Value<'_>) -> Result<(), Stopped> {
        self.hub.with(|locked| locked.node.set_note(&self.turn, note, locked.now))
    }

    /// The note of another task in the same context. Empty if none has one.
    pub(crate) fn context_note(&self) -> Vec<u8> {
        let mut note = Vec::new();
        self.hub.locked(|it| {
            it.node.copy_context_note(&self.turn, &mut |bytes| note.extend_from_slice(bytes))
        });
        note
    }

    /// Adds text to the artifact `output`. Streams see each piece; the stored task has one part.
    pub fn write(&self, text: &str) -> Result<(), Stopped> {
        self.write_text(text.into())
    }

    /// Like [`write`](Self::write), for text that may still have its escapes.
    pub(crate) fn write_text(&self, text: Text<'_>) -> Result<(), Stopped> {
        let mut parts = [Part::text("")];
        parts[0].content = model::Content::Text(text);
        self.update(&Event::append(Artifact::new(&parts)))
    }

    /// Tells streams that the artifact `output` is whole, by an empty last chunk.
    pub(crate) fn end_output(&self) -> Result<(), Stopped> {
        let parts = [Part::text("")];
        let mut event = Event::append(Artifact::new(&parts));
        if let Event::Artifact(update) = &mut event {
            update.last_chunk = true;
        }
        self.update(&event)
    }

    /// Moves the task to `state`, with a message.
    pub(crate) fn say(&self, state: TaskState, text: &str) -> Result<(), Stopped> {
        self.update(&Event::status(state, Some(Message::new(Role::Agent, &[Part::text(text)]))))
    }

    /// Completes the task, with a warning about its answer that is no part of it.
    pub(crate) fn complete_with_notice(&self, text: &str) -> Result<(), Stopped> {
        self.update(&Event::status(TaskState::Completed, Some(notice(&[Part::text(text)]))))
    }

    /// Asks the caller a question. Their answer starts another turn of the same task.
    pub fn ask(&self, question: &str) -> Result<(), Stopped> {
        self.say(TaskState::InputRequired, question)
    }

    /// Waits until the turn is over: cancelled, timed out, or settled by the agent itself.
    pub async fn stopped(&self) {
        struct Watch<'a>(&'a Hub, Ticket);
        impl Drop for Watch<'_> {
            fn drop(&mut self) {
                if self.1.is_used() {
                    self.0.locked(|locked| locked.waiters.leave(&mut self.1));
                }
            }
        }
        let mut watch = Watch(&self.hub, Ticket::default());
        poll_fn(|cx| {
            self.hub.locked(|locked| {
                if locked.node.is_stopped(&self.turn) {
                    return Poll::Ready(());
                }
                locked.waiters.wait(&mut watch.1, self.turn.topic(), cx.waker());
                Poll::Pending
            })
        })
        .await;
    }

    /// The name of the task's caller, or `(anonymous)`. A task's id is unique only among one caller's.
    ///
    /// Each subject of a caller with `jwt` has tasks of its own, and so a name of its own: `CALLER/DIGEST`.
    pub fn caller(&self) -> String {
        self.principal().named(self.hub.directory().caller_name(self.turn.caller()))
    }

    pub(crate) fn principal(&self) -> super::Principal {
        super::Principal { caller: self.turn.caller(), subject: self.turn.subject() }
    }

    pub(crate) fn agent(&self) -> AgentId {
        self.turn.agent()
    }

    pub(crate) fn task(&self) -> Result<Summary, Stopped> {
        self.hub.locked(|locked| {
            let task = locked.node.task(self.turn.topic(), locked.now);
            task.filter(|_| !locked.node.is_stopped(&self.turn)).ok_or(Stopped)
        })
    }

    /// What its command is told of the task.
    pub(crate) fn env(&self) -> Result<Vec<(&'static str, String)>, Stopped> {
        Ok(self.hub.task_env(&self.task()?))
    }

    pub(crate) fn is_continuation(&self) -> bool {
        self.turn.is_continuation()
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.hub.locked(|locked| locked.node.is_stopped(&self.turn))
    }

    /// The message and its task as a line of JSON, a window at a time.
    pub(crate) fn input_json(&self) -> Result<Reader, Error> {
        let reply = self.hub.with(|locked| locked.node.input_json(&self.turn, locked.now));
        Ok(Reader::new(&self.hub, reply.map_err(|Stopped| STOPPED)?))
    }

    /// For output that must be whole before it can be reported, up to the size of a request.
    pub(crate) fn allowance(&self) -> Allowance {
        self.provisions.allowance.clone()
    }

    pub(crate) fn hub(&self) -> &Arc<Hub> {
        &self.hub
    }
}

/// The caller's message, copied out of the store.
pub struct Input {
    copy: Buffer,
    _prepaid: Option<Prepaid>,
}

impl Input {
    /// The message, with the request's own metadata.
    pub fn view(&self) -> model::Input<'_> {
        model::Input::new(&self.copy)
    }

    /// The message's text parts, a line apart.
    pub fn text(&self) -> String {
        words::of_text_parts(self.view().message.parts)
    }
}

impl fmt::Debug for Turn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Turn")
            .field("agent", &self.crew.profile.name)
            .field("is_continuation", &self.is_continuation())
            .finish_non_exhaustive()
    }
}

// Its content may be private, and megabytes long.
impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Input").field("bytes", &self.copy.len()).finish()
    }
}
