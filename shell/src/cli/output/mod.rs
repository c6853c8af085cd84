//! What client commands print on stdout.

mod text;

use std::io::{self, BufWriter, Write};

use a2a_mote_core::json::{Out, Text};
use a2a_mote_core::model::{Event, Task, TaskState, Webhook};
use a2a_mote_core::wire::client::{Page, write_event, write_task, write_webhook};
use text::Plain;

use crate::client::CallError;
use crate::printable::Printable;

pub(super) struct Output {
    json: bool,
    pub(super) text: Plain,
    /// The agent as the user named it, for the commands that we suggest.
    reference: Option<String>,
}

/// Writes one line of JSON.
pub(super) fn line(write: impl FnOnce(Out<'_>)) -> io::Result<()> {
    let mut json = Vec::new();
    write(&mut |bytes| json.extend_from_slice(bytes));
    let mut stdout = BufWriter::new(io::stdout().lock());
    // JSON lets DEL and the C1 controls stand in a string, and a terminal would obey them.
    for piece in String::from_utf8_lossy(&json).split_inclusive(char::is_control) {
        let plain = piece.trim_end_matches(char::is_control);
        stdout.write_all(plain.as_bytes())?;
        for control in piece[plain.len()..].chars() {
            write!(stdout, "\\u{:04x}", u32::from(control))?;
        }
    }
    writeln!(stdout).and_then(|()| stdout.flush())
}

fn separated<T>(items: &[T], out: Out<'_>, write: impl Fn(&T, Out<'_>)) {
    for (index, item) in items.iter().enumerate() {
        out(if index > 0 { b"," } else { b"" });
        write(item, out);
    }
}

/// A word that a shell takes as it is.
fn quoted(word: &str) -> String {
    let plain = word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:/".contains(&byte));
    if plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

impl Output {
    pub(super) fn new(json: bool, verbose: bool, reference: Option<String>) -> Self {
        Self { json, text: Plain::new(verbose), reference }
    }

    /// The answer to a send, or one event of a stream.
    pub(super) fn event(&mut self, event: &Event<'_>) -> io::Result<()> {
        if self.json { line(|out| write_event(event, out)) } else { self.text.event(event) }
    }

    pub(super) fn task(&mut self, task: &Task<'_>, with_history: bool) -> io::Result<()> {
        if self.json {
            line(|out| write_task(task, out))
        } else {
            self.text.task(task, with_history)
        }
    }

    pub(super) fn page(&mut self, page: &Page<'_>, one_per_line: bool) -> Result<(), CallError> {
        let tasks: Vec<_> = page.tasks().collect::<Result<_, _>>().map_err(CallError::invalid)?;
        let total = page.total.unwrap_or(tasks.len() as u32);
        if self.json && !one_per_line {
            let (token, size) = (
                page.next_token.unwrap_or_default().quoted(),
                page.size.unwrap_or(tasks.len() as u32),
            );
            return Ok(line(|out| {
                out(br#"{"tasks":["#);
                separated(&tasks, out, write_task);
                out(format!(
                    r#"],"nextPageToken":{token},"pageSize":{size},"totalSize":{total}}}"#
                )
                .as_bytes());
            })?);
        }
        for task in &tasks {
            self.task(task, false)?;
            if !self.json {
                self.text.gap()?;
            }
        }
        if !self.json {
            self.text.field("Total", total)?;
            self.text.optional("Next page", page.next_token)?;
        }
        Ok(())
    }

    pub(super) fn webhooks(
        &mut self,
        task_id: &str,
        webhooks: &[Webhook<'_>],
        as_list: bool,
    ) -> io::Result<()> {
        if self.json {
            return line(|out| {
                out(if as_list { br#"{"configs":["# } else { b"" });
                separated(webhooks, out, |webhook, out| write_webhook(task_id, webhook, out));
                out(if as_list { b"]}" } else { b"" });
            });
        }
        self.text.field("Task", task_id)?;
        webhooks.iter().try_for_each(|webhook| {
            self.text.optional("Webhook", webhook.id)?;
            self.text.field("URL", webhook.url)
        })
    }

    pub(super) fn done(&mut self, label: &str, what: &str) -> io::Result<()> {
        if self.json { line(|out| out(b"{}")) } else { self.text.field(label, what) }
    }

    pub(super) fn is_json(&self) -> bool {
        self.json
    }

    /// Says on stderr how a turn ended, unless it ended well, and how to go on.
    pub(super) fn advise(&self, task_id: Text<'_>, state: TaskState) {
        let agent = self
            .reference
            .as_deref()
            .map(|reference| format!(" -a {}", quoted(reference)))
            .unwrap_or_default();
        let id = Printable(quoted(&task_id.to_string()));
        match state {
            TaskState::Completed | TaskState::Canceled => {}
            _ if state.is_terminal() => log::warn!("the task ended as {state}"),
            _ if state.is_interrupted() => log::warn!(
                "the task is {state}; answer with: mote send{agent} --task-id {id} 'REPLY'"
            ),
            _ => log::info!("the task goes on; wait for it with: mote task get{agent} --wait {id}"),
        }
    }

    /// [`event`](Self::event), with advice after the one that ends the turn.
    pub(super) fn streamed(&mut self, event: &Event<'_>) -> io::Result<()> {
        self.event(event)?;
        if let Event::Status(update) = event
            && update.status.state.is_settled()
        {
            self.advise(update.task_id.unwrap_or_default(), update.status.state);
        }
        Ok(())
    }
}
