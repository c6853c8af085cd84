//! Which of the remote's words are news to the host. ACP can add to an answer, but take nothing back.

use std::hash::{DefaultHasher, Hasher};
use std::io;

use a2a_mote_core::model::{
    Artifact, Content, Event, MAX_ID, Message, Part, Role, Status, TaskState,
};

use super::updates::Updates;
use crate::base::Failure;
use crate::client::Reported;
use crate::format::acp::excerpt;
use crate::format::acp::schema::StopReason;

/// How much of the working statuses' text is kept, in case it turns out to be the answer.
const MAX_REMARKS: usize = 256 * 1024;
const MAX_REASON: usize = 1024;

pub(super) struct Relay<'a> {
    pub(super) reported: Reported,
    pub(super) context: Option<String>,
    /// None until there is a task.
    pub(super) state: Option<TaskState>,
    answer: Answer<'a>,
    /// The artifact that the last words were from.
    artifact: Option<String>,
    remarks: String,
    /// A snapshot repeats the message of the status before it.
    last_remark: Option<String>,
    /// Why the task failed.
    reason: String,
    muted: bool,
}

/// What has been said in answer to this prompt.
struct Answer<'a> {
    updates: Updates<'a>,
    has_begun: bool,
    /// Whether the last text was within a line, and whether more may run on from it.
    is_mid_line: bool,
    runs_on: bool,
    whole: TextHash,
    paragraph: TextHash,
}

/// Tells texts apart, white space aside, without keeping them.
#[derive(Default)]
struct TextHash(DefaultHasher);

impl TextHash {
    fn add(&mut self, text: &str) {
        text.split_whitespace().for_each(|word| self.0.write(word.as_bytes()));
    }
}

fn text_of(message: &Message<'_>) -> String {
    let text = |part: Part<'_>| match part.content {
        Content::Text(text) => Some(text.to_string()),
        _ => None,
    };
    message.parts.iter().filter_map(text).collect()
}

impl<'a> Relay<'a> {
    pub(super) fn new(updates: Updates<'a>, reported: Reported) -> Self {
        let (whole, paragraph, remarks, reason) = Default::default();
        let answer = Answer {
            updates,
            has_begun: false,
            is_mid_line: false,
            runs_on: false,
            whole,
            paragraph,
        };
        let (context, state, artifact, last_remark) = Default::default();
        Self {
            reported,
            context,
            state,
            answer,
            artifact,
            remarks,
            last_remark,
            reason,
            muted: false,
        }
    }

    /// Nothing may follow the prompt's response.
    pub(super) fn mute(&mut self) {
        self.muted = true;
    }

    pub(super) fn pass_on(&mut self, event: &Event<'_>) -> io::Result<()> {
        self.context = self.context.take().or_else(|| event.ids().1.map(|id| id.to_string()));
        if self.muted {
            return Ok(());
        }
        if event.ids().0.is_some() {
            self.state.get_or_insert(TaskState::Working);
        }
        match event {
            Event::Task(task) => {
                task.artifacts.iter().try_for_each(|artifact| self.artifact(&artifact, false))?;
                // A settled status comes again if it is the outcome, and is stale if it is not.
                if !task.status.state.is_settled() {
                    self.status(&task.status);
                }
            }
            Event::Artifact(update) => self.artifact(&update.artifact, update.append)?,
            Event::Status(update) => self.status(&update.status),
            Event::Message(message) if self.state.is_some() => self.remark(message),
            Event::Message(message) => self.say(message),
            _ => {}
        }
        Ok(())
    }

    fn artifact(&mut self, artifact: &Artifact<'_>, append: bool) -> io::Result<()> {
        let (id, Self { reported, answer, artifact: last, .. }) =
            (excerpt(artifact.id, MAX_ID), self);
        reported.sift(artifact, append, &mut |news| {
            if let Event::Artifact(news) = news {
                answer.runs_on &= news.append && last.as_ref() == Some(&id);
                *last = Some(id.clone());
                news.artifact.parts.iter().for_each(|part| answer.add(&part));
            }
            Ok(())
        })
    }

