//! A dialogue that waits for its caller. It is kept as the task's note, so it holds nothing else,
//! and lasts as long as the task does.

use std::sync::Arc;

use a2a_mote_core::json::{Out, Value};
use a2a_mote_core::model::{AgentId, Error, Message, Task};
use a2a_mote_core::node::Summary;

use super::fields::text;
use super::tools::Order;
use crate::base::{BoxFuture, Buffer, Failure, Json, Outcome, Written, json};
use crate::hub::{Crew, Hub, Principal, Runner, Turn};

/// In bytes. Saving a task and cancelling one each copy its note whole.
const MAX_NOTE: usize = 256 * 1024;

pub(super) const FORGOTTEN: &str = "what this task waited for is no longer known; start a new task";

/// What the caller has been asked.
pub(super) enum Wait<'a> {
    Approval(Order<'a>),
    Answer(Question),
}

/// A delegate's question.
pub(super) struct Question {
    pub(super) agent: AgentId,
    pub(super) task: String,
    /// Its message's id.
    message: Option<String>,
}

impl Question {
    pub(super) fn of(agent: AgentId, task: &Task<'_>) -> Self {
        Self { agent, task: task.id.to_string(), message: question_id(task) }
    }

    pub(super) fn is_asked_by(&self, task: &Task<'_>) -> bool {
        task.status.state.is_interrupted() && question_id(task) == self.message
    }

    /// Cancels the task that asked.
    pub(super) fn withdraw(&self, hub: &Hub, owner: Principal) {
        hub.abandon(owner, self.agent, &self.task);
    }
}

fn question_id(task: &Task<'_>) -> Option<String> {
    Some(task.status.message?.id?.to_string())
}

impl<'a> Wait<'a> {
    /// None also if the delegate is no longer one of `own`'s.
    pub(super) fn read(note: Value<'a>, hub: &Hub, own: &Crew) -> Option<Self> {
        let wait = note.get("wait")?;
        let word = |key| text(wait, key).map(|text| text.to_string());
        let agent = hub.roster().delegate(own, &word("agent")?)?;
        Some(match word("task") {
            Some(task) => Self::Answer(Question { agent, task, message: word("message") }),
            None => Self::Approval(Order {
                agent,
                skill: wait.get("skill"),
                arguments: wait.get("arguments")?,
            }),
        })
    }

    fn json(&self, hub: &Hub) -> impl Json {
        let name = |agent| hub.profile(agent).name.clone();
        Written(move |out: Out<'_>| match self {
            Self::Approval(Order { agent, skill, arguments }) => {
                json!({"agent": name(*agent), "skill"?: *skill, "arguments": arguments}).write(out);
            }
            Self::Answer(Question { agent, task, message }) => {
                json!({"agent": name(*agent), "task": task, "message"?: message.as_ref()})
                    .write(out);
            }
        })
    }
}

/// Keeps the dialogue with the task. False if it is too large.
pub(super) async fn keep(
    turn: &Turn,
    wait: &Wait<'_>,
    dialogue: impl Json + Sync,
) -> Result<bool, Failure> {
    let allowance = turn.allowance();
    let write =
        |out: Out<'_>| json!({"wait": wait.json(turn.hub()), "dialogue": &dialogue}).write(out);
    let mut len = 0;
    write(&mut |bytes| len += bytes.len());
    if len > MAX_NOTE.min(allowance.limit) {
        return Ok(false);
    }
    turn.set_note(Value::parse(&allowance.written(write).await?)?)?;
    Ok(true)
}

pub(super) async fn fetch(turn: &Turn) -> Result<Buffer, Failure> {
    let task = turn.task()?;
    let copy = |out: Out<'_>| turn.hub().with(|locked| locked.node.copy_note(&task, out));
    Ok(turn.allowance().written(copy).await?)
}

/// Leaves only what a cancel needs. So an order is approved once, and is not saved again.
pub(super) fn spend(turn: &Turn, wait: Option<&Wait<'_>>) -> Outcome {
    let question = wait.filter(|wait| matches!(wait, Wait::Answer(_)));
    let note = json!({"wait"?: question.map(|wait| wait.json(turn.hub()))}).to_json();
    Ok(turn.set_note(Value::parse(note.as_bytes())?)?)
}

/// Runs a chat agent, and passes the cancel of a task that has no turn on to the delegate that asked.
pub(super) struct WithParking(pub(super) Arc<dyn Runner>);

impl Runner for WithParking {
    fn check(&self, message: &Message<'_>) -> Result<(), Error> {
        self.0.check(message)
    }

    fn canceled(&self, hub: &Arc<Hub>, task: &Summary) {
        let (note, own) = (hub.note_of(task), hub.crew(task.agent));
        let wait = Value::parse(&note).ok().and_then(|note| Wait::read(note, hub, &own));
        if let Some(Wait::Answer(question)) = wait {
            question.withdraw(hub, hub.principal_of(task));
        }
    }

    fn start(self: Arc<Self>, turn: Turn) -> BoxFuture<'static, ()> {
        Arc::clone(&self.0).start(turn)
    }
}
