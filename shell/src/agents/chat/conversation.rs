//! What the model is shown: the prompt, the context's earlier tasks, and this turn so far.

use a2a_mote_core::json::Text;
use a2a_mote_core::model::{Content, Error, Part, Parts, Role, Task, TaskState};
use a2a_mote_core::wire::client::{Ask, ListOptions};

use super::completion::{Call, Completion};
use crate::agents::Failure;
use crate::client::{CallError, Cause};
use crate::config::Chat;
use crate::delegation::Mandate;
use crate::hub::{Buffer, Sink, Turn};

/// How many earlier tasks of a context are read.
const MAX_EXCHANGES: u32 = 100;
/// What a task's JSON may hold besides its text.
const TASK_OVERHEAD: usize = 64 * 1024;

/// Parts as a model can read them, a line apart.
pub(super) fn words<'a>(parts: Parts<'a>) -> impl Iterator<Item = char> + 'a {
    let text = |part: Part<'a>| match part.content {
        Content::Text(text) => text,
        Content::Data(data) => Text::new(data.as_json()),
        _ => Text::new("[a file, which cannot be shown]"),
    };
    parts.iter().flat_map(move |part| std::iter::once('\n').chain(text(part).chars())).skip(1)
}

pub(super) fn artifact_words<'a>(task: &Task<'a>) -> impl Iterator<Item = char> + 'a {
    let all = task.artifacts.iter();
    all.flat_map(|artifact| std::iter::once('\n').chain(words(artifact.parts))).skip(1)
}

/// The request's messages as JSON, each after a comma.
pub(super) struct Transcript(Buffer);

impl Transcript {
    /// Returns it with the turn's context id.
    pub(super) async fn open(
        chat: &Chat,
        turn: &Turn,
        mandate: &Mandate,
    ) -> Result<(Self, String), Failure> {
        let (message, context) = {
            let input = turn.input().await?;
            let message = input.view().message;
            let context = message.context_id.unwrap_or_default().to_string();
            (words(message.parts).collect::<String>(), context)
        };
        let room = chat.conversation.saturating_sub(message.len());
        let earlier = exchanges(turn, mandate, &context, room).await?;

        let mut transcript = Self(turn.allowance().buffer());
        if let Some(prompt) = &chat.prompt {
            transcript.say("system", prompt).await?;
        }
        for [question, answer] in earlier.iter().rev() {
            transcript.say("user", question).await?;
            transcript.say("assistant", answer).await?;
        }
        transcript.say("user", &message).await?;
        Ok((transcript, context))
    }

    /// The elements of a JSON array.
    pub(super) fn elements(&self) -> &[u8] {
        self.0.get(1..).unwrap_or_default()
    }

    async fn add(&mut self, write: impl Fn(&mut Sink<'_>)) -> Result<(), Error> {
        self.0.append(|out| write(&mut Sink(out))).await
    }

    async fn say(&mut self, role: &str, text: &str) -> Result<(), Error> {
        self.add(|out| {
            write!(out, r#",{{"role":"{role}","content":{}}}"#, Text::new(text).quoted())
        })
        .await
    }

    pub(super) async fn add_calls(&mut self, completion: &Completion<'_>) -> Result<(), Error> {
        fn quoted(bytes: &[u8]) -> impl std::fmt::Display {
            Text::new(str::from_utf8(bytes).unwrap_or_default()).quoted()
        }
        self.add(|out| {
            let text = quoted(&completion.text);
            write!(out, r#",{{"role":"assistant","content":{text},"tool_calls":["#);
            for (number, call) in completion.calls.iter().enumerate() {
                let comma = if number > 0 { "," } else { "" };
                // Some providers refuse a history that holds arguments which are not JSON.
                let arguments = call.arguments().map_or("{}", |json| json.as_json());
                let [id, name, arguments] =
                    [&call.id, &call.name, arguments].map(|text| Text::new(text).quoted());
                write!(
                    out,
                    r#"{comma}{{"id":{id},"type":"function","function":{{"name":{name},"arguments":{arguments}}}}}"#
                );
            }
            write!(out, "]}}")
        })
        .await
    }

    pub(super) async fn add_result(&mut self, call: &Call, result: &str) -> Result<(), Error> {
        self.add(|out| {
            let [id, result] = [&call.id, result].map(|text| Text::new(text).quoted());
            write!(out, r#",{{"role":"tool","tool_call_id":{id},"content":{result}}}"#)
        })
        .await
    }
}

/// The context's latest questions and answers, newest first, that fit whole in `room` bytes.
async fn exchanges(
    turn: &Turn,
    mandate: &Mandate,
    context: &str,
    mut room: usize,
) -> Result<Vec<[String; 2]>, CallError> {
    let (hub, agent) = (turn.hub(), turn.agent());
    let mut options = ListOptions::default();
    (options.context_id, options.state) = (Some(context), Some(TaskState::Completed));
    (options.page_size, options.history_length) = (Some(MAX_EXCHANGES), Some(0));
    let page = mandate.ask(hub, (agent, &Ask::List(&options)), hub.max_body).await?;
    let ids: Vec<_> = page.page()?.tasks().flatten().map(|task| task.id.to_string()).collect();
    drop(page);

    let mut exchanges = Vec::new();
    for id in ids {
        // Escaping can double ordinary text.
        let limit = (2 * room + TASK_OVERHEAD).min(hub.max_body);
        let answer = match mandate.ask(hub, (agent, &Ask::Get(&id, None)), limit).await {
            Ok(answer) => answer,
            // Too long, or evicted meanwhile. Either way nothing older follows on from here.
            Err(error) if matches!(error.cause, Cause::TooLarge | Cause::Local) => break,
            Err(error) => return Err(error),
        };
        let task = answer.task()?;
        let asked = task.history.iter().filter(|message| message.role == Role::User);
        let exchange: [String; 2] = [
            asked.flat_map(|message| words(message.parts)).collect(),
            artifact_words(&task).collect(),
        ];
        let Some(left) = room.checked_sub(exchange[0].len() + exchange[1].len()) else { break };
        room = left;
        exchanges.push(exchange);
    }
    Ok(exchanges)
}
