//! Following a task to the end of its turn, across dropped connections. What counts as its answer
//! is for the core's `Tracker` to say.

mod assembly;
mod conclude;
mod direct;
mod joined;
mod seen;

use std::io;
use std::time::Duration;

use a2a_mote_core::json::Value;
use a2a_mote_core::model::{ErrorKind, Event};
use a2a_mote_core::wire::client::{Ask, News, Phase};
pub(super) use assembly::Assembly;
use joined::JoinedParts;
pub(crate) use seen::{SEEN_MEMORY, Seen};
use tokio::time::{Instant, sleep};

use super::call::pause;
use super::{Answer, CallError, Cause, Client, Events, Opened};

/// A stream that is silent for this long may be dead, so it is opened again.
const SILENCE: Duration = Duration::from_secs(60);
/// How long an agent may be out of reach before the wait is given up.
const OUTAGE_LIMIT: Duration = Duration::from_mins(5);
/// Polls start this close together, and slow to the client's interval.
const FIRST_POLL: Duration = Duration::from_millis(50);
/// How long a task may stand still once its stream has said that nothing more will come.
const STANDSTILL: Duration = Duration::from_secs(20);
/// Remarks are kept in case they are the answer, up to this fraction of the limit on a reply.
const REMARKS_PER_REPLY: usize = 4;

