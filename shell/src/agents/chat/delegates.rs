//! Sending to a delegate: a model's order, an order that the caller approved, or the caller's answer.

use std::hash::Hasher;

use a2a_mote_core::json::Value;
use a2a_mote_core::model::{AgentId, Content, Event, Message, Part, Parts, Role, Task, TaskState};
use a2a_mote_core::wire::client::{Ask, ListOptions, SendOptions};
use siphasher::sip::SipHasher13;

use super::approval;
use super::parked::Question;
use super::report::{self, AlreadyShown};
use super::tools::Order;
use crate::base::{Json, json};
use crate::client::{Answer, CallError, Cause, Client, Listener, new_id};
use crate::hub::{Mandate, NEEDS_APPROVAL, Turn};

/// What a call has come to.
pub(super) enum Step<'a> {
    /// Words for the model. A failure is a result too: the model may know another way.
    Told(String),
    Answered(Answer, AlreadyShown),
    /// Nothing has run.
    NeedsApproval(Order<'a>),
    /// The delegate's task waits with a question that is not for the model.
    AsksCaller(AgentId, Answer),
}

impl From<CallError> for Step<'_> {
    fn from(error: CallError) -> Self {
        Self::Told(format!("Error: {error}"))
    }
}

/// Whose word a message is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Author {
    Model,
    Caller,
}

pub(super) struct Delegates<'a> {
    turn: &'a Turn,
    mandate: &'a Mandate,
    /// The context in which they are asked. It follows the turn's own, so they remember too.
    context: String,
}

impl<'a> Delegates<'a> {
    pub(super) fn new(turn: &'a Turn, mandate: &'a Mandate, context: &str) -> Self {
        let context = onward_context(&turn.crew.profile.name, context);
        Self { turn, mandate, context }
    }