    fn status(&mut self, status: &Status<'_>) {
        self.state = Some(status.state);
        let Some(message) = status.message.filter(|message| message.role == Role::Agent) else {
            return;
        };
        match status.state {
            TaskState::Failed => {
                self.reason = excerpt(text_of(&message).as_str().into(), MAX_REASON)
            }
            state if state.is_settled() => self.say(&message),
            _ => self.remark(&message),
        }
    }

    /// Agents often end by repeating their answer, so that text is left out.
    pub(super) fn say(&mut self, message: &Message<'_>) {
        let (answer, mut hash) = (&mut self.answer, TextHash::default());
        hash.add(&text_of(message));
        let is_repeat = [&answer.whole, &answer.paragraph]
            .iter()
            .any(|said| said.0.finish() == hash.0.finish());
        answer.runs_on = false;
        let is_news = |part: &Part<'_>| !(is_repeat && matches!(part.content, Content::Text(_)));
        message.parts.iter().filter(is_news).for_each(|part| answer.add(&part));
    }

    /// Text is progress, unless no answer follows. A file is part of the answer in any case.
    fn remark(&mut self, message: &Message<'_>) {
        let id = message.id.map(|id| excerpt(id, MAX_ID));
        if id.is_some() && id == self.last_remark {
            return;
        }
        self.last_remark = id;
        let text = text_of(message);
        self.answer.updates.thought(&text);
        if self.remarks.len() < MAX_REMARKS {
            self.remarks += &excerpt(text.as_str().into(), MAX_REMARKS - self.remarks.len());
        }
        let is_file = |part: &Part<'_>| matches!(part.content, Content::Raw(_) | Content::Url(_));
        message.parts.iter().filter(is_file).for_each(|part| self.answer.add(&part));
    }

    /// Whether the task completed without a word.
    pub(super) fn is_unanswered(&self) -> bool {
        self.state == Some(TaskState::Completed)
            && !self.answer.has_begun
            && self.remarks.is_empty()
    }

    /// How the prompt ended, or why it failed.
    pub(super) fn finish(&mut self) -> Result<StopReason, Failure> {
        let or_else = match self.state {
            Some(TaskState::Failed) if self.reason.is_empty() => {
                return Err("the agent's task failed, and it gave no reason".into());
            }
            Some(TaskState::Failed) => {
                return Err(format!("the agent's task failed: {}", self.reason).into());
            }
            Some(TaskState::Rejected) => return Ok(StopReason::Refusal),
            Some(TaskState::Canceled) => return Ok(StopReason::Cancelled),
            Some(TaskState::InputRequired) if self.remarks.is_empty() => {
                "The agent needs more input."
            }
            Some(TaskState::AuthRequired) => "The agent needs authorisation before it can go on.",
            _ => &self.remarks,
        };
        if !self.answer.has_begun {
            self.answer.add(&Part::text(or_else));
        }
        Ok(StopReason::EndTurn)
    }
}

impl Answer<'_> {
    fn add(&mut self, part: &Part<'_>) {
        let (text, is_prose) = match part.content {
            Content::Text(text) if text.is_empty() => return,
            Content::Text(text) => (text.to_string(), true),
            Content::Data(data) => (data.as_json().to_owned(), false),
            _ => {
                (self.has_begun, self.runs_on) = (true, false);
                return self.updates.file(part);
            }
        };
        if !(self.runs_on && is_prose) {
            self.paragraph = TextHash::default();
            if self.is_mid_line {
                self.updates.text("\n\n");
            }
        }
        self.whole.add(&text);
        self.paragraph.add(&text);
        (self.has_begun, self.is_mid_line, self.runs_on) = (true, !text.ends_with('\n'), is_prose);
        self.updates.text(&text);
    }
}
