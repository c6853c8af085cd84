//! A delegate's answer, in words for the model.

use std::hash::Hasher;

use a2a_mote_core::model::{Event, Part, Task, TaskState};
use siphasher::sip::SipHasher13;

use super::files::{self, Kind};
use super::handover::files_in;
use crate::client::SEEN_MEMORY;
use crate::format::words;

/// How much of a delegate's answer the model is shown, in characters.
const MAX_RESULT: usize = 16_000;

/// A delegate's message and its artifacts, while they wait for room in the transcript.
pub(super) const MEMORY: usize = 2 * MAX_RESULT * size_of::<char>();
// An answer is looked for before either is made.
const _: () = assert!(SEEN_MEMORY <= MEMORY);

/// The length and hash of the artifacts that the model saw with a delegate's question.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct AlreadyShown(usize, u64);

impl AlreadyShown {
    pub(super) fn with(question: &Task<'_>) -> Self {
        Self::of(words::of_artifacts(question, ""))
    }

    fn of(text: impl Iterator<Item = char>) -> Self {
        let mut hasher = SipHasher13::new();
        Self(text.map(|letter| hasher.write_u32(letter.into())).count(), hasher.finish())
    }
}

/// `seen` has the places, among the answer's files, of the images that the model will see.
pub(super) fn of(event: &Event<'_>, earlier: AlreadyShown, seen: &[usize]) -> String {
    // A file's bytes are told of after the words.
    let files = files_in(event).enumerate().flat_map(|(at, it)| of_file(it, seen.contains(&at)));
    let task = match event {
        Event::Task(task) => task,
        Event::Message(message) => return cut(words::of_parts(message.parts, "").chain(files)),
        _ => return String::new(),
    };
    let lead = match task.status.state {
        TaskState::Completed => String::new(),
        TaskState::InputRequired => "It asks this, and your next call to it is the answer:".into(),
        state => format!("Error: the agent's task is {state}."),
    };
    let all = || words::of_artifacts(task, "");
    // If nothing follows them, they may be this turn's answer too.
    let has_grown =
        AlreadyShown::of(all().take(earlier.0)) == earlier && all().nth(earlier.0).is_some();
    let new =
        all().skip(if has_grown { earlier.0 } else { 0 }).chain(files).skip_while(|&it| it == '\n');
    let pieces = [lead, cut(words::of_status(task, "")), cut(new)];
    let pieces: Vec<_> = pieces.into_iter().filter(|piece| !piece.is_empty()).collect();
    if pieces.is_empty() { "It finished, and said nothing.".to_owned() } else { pieces.join("\n") }
}

fn of_file(file: Part<'_>, is_shown: bool) -> impl Iterator<Item = char> {
    let kind = Kind::of(&file);
    let fate = match kind {
        Kind::Words | Kind::Link => "]",
        Kind::TextFile => " It reads:]\n",
        Kind::Image if is_shown => " It follows the tools' results.]",
        Kind::Image | Kind::OtherFile => " It cannot be shown to you.]",
    };
    let line = format!("\n[{}. The user has been given it.{fate}", files::label(&file));
    let text = (kind == Kind::TextFile).then(|| files::text(&file));
    Vec::from_iter(line.chars()).into_iter().chain(text.into_iter().flatten())
}

pub(super) fn cut(mut text: impl Iterator<Item = char>) -> String {
    let mut shown: String = text.by_ref().take(MAX_RESULT).collect();
    if text.next().is_some() {
        shown += "\n[Cut short. Ask for less at a time.]";
    }
    shown
}
