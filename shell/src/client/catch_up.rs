//! What a listener has been told of a task, so that a later snapshot can be turned into the rest.
//!
//! Servers differ on whether streamed text is stored as one part or many. So a place in an artifact
//! is counted in bytes of content, and a hash shows whether what came before it is still the same.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;

use a2a_mote_core::json::Text;
use a2a_mote_core::model::{Artifact, Content, Event, Part, Status, Task};

/// Past this many artifacts, one that is met again is reported whole, as a replacement.
const MAX_TRACKED: usize = 1024;

pub(super) type Listener<'a> = &'a mut (dyn FnMut(&Event<'_>) -> io::Result<()> + Send);

#[derive(Default)]
pub(crate) struct Reported {
    /// By the hash of the artifact's id.
    artifacts: HashMap<u64, Prefix>,
    status: u64,
}

#[derive(Clone, Default)]
struct Prefix {
    len: usize,
    hash: DefaultHasher,
}

impl Prefix {
    /// Takes in the part's content, but no more than brings it to `most`. Returns how much was left.
    fn take(&mut self, part: &Part<'_>, most: usize) -> usize {
        let (mut reader, mut buffer, mut left) = (part.reader(), [0; 512], 0);
        while let len @ 1.. = reader.read(&mut buffer) {
            let taken = len.min(most - self.len);
            self.hash.write(&buffer[..taken]);
            self.len += taken;
            left += len - taken;
        }
        left
    }
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn status_digest(status: &Status<'_>) -> u64 {
    digest((status.state, status.message.and_then(|message| message.id).map(|id| id.to_string())))
}

impl Reported {
    /// The most that it holds. A map keeps up to half of its places empty.
    pub(crate) const MEMORY: usize = 2 * MAX_TRACKED * (size_of::<(u64, Prefix)>() + 1);

    pub(super) fn note(&mut self, event: &Event<'_>) {
        match event {
            Event::Task(task) => {
                self.status = status_digest(&task.status);
                task.artifacts.iter().for_each(|artifact| self.note_artifact(&artifact, false));
            }
            Event::Status(update) => self.status = status_digest(&update.status),
            Event::Artifact(update) => self.note_artifact(&update.artifact, update.append),
            _ => {}
        }
    }

    fn note_artifact(&mut self, artifact: &Artifact<'_>, append: bool) {
        let id = digest(artifact.id.to_string());
        let mut prefix = self.artifacts.remove(&id).filter(|_| append).unwrap_or_default();
        artifact.parts.iter().for_each(|part| _ = prefix.take(&part, usize::MAX));
        if self.artifacts.len() < MAX_TRACKED {
            self.artifacts.insert(id, prefix);
        }
    }

    /// Tells the listener whatever in `task` is news. A settled status always is: it ends the turn.
    pub(super) fn catch_up(&mut self, task: &Task<'_>, listener: Listener<'_>) -> io::Result<()> {
        let mut tell = |event: Event<'_>| listener(&about(task, event));
        for artifact in task.artifacts.iter() {
            self.tell_rest(artifact, &mut tell)?;
        }
        if task.status.state.is_settled() || self.status != status_digest(&task.status) {
            tell(Event::status(task.status.state, None))?;
        }
        self.note(&Event::Task(*task));
        Ok(())
    }

    /// Like [`catch_up`](Self::catch_up), for one artifact, which may repeat what it replaces.
    pub(crate) fn sift(
        &mut self,
        artifact: &Artifact<'_>,
        append: bool,
        tell: &mut dyn FnMut(Event<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        if append { tell(Event::append(*artifact)) } else { self.tell_rest(*artifact, tell) }?;
        self.note_artifact(artifact, append);
        Ok(())
    }

    /// Tells what the artifact has gained, or all of it if it has changed in any other way.
    fn tell_rest(
        &self,
        artifact: Artifact<'_>,
        tell: &mut dyn FnMut(Event<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        let reported = self.artifacts.get(&digest(artifact.id.to_string()));
        let Some((whole, rest)) = reported.and_then(|reported| resume_at(reported, &artifact))
        else {
            return tell(Event::artifact(artifact));
        };
        let split =
            artifact.parts.iter().nth(whole).filter(|_| !rest.is_empty()).map(|mut part| {
                part.content = Content::Text(rest);
                part
            });
        let later = artifact.parts.iter().skip(whole + usize::from(split.is_some()));
        for part in split.into_iter().chain(later) {
            let (parts, mut more) = ([part], artifact);
            more.parts = (&parts).into();
            tell(Event::append(more))?;
        }
        Ok(())
    }
}

/// Fills in what an event made from `task` takes from it.
fn about<'a>(task: &Task<'a>, mut event: Event<'a>) -> Event<'a> {
    match &mut event {
        Event::Artifact(update) => {
            (update.task_id, update.context_id) = (Some(task.id), task.context_id);
            update.last_chunk = !update.append && task.status.state.is_terminal();
        }
        Event::Status(update) => {
            (update.task_id, update.context_id, update.status) =
                (Some(task.id), task.context_id, task.status)
        }
        _ => {}
    }
    event
}

/// How many of the artifact's parts have been reported whole, and the rest of one reported in part.
/// None if the artifact no longer starts with what was reported.
fn resume_at<'a>(reported: &Prefix, artifact: &Artifact<'a>) -> Option<(usize, Text<'a>)> {
    let (mut seen, mut whole, mut rest) = (Prefix::default(), 0, Text::default());
    for part in artifact.parts.iter() {
        let before = seen.len;
        match (seen.take(&part, reported.len), part.content) {
            (0, _) => whole += 1,
            _ if seen.len == before => break,
            (_, Content::Text(text)) => {
                rest = text.after(seen.len - before)?;
                break;
            }
            _ => return None,
        }
    }
    (seen.len == reported.len && seen.hash.finish() == reported.hash.finish())
        .then_some((whole, rest))
}
