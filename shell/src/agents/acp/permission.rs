//! A request for permission as a question to the caller, and their message as its answer.

use a2a_mote_core::json::{Text, Value};
use a2a_mote_core::model::{Content, Event, MAX_ID, Message, Part, Role, TaskState};

use crate::base::{Buffer, Outcome};
use crate::format::acp::schema::PermissionOptionKind::{
    AllowAlways, AllowOnce, RejectAlways, RejectOnce,
};
pub(super) use crate::format::acp::schema::RequestPermissionResponse as Decision;
use crate::format::acp::schema::{
    PermissionOptionKind, RequestPermissionOutcome, SelectedPermissionOutcome,
};
use crate::format::acp::{self, excerpt};
use crate::hub::Turn;

const MAX_OPTIONS: usize = 16;
const MAX_NAME: usize = 128;
/// How much of the tool's input the text shows. The data has all of it.
const MAX_INPUT_SHOWN: usize = 1024;

/// A request's options, with their ids.
fn options(request: Value<'_>) -> impl Iterator<Item = (String, Value<'_>)> {
    let offered = request.get("options").into_iter().flat_map(Value::elements).take(MAX_OPTIONS);
    offered
        .filter_map(|option| Some((excerpt(acp::text(option, "optionId")?, 2 * MAX_ID), option)))
        .filter(|(id, _)| id.len() <= MAX_ID)
}

fn select(id: String) -> Decision {
    Decision::new(RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(id)))
}

fn of_kind(request: Value<'_>, kind: PermissionOptionKind) -> Option<Decision> {
    let found = options(request).find(|&(_, option)| acp::word(option, "kind") == Some(kind));
    found.map(|(id, _)| select(id))
}

pub(super) fn cancelled() -> Decision {
    Decision::new(RequestPermissionOutcome::Cancelled)
}

pub(super) fn allow(request: Value<'_>) -> Decision {
    of_kind(request, AllowOnce).or(of_kind(request, AllowAlways)).unwrap_or_else(cancelled)
}

pub(super) fn deny(request: Value<'_>) -> Decision {
    of_kind(request, RejectOnce).or(of_kind(request, RejectAlways)).unwrap_or_else(cancelled)
}

pub(super) struct Question {
    /// What the tool call is called.
    pub(super) title: String,
    /// The agent's request.
    pub(super) line: Buffer,
}

impl Question {
    fn request(&self) -> Option<Value<'_>> {
        Value::parse(&self.line).ok()?.get("params")
    }

    /// Ends the turn.
    pub(super) fn put(&self, turn: &Turn) -> Outcome {
        let request = self.request().ok_or("the agent's request for permission is empty")?;
        let mut text = format!("The agent asks for permission: {}\n", self.title);
        if let Some(input) = request.get("toolCall").and_then(|tool| tool.get("rawInput")) {
            text += &format!("Input: {}\n", excerpt(input.as_json().into(), MAX_INPUT_SHOWN));
        }
        text += "Answer on this task with yes, no, or one of these:";
        for (id, option) in options(request) {
            let name = excerpt(acp::text(option, "name").unwrap_or_default(), MAX_NAME);
            text += &format!("\n- {id}: {name}");
        }
        let parts = [Part::text(&text), Part::data(request)];
        let message = Message::new(Role::Agent, &parts);
        Ok(turn.update(&Event::status(TaskState::InputRequired, Some(message)))?)
    }

    /// None unless the message says exactly one thing, and that names an option.
    pub(super) fn read_answer(&self, message: &Message<'_>) -> Option<Decision> {
        let mut said = message.parts.iter().filter_map(|part| match part.content {
            Content::Text(text) => Some(text),
            Content::Data(data) => acp::text(data, "optionId"),
            _ => None,
        });
        let answer = said.next().filter(|&first| said.all(|other: Text<'_>| other == first))?;
        let (answer, request) = (excerpt(answer, 2 * MAX_ID), self.request()?);
        match options(request).find(|(id, _)| id == answer.trim()) {
            Some((id, _)) => Some(select(id)),
            // A plain yes must not grant more than was asked.
            None if answer.trim().eq_ignore_ascii_case("yes") => of_kind(request, AllowOnce),
            None => answer.trim().eq_ignore_ascii_case("no").then(|| deny(request)),
        }
    }
}
