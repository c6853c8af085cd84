//! The agent's delegates, as tools for its model.

use std::hash::{DefaultHasher, Hash, Hasher};

use a2a_mote_core::json::Text;
use a2a_mote_core::model::{AgentId, Content, Event, Message, Part, Role, TaskState};
use a2a_mote_core::wire::Site;
use a2a_mote_core::wire::client::{Ask, ListOptions, SendOptions};

use super::completion::{Call, text};
use super::conversation::{artifact_words, words};
use crate::client::{Answer, CallError, new_id};
use crate::delegation::Mandate;
use crate::hub::Turn;

/// How much of a delegate's answer the model is shown, in characters.
const MAX_RESULT: usize = 16_000;

const PARAMETERS: &str = concat!(
    r#"{"type":"object","properties":{"message":{"type":"string","description":"#,
    r#""What to ask of this agent. It sees nothing else of your conversation."}},"#,
    r#""required":["message"]}"#
);

pub(super) struct Tools<'a> {
    turn: &'a Turn,
    mandate: &'a Mandate,
    /// The context in which delegates are asked. It follows the turn's own, so they remember too.
    context: String,
    /// The elements of a JSON array.
    list: String,
}

impl<'a> Tools<'a> {
    pub(super) async fn new(turn: &'a Turn, mandate: &'a Mandate, context: &str) -> Self {
        let mut list = Vec::new();
        for &agent in turn.hub().roster.delegates(turn.agent()) {
            let name = &turn.hub().roster.profile(agent).name;
            let description = turn.hub().describe(agent, mandate.caller()).await;
            let description = Text::new(&description).quoted();
            list.push(format!(
                r#"{{"type":"function","function":{{"name":"{name}","description":{description},"parameters":{PARAMETERS}}}}}"#
            ));
        }
        // Its keys are fixed, so the context is the same after a restart.
        let mut hasher = DefaultHasher::new();
        (&turn.hub().roster.profile(turn.agent()).name, context).hash(&mut hasher);
        Self { turn, mandate, context: format!("{:016x}", hasher.finish()), list: list.join(",") }
    }

    /// The request's members for tools, each after a comma.
    pub(super) fn member(&self, may_call: bool) -> String {
        match (self.list.as_str(), may_call) {
            ("", _) => String::new(),
            (list, true) => format!(r#","tools":[{list}]"#),
            (list, false) => format!(r#","tools":[{list}],"tool_choice":"none""#),
        }
    }

    /// A failure is a result too: the model may know another way.
    pub(super) async fn call(&self, call: &Call) -> String {
        let Some(agent) = self.mandate.agent(Some(&call.name)) else {
            return "Error: there is no such tool.".to_owned();
        };
        let Some(message) = call.arguments().and_then(|arguments| text(arguments, "message"))
        else {
            return r#"Error: the arguments must be a JSON object with a "message"."#.to_owned();
        };
        let doing = format!("Asking {}", call.name);
        let doing = [Part::text(&doing)];
        let status = Event::status(TaskState::Working, Some(Message::new(Role::Agent, &doing)));
        // If the turn is over, the send is refused.
        let _ = self.turn.update(&status);
        let answer = self.send(agent, message).await;
        answer
            .and_then(|answer| Ok(report(&answer.event()?)))
            .unwrap_or_else(|error| format!("Error: {error}"))
    }

    async fn send(&self, agent: AgentId, text: Text<'_>) -> Result<Answer, CallError> {
        let (id, waiting) = (new_id()?, self.waiting(agent).await?);
        let mut parts = [Part::text("")];
        parts[0].content = Content::Text(text);
        let (mut message, mut options) = (Message::new(Role::User, &parts), SendOptions::default());
        message.id = Some(id.as_str().into());
        message.context_id = Some(self.context.as_str().into());
        message.task_id = waiting.as_deref().map(Into::into);
        options.history_length = Some(0);
        self.ask(agent, &Ask::Send(&message, &options)).await
    }

    /// The delegate's task that has asked this conversation a question, if one has.
    async fn waiting(&self, agent: AgentId) -> Result<Option<String>, CallError> {
        let mut options = ListOptions::default();
        (options.context_id, options.state) =
            (Some(self.context.as_str()), Some(TaskState::InputRequired));
        (options.page_size, options.history_length) = (Some(1), Some(0));
        let page = self.ask(agent, &Ask::List(&options)).await?;
        let first = page.page()?.tasks().flatten().next();
        Ok(first.map(|task| task.id.to_string()))
    }

    async fn ask(&self, agent: AgentId, ask: &Ask<'_>) -> Result<Answer, CallError> {
        let hub = self.turn.hub();
        self.mandate.ask(hub, (agent, ask), hub.max_body).await
    }
}

fn report(event: &Event<'_>) -> String {
    let task = match event {
        Event::Task(task) => task,
        Event::Message(message) => return cut(words(message.parts)),
        _ => return String::new(),
    };
    let lead = match task.status.state {
        TaskState::Completed => String::new(),
        TaskState::InputRequired => "It asks this, and your next call to it is the answer:".into(),
        state => format!("Error: the agent's task is {state}."),
    };
    let said = task.status.message.map(|message| cut(words(message.parts))).unwrap_or_default();
    let pieces = [lead, said, cut(artifact_words(task))];
    let pieces: Vec<_> = pieces.into_iter().filter(|piece| !piece.is_empty()).collect();
    if pieces.is_empty() { "It finished, and said nothing.".to_owned() } else { pieces.join("\n") }
}

fn cut(mut text: impl Iterator<Item = char>) -> String {
    let mut shown: String = text.by_ref().take(MAX_RESULT).collect();
    if text.next().is_some() {
        shown += "\n[Cut short. Ask for less at a time.]";
    }
    shown
}
