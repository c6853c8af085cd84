//! One trigger: its run through the door, and the record of its runs.

use std::fmt::Display;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use a2a_mote_core::model::{Error, ErrorKind, Subject, TaskState};
use a2a_mote_core::node::Summary;
use a2a_mote_core::wire::{Call, Credentials, Refusal};
use bytes::Bytes;

use super::config::Settings;
use super::local_time::UnixTime;
use super::message::{self, PROTOCOL};
use super::question;
use super::schedule::{Now, Timetable};
use crate::base::{Printable, lock};
use crate::hub::{Denied, Hub, Payload, Principal, Reader, Served, Visitor};

const STILL_GOING: Error =
    Error::new(ErrorKind::Busy, "this trigger's last run is still going, so this one is skipped");
const STILL_WAITING: Error = Error::new(
    ErrorKind::Busy,
    "its last task still waits for an answer, so runs are skipped until that is given or the task is cancelled",
);
const BESIDE_OWN_CALL: &str = "the trigger's own `text` or `data` is the whole call, so post no body, or take that out of the trigger";
const BESIDE_OWN_CALL_ON_TOPIC: &str = "the trigger's own `text` or `data` is the whole call, so publish no payload, or take that out of the trigger";
const GONE: Error = Error::new(ErrorKind::NoRoute, "this trigger's agent or caller has gone");
pub(super) const NO_TASK: Error = Error::new(ErrorKind::Internal, "the node gave no task");

pub(super) struct Trigger {
    pub(super) settings: Settings,
    /// It outlasts a reload.
    pub(super) record: Arc<Mutex<Record>>,
}

#[derive(Default)]
pub(super) struct Record {
    pub(super) timetable: Option<Timetable>,
    pub(super) last: Option<Run>,
    pub(super) runs: u64,
    pub(super) skipped: u64,
    pub(super) refused: u64,
    /// For a topic.
    pub(super) is_subscribed: bool,
    /// Whether a run has begun that has no task yet.
    is_starting: bool,
    /// Whether the log has told of a skipped or refused run since the last that began.
    has_warned: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Run {
    pub(super) began: UnixTime,
    pub(super) task: Summary,
    /// Until it has been seen to end, or to ask.
    pub(super) is_watched: bool,
}

pub(super) enum Fired {
    Task(Box<Reader>),
    /// The message is no valid call of its agent's typed skills. This names the field.
    BadCall(String),
}

/// Keeps other runs out while a payload arrives. So a flood holds one body, and not one for each.
struct Starting<'a>(&'a Mutex<Record>);

impl Drop for Starting<'_> {
    fn drop(&mut self) {
        lock(self.0).is_starting = false;
    }
}

impl Record {
    /// How long until its next scheduled run.
    pub(super) fn wait(&self, now: Now) -> Option<Duration> {
        self.timetable.as_ref()?.wait(now)
    }

    pub(super) fn is_watched(&self) -> bool {
        self.last.is_some_and(|last| last.is_watched)
    }

    fn note_no_run(&mut self, name: &str, why: Error) {
        *if [STILL_GOING, STILL_WAITING].contains(&why) {
            &mut self.skipped
        } else {
            &mut self.refused
        } += 1;
        self.warn(name, &why);
    }

    fn warn(&mut self, name: &str, why: &dyn Display) {
        let is_first = !std::mem::replace(&mut self.has_warned, true);
        let level = if is_first { log::Level::Warn } else { log::Level::Debug };
        log::log!(level, "trigger `{name}` did not run: {why}");
    }
}

/// What fires a trigger.
#[derive(Clone, Copy)]
pub(super) enum Cause<'a> {
    Clock,
    Topic(&'a str),
    /// Its task is that of whoever posts.
    Post(Subject),
}

impl Trigger {
    /// `before` is the one that it replaces.
    pub(super) fn new(settings: Settings, before: Option<&Self>, now: Now) -> Self {
        let record = before.map(|it| Arc::clone(&it.record)).unwrap_or_default();
        if before.is_none_or(|it| it.settings.source != settings.source) {
            lock(&record).timetable = settings.schedule().map(|schedule| schedule.start(now));
        }
        Self { settings, record }
    }

    /// Where its last task stands. The first time that this is a question, the log is told.
    pub(super) fn look(&self, record: &mut Record, hub: &Hub) -> Option<TaskState> {
        let last = record.last.as_mut()?;
        let state = hub.with(|locked| locked.node.state(&last.task));
        if state.is_none_or(TaskState::is_settled)
            && std::mem::take(&mut last.is_watched)
            && let Some(state) = state.filter(|state| state.is_interrupted())
        {
            question::report(&self.settings, &last.task, state, hub);
        }
        state
    }

