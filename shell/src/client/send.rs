//! Sending a message: as a stream where that works, and otherwise in a plainer way.

use std::sync::atomic::Ordering::Relaxed;

use a2a_mote_core::model::{ErrorKind, Message};
use a2a_mote_core::wire::client::{Ask, SendOptions};

use super::follow::{Assembly, Ending, Follower, Origin};
use super::{Answer, CallError, Cause, Client, Delivery, Listener, Opened, Seen};

pub(crate) fn new_id() -> Result<String, CallError> {
    let mut bytes = [0; _];
    getrandom::fill(&mut bytes).map_err(|error| CallError::new(Cause::Local, error))?;
    Ok(uuid::Builder::from_random_bytes(bytes).into_uuid().to_string())
}

/// A send that the agent has taken.
pub(crate) struct Begun<'a> {
    client: &'a Client,
    opened: Opened,
    origin: Origin,
    /// The task that the message answered.
    continued: Option<String>,
}

impl Client {
    fn delivery(&self) -> Delivery {
        let cannot_stream = self.link.cannot_stream.load(Relaxed);
        if cannot_stream { Delivery::Blocking } else { self.link.terms.delivery }
    }

    pub(crate) fn streams(&self) -> bool {
        self.delivery() == Delivery::Streamed
    }

    /// Like [`send`](Self::send), and shows `listener` what happens meanwhile.
    pub(crate) async fn send_watching(
        &self,
        message: &Message<'_>,
        options: &SendOptions<'_>,
        listener: Listener<'_>,
    ) -> Result<Answer, CallError> {
        if options.return_immediately {
            let answer = self.hand_over(message, options, Delivery::Polled).await?.opened.first;
            return self.with_answer(answer, options.history_length).await;
        }
        let (begun, mut assembly) = (self.begin(message, options).await?, Assembly::new(self));
        let ending = begun.follow(&mut Seen::default(), &mut assembly.beside(listener)).await?;
        assembly.finish(ending, options.history_length).await
    }

    /// Sends a message. Once the agent has taken it, it need not be kept.
    pub(crate) async fn begin(
        &self,
        message: &Message<'_>,
        options: &SendOptions<'_>,
    ) -> Result<Begun<'_>, CallError> {
        let delivery = match self.delivery() {
            // Just after an answer, a poll could still see the question.
            Delivery::Polled if message.task_id.is_some() => Delivery::Blocking,
            delivery => delivery,
        };
        self.hand_over(message, options, delivery).await
    }

    async fn hand_over(
        &self,
        message: &Message<'_>,
        options: &SendOptions<'_>,
        delivery: Delivery,
    ) -> Result<Begun<'_>, CallError> {
        let continued = message.task_id.map(|id| id.to_string());
        let context = match (&continued, message.context_id) {
            (Some(task_id), None) if !self.is_mote() => self.context_of(task_id).await,
            _ => None,
        };
        let (id, mut message, mut options) = (new_id()?, *message, *options);
        message.id = message.id.or(Some(id.as_str().into()));
        message.context_id = message.context_id.or(context.as_deref().map(Into::into));
        options.return_immediately = delivery == Delivery::Polled;
        let opened = match delivery {
            Delivery::Streamed => self.open_stream(&message, &options).await?,
            _ => self.open(&Ask::Send(&message, &options)).await?,
        };
        Ok(Begun {
            client: self,
            opened,
            origin: Origin::of_reply(options.history_length),
            continued,
        })
    }

    /// Some servers find a conversation by its context alone.
    async fn context_of(&self, task_id: &str) -> Option<String> {
        let answer = self.get(task_id, Some(0)).await.ok()?;
        Some(answer.task().ok()?.context_id?.to_string())
    }

    /// The plain send has the same message id, so a server that did begin can tell.
    async fn open_stream(
        &self,
        message: &Message<'_>,
        options: &SendOptions<'_>,
    ) -> Result<Opened, CallError> {
        match self.open(&Ask::Stream(message, options)).await {
            Err(error) if self.is_mote() => Err(error),
            Err(error) if is_refusal_of_streams(&error) => {
                log::debug!("{error}; trying without a stream");
                let opened = self.open(&Ask::Send(message, options)).await?;
                self.link.cannot_stream.store(true, Relaxed);
                Ok(opened)
            }
            Err(error) if may_be_the_streams_fault(&error) => Err(error
                .with_hint("if it cannot stream, pass --no-stream, or set no_stream on the peer")),
            opened => opened,
        }
    }
}

fn is_refusal_of_streams(error: &CallError) -> bool {
    use ErrorKind::{InvalidRequest, MethodNotFound, UnsupportedOperation};
    match error.cause {
        Cause::Remote(MethodNotFound | UnsupportedOperation | InvalidRequest) => true,
        Cause::Http => matches!(error.status(), Some(400 | 404..=406 | 415 | 422 | 501)),
        cause => cause == Cause::NoEvents,
    }
}

fn may_be_the_streams_fault(error: &CallError) -> bool {
    error.kind() == Some(ErrorKind::InvalidAgentResponse)
        || (error.cause == Cause::Http && error.status() == Some(500))
}

impl Begun<'_> {
    /// Tells `listener` what `seen` has not, until the turn is over.
    pub(crate) async fn follow(
        self,
        seen: &mut Seen,
        listener: Listener<'_>,
    ) -> Result<Ending, CallError> {
        let Self { client, opened: Opened { first, rest }, origin, continued } = self;
        // Some servers make a new task of the answer to a question.
        let is_same_task = continued.as_deref().is_some_and(|continued| {
            first.event().is_ok_and(|event| event.ids().0.is_none_or(|id| id == continued))
        });
        if !is_same_task {
            *seen = Seen::default();
        }
        seen.next_turn(is_same_task && rest.is_some());
        Follower::new(client, seen, listener).run(first, origin, rest).await
    }
}
