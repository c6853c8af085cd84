//! Following a task to the end of its turn, across dropped connections.

use std::time::Duration;

use a2a_mote_core::model::{Event, Message};
use a2a_mote_core::wire::client::{Ask, SendOptions};
use tokio::time::{Instant, sleep};

use super::call::pause;
use super::catch_up::{Listener, Reported};
use super::{Answer, CallError, Cause, Client, Events, Opened};

/// A stream that is silent for this long may be dead, so it is opened again.
const SILENCE: Duration = Duration::from_secs(60);
/// How long an agent may be out of reach before the wait is given up.
const OUTAGE_LIMIT: Duration = Duration::from_mins(5);
/// Polls start this close together, and slow to the client's interval.
const FIRST_POLL: Duration = Duration::from_millis(50);

struct Follower<'a> {
    client: &'a Client,
    listener: Listener<'a>,
    reported: Reported,
    task_id: Option<String>,
    /// Whether to subscribe, instead of only polling.
    streaming: bool,
    /// The last reply, if it is the whole outcome: a message, or a settled task.
    outcome: Option<Answer>,
}

/// Whether the turn is over.
type Ended = Result<bool, CallError>;

pub(crate) fn new_id() -> Result<String, CallError> {
    let mut bytes = [0; _];
    getrandom::fill(&mut bytes).map_err(|error| CallError::new(Cause::Local, error))?;
    Ok(uuid::Builder::from_random_bytes(bytes).into_uuid().to_string())
}

impl Client {
    /// Like [`send`](Self::send), and shows `listener` what happens meanwhile.
    pub(crate) async fn send_watching(
        &self,
        message: &Message<'_>,
        options: &SendOptions<'_>,
        listener: Listener<'_>,
    ) -> Result<Answer, CallError> {
        if options.return_immediately {
            let (id, mut message) = (new_id()?, *message);
            message.id = message.id.or(Some(id.as_str().into()));
            return self.call(&Ask::Send(&message, options)).await;
        }
        match self.begin(message, options).await?.follow(listener).await? {
            (Some(outcome), _) => Ok(outcome),
            (None, task_id) => self.get(&task_id.unwrap_or_default(), options.history_length).await,
        }
    }

    /// Sends a message. Once the agent has taken it, it need not be kept.
    pub(crate) async fn begin(
        &self,
        message: &Message<'_>,
        options: &SendOptions<'_>,
    ) -> Result<Begun<'_>, CallError> {
        let (id, mut message, mut options) = (new_id()?, *message, *options);
        message.id = message.id.or(Some(id.as_str().into()));
        // Just after an answer, a poll could still see the question. So that send waits instead.
        let is_answer = message.task_id.is_some();
        options.return_immediately = !self.link.terms.streaming && !is_answer;
        let ask = if self.link.terms.streaming {
            Ask::Stream(&message, &options)
        } else {
            Ask::Send(&message, &options)
        };
        Ok(Begun { client: self, opened: self.open(&ask).await?, is_answer })
    }

    pub(crate) async fn follow_task(
        &self,
        task_id: &str,
        stream: bool,
        listener: Listener<'_>,
    ) -> Result<(), CallError> {
        let mut follower = Follower::new(self, listener, stream && self.link.terms.streaming);
        if follower.first(self.get(task_id, None).await?, false)? {
            Ok(())
        } else {
            follower.resume().await
        }
    }
}

/// A send that the agent has taken.
pub(crate) struct Begun<'a> {
    client: &'a Client,
    opened: Opened,
    is_answer: bool,
}

impl Begun<'_> {
    /// Returns the outcome if one reply held it all, and the task's id.
    pub(crate) async fn follow(
        self,
        listener: Listener<'_>,
    ) -> Result<(Option<Answer>, Option<String>), CallError> {
        let Self { client, opened: Opened { first, rest }, is_answer } = self;
        let mut follower = Follower::new(client, listener, client.link.terms.streaming);
        let ended = follower.first(first, is_answer && rest.is_some())?
            || follower.read(rest).await.or_else(unless_temporary)?;
        if !ended {
            follower.resume().await?;
        }
        Ok((follower.outcome, follower.task_id))
    }
}