    pub(super) async fn order<'o>(&self, order: Order<'o>, author: Author) -> Step<'o> {
        let name = &self.turn.hub().profile(order.agent).name;
        // If the turn is over, the send is refused.
        let _ = self.turn.say(TaskState::Working, &format!("Asking {name}"));
        // A typed call, or one that was approved, must not pass for the answer to anything.
        let is_in_words = author == Author::Model && order.skill.is_none();
        let waiting = if is_in_words { self.waiting(order.agent).await } else { Ok(None) };
        let (task, earlier) = match waiting {
            Ok(waiting) => waiting.unzip(),
            Err(error) => return error.into(),
        };
        match self.send_order(order, task.as_deref(), author).await {
            reply if author == Author::Model && self.wants_approval(order.agent, &reply) => {
                Step::NeedsApproval(order)
            }
            Ok(answer) if asks_caller(&answer, is_in_words) => {
                Step::AsksCaller(order.agent, answer)
            }
            Ok(answer) => Step::Answered(answer, earlier.unwrap_or_default()),
            Err(error) => error.into(),
        }
    }

    /// Gives the caller's answer to the task that asked, if that is still the question.
    pub(super) async fn answer(&self, question: &Question, parts: Parts<'_>) -> Step<'static> {
        let answer = async {
            // The caller may have answered that task directly.
            let (delegate, ignore): (_, Listener<'_>) =
                (self.client(question.agent), &mut |_| Ok(()));
            let now = Box::pin(delegate.wait_for(&question.task, true, Some(0), ignore)).await?;
            if !question.is_asked_by(&now.task()?) {
                return Ok(now);
            }
            drop(now);
            self.send(question.agent, parts, Some(&question.task), Author::Caller).await
        };
        match answer.await {
            Ok(answer) if asks_caller(&answer, false) => Step::AsksCaller(question.agent, answer),
            Ok(answer) => Step::Answered(answer, AlreadyShown::default()),
            Err(error) => {
                question.withdraw(self.turn.hub(), self.mandate.principal());
                Step::from(error)
            }
        }
    }

    fn client(&self, agent: AgentId) -> Client {
        self.turn.hub().client_of_turn(self.mandate, agent)
    }

    async fn send_order(
        &self,
        order: Order<'_>,
        task: Option<&str>,
        author: Author,
    ) -> Result<Answer, CallError> {
        let (mut parts, call) = ([Part::text("")], &mut self.turn.allowance().buffer());
        parts[0].content = match order.skill {
            Some(skill) => {
                let data = json!({skill: order.arguments});
                call.append(|out| data.write(out)).await.map_err(CallError::refused)?;
                Content::Data(Value::parse(call).map_err(|why| CallError::new(Cause::Local, why))?)
            }
            None => Content::Text(order.arguments.as_text().unwrap_or_default()),
        };
        self.send(order.agent, Parts::from(&parts), task, author).await
    }

    async fn send(
        &self,
        agent: AgentId,
        parts: Parts<'_>,
        task: Option<&str>,
        author: Author,
    ) -> Result<Answer, CallError> {
        let (id, delegate) = (new_id()?, self.client(agent));
        let (mut message, mut options) = (Message::new(Role::User, parts), SendOptions::default());
        message.id = Some(id.as_str().into());
        message.context_id = Some(self.context.as_str().into());
        message.task_id = task.map(Into::into);
        options.history_length = Some(0);
        let send = Ask::Send(&message, &options);
        let answer = match author {
            Author::Model => delegate.call(&send).await?,
            Author::Caller => {
                let mandate = self.mandate.for_caller();
                self.turn.hub().client_of_turn(&mandate, agent).call_once(&send).await?
            }
        };
        delegate.with_answer(answer, options.history_length).await
    }

    /// The delegate's task that has asked this conversation's model a question, if one has.
    async fn waiting(&self, agent: AgentId) -> Result<Option<(String, AlreadyShown)>, CallError> {
        let mut options = ListOptions::default();
        (options.context_id, options.state) =
            (Some(self.context.as_str()), Some(TaskState::InputRequired));
        (options.page_size, options.history_length) = (Some(1), Some(0));
        let delegate = self.client(agent);
        let page = delegate.list(&options).await?;
        let first = page.page()?.tasks().flatten().next();
        let first = first.filter(|task| !approval::is_for_caller(task));
        let Some(id) = first.map(|task| task.id.to_string()) else { return Ok(None) };
        drop(page);
        let earlier = match delegate.get(&id, Some(0)).await {
            Ok(asked) => AlreadyShown::with(&asked.task()?),
            Err(_) => AlreadyShown::default(),
        };
        Ok(Some((id, earlier)))
    }

    /// This node refuses such a call at its door. Another node's refusal comes as a task's reason.
    fn wants_approval(&self, agent: AgentId, reply: &Result<Answer, CallError>) -> bool {
        let is_refused = |task: Task<'_>| {
            let reason = task.status.message.and_then(|message| message.parts.iter().next());
            task.status.state != TaskState::Completed
                && !approval::is_for_caller(&task)
                && matches!(reason.map(|part| part.content), Some(Content::Text(reason))
                    if report::cut(reason.chars()).contains(NEEDS_APPROVAL))
        };
        match reply {
            Err(error) => error.message().contains(NEEDS_APPROVAL),
            Ok(answer) => {
                let is_remote = self.turn.hub().profile(agent).peer().is_some();
                is_remote && answer.task().is_ok_and(is_refused)
            }
        }
    }
}

/// The model gets only the questions that follow its own words.
fn asks_caller(answer: &Answer, model_may_answer: bool) -> bool {
    matches!(answer.event(), Ok(Event::Task(task))
        if task.status.state.is_interrupted()
            && (!model_may_answer || approval::is_for_caller(&task)))
}

/// The context in which `agent` asks its delegates. Stored tasks have it, so it must never change.
fn onward_context(agent: &str, context: &str) -> String {
    let mut hasher = SipHasher13::new();
    for text in [agent, context] {
        hasher.write(text.as_bytes());
        // No UTF-8 holds this byte, so it tells where a text ends.
        hasher.write(&[0xff]);
    }
    format!("{:016x}", hasher.finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delegates_are_asked_in_the_contexts_that_earlier_releases_stored() {
        for (agent, context, stored) in [
            ("lead", "7bcd3a45-ce3a-4143-8c84-020bc20c66bb", "c4468b1c401c71c3"),
            ("a", "", "cf5adc9aee33bdf1"),
            ("writer", "chat é", "73019c1b58a3a058"),
        ] {
            assert_eq!(onward_context(agent, context), stored);
        }
    }
}