    /// A schedule would, but each post is an event of its own. A reload may have changed the agent.
    fn would_ask_again(&self, record: &Record, hub: &Hub) -> bool {
        let (directory, asker) = (hub.directory(), record.last.map(|last| last.task.agent));
        let target = self.settings.target(&directory).filter(|&it| directory.profile(it).publish);
        self.settings.schedule().is_some() && target == asker
    }

    fn obstacle(&self, record: &mut Record, hub: &Hub) -> Option<Error> {
        match self.look(record, hub) {
            Some(state) if !state.is_settled() => Some(STILL_GOING),
            Some(state) if state.is_interrupted() && self.would_ask_again(record, hub) => {
                Some(STILL_WAITING)
            }
            _ => record.is_starting.then_some(STILL_GOING),
        }
    }

    /// Counts a skipped run, if the last is in its way.
    pub(super) fn check_idle(&self, hub: &Hub) -> Result<(), Error> {
        let mut record = lock(&self.record);
        let Some(why) = self.obstacle(&mut record, hub) else { return Ok(()) };
        record.note_no_run(&self.settings.name, why);
        Err(why)
    }

    /// Counts an event that its source will not run.
    pub(super) fn skip(&self, why: Error) {
        let mut record = lock(&self.record);
        record.skipped += 1;
        record.warn(&self.settings.name, &why);
    }

    /// Starts a task, or counts why not. The task goes on whether or not its reply is read.
    pub(super) async fn fire(
        &self,
        hub: &Arc<Hub>,
        payload: Option<Payload<'_>>,
        cause: Cause<'_>,
    ) -> Result<Fired, Denied> {
        let note =
            |denied: &Denied| lock(&self.record).note_no_run(&self.settings.name, denied.error);
        self.send(hub, payload, cause).await.inspect_err(note)
    }

    async fn send(
        &self,
        hub: &Arc<Hub>,
        payload: Option<Payload<'_>>,
        cause: Cause<'_>,
    ) -> Result<Fired, Denied> {
        let (settings, directory) = (&self.settings, hub.directory());
        let (caller, agent) =
            settings.owner(&directory).zip(settings.target(&directory)).ok_or(GONE)?;
        let (topic, subject) = match cause {
            Cause::Clock => (None, Subject::NONE),
            Cause::Topic(topic) => (Some(topic), Subject::NONE),
            Cause::Post(subject) => (None, subject),
        };
        let visitor = Visitor::part(hub, Principal { caller, subject });
        let why = |refusal: Refusal| *refusal.error();
        let call = Call::new(caller, agent, PROTOCOL.version, &[], &visitor).map_err(why)?;
        let mut admission = visitor.admit(&call, Credentials::default())?;
        let _starting = self.begin(hub)?;
        let received = match payload {
            Some(Payload { media_type, trace, body }) => {
                admission.trace = trace;
                Some((media_type, body.receive(&admission).await?))
            }
            None => None,
        };
        let has_payload = received.as_ref().is_some_and(|(_, bytes)| !bytes.is_empty());
        let request =
            message::request(settings.content.as_ref(), received, topic, &hub.allowance(caller))?;
        let reply = match admission.perform(request, |_| Bytes::new()).map_err(why)? {
            Served::Reading(_, reply) => reply,
            Served::Whole(head, json) => {
                let said = PROTOCOL.result(head.status(), &json).err().and_then(|it| it.message);
                let mut fault = said.ok_or(NO_TASK)?.to_string();
                if has_payload && settings.has_content() {
                    fault = topic.map_or(BESIDE_OWN_CALL, |_| BESIDE_OWN_CALL_ON_TOPIC).to_owned();
                }
                let mut record = lock(&self.record);
                record.refused += 1;
                record.warn(&settings.name, &Printable(&fault));
                return Ok(Fired::BadCall(fault));
            }
        };
        let task = reply.task().ok_or(NO_TASK)?;
        let run = Run { began: Now::read().unix_time(), task, is_watched: true };
        log::debug!("trigger `{}` started task {}", settings.name, run.task.id());
        let mut record = lock(&self.record);
        (record.last, record.runs, record.has_warned) = (Some(run), record.runs + 1, false);
        drop(record);
        Ok(Fired::Task(Box::new(reply)))
    }

    fn begin(&self, hub: &Hub) -> Result<Starting<'_>, Error> {
        let mut record = lock(&self.record);
        self.obstacle(&mut record, hub).map_or(Ok(()), Err)?;
        record.is_starting = true;
        Ok(Starting(&self.record))
    }
}
