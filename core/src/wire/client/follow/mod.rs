//! What a task's answer is, from everything seen of it: events, snapshots, messages and history.
//!
//! | Where the words are | They count as |
//! |---|---|
//! | An artifact, streamed or stored | The answer. Of one that comes again, only what it adds |
//! | The last status's message | Part of the answer, or the question, unless it repeats an artifact |
//! | Messages on the way, heard or in the history | Progress; or the answer, if there is no other |

mod artifacts;
mod formality;
mod news;
mod print;
mod remarks;

use artifacts::Artifacts;
pub use artifacts::{Fingerprint, Fingerprints};
pub use formality::is_stock;
use formality::{Formality, formality};
pub use news::News;
use news::{Echo, less_words};
use print::{Print, has_content};
pub use remarks::recall;
use remarks::{Remarks, is_agents, is_fragment, latest};

use crate::model::{
    self, Artifact, Error, ErrorKind, Event, Message, Part, Parts, Role, Status, StatusUpdate,
    Task, TaskState,
};

const NOT_KEPT: Error = Error::new(
    ErrorKind::InvalidAgentResponse,
    "the task completed, but its stream broke off and the agent has not kept what was missed",
);

/// The id of the artifact that is made of an answer which was given only in messages.
pub const ANSWER_ID: &str = "mote-answer";
const ANSWER_NAME: &str = "answer";

type Tell<'a, E> = &'a mut dyn FnMut(&News<'_>) -> Result<(), E>;

/// Follows one task, and passes on each piece of its answer once. It keeps no content, only a
/// fingerprint for each artifact.
///
/// Give it each event until one is [`Phase::Settled`]. Then get the task and [`review`](Self::review)
/// it, ask where the rest [is to be found](Self::source), and [`end`](Self::end).
#[derive(Clone, Debug, Default)]
pub struct Tracker<F> {
    artifacts: Artifacts<F>,
    turn: Turn,
}

/// A [`Tracker`] with room for `N` artifacts.
pub type FixedTracker<const N: usize> = Tracker<heapless::Vec<Fingerprint, N>>;

#[derive(Clone, Copy, Debug, Default)]
struct Turn {
    remarks: Remarks,
    /// None until an event has shown that there is a task.
    state: Option<TaskState>,
    /// A first snapshot may be from before the message.
    may_open_stale: bool,
    has_gap: bool,
    /// A gap may have taken a piece of the answer.
    is_in_doubt: bool,
}

/// Where a turn stands after an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// A message has come, and no task. Unless more follows, the remarks are the answer.
    Direct,
    /// The task goes on.
    Working,
    /// The turn is over. Its status has not been told yet.
    Settled,
}

/// Where the words are that neither an artifact nor the last status has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// There are none.
    Nowhere,
    /// In [`recall`].
    History,
    /// In [`News::remark`].
    Remarks,
}

impl<F: Fingerprints> Tracker<F> {
    /// Begins a turn. With `may_open_stale`, a first snapshot that waits for input is not its end.
    pub fn next_turn(&mut self, may_open_stale: bool) {
        self.artifacts.next_turn();
        self.turn = Turn { may_open_stale, ..Turn::default() };
    }

    /// Takes an event, or the task from a get.
    pub fn take<E>(&mut self, event: &Event<'_>, tell: Tell<'_, E>) -> Result<Phase, E> {
        match event {
            Event::Task(task) => return self.take_snapshot(task, tell),
            Event::Status(update) if update.status.state.is_settled() => return Ok(Phase::Settled),
            Event::Status(update) => {
                self.turn.state = Some(update.status.state);
                tell(&self.hear(*event))?;
            }
            Event::Message(_) => tell(&self.hear(*event))?,
            Event::Artifact(update) => {
                self.turn.state.get_or_insert(TaskState::Working);
                self.turn.is_in_doubt |= self.turn.has_gap && update.append;
                let run = self.turn.remarks.words_of_run;
                self.artifacts.take(update, &mut |update| tell(&about_artifact(update, run)))?;
            }
        }
        Ok(if self.turn.state.is_some() { Phase::Working } else { Phase::Direct })
    }

    /// Notes that a stream has ended before the turn did.
    pub fn note_gap(&mut self) {
        (self.turn.has_gap, self.artifacts.turn.has_gap) = (true, true);
        self.turn.is_in_doubt |= self.artifacts.has_open();
    }

    /// Whether an artifact of this turn has had anything in it.
    pub fn has_artifact(&self) -> bool {
        self.artifacts.turn.has_content
    }

    /// Whether a turn that ends with `status` has said what it has to, so that the history can add nothing.
    pub fn is_answered(&self, status: &Status<'_>) -> bool {
        is_answered(status, self.has_artifact()) && self.last_piece(status).is_none()
    }

