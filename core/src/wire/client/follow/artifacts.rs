//! What has been told of each artifact, so that of anything later only the rest is told.

use core::ops::DerefMut;

use super::print::{Print, after, can_split, has_content, is_text};
use crate::model::{Artifact, ArtifactUpdate, Part, Task};

/// Less than this may begin another artifact by chance.
const TELLING_START: usize = 12;

pub(super) type Tell<'a, E> = &'a mut dyn FnMut(ArtifactUpdate<'_>) -> Result<(), E>;

/// What a [`Tracker`](super::Tracker) keeps of one artifact.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fingerprint {
    id: u64,
    /// Some of its name's hash. 0 if it has none.
    name: u32,
    all: Print,
    first_chunk: Print,
    last_chunk: Print,
    /// No last chunk has come.
    is_open: bool,
    is_of_this_turn: bool,
    /// Whether the latest snapshot had its id, and whether it had all that has been told.
    is_listed: bool,
    is_stored: bool,
}

/// The host's room for fingerprints. An artifact that finds none is told again, as a replacement,
/// when it is met again.
pub trait Fingerprints: DerefMut<Target = [Fingerprint]> {
    /// Puts `entry` at `place` and moves the rest up, if there is room.
    fn insert(&mut self, place: usize, entry: Fingerprint);
}