pub(crate) type Listener<'a> = &'a mut (dyn FnMut(&News<'_>) -> io::Result<()> + Send);

/// How a turn ended.
pub(crate) enum Ending {
    /// A message, or a task, that shows all that the listener was told.
    Whole(Answer),
    /// The stored task, if it was seen, lacks some of it.
    Told { stored: Option<Answer>, has_artifacts: bool, has_recap: bool },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Reply,
    /// A reply to a request that limited the history.
    ShortReply,
    /// A get that asked for the whole history.
    Store,
}

impl Origin {
    pub(super) fn of_reply(history_length: Option<u32>) -> Self {
        if history_length.is_some() { Self::ShortReply } else { Self::Reply }
    }
}

/// The event that settled the turn, or None if the turn goes on.
type Last = Result<Option<(Answer, Origin)>, CallError>;

pub(super) struct Follower<'a> {
    client: &'a Client,
    seen: &'a mut Seen,
    listener: Listener<'a>,
    task_id: Option<String>,
    /// Whether to subscribe, instead of only polling.
    pub(super) subscribes: bool,
    /// None once an artifact has come, and for an agent whose history is sure to have them.
    remarks: Option<JoinedParts>,
    /// Whether the latest event was of a kind that ends a stream.
    has_signed_off: bool,
    last_news: Instant,
    /// How many bytes of events have come.
    received: usize,
}

impl Client {
    /// Tells `listener` of a task as it stands, and of what happens until its turn is over.
    pub(crate) async fn follow_task(
        &self,
        task_id: &str,
        listener: Listener<'_>,
    ) -> Result<(), CallError> {
        self.catch_up(task_id, &mut Seen::default(), listener).await
    }

    /// The same, for a listener who may go on to the task's next turn.
    pub(crate) async fn catch_up(
        &self,
        task_id: &str,
        seen: &mut Seen,
        listener: Listener<'_>,
    ) -> Result<(), CallError> {
        let stored = self.get(task_id, None).await?;
        Follower::new(self, seen, listener).run(stored, Origin::Store, None).await.map(drop)
    }
}

impl<'a> Follower<'a> {
    pub(super) fn new(client: &'a Client, seen: &'a mut Seen, listener: Listener<'a>) -> Self {
        let room = client.allowance.with_limit(client.allowance.limit / REMARKS_PER_REPLY);
        Self {
            client,
            seen,
            listener,
            task_id: None,
            subscribes: client.streams(),
            remarks: (!client.is_mote()).then(|| JoinedParts::new(&room)),
            has_signed_off: false,
            last_news: Instant::now(),
            received: 0,
        }
    }

    pub(super) async fn run(
        mut self,
        mut first: Answer,
        origin: Origin,
        mut rest: Option<Box<dyn Events>>,
    ) -> Result<Ending, CallError> {
        let (result, event) = first.read()?;
        let phase = match event {
            Event::Message(_) => match Box::pin(self.hear_out(first, &mut rest)).await? {
                direct::Heard::Answer(message) => return Ok(Ending::Whole(message)),
                direct::Heard::Task(event) => {
                    first = event;
                    self.note(&first, first.read()?, origin)?
                }
            },
            _ => self.note(&first, (result, event), origin)?,
        };
        let last = if phase == Phase::Settled {
            Some((first, origin))
        } else {
            drop(first);
            self.read(rest).await?
        };
        let (last, origin) = match last {
            Some(last) => last,
            None => self.resume().await?,
        };
        self.conclude(last, origin).await
    }

    fn take(&mut self, answer: Answer, origin: Origin) -> Last {
        let phase = self.note(&answer, answer.read()?, origin)?;
        Ok((phase == Phase::Settled).then_some((answer, origin)))
    }

    fn note(
        &mut self,
        answer: &Answer,
        (result, event): (Value<'_>, Event<'_>),
        origin: Origin,
    ) -> Result<Phase, CallError> {
        self.received = self.received.saturating_add(answer.body.len());
        self.task_id = self.task_id.take().or_else(|| event.ids().0.map(|id| id.to_string()));
        if origin != Origin::Store {
            self.has_signed_off = match event {
                Event::Message(_) => true,
                // A mote marks only a status that settles its task.
                Event::Status(_) => !self.client.is_mote() && answer.protocol.is_final(result),
                _ => false,
            };
        }
        let Self { seen, listener, remarks, last_news, .. } = self;
        let phase = seen.take(&event, &mut |news| {
            remarks.iter_mut().for_each(|remarks| remarks.extend(news.remark()));
            *last_news = Instant::now();
            listener(news)
        })?;
        remarks.take_if(|_| seen.has_artifact());
        Ok(phase)
    }

    async fn read(&mut self, events: Option<Box<dyn Events>>) -> Last {
        let Some(mut events) = events else { return Ok(None) };
        loop {
            let body = match events.next(SILENCE).await {
                Ok(Some(body)) => body,
                Ok(None) => break,
                Err(error) if error.is_temporary() => {
                    log::debug!("{error}");
                    self.has_signed_off = false;
                    break;
                }
                Err(error) => return Err(error),
            };
            let answer = Answer { body, protocol: self.client.protocol() };
            if let last @ Some(_) = self.take(answer, Origin::Reply)? {
                return Ok(last);
            }
        }
        self.seen.note_gap();
        if self.has_signed_off {
            let place = self.client.link.transport.place();
            log::warn!("{place} has ended its stream, but its task is still working; polling");
            self.subscribes = false;
        }
        Ok(None)
    }

    /// Subscribes again, or else polls, until the turn is over.
    async fn resume(&mut self) -> Result<(Answer, Origin), CallError> {
        let task_id = self.task_id.clone().ok_or_else(|| {
            CallError::new(Cause::Broken, "the stream ended without naming its task")
        })?;
        let (mut interval, mut failures, mut reached) = (FIRST_POLL, 0, Instant::now());
        loop {
            match self.look_again(&task_id, &mut reached).await {
                Ok(Some(last)) => return Ok(last),
                Ok(None) if self.has_signed_off && self.last_news.elapsed() > STANDSTILL => {
                    return Err(self.standstill());
                }
                Ok(None) => {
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

    async fn look_again(&mut self, task_id: &str, reached: &mut Instant) -> Last {
        if self.subscribes && self.client.protocol().subscription_catches_up() {
            match self.client.open(&Ask::Subscribe(task_id)).await {
                Ok(Opened { first, rest }) if matches!(first.event(), Ok(Event::Task(_))) => {
                    let last = match self.take(first, Origin::Reply)? {
                        None => self.read(rest).await?,
                        last => last,
                    };
                    *reached = Instant::now();
                    return Ok(last);
                }
                Err(error) if error.cause == Cause::Unreachable => return Err(error),
                Err(error) if error.is_temporary() => log::debug!("{error}; polling once"),
                // The task has ended, or its stream has no snapshot to show what was missed.
                _ => self.subscribes = false,
            }
        }
        let stored = self.client.get(task_id, None).await?;
        self.take(stored, Origin::Store)
    }

    fn standstill(&self) -> CallError {
        let seconds = STANDSTILL.as_secs();
        let said = self.remarks.as_ref().and_then(JoinedParts::excerpt);
        let said = said.map(|said| format!("; it said: {said}")).unwrap_or_default();
        CallError::new(
            Cause::Remote(ErrorKind::InvalidAgentResponse),
            format_args!(
                "the agent marked an event as final, but its task is still working and has not \
                changed in {seconds} s{said}"
            ),
        )
    }
}