    /// The message of `status`, if it is only the end of what other messages began.
    pub fn last_piece<'a>(&self, status: &Status<'a>) -> Option<Message<'a>> {
        let goes_on = |it: &Message<'_>| is_fragment(it) || self.turn.remarks.are_continued_by(it);
        status
            .message
            .filter(|it| !self.has_artifact() && is_agents(it) && goes_on(it) && !is_stock(it))
    }

    /// What a later turn of `stored` said last, if that was not heard. Its artifacts may all be an
    /// earlier turn's, so this is best shown as the message of a status that has none.
    pub fn last_word<'a>(&self, stored: &Task<'a>) -> Option<Message<'a>> {
        last_word(stored).filter(|it| self.has_artifact() && !self.turn.remarks.is_last(it))
    }

    /// Whether the stored task may hold something that a stream which ended with `status` did not.
    /// `keeps_all` says that the agent is known to store just what it streams.
    pub fn needs_review(&self, status: &Status<'_>, keeps_all: bool) -> bool {
        let (Turn { remarks, has_gap, .. }, is_answered) = (self.turn, self.is_answered(status));
        if keeps_all {
            !is_answered && (remarks.has_content || has_gap)
        } else {
            status.state != TaskState::Canceled
        }
    }

    /// Tells what the stored task's artifacts have that its events had not.
    pub fn review<E>(&mut self, stored: &Task<'_>, tell: Tell<'_, E>) -> Result<(), E> {
        let run = self.turn.remarks.words_of_run;
        self.artifacts.review(stored, &mut |update| tell(&about_artifact(update, run)))
    }

    /// Whether the artifacts of the task last reviewed are just those that have been told.
    pub fn is_stored(&self) -> bool {
        self.artifacts.are_stored() && !self.artifacts.turn.is_edited
    }

    /// An error means that a gap may have taken some of the answer.
    pub fn source(
        &self,
        status: &Status<'_>,
        stored: Option<&Task<'_>>,
        keeps_all: bool,
    ) -> Result<Source, Error> {
        let (Turn { remarks: heard, has_gap, is_in_doubt, .. }, told) =
            (&self.turn, &self.artifacts.turn);
        let (mut kept, mut last) = (Remarks::default(), None);
        let may_need_history = *is_in_doubt || !self.is_answered(status);
        for message in stored.filter(|_| may_need_history).into_iter().flat_map(latest) {
            kept.take(&message);
            last = Some(message);
        }
        let is_told = told.includes(kept.words) || told.includes(kept.words_of_run);
        let is_fuller =
            last.is_some_and(|last| !heard.is_last(&last) || kept.words.len >= heard.words.len);
        let source = match () {
            () if self.is_answered(status) || is_told => Source::Nowhere,
            () if is_fuller => Source::History,
            () if heard.has_content && !told.has_content => Source::Remarks,
            () => Source::Nowhere,
        };
        let is_cut = *is_in_doubt && !self.artifacts.are_stored() && !is_told;
        let is_lost = *has_gap && !self.is_answered(status) && source != Source::History;
        if status.state == TaskState::Completed && !keeps_all && (is_cut || is_lost) {
            return Err(NOT_KEPT);
        }
        Ok(source)
    }

    /// Ends a turn whose `words` were in a [`Source`], with any [last piece](Self::last_piece). They
    /// become a completed task's artifact, or else the question or the reason.
    pub fn end_with<'a, E>(
        &mut self,
        mut update: StatusUpdate<'a>,
        words: Parts<'a>,
        tell: Tell<'_, E>,
    ) -> Result<(), E> {
        if update.status.state == TaskState::Completed {
            let is_piece = self.last_piece(&update.status).is_some();
            update.status.message.take_if(|it| is_piece || formality(it) != Some(Formality::Curt));
            let (id, name) = (ANSWER_ID.into(), Some(ANSWER_NAME.into()));
            let artifact = Artifact { id, name, ..Artifact::new(words) };
            let StatusUpdate { task_id, context_id, .. } = update;
            let answer = model::ArtifactUpdate {
                task_id,
                context_id,
                ..model::ArtifactUpdate::new(artifact, false)
            };
            self.take(&Event::Artifact(answer), tell)?;
        } else {
            let id = Some(ANSWER_ID.into());
            update.status.message = Some(Message { id, ..Message::new(Role::Agent, words) });
        }
        tell(&self.end(update))
    }

    /// The last news. A message that only repeats a completed task's artifacts is left out.
    pub fn end<'a>(&self, mut update: StatusUpdate<'a>) -> News<'a> {
        let parts = update.status.message.map_or(Parts::from(&[]), |message| message.parts);
        let echo = self.echo_of(parts);
        let is_bare = less_words(parts, echo == Echo::Artifact, 0).next().is_none();
        if is_bare && update.status.state == TaskState::Completed {
            update.status.message = None;
        }
        News { echo, ..News::new(Event::Status(update)) }
    }

    fn take_snapshot<E>(&mut self, task: &Task<'_>, tell: Tell<'_, E>) -> Result<Phase, E> {
        let (state, before) = (task.status.state, self.turn.state.replace(task.status.state));
        let is_stale = before.is_none() && self.turn.may_open_stale && !state.is_terminal();
        let mut shown = *task;
        // A settled status is told last if it is the outcome, and is stale if it is not.
        shown.status.message.take_if(|it| state.is_settled() || self.turn.remarks.is_last(it));
        if before.is_none() {
            let is_all_news = self.artifacts.is_empty() && !has_namesakes(task);
            if is_all_news {
                self.artifacts.review::<E>(task, &mut |_| Ok(()))?;
            } else {
                shown.artifacts = model::Artifacts::default();
            }
            tell(&self.hear(Event::Task(shown)))?;
            if !is_all_news {
                self.review(task, tell)?;
            }
            if is_stale {
                self.artifacts.next_turn();
            }
        } else {
            self.review(task, tell)?;
            if !state.is_settled() && (before != Some(state) || shown.status.message.is_some()) {
                tell(&self.hear(Event::Status(status_of(&shown))))?;
            }
        }
        Ok(if state.is_settled() && !is_stale { Phase::Settled } else { Phase::Working })
    }

    fn hear<'a>(&mut self, event: Event<'a>) -> News<'a> {
        let mut news = News::new(event);
        if let Some(message) = news.message().filter(is_agents) {
            if self.artifacts.turn.includes(Print::of_words(message.parts.iter())) {
                news.echo = Echo::Artifact;
            }
            news.join = Some(self.turn.remarks.take(&message));
        }
        news
    }

    fn echo_of(&self, parts: Parts<'_>) -> Echo {
        match Print::of_words(parts.iter()) {
            words if self.artifacts.turn.includes(words) => Echo::Artifact,
            words if words.matches(self.turn.remarks.words_of_run) => Echo::Remark,
            _ => Echo::Nothing,
        }
    }
}