impl<const N: usize> Fingerprints for heapless::Vec<Fingerprint, N> {
    fn insert(&mut self, place: usize, entry: Fingerprint) {
        let _ = heapless::Vec::insert(self, place, entry);
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Artifacts<F> {
    /// By id.
    entries: F,
    pub(super) turn: Told,
}

/// What this turn's artifacts have said.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Told {
    pub(super) has_content: bool,
    /// Whether an artifact has been left out or joined, so that no snapshot shows what was told.
    pub(super) is_edited: bool,
    pub(super) has_gap: bool,
    pub(super) words: Print,
    pub(super) words_of_latest: Print,
    latest: u64,
    chunks: usize,
}

impl Told {
    pub(super) fn includes(&self, words: Print) -> bool {
        words.matches(self.words) || words.matches(self.words_of_latest)
    }
}

impl<F: Fingerprints> Artifacts<F> {
    pub(super) fn next_turn(&mut self) {
        self.turn = Told::default();
        self.entries.iter_mut().for_each(|entry| entry.is_of_this_turn = false);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(super) fn has_open(&self) -> bool {
        self.of_this_turn().any(|entry| entry.is_open)
    }

    /// Whether the latest snapshot had all that this turn has told.
    pub(super) fn are_stored(&self) -> bool {
        self.of_this_turn().all(|entry| entry.is_stored)
    }

    fn of_this_turn(&self) -> impl Iterator<Item = &Fingerprint> {
        self.entries.iter().filter(|entry| entry.is_of_this_turn)
    }

    fn find(&mut self, id: u64) -> Option<&mut Fingerprint> {
        let place = self.entries.binary_search_by_key(&id, |entry| entry.id).ok()?;
        self.entries.get_mut(place)
    }

    fn find_or_add(&mut self, id: u64) -> Option<&mut Fingerprint> {
        if let Err(place) = self.entries.binary_search_by_key(&id, |entry| entry.id) {
            self.entries.insert(place, Fingerprint { id, ..Fingerprint::default() });
        }
        self.find(id)
    }

    pub(super) fn take<E>(
        &mut self,
        update: &ArtifactUpdate<'_>,
        tell: Tell<'_, E>,
    ) -> Result<(), E> {
        let (id, parts) = (Print::of_id(update.artifact.id), update.artifact.parts.iter());
        if update.append {
            return self.pass_on(*update, tell);
        }
        let known = self.find(id).copied().unwrap_or_default();
        // Some agents close an artifact with an empty chunk, and forget to say that it appends.
        if known.all.len > 0 && !has_content(parts.clone()) {
            return self.pass_on(ArtifactUpdate { append: true, ..*update }, tell);
        }
        // Another turn may well have the same answer.
        if !known.is_of_this_turn && Print::of(parts.clone()).matches(known.all) {
            return self.pass_on(*update, tell);
        }
        // Some agents stream under one id, and then give the whole under another.
        let is_copy = self.turn.chunks > 1 && self.find(id).is_none() && self.is_all(parts.clone());
        if is_copy {
            self.turn.is_edited = true;
            self.note(id, update);
        } else if !self.tell_rest(update, parts, tell)? {
            self.pass_on(*update, tell)?;
        }
        self.find(id).into_iter().for_each(|entry| entry.is_open = !update.last_chunk);
        Ok(())
    }

    /// Tells whatever in a snapshot is news. What it lacks is not taken back.
    pub(super) fn review<E>(&mut self, task: &Task<'_>, tell: Tell<'_, E>) -> Result<(), E> {
        self.entries.iter_mut().for_each(|it| (it.is_listed, it.is_stored) = (false, false));
        for artifact in task.artifacts.iter() {
            self.find(Print::of_id(artifact.id)).into_iter().for_each(|it| it.is_listed = true);
        }
        let mut rest = task.artifacts.iter().peekable();
        while let Some(&first) = rest.peek() {
            // Some servers store each chunk as an artifact, all with one id.
            let (mut start, mut count, mut so_far) = (rest.clone(), 0, Print::EMPTY);
            while let (here, Some(next)) = (rest.clone(), rest.next_if(|it| it.id == first.id)) {
                self.turn.is_edited |= count > 0;
                if count > 0 && Print::between(next.parts.iter(), 0, so_far.len) == so_far {
                    (start, count, so_far) = (here, 0, Print::EMPTY);
                }
                count += 1;
                if rest.peek().is_some_and(|it| it.id == first.id) {
                    so_far.add(next.parts.iter());
                }
            }
            self.review_one(start.take(count), task, tell)?;
        }
        Ok(())
    }

    fn review_one<'a, E>(
        &mut self,
        chunks: impl Iterator<Item = Artifact<'a>> + Clone,
        task: &Task<'a>,
        tell: Tell<'_, E>,
    ) -> Result<(), E> {
        let Some(first) = chunks.clone().next() else { return Ok(()) };
        let (id, parts) = (Print::of_id(first.id), chunks.clone().flat_map(|it| it.parts.iter()));
        let update = |artifact, append: bool| ArtifactUpdate {
            task_id: Some(task.id),
            context_id: task.context_id,
            last_chunk: !append && task.status.state.is_terminal(),
            ..ArtifactUpdate::new(artifact, append)
        };
        let known = self.find(id).copied();
        if known.is_none() {
            if self.is_renamed(name_of(&first), parts.clone()) {
                return Ok(());
            }
            self.adopt_start_of(id, name_of(&first), parts.clone());
        }
        let rest = ArtifactUpdate { last_chunk: false, ..update(first, false) };
        if !self.tell_rest(&rest, parts.clone(), tell)? {
            if known.is_some_and(|told| told.outweighs(parts, task.status.state.is_settled())) {
                return Ok(());
            }
            for (number, chunk) in chunks.enumerate() {
                self.pass_on(update(chunk, number > 0), tell)?;
            }
        }
        self.find(id).into_iter().for_each(|it| (it.is_listed, it.is_stored) = (true, true));
        Ok(())
    }

    /// Whether it is what was told under an id that the snapshot lacks.
    fn is_renamed<'a>(&mut self, name: u32, parts: impl Iterator<Item = Part<'a>> + Clone) -> bool {
        if !self.entries.iter().any(Fingerprint::is_missing) {
            return false;
        }
        let (all, is_all) = (Print::of(parts.clone()), self.is_all(parts));
        let same = self
            .entries
            .iter_mut()
            .filter(|it| it.is_missing() && it.may_be(name) && (is_all || it.all == all));
        same.take(if is_all { usize::MAX } else { 1 }).map(|entry| entry.is_stored = true).count()
            > 0
    }

