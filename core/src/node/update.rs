//! What agents report, and the changes of state that the node makes itself.

use super::{Memory, Node, Now, Stopped, Turn};
use crate::json::Value;
use crate::model::{
    Artifact, ArtifactUpdate, Body, Emit, Event, Field, Message, Part, Role, Task, TaskId,
    TaskState,
};
use crate::store::{
    ArtifactRecord, Draft, Flag, Header, Index, Kind, Mark, NoRoom, Pos, RESERVE_BYTES,
    StatusRecord,
};

/// The most artifacts in one task. Adding one takes time in proportion.
const MAX_ARTIFACTS: usize = 1024;

const TOO_MANY_ARTIFACTS: &str = "the task has more than the limit of 1024 artifacts";
const TOO_DEEP: &str = "the agent's data is nested deeper than the limit of 112 levels";
const TOO_LARGE: &str =
    "the task outgrew its limit of half the store; produce less, or enlarge the store";
const STORE_FULL: &str =
    "the store filled up with tasks that are in use; try again, or enlarge the store";
pub(super) const OUTGROWN: [&str; 4] = [TOO_MANY_ARTIFACTS, TOO_DEEP, TOO_LARGE, STORE_FULL];

/// A failure's record, less its reason: the header, a message id and a dozen fields.
const FAILURE_OVERHEAD: usize = size_of::<StatusRecord>() + TaskId::LEN + 32;
const _: () = assert!(
    FAILURE_OVERHEAD + TOO_LARGE.len() <= RESERVE_BYTES && STORE_FULL.len() <= TOO_LARGE.len()
);

