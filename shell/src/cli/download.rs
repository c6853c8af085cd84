//! Saving an answer as files: `mote task download` and `mote send --save`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::iter::{from_fn, once};
use std::path::{Path, PathBuf};
use std::time::Duration;

use a2a_mote_core::json::Text;
use a2a_mote_core::model::{Content, Event, Part, Parts, Task};

use super::CommandError;
use super::output::Output;
use super::partial_file::PartialFile;
use super::parts::MEDIA_TYPES;
use crate::base::Printable;
use crate::client::{CallError, Cause, Client, Dialer};

/// In bytes; with a number and an extension it still suits every file system.
const MAX_NAME: usize = 200;
/// After so many files have failed, no more are tried.
const MAX_FAILURES: usize = 8;
/// The most that is saved from one URL.
const MAX_FETCHED: usize = 1 << 30;
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) async fn run(
    client: &Client,
    dialer: &Dialer,
    task_id: &str,
    folder: &Path,
    output: &mut Output,
) -> Result<(), CommandError> {
    let answer = client.get_with_answer(task_id, Some(0)).await?;
    let task = answer.task()?;
    let mut saver = Saver::new(folder)?;
    saver.artifacts(dialer, &task).await;
    if output.is_json() {
        saver.log();
        saver.outcome()?;
        return Ok(output.task(&task, false)?);
    }
    output.text.field("Task", task.id)?;
    output.text.optional("Context", task.context_id)?;
    output.text.field("State", task.status.state)?;
    saver.list(output)?;
    Ok(saver.outcome()?)
}

/// It saves what it can. Ask for its [`outcome`](Self::outcome) at the end.
pub(super) struct Saver<'a> {
    folder: &'a Path,
    saved: Vec<PathBuf>,
    failures: Vec<CallError>,
}

impl<'a> Saver<'a> {
    pub(super) fn new(folder: &'a Path) -> io::Result<Self> {
        fs::create_dir_all(folder).map_err(|error| {
            io::Error::other(format!("cannot save in {}: {error}", folder.display()))
        })?;
        Ok(Self { folder, saved: Vec::new(), failures: Vec::new() })
    }

    /// A task's artifacts, and the files in its last message or in a message that has no task.
    pub(super) async fn answer(&mut self, dialer: &Dialer, event: &Event<'_>) {
        let message = match event {
            Event::Task(task) => {
                self.artifacts(dialer, task).await;
                task.status.message
            }
            Event::Message(message) => Some(*message),
            _ => None,
        };
        let is_file = |part: &Part<'_>| {
            part.filename.is_some() || matches!(part.content, Content::Raw(_) | Content::Url(_))
        };
        let files = Vec::from_iter(message.iter().flat_map(|it| it.parts.iter()).filter(is_file));
        self.parts(dialer, Text::new("answer"), files[..].into()).await;
    }

    async fn artifacts(&mut self, dialer: &Dialer, task: &Task<'_>) {
        for artifact in task.artifacts.iter() {
            self.parts(dialer, artifact.name.unwrap_or(artifact.id), artifact.parts).await;
        }
    }

    /// `label` names those that have no filename.
    async fn parts(&mut self, dialer: &Dialer, label: Text<'_>, parts: Parts<'_>) {
        // Streamed text may be stored as many parts, and is one file.
        let runs_on =
            |part: &Part<'_>| matches!(part.content, Content::Text(_)) && part.filename.is_none();
        let mut parts = parts.iter().peekable();
        while self.failures.len() < MAX_FAILURES
            && let Some(first) = parts.next()
        {
            let name = name(label, &first);
            let more = from_fn(|| parts.next_if(|next| runs_on(&first) && runs_on(next)));
            let mut of_file = once(first).chain(more);
            match self.file(dialer, &name, &mut of_file).await {
                Ok(path) => self.saved.push(path),
                Err(error) => self.failures.push(error.after(format_args!("cannot save {name}"))),
            }
            // What a failure has left of it is no file of its own.
            of_file.for_each(drop);
        }
    }

    async fn file(
        &self,
        dialer: &Dialer,
        name: &str,
        parts: impl Iterator<Item = Part<'_>>,
    ) -> Result<PathBuf, CallError> {
        let mut file = PartialFile::create(self.folder, name)?;
        for part in parts {
            write(dialer, &part, &mut file.file).await?;
        }
        Ok(file.finish(self.folder, name)?)
    }

    /// The first failure. Any others are logged.
    pub(super) fn outcome(self) -> Result<(), CallError> {
        self.failures.iter().skip(1).for_each(|error| log::warn!("{error}"));
        if self.failures.len() == MAX_FAILURES {
            log::warn!("after {MAX_FAILURES} files had failed, no more were tried");
        }
        self.failures.into_iter().next().map_or(Ok(()), Err)
    }

    pub(super) fn list(&self, output: &mut Output) -> io::Result<()> {
        self.saved.iter().try_for_each(|path| output.text.field("Saved", path.display()))
    }

    /// Lists the files on stderr, for when stdout has no place for them.
    pub(super) fn log(&self) {
        self.saved.iter().for_each(|path| log::info!("saved {}", Printable(path.display())));
    }
}

/// A name that stays in the folder, is not hidden, and cannot pass for a flag.
fn name(label: Text<'_>, part: &Part<'_>) -> String {
    let given = part.filename.unwrap_or(label).to_string();
    let last =
        given.rsplit(['/', '\\']).next().unwrap_or_default().trim_start_matches(['.', '-', ' ']);
    let mut name: String = last
        .chars()
        .map(|c| if c.is_alphanumeric() || ".-_ ".contains(c) { c } else { '_' })
        .collect();
    name.truncate(name.floor_char_boundary(MAX_NAME));
    let name = if name.is_empty() { "artifact".to_owned() } else { name };
    let known =
        MEDIA_TYPES.iter().find(|&&(_, media_type)| part.media_type_or_default() == media_type);
    known
        .filter(|_| !name.contains('.'))
        .map_or(name.clone(), |(extension, _)| format!("{name}.{extension}"))
}

async fn write(dialer: &Dialer, part: &Part<'_>, file: &mut File) -> Result<(), CallError> {
    let Content::Url(url) = part.content else {
        let (mut reader, mut buffer) = (part.reader(), vec![0; 64 * 1024]);
        while let len @ 1.. = reader.read(&mut buffer) {
            file.write_all(&buffer[..len])?;
        }
        return Ok(());
    };
    let (mut response, mut total) = (dialer.fetch_file(&url.to_string()).await?, 0);
    while let Some(chunk) = response.chunk(PATIENCE).await? {
        total += chunk.len();
        if total > MAX_FETCHED {
            return Err(CallError::new(
                Cause::Local,
                format_args!("it is larger than the limit of {MAX_FETCHED} bytes"),
            ));
        }
        file.write_all(&chunk)?;
    }
    Ok(())
}