    /// If it begins with the latest that was told, under an id that the snapshot lacks, then that
    /// is taken to have had `id`. So only the rest is told.
    fn adopt_start_of<'a>(&mut self, id: u64, name: u32, parts: impl Iterator<Item = Part<'a>>) {
        let Told { latest, has_gap, .. } = self.turn;
        let is_likely =
            |it: &Fingerprint| it.may_be(name) && (has_gap || it.all.len >= TELLING_START);
        let Some(told) = self.find(latest).filter(|it| it.is_missing() && is_likely(it)) else {
            return;
        };
        if Print::between(parts, 0, told.all.len).matches(told.all) {
            let renamed = Fingerprint { id, ..*told };
            told.is_of_this_turn = false;
            self.turn.latest = id;
            self.find_or_add(id).into_iter().for_each(|entry| *entry = renamed);
        }
    }

    /// Whether it is nothing but the text of all this turn's artifacts.
    fn is_all<'a>(&self, parts: impl Iterator<Item = Part<'a>> + Clone) -> bool {
        parts.clone().all(|part| is_text(&part)) && Print::of_words(parts).matches(self.turn.words)
    }

    /// False unless `parts` begin with what has been told of `whole`'s artifact.
    fn tell_rest<'a, E>(
        &mut self,
        whole: &ArtifactUpdate<'a>,
        parts: impl Iterator<Item = Part<'a>> + Clone,
        tell: Tell<'_, E>,
    ) -> Result<bool, E> {
        let told = self.find(Print::of_id(whole.artifact.id)).map_or(Print::EMPTY, |it| it.all);
        if !Print::between(parts.clone(), 0, told.len).matches(told)
            || !can_split(parts.clone(), told.len)
        {
            return Ok(false);
        }
        let mut rest = after(parts, told.len).peekable();
        while let Some(part) = rest.next() {
            let (one, mut more) = ([part], *whole);
            (more.artifact.parts, more.append) = ((&one).into(), true);
            more.last_chunk &= rest.peek().is_none();
            self.pass_on(more, tell)?;
        }
        Ok(true)
    }

    fn pass_on<E>(&mut self, update: ArtifactUpdate<'_>, tell: Tell<'_, E>) -> Result<(), E> {
        let (id, parts) = (Print::of_id(update.artifact.id), update.artifact.parts.iter());
        let turn = &mut self.turn;
        if !update.append || turn.latest != id {
            (turn.latest, turn.words_of_latest) = (id, Print::EMPTY);
        }
        let is_the_only = turn.words == turn.words_of_latest;
        turn.words.add_words(parts.clone());
        if is_the_only {
            turn.words_of_latest = turn.words;
        } else {
            turn.words_of_latest.add_words(parts.clone());
        }
        if has_content(parts) {
            (turn.has_content, turn.chunks) = (true, turn.chunks.saturating_add(1));
        }
        self.note(id, &update);
        tell(update)
    }

    fn note(&mut self, id: u64, update: &ArtifactUpdate<'_>) {
        let Some(entry) = self.find_or_add(id) else { return };
        entry.name = entry.name.max(name_of(&update.artifact));
        let chunk = Print::of(update.artifact.parts.iter());
        if !update.append || entry.all.len == 0 {
            (entry.all, entry.first_chunk, entry.last_chunk) = (chunk, chunk, chunk);
        } else if chunk.len > 0 {
            entry.all.add(update.artifact.parts.iter());
            entry.last_chunk = chunk;
        }
        (entry.is_open, entry.is_of_this_turn, entry.is_stored) = (!update.last_chunk, true, false);
    }
}

fn name_of(artifact: &Artifact<'_>) -> u32 {
    artifact.name.map_or(0, |name| Print::of_id(name) as u32 | 1)
}

impl Fingerprint {
    fn may_be(&self, name: u32) -> bool {
        self.name == name || self.name == 0 || name == 0
    }

    fn is_missing(&self) -> bool {
        self.is_of_this_turn && !self.is_listed && !self.is_stored
    }

    /// Whether a stored artifact that differs from this is behind it, or only a piece of it.
    fn outweighs<'a>(
        &self,
        stored: impl Iterator<Item = Part<'a>> + Clone,
        is_final: bool,
    ) -> bool {
        let (all, Self { first_chunk: first, last_chunk: last, .. }) =
            (Print::of(stored.clone()), *self);
        let starts_alike = Print::between(stored.clone(), 0, first.len) == first;
        let ends_alike = Print::between(stored, all.len.saturating_sub(last.len), all.len) == last;
        all.len < self.all.len
            && (!is_final || all.len == 0 || all == last || (starts_alike && !ends_alike))
    }
}
