//! The text format: `Label: value` lines, and blocks that end with an empty line.

use std::fmt::Display;
use std::io::{self, Write};

use a2a_mote_core::json::{Text, Value};
use a2a_mote_core::model::{Artifact, Content, Event, Message, Part, Role, Status, Task};

use crate::base::{Printable, PrintableLines};
use crate::format::words;

pub(in crate::cli) struct Plain {
    verbose: bool,
    block: Option<Block>,
}

/// A block that is still open, so that streamed text can run on in it.
struct Block {
    artifact: Option<String>,
    ends_line: bool,
}

impl Plain {
    pub(super) fn new(verbose: bool) -> Self {
        Self { verbose, block: None }
    }

    pub(in crate::cli) fn field(&mut self, label: &str, value: impl Display) -> io::Result<()> {
        self.close()?;
        writeln!(io::stdout(), "{label}: {}", Printable(value))
    }

    pub(in crate::cli) fn optional(
        &mut self,
        label: &str,
        value: Option<impl Display>,
    ) -> io::Result<()> {
        value.map_or(Ok(()), |value| self.field(label, value))
    }

    pub(super) fn gap(&mut self) -> io::Result<()> {
        self.close().and_then(|()| writeln!(io::stdout()))
    }

    fn close(&mut self) -> io::Result<()> {
        let end = self.block.take().map_or("", |block| if block.ends_line { "\n" } else { "\n\n" });
        io::stdout().write_all(end.as_bytes())
    }

    pub(super) fn event(&mut self, event: &Event<'_>) -> io::Result<()> {
        match event {
            Event::Task(task) => self.task(task, false),
            Event::Message(message) => {
                self.optional("Context", message.context_id)?;
                self.message("Message", message).and_then(|()| self.close())
            }
            Event::Status(update) => {
                if update.status.state.is_settled() {
                    self.optional("Task", update.task_id)?;
                    self.optional("Context", update.context_id)?;
                }
                self.status(&update.status).and_then(|()| self.close())
            }
            Event::Artifact(update) => self.artifact(&update.artifact, update.append),
            _ => Ok(()),
        }
    }

    pub(super) fn task(&mut self, task: &Task<'_>, with_history: bool) -> io::Result<()> {
        self.field("Task", task.id)?;
        self.optional("Context", task.context_id)?;
        self.status(&task.status)?;
        self.detail("Metadata", task.metadata.map(Value::as_json))?;
        if with_history || self.verbose {
            let said = |message: Message<'_>| {
                self.message(if message.role == Role::User { "User" } else { "Agent" }, &message)
            };
            task.history.iter().try_for_each(said)?;
        }
        task.artifacts.iter().try_for_each(|artifact| self.artifact(&artifact, false))?;
        self.close()
    }

    fn detail(&mut self, label: &str, value: Option<impl Display>) -> io::Result<()> {
        self.optional(label, value.filter(|_| self.verbose))
    }

    fn status(&mut self, status: &Status<'_>) -> io::Result<()> {
        self.field("State", status.state)?;
        self.detail("Updated", status.timestamp)?;
        status.message.map_or(Ok(()), |message| self.message("Message", &message))
    }

    fn message(&mut self, label: &str, message: &Message<'_>) -> io::Result<()> {
        self.close()?;
        self.detail("Message id", message.id)?;
        self.detail("Metadata", message.metadata.map(Value::as_json))?;
        message.parts.iter().try_for_each(|part| self.part(label, &part, None))
    }

    fn artifact(&mut self, artifact: &Artifact<'_>, append: bool) -> io::Result<()> {
        let id = artifact.id.to_string();
        if !append || self.block.as_ref().is_none_or(|block| block.artifact.as_ref() != Some(&id)) {
            self.field("Artifact", artifact.name.unwrap_or(artifact.id))?;
            self.detail("Metadata", artifact.metadata.map(Value::as_json))?;
        }
        artifact.parts.iter().try_for_each(|part| self.part("Text", &part, Some(&id)))
    }

    fn part(&mut self, label: &str, part: &Part<'_>, artifact: Option<&str>) -> io::Result<()> {
        self.detail("Media type", part.media_type)?;
        self.detail("Metadata", part.metadata.map(Value::as_json))?;
        let (name, media_type) =
            (part.filename.unwrap_or(Text::new("unnamed")), part.media_type_or_default());
        match part.content {
            Content::Text(text) => self.block(label, text, artifact),
            Content::Data(data) => {
                self.block("Data", Text::new(&indented(data, 0)), None).and_then(|()| self.close())
            }
            Content::Url(url) => self.field("File", format_args!("{name}, {media_type}, {url}")),
            _ => {
                let size = words::size_of_content(part);
                self.field("File", format_args!("{name}, {media_type}, {size} bytes"))
            }
        }
    }

    fn block(&mut self, label: &str, text: Text<'_>, artifact: Option<&str>) -> io::Result<()> {
        let runs_on = self
            .block
            .as_ref()
            .filter(|block| artifact.is_some() && block.artifact.as_deref() == artifact);
        let mut ends_line = runs_on.is_none_or(|block| block.ends_line);
        if runs_on.is_none() {
            self.close().and_then(|()| writeln!(io::stdout(), "{label}:"))?;
        }
        let text = text.to_string().replace("\r\n", "\n");
        ends_line = text.chars().next_back().map_or(ends_line, |last| last == '\n');
        self.block = Some(Block { artifact: artifact.map(str::to_owned), ends_line });
        io::stdout()
            .write_all(PrintableLines(text).to_string().as_bytes())
            .and_then(|()| io::stdout().flush())
    }
}

/// A stream that fails leaves its block open, and the error would run on from the text.
impl Drop for Plain {
    fn drop(&mut self) {
        let _ = self.close();
    }
}

/// The scanner's limit on nesting bounds this recursion.
fn indented(value: Value<'_>, depth: usize) -> String {
    let members = value
        .members()
        .map(|(key, value)| format!("{}: {}", key.quoted(), indented(value, depth + 1)));
    let items: Vec<_> =
        members.chain(value.elements().map(|element| indented(element, depth + 1))).collect();
    if items.is_empty() {
        return value.as_json().to_owned();
    }
    let ((open, close), margin) =
        (if value.is_object() { ('{', '}') } else { ('[', ']') }, "  ".repeat(depth));
    format!("{open}\n{margin}  {}\n{margin}{close}", items.join(&format!(",\n{margin}  ")))
}