/// `run` is the words of the latest remarks.
fn about_artifact(update: model::ArtifactUpdate<'_>, run: Print) -> News<'_> {
    let is_echo =
        run.len > 0 && !update.append && Print::of_words(update.artifact.parts.iter()) == run;
    let echo = if is_echo { Echo::Remark } else { Echo::Nothing };
    News { echo, ..News::new(Event::Artifact(update)) }
}

fn is_answered(status: &Status<'_>, has_artifact: bool) -> bool {
    let message = status.message.filter(|it| is_agents(it) && (has_artifact || !is_fragment(it)));
    match status.state {
        TaskState::Completed => has_artifact || message.is_some_and(|it| formality(&it).is_none()),
        TaskState::Canceled => true,
        _ => message.is_some(),
    }
}

fn last_word<'a>(task: &Task<'a>) -> Option<Message<'a>> {
    let is_later_turn = task.history.iter().filter(|it| it.role == Role::User).nth(1).is_some();
    latest(task).last().filter(|_| is_later_turn && !is_answered(&task.status, false))
}

fn has_namesakes(task: &Task<'_>) -> bool {
    let mut last = None;
    task.artifacts.iter().any(|artifact| last.replace(artifact.id) == Some(artifact.id))
}

/// The event that would have given a task its status.
pub fn status_of<'a>(task: &Task<'a>) -> StatusUpdate<'a> {
    let (task_id, context_id) = (Some(task.id), task.context_id);
    StatusUpdate { task_id, context_id, status: task.status, metadata: None }
}

/// Whether a task's artifacts and status show its outcome as they are, with no need of a [`Tracker`].
pub fn is_plain(task: &Task<'_>, keeps_all: bool) -> bool {
    let has_artifact = task.artifacts.iter().any(|artifact| has_content(artifact.parts.iter()));
    !task.status.state.is_settled()
        || (is_answered(&task.status, has_artifact)
            && !has_namesakes(task)
            && (keeps_all || last_word(task).is_none()))
}

/// What a task's status message adds to its artifacts.
pub fn said<'a>(task: &Task<'a>) -> impl Iterator<Item = Part<'a>> + Clone + use<'a> {
    let parts = task.status.message.map_or(Parts::from(&[]), |message| message.parts);
    let (words, mut all, mut is_echo) = (Print::of_words(parts.iter()), Print::EMPTY, false);
    for artifact in task.artifacts.iter().take_while(|_| words.len > 0) {
        all.add_words(artifact.parts.iter());
        is_echo |= Print::of_words(artifact.parts.iter()) == words;
    }
    less_words(parts, is_echo || all.matches(words), 0)
}
