//! The request that is repeated, and the check of each reply.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use a2a_mote_core::model::{Content, Event, Message, Part, Parts, Role, TaskState};
use a2a_mote_core::wire::client::{Ask, SendOptions};

use super::template::Template;
use crate::client::{Answer, CallError, Cause, Client, Http, new_id};
use crate::net::Connection;

const FILLER: &str = "A small node says back whatever it has been told. ";
const FIRST_REPLY_LIMIT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Operation {
    /// Send a new message, and wait for its task
    Send,
    /// Get one finished task
    Get,
    /// Send a new message, and read its stream to the end
    Stream,
}

impl Operation {
    pub(super) const fn name(self) -> &'static str {
        match self {
            Self::Send => "send",
            Self::Get => "get",
            Self::Stream => "stream",
        }
    }

    fn ask<'a>(
        self,
        message: &'a Message<'a>,
        options: &'a SendOptions<'a>,
        task: &'a str,
    ) -> Ask<'a> {
        match self {
            Self::Send => Ask::Send(message, options),
            Self::Get => Ask::Get(task, None),
            Self::Stream => Ask::Stream(message, options),
        }
    }
}

pub(super) struct Job {
    template: Template,
    operation: Operation,
    text: String,
    expect_echo: bool,
    /// With the count, it makes each message's id new, or the agent might take it for a retry.
    run_id: String,
    sent: AtomicU64,
    /// The task that `get` asks for.
    task_id: String,
}

impl Job {
    /// Sends one message the ordinary way. That settles the version, makes a task to get, and
    /// reports an agent that cannot be used at all before any load is put on it.
    pub(super) async fn new(
        client: Client,
        http: Arc<Http>,
        operation: Operation,
        size: usize,
        expect_echo: bool,
    ) -> Result<Self, CallError> {
        let text: String = FILLER.chars().cycle().take(size).collect();
        let (parts, options) = ([Part::text(text.as_str())], SendOptions::default());
        let mut message = Message::new(Role::User, &parts);
        let first = tokio::time::timeout(FIRST_REPLY_LIMIT, client.send(&message, &options)).await;
        let first = first.map_err(|_| {
            let limit = FIRST_REPLY_LIMIT.as_secs();
            CallError::new(Cause::Timeout, format_args!("the first send took over {limit} s"))
        })??;
        let task_id =
            if operation == Operation::Get { first.task()?.id.to_string() } else { String::new() };
        let (run_id, sent) = (new_id()?, AtomicU64::new(0));
        let id = message_id(&run_id, 0);
        message.id = Some(id.as_str().into());
        let ask = operation.ask(&message, &options, &task_id);
        let template = Template::new(client, http, &ask, &id).await?;
        Ok(Self { template, operation, text, expect_echo, run_id, sent, task_id })
    }

    pub(super) async fn perform(&self, kept: &mut Option<Connection>) -> Result<(), CallError> {
        let id = message_id(&self.run_id, self.sent.fetch_add(1, Relaxed));
        // It only says what kind of reply to expect.
        let (message, options) = (Message::new(Role::User, &[]), SendOptions::default());
        let ask = self.operation.ask(&message, &options, &self.task_id);
        let mut check = Check { job: self, state: None, echoed: Some(&self.text) };
        self.template.call(kept, (&ask, &id), |answer| check.note(answer)).await?;
        check.verdict()
    }
}

fn message_id(run_id: &str, count: u64) -> String {
    [run_id, &hex::encode(count.to_be_bytes())].join("-")
}

struct Check<'a> {
    job: &'a Job,
    state: Option<TaskState>,
    /// What of the text has yet to come back. None once something else has.
    echoed: Option<&'a str>,
}

impl Check<'_> {
    fn note(&mut self, answer: &Answer) -> Result<(), CallError> {
        match answer.event()? {
            Event::Task(task) => {
                if self.job.operation == Operation::Get && task.id != self.job.task_id.as_str() {
                    return Err(wrong("the agent answered with another task"));
                }
                self.state = Some(task.status.state);
                self.echoed = Some(&self.job.text);
                task.artifacts.iter().for_each(|artifact| self.compare(artifact.parts));
            }
            // Within a task, a message is only a remark.
            Event::Message(message) if self.state.is_none() => {
                self.state = Some(TaskState::Completed);
                self.compare(message.parts);
            }
            Event::Status(update) => self.state = Some(update.status.state),
            Event::Artifact(update) => self.compare(update.artifact.parts),
            _ => {}
        }
        Ok(())
    }

    fn compare(&mut self, parts: Parts<'_>) {
        for part in parts.iter().filter(|_| self.job.expect_echo) {
            match part.content {
                Content::Text(text) if write!(self, "{text}").is_ok() => {}
                _ => self.echoed = None,
            }
        }
    }

    fn verdict(&self) -> Result<(), CallError> {
        match self.state {
            Some(TaskState::Completed) if !self.job.expect_echo || self.echoed == Some("") => {
                Ok(())
            }
            Some(TaskState::Completed) => Err(wrong("the answer is not the text that was sent")),
            Some(state) => Err(wrong(format_args!("the task is {state}, not completed"))),
            None => Err(wrong("the reply gave no state")),
        }
    }
}

/// Compares in place, so that a large answer is not copied.
impl Write for Check<'_> {
    fn write_str(&mut self, piece: &str) -> std::fmt::Result {
        self.echoed = self.echoed.and_then(|rest| rest.strip_prefix(piece));
        self.echoed.map(drop).ok_or(std::fmt::Error)
    }
}

fn wrong(why: impl std::fmt::Display) -> CallError {
    CallError::new(Cause::Local, why)
}
