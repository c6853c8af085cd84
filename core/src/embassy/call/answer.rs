//! What another agent has answered. The client's [`FixedTracker`] says where the words are.

use core::convert::Infallible;
use core::fmt::{self, Display};

use super::error::{CallError, Cause};
use crate::json::Text;
use crate::model::{Content, Event, Part, Task, TaskState};
use crate::wire::client::{FixedTracker, News, Source, is_stock, recall, status_of};

/// Past this many artifacts, one that is listed twice is shown twice.
const MAX_TRACKED: usize = 8;

/// A completed task's answer, or the question of one that waits.
///
/// It is shown as its text and data, with a line feed between artifacts. A file shows as `[file]`.
#[derive(Clone, Copy, Debug)]
pub struct Answer<'b>(Option<Event<'b>>);

/// Takes a part, and whether it runs on from the one before.
type Tell<'a> = &'a mut dyn FnMut(Part<'_>, bool);

impl<'b> Answer<'b> {
    pub(super) const EMPTY: Self = Self(None);

    pub(super) fn of(event: Event<'b>) -> Result<Self, CallError> {
        let answer = Self(Some(event));
        let ending = match answer.state() {
            TaskState::Failed => "failed",
            TaskState::Rejected => "was rejected",
            TaskState::Canceled => "was cancelled",
            _ => return Ok(answer),
        };
        // The reason comes first, since what it had answered so far may be long.
        let why = if let Event::Task(task) = event { task.status.message } else { None };
        let why = Self(why.map(Event::Message).or(Some(event)));
        Err(Cause::Task.says(format_args!("the peer's task {ending}: {why}")))
    }

    /// Whether it has nothing to say but a formality.
    pub(super) fn is_bare(task: &Task<'_>) -> bool {
        let mut tracker = FixedTracker::<MAX_TRACKED>::default();
        let Ok(_) = tracker.take(&Event::Task(*task), &mut |_| Ok::<_, Infallible>(()));
        !tracker.is_answered(&task.status) && recall(task).next().is_none()
    }

    /// `Completed`; or for a question, `InputRequired` or `AuthRequired`.
    pub fn state(&self) -> TaskState {
        if let Some(Event::Task(task)) = self.0 { task.status.state } else { TaskState::Completed }
    }

    /// To answer a question, put this and the context's id in the next message.
    pub fn task_id(&self) -> Option<Text<'b>> {
        self.0?.ids().0
    }

    /// To go on with the conversation, put this in the next message.
    pub fn context_id(&self) -> Option<Text<'b>> {
        self.0?.ids().1
    }

    /// Shows `visit` each part once, whether it came in an artifact, the status or the history.
    pub fn for_each_part(&self, mut visit: impl FnMut(Part<'_>)) {
        self.walk(&mut |part, _| visit(part));
    }

    fn walk(&self, tell: Tell<'_>) {
        match &self.0 {
            Some(Event::Message(message)) => tell_all(message.parts.iter(), false, tell),
            Some(Event::Task(task)) => walk_task(task, tell),
            _ => {}
        }
    }
}

fn walk_task(task: &Task<'_>, tell: Tell<'_>) {
    let (mut tracker, mut update) = (FixedTracker::<MAX_TRACKED>::default(), status_of(task));
    let Ok(_) = tracker.take(&Event::Task(*task), &mut |news: &News<'_>| {
        match news.event {
            Event::Task(shown) => {
                shown.artifacts.iter().for_each(|it| tell_all(it.parts.iter(), false, tell));
            }
            Event::Artifact(more) => tell_all(more.artifact.parts.iter(), more.append, tell),
            _ => {}
        }
        Ok::<_, Infallible>(())
    });
    update.status.message = tracker.last_word(task).or(update.status.message);
    if tracker.source(&update.status, Some(task), false) == Ok(Source::History) {
        let last_piece = tracker.last_piece(&update.status).into_iter();
        return tell_all(
            recall(task).chain(last_piece.flat_map(|it| it.parts.iter())),
            false,
            tell,
        );
    }
    update.status.message.take_if(|message| tracker.has_artifact() && is_stock(message));
    tell_all(tracker.end(update).unanswered(), false, tell);
}

fn tell_all<'a>(parts: impl Iterator<Item = Part<'a>>, runs_on: bool, tell: Tell<'_>) {
    parts.enumerate().for_each(|(index, part)| tell(part, runs_on || index > 0));
}

impl Display for Answer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Whether the last part was text, if there has been one.
        let (mut written, mut was_text) = (Ok(()), None);
        self.walk(&mut |part, runs_on| {
            let is_text = matches!(part.content, Content::Text(_));
            let is_joined = was_text.replace(is_text).is_none_or(|was| was && is_text && runs_on);
            let gap = if is_joined { "" } else { "\n" };
            written = written.and_then(|()| match part.content {
                Content::Text(text) => write!(f, "{gap}{text}"),
                Content::Data(data) => write!(f, "{gap}{}", data.as_json()),
                _ => write!(f, "{gap}[file]"),
            });
        });
        written
    }
}