/// Why a task must fail. Each reason fits in the task's reserve.
pub(super) struct Outgrown(&'static str);

impl From<NoRoom> for Outgrown {
    fn from(no_room: NoRoom) -> Self {
        Self(match no_room {
            NoRoom::Now => STORE_FULL,
            NoRoom::Ever => TOO_LARGE,
            NoRoom::TooDeep => TOO_DEEP,
        })
    }
}

impl<M: Memory> Node<M> {
    /// Records what an agent reports. The event's own task and context ids are ignored.
    ///
    /// A terminal or interrupted status ends the agent's say, as does a message: that is the whole
    /// reply if the task has not been shown yet, and otherwise completes it.
    #[cfg_attr(feature = "boxed", inline(never))]
    pub fn update(&mut self, turn: &Turn, event: &Event<'_>, now: Now) -> Result<(), Stopped> {
        let index = self.current(turn)?;
        let shown = self.store.slot(index).is(Mark::Shown);
        let applied = match event {
            Event::Status(update) => self.report(
                index,
                update.status.state,
                update.status.message.as_ref(),
                update.metadata,
                now,
            ),
            Event::Artifact(update) => self.add_artifact(index, update, now),
            Event::Task(task) => self.adopt_content(index, task, now).and_then(|()| {
                self.report(index, task.status.state, task.status.message.as_ref(), None, now)
            }),
            Event::Message(message) => {
                self.record_status(index, TaskState::Completed, Some(message), None, now)
            }
        };
        if !shown && applied.is_ok() && matches!(event, Event::Message(_)) {
            self.store.hide(index);
        }
        self.store.show(index);
        applied.map_err(|outgrown| self.fail(index, outgrown, now))
    }

    pub(super) fn fail(&mut self, index: Index, Outgrown(reason): Outgrown, now: Now) -> Stopped {
        self.settle(index, TaskState::Failed, Some(reason), now);
        Stopped
    }

    pub(super) fn start(&mut self, index: Index, now: Now) {
        let started = self.record_status(index, TaskState::Working, None, None, now);
        debug_assert!(started.is_ok(), "a turn's credit covers its start");
    }

    /// Ends a task in `state`, or fails it if there is no room for `reason`.
    pub(super) fn settle(
        &mut self,
        index: Index,
        state: TaskState,
        reason: Option<&str>,
        now: Now,
    ) {
        self.store.show(index);
        let mut record = |state, reason: Option<&str>| {
            let parts = [Part::text(reason.unwrap_or_default())];
            self.record_status(
                index,
                state,
                reason.map(|_| Message::new(Role::Agent, &parts)).as_ref(),
                None,
                now,
            )
        };
        let settled = record(state, reason)
            .or_else(|Outgrown(reason)| record(TaskState::Failed, Some(reason)));
        debug_assert!(settled.is_ok(), "the reserve covers a failure");
    }

    /// Takes a task's metadata and artifacts.
    pub(super) fn adopt_content(
        &mut self,
        index: Index,
        task: &Task<'_>,
        now: Now,
    ) -> Result<(), Outgrown> {
        if task.metadata.is_some() {
            let fields = |emit: Emit<'_>| last_run(task.metadata, emit);
            self.store.append_metadata(index, Draft::new(&fields), now.millis)?;
        }
        let mut artifacts = task.artifacts.iter();
        artifacts.try_for_each(|it| self.add_artifact(index, &ArtifactUpdate::new(it, false), now))
    }

    fn report(
        &mut self,
        index: Index,
        state: TaskState,
        message: Option<&Message<'_>>,
        metadata: Option<Value<'_>>,
        now: Now,
    ) -> Result<(), Outgrown> {
        // A running task cannot go back to the queue.
        let state = if state.is_settled() { state } else { TaskState::Working };
        let current: StatusRecord = self.store.record(self.store.slot(index).status);
        if state == current.state()
            && message.is_none()
            && metadata.is_none()
            && !current.has_own_message()
        {
            return Ok(());
        }
        self.record_status(index, state, message, metadata, now)
    }

    pub(super) fn record_status(
        &mut self,
        index: Index,
        state: TaskState,
        message: Option<&Message<'_>>,
        metadata: Option<Value<'_>>,
        now: Now,
    ) -> Result<(), Outgrown> {
        let mut spelled = [0; TaskId::LEN];
        let id = message
            .map(|message| message.id.unwrap_or_else(|| self.random.id().spell(&mut spelled)));
        let fields = |emit: Emit<'_>| {
            if let Some(message) = message {
                Field::MessageId.text(id, emit);
                Field::Ids.mark(emit);
                Message { role: Role::Agent, ..*message }.content_fields(emit);
            }
            Field::Stop.mark(emit);
            last_run(metadata, emit);
        };
        let header = Header::new(Kind::Status).with(Flag::HasMessage, message.is_some());
        let record = StatusRecord::new(header, state, now.timestamp);
        Ok(self.store.append_status(index, record, Draft::new(&fields), now.millis)?)
    }

    pub(super) fn add_artifact(
        &mut self,
        index: Index,
        update: &ArtifactUpdate<'_>,
        now: Now,
    ) -> Result<(), Outgrown> {
        let artifact = &update.artifact;
        let found = self.store.find_artifact(index, artifact.id, || self.random.hash(artifact.id));
        let first = found.first;
        if first.is_none() && self.store.artifacts(index).count() >= MAX_ARTIFACTS {
            return Err(Outgrown(TOO_MANY_ARTIFACTS));
        }
        let described = artifact.name.or(artifact.description).is_some()
            || artifact.metadata.or(artifact.extensions).is_some();
        // Clients refuse an append to an artifact that they have not seen, so they are told of none.
        let appended_to = first.filter(|_| update.append);
        let header = Header::new(Kind::Artifact)
            .with(Flag::Append, appended_to.is_some())
            .with(Flag::LastChunk, update.last_chunk)
            .with(Flag::Joins, appended_to.is_some_and(|first| self.joins(first, artifact)))
            .with(Flag::NoParts, artifact.parts.is_empty())
            .with(Flag::Described, described);
        let fields = |emit: Emit<'_>| {
            artifact.open_fields(emit);
            Field::Stop.mark(emit);
            last_run(update.metadata, emit);
        };
        Ok(self.store.append_artifact(index, (found, header), Draft::new(&fields), now.millis)?)
    }

    /// Whether both the stored artifact's last part and the first of `more` are plain text of one type.
    fn joins(&self, first: Pos, more: &Artifact<'_>) -> bool {
        let latest: ArtifactRecord =
            self.store.record(self.store.record::<ArtifactRecord>(first).latest);
        let (Some(mut at), Some(part)) = (latest.open_text.some(), more.parts.iter().next()) else {
            return false;
        };
        self.store.skip_field(&mut at);
        let typed = self.store.field(&mut { at }).0 == Field::MediaType;
        part.is_plain_text()
            && part.media_type.map_or(!typed, |wanted| {
                typed && self.store.body_is(at, &|out| Body::Id(wanted).write(out))
            })
    }
}

pub(super) fn last_run(metadata: Option<Value<'_>>, emit: Emit<'_>) {
    Field::Metadata.json(metadata, emit);
    Field::Stop.mark(emit);
}