/// A temporary failure does not end the turn.
fn unless_temporary(error: CallError) -> Ended {
    log::debug!("{error}");
    if error.is_temporary() { Ok(false) } else { Err(error) }
}

impl<'a> Follower<'a> {
    fn new(client: &'a Client, listener: Listener<'a>, streaming: bool) -> Self {
        Self {
            client,
            listener,
            reported: Reported::default(),
            task_id: None,
            streaming,
            outcome: None,
        }
    }

    /// With `stale`, a task that waits for input may be as it stood before our answer.
    fn first(&mut self, answer: Answer, stale: bool) -> Ended {
        let event = answer.event()?;
        let mut ended = self.tell(&event)?;
        if let Event::Task(task) = &event {
            ended =
                task.status.state.is_terminal() || (task.status.state.is_interrupted() && !stale);
            if ended {
                self.reported.catch_up(task, self.listener)?;
            }
        }
        if ended && matches!(event, Event::Task(_) | Event::Message(_)) {
            self.outcome = Some(answer);
        }
        Ok(ended)
    }

    fn tell(&mut self, event: &Event<'_>) -> Ended {
        let ended = match event {
            Event::Status(update) => update.status.state.is_settled(),
            // Within a task, a message is only a remark.
            Event::Message(_) => self.task_id.is_none(),
            _ => false,
        };
        self.task_id = self.task_id.take().or_else(|| event.ids().0.map(|id| id.to_string()));
        self.reported.note(event);
        (self.listener)(event)?;
        Ok(ended)
    }

    fn later(&mut self, answer: &Answer) -> Ended {
        let event = answer.event()?;
        let Event::Task(task) = &event else { return self.tell(&event) };
        self.reported.catch_up(task, self.listener)?;
        Ok(task.status.state.is_settled())
    }

    async fn read(&mut self, events: Option<Box<dyn Events>>) -> Ended {
        let Some(mut events) = events else { return Ok(false) };
        while let Some(body) = events.next(SILENCE).await? {
            if self.later(&Answer { body, protocol: self.client.protocol() })? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Subscribes again, or else polls, until the turn is over.
    async fn resume(&mut self) -> Result<(), CallError> {
        let task_id = self.task_id.clone().ok_or_else(|| {
            CallError::new(Cause::Broken, "the stream ended without naming its task")
        })?;
        let (mut interval, mut failures, mut reached) = (FIRST_POLL, 0, Instant::now());
        loop {
            match self.look_again(&task_id, &mut reached).await {
                Ok(true) => return Ok(()),
                Ok(false) => {
                    sleep(interval.min(self.client.poll_interval)).await;
                    (interval, failures, reached) = (interval.saturating_mul(2), 0, Instant::now());
                }
                Err(error) if error.is_temporary() && reached.elapsed() < OUTAGE_LIMIT => {
                    log::debug!("{error}; trying again");
                    sleep(pause(failures, &error)).await;
                    failures += 1;
                }
                Err(error) => return Err(error),
            }
        }
    }

    async fn look_again(&mut self, task_id: &str, reached: &mut Instant) -> Ended {
        if self.streaming && self.client.protocol().subscription_catches_up() {
            match self.client.open(&Ask::Subscribe(task_id)).await {
                Ok(Opened { first, rest }) if matches!(first.event(), Ok(Event::Task(_))) => {
                    let ended = self.later(&first)?;
                    drop(first);
                    let ended = ended || self.read(rest).await.or_else(unless_temporary)?;
                    *reached = Instant::now();
                    return Ok(ended);
                }
                Err(error) if error.cause == Cause::Unreachable => return Err(error),
                // The task has ended, or its stream has no snapshot to show what was missed.
                _ => self.streaming = false,
            }
        }
        let answer = self.client.get(task_id, None).await?;
        self.later(&answer)
    }
}
