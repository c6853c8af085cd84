//! Cutting an event into slices, so that storing it never holds the node for long.

use a2a_mote_core::model::{
    Artifact, ArtifactUpdate, Content, Event, Message, Part, Parts, Role, TaskState,
};
use a2a_mote_core::node::Stopped;

/// In a message. A caller's has the same limit.
const MAX_PARTS: usize = 16 * 1024;
/// Of an artifact's parts.
const SLICE: usize = 512;

const TOO_MANY_PARTS: &str = "a message of the agent's has more than the limit of 16384 parts";

type Store<'a> = &'a dyn Fn(&Event<'_>) -> Result<(), Stopped>;

/// Gives `store` events that together have the effect of this one.
pub(super) fn each(event: &Event<'_>, store: Store<'_>) -> Result<(), Stopped> {
    match *event {
        Event::Artifact(update) if update.artifact.parts.iter().nth(1).is_some() => {
            artifact(&update, store)
        }
        Event::Task(mut task) => {
            let artifacts = std::mem::take(&mut task.artifacts);
            artifacts.iter().try_for_each(|it| each(&Event::artifact(it), store))?;
            with_message(&Event::Task(task), task.status.message, store)
        }
        Event::Status(update) => with_message(event, update.status.message, store),
        Event::Message(message) => with_message(event, Some(message), store),
        _ => store(event),
    }
}

fn is_long(parts: Parts<'_>) -> bool {
    parts.iter().nth(MAX_PARTS).is_some()
}

/// A message is one record, so it cannot be sliced.
fn with_message(
    event: &Event<'_>,
    message: Option<Message<'_>>,
    store: Store<'_>,
) -> Result<(), Stopped> {
    if !message.is_some_and(|message| is_long(message.parts)) {
        return store(event);
    }
    let reason = [Part::text(TOO_MANY_PARTS)];
    store(&Event::status(TaskState::Failed, Some(Message::new(Role::Agent, &reason))))?;
    Err(Stopped)
}

/// Its parts are read here, since that can mean parsing their data. Text would run on from the
/// text before it, so a slice ends between two such parts only if it must.
fn artifact(whole: &ArtifactUpdate<'_>, store: Store<'_>) -> Result<(), Stopped> {
    let (mut parts, mut is_first) = (whole.artifact.parts.iter().peekable(), true);
    while parts.peek().is_some() {
        let (mut some, mut slice) = (Vec::from_iter(parts.by_ref().take(SLICE)), *whole);
        let is_text = |part: &Part<'_>| matches!(part.content, Content::Text(_));
        while some.len() < MAX_PARTS
            && some.last().is_some_and(is_text)
            && let Some(next) = parts.next_if(is_text)
        {
            some.push(next);
        }
        if !std::mem::take(&mut is_first) {
            (slice.artifact, slice.append, slice.metadata) = (Artifact::new(&[]), true, None);
            slice.artifact.id = whole.artifact.id;
        }
        slice.artifact.parts = some.as_slice().into();
        slice.last_chunk &= parts.peek().is_none();
        store(&Event::Artifact(slice))?;
    }
    Ok(())
}
