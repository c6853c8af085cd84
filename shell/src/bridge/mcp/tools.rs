//! The tools. One table gives both their schemas and the checks on their arguments.

use std::time::Duration;

use a2a_mote_core::json::{Text, Value};

use super::excerpt::label;

/// The longest wait that a model may ask for. It leaves a call time to fetch the task afterwards.
pub(super) const MAX_WAIT: Duration = Duration::from_secs(45);
const SEND_WAIT: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    ListPeers,
    Discover,
    Send,
    Get,
    Cancel,
}

/// A call whose arguments have been checked. The tool's required ones are there.
pub(super) struct Request {
    pub(super) action: Action,
    pub(super) agent: String,
    pub(super) text: Option<String>,
    /// A JSON object.
    pub(super) data: Option<String>,
    pub(super) task_id: Option<String>,
    pub(super) context_id: Option<String>,
    pub(super) wait: Duration,
    pub(super) offset: usize,
}

pub(super) struct Tool {
    action: Action,
    name: &'static str,
    about: &'static str,
    required: &'static [Argument],
    optional: &'static [Argument],
}

/// A name, a kind and a description.
struct Argument(&'static str, Kind, &'static str);

#[derive(Clone, Copy)]
enum Kind {
    String,
    Count,
    Object,
}

const AGENT: Argument =
    Argument("agent", Kind::String, "A name from list_peers, or an agent's public https:// URL");
const TASK: Argument = Argument("task_id", Kind::String, "The task's id, from send_message");
const OFFSET: Argument =
    Argument("offset", Kind::Count, "Where to go on reading, when the last result was cut");

const TOOLS: [Tool; 5] = [
    Tool {
        action: Action::ListPeers,
        name: "list_peers",
        about: "List the agents that can be called by name. Their credentials are added for you.",
        required: &[],
        optional: &[OFFSET],
    },
    Tool {
        action: Action::Discover,
        name: "discover_agent",
        about: "Read what an agent is for, and its skills.",
        required: &[AGENT],
        optional: &[OFFSET],
    },
    Tool {
        action: Action::Send,
        name: "send_message",
        about: "Ask an agent to do something, and get its answer. A job that takes longer returns a task_id for get_task.",
        required: &[AGENT],
        optional: &[
            Argument("text", Kind::String, "The message. Give text, data or both"),
            Argument("data", Kind::Object, "Structured input, for an agent that takes it"),
            Argument("context_id", Kind::String, "Continues the conversation with this id"),
            Argument("task_id", Kind::String, "Answers this task, which is waiting for input"),
            Argument("wait_seconds", Kind::Count, "How long to wait: 20 by default, at most 45"),
        ],
    },
    Tool {
        action: Action::Get,
        name: "get_task",
        about: "Get a task's state, and its result so far.",
        required: &[AGENT, TASK],
        optional: &[
            Argument("wait_seconds", Kind::Count, "How long to wait for its end: at most 45"),
            OFFSET,
        ],
    },
    Tool {
        action: Action::Cancel,
        name: "cancel_task",
        about: "Stop a task that has not ended.",
        required: &[AGENT, TASK],
        optional: &[],
    },
];

/// A JSON array.
pub(super) fn list(read_only: bool) -> String {
    let offered = TOOLS.iter().filter(|tool| !(read_only && tool.changes_things()));
    format!("[{}]", joined(offered.map(Tool::definition)))
}

fn joined(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

impl Tool {
    pub(super) fn named(name: Text<'_>) -> Option<&'static Self> {
        TOOLS.iter().find(|tool| name == tool.name)
    }

    fn changes_things(&self) -> bool {
        matches!(self.action, Action::Send | Action::Cancel)
    }

    fn arguments(&self) -> impl Iterator<Item = &Argument> {
        self.required.iter().chain(self.optional)
    }

    fn definition(&self) -> String {
        let properties = joined(self.arguments().map(|Argument(name, kind, about)| {
            format!(r#""{name}":{{{},"description":{}}}"#, kind.schema(), Text::new(about).quoted())
        }));
        let required = joined(self.required.iter().map(|Argument(name, ..)| format!("\"{name}\"")));
        let schema = format!(
            r#"{{"type":"object","properties":{{{properties}}},"required":[{required}],"additionalProperties":false}}"#
        );
        format!(
            r#"{{"name":"{}","description":{},"inputSchema":{schema},"annotations":{{"readOnlyHint":{},"openWorldHint":{}}}}}"#,
            self.name,
            Text::new(self.about).quoted(),
            !self.changes_things(),
            self.action != Action::ListPeers,
        )
    }

    pub(super) fn read(
        &self,
        given: Option<Value<'_>>,
        read_only: bool,
    ) -> Result<Request, String> {
        if read_only && self.changes_things() {
            return Err(format!(
                "{} is off, because mote mcp was started with --read-only; only the operator can change that",
                self.name
            ));
        }
        let given = given.filter(|&given| is_set(given));
        given.map_or(Ok(()), |given| self.check(given))?;
        let get = |name| given?.get(name).filter(|&value| is_set(value));
        if let Some(Argument(name, _, about)) = self.required.iter().find(|it| get(it.0).is_none())
        {
            return Err(format!("{} needs {name}: {about}", self.name));
        }
        let string = |name| Some(get(name)?.as_text()?.to_string());
        let count = |name| u64::try_from(get(name)?.as_i64()?).ok();
        let sends = self.action == Action::Send;
        if sends && get("text").or(get("data")).is_none() {
            return Err(format!("{} needs text or data", self.name));
        }
        let usual_wait = if sends { SEND_WAIT } else { Duration::ZERO };
        Ok(Request {
            action: self.action,
            agent: string("agent").unwrap_or_default(),
            text: string("text"),
            data: get("data").map(|data| data.as_json().to_owned()),
            task_id: string("task_id"),
            context_id: string("context_id"),
            wait: count("wait_seconds").map_or(usual_wait, Duration::from_secs).min(MAX_WAIT),
            offset: count("offset").map_or(0, |offset| offset.try_into().unwrap_or(usize::MAX)),
        })
    }

    fn check(&self, given: Value<'_>) -> Result<(), String> {
        Kind::Object.check("arguments", given)?;
        for (key, value) in given.members().filter(|&(_, value)| is_set(value)) {
            let Some(Argument(name, kind, _)) = self.arguments().find(|it| key == it.0) else {
                let known = joined(self.arguments().map(|it| it.0.to_owned()));
                return Err(format!("{} takes no {}; it takes {known}", self.name, label(key)));
            };
            kind.check(name, value)?;
        }
        Ok(())
    }
}

/// Models often fill in an argument that they mean to leave out.
fn is_set(value: Value<'_>) -> bool {
    !matches!(value.as_json(), "null" | "\"\"")
}

impl Kind {
    fn schema(self) -> &'static str {
        match self {
            Self::String => r#""type":"string""#,
            Self::Count => r#""type":"integer","minimum":0"#,
            Self::Object => r#""type":"object""#,
        }
    }

    fn check(self, name: &str, value: Value<'_>) -> Result<(), String> {
        let (fits, wanted) = match self {
            Self::String => (value.as_text().is_some(), "a string"),
            Self::Count => (value.as_i64().is_some_and(|it| it >= 0), "a whole number, 0 or more"),
            Self::Object => (value.is_object(), "a JSON object"),
        };
        if fits { Ok(()) } else { Err(format!("{name} must be {wanted}")) }
    }
}
