//! Appending to a task's log. A record is measured first, so it is written whole or not at all.

use bytemuck::Pod;

use super::evict::Claim;
use super::room::{RESERVE, Usage};
use super::{
    ArtifactRecord, FIELD_HEAD, Flag, Header, Index, InputRecord, Memory, NoRoom, Pos, Queue,
    Scope, StatusRecord, Store,
};
use crate::json::{MAX_DEPTH, Text, Value};
use crate::model::{Body, Emit, Field, TaskId, TaskState};

/// Leaves room for a task, a page and an envelope around a value.
const MAX_NESTING: u32 = MAX_DEPTH - 16;

/// A record's fields, which can be walked more than once.
#[derive(Clone, Copy)]
pub(crate) struct Draft<'a> {
    fields: &'a dyn Fn(Emit<'_>),
    pub(super) len: usize,
    too_deep: bool,
}

impl<'a> Draft<'a> {
    pub(crate) fn new(fields: &'a dyn Fn(Emit<'_>)) -> Self {
        let (mut len, mut too_deep) = (0, false);
        fields(&mut |field, body| {
            if let Body::Json(value) = body {
                let json = value.as_json().as_bytes();
                too_deep |= json.len() > 2 * MAX_NESTING as usize
                    && Value::parse_within(json, MAX_NESTING).is_err();
            }
            len += if field.has_body() { FIELD_HEAD } else { 1 };
            if !matches!(body, Body::None) {
                body.write(&mut |bytes| len += bytes.len());
            }
        });
        Self { fields, len, too_deep }
    }

    fn check(&self) -> Result<(), NoRoom> {
        if self.too_deep { Err(NoRoom::TooDeep) } else { Ok(()) }
    }
}

/// A record that has just been written.
pub(super) struct Written {
    pub(super) at: Pos,
    /// See [`ArtifactRecord::open_text`].
    open_text: Pos,
}

impl<M: Memory> Store<M> {
    /// Starts a task with its first message.
    pub(crate) fn admit(
        &mut self,
        (scope, id, context, retry): (Scope, TaskId, Text<'_>, u64),
        record: InputRecord,
        draft: Draft<'_>,
        now: u64,
    ) -> Result<Index, NoRoom> {
        let context = |emit: Emit<'_>| emit(Field::ContextId, Body::Id(context));
        let context = Draft::new(&context);
        let blocks = Pos::NONE
            .blocks_for(context.len + size_of::<InputRecord>() + draft.len)
            .saturating_add(1);
        let credit = self.credit_for_turn(0, blocks)?;
        let usage = Usage { blocks: credit, tasks: 1 };
        self.make_room(Claim { caller: scope.caller, usage, task: Index::NONE, now })?;
        let index = self.create(scope, id, retry, credit, now);
        self.write(index, &[], context);
        self.write_input(index, record, draft);
        Ok(index)
    }

    /// Adds a caller's message to a waiting task, which is then submitted again.
    pub(crate) fn resume(
        &mut self,
        index: Index,
        record: InputRecord,
        draft: Draft<'_>,
        now: u64,
    ) -> Result<(), NoRoom> {
        let slot = self.slot(index);
        let credit = self.credit_for_turn(
            slot.blocks,
            slot.tail.blocks_for(size_of::<InputRecord>() + draft.len),
        )?;
        self.raise_credit(index, credit, now)?;
        self.write_input(index, record, draft);
        self.set_state(index, TaskState::Submitted, now);
        Ok(())
    }

    /// Room for a message, for an answer of about its size, and for the reserve. With less, a burst
    /// of large requests would all be let in and then all fail, where waiting would serve each.
    fn credit_for_turn(&self, used: u32, message: u32) -> Result<u32, NoRoom> {
        if self.restoring {
            return Ok(message);
        }
        let least = message.saturating_add(RESERVE + 1);
        let spare =
            self.task_limit().checked_sub(used.saturating_add(least)).ok_or(NoRoom::Ever)?;
        Ok(least + message.min(spare))
    }

    fn write_input(&mut self, index: Index, record: InputRecord, draft: Draft<'_>) {
        let at =
            self.write_record(index, InputRecord { len: draft.len as u32, ..record }, draft).at;
        self.add_message(index, at);
        let slot = self.slot_mut(index);
        (slot.status, slot.input) = (at, at);
        self.hold(index);
    }

    pub(crate) fn append_status(
        &mut self,
        index: Index,
        record: StatusRecord,
        draft: Draft<'_>,
        now: u64,
    ) -> Result<(), NoRoom> {
        // A task's last record may use its reserve.
        let reserve = if record.state().is_terminal() { 0 } else { RESERVE };
        let at = self.append(index, record, draft, reserve, now)?.at;
        if record.has_own_message() {
            self.add_message(index, at);
        }
        self.slot_mut(index).status = at;
        self.set_state(index, record.state(), now);
        if record.state().is_settled() {
            self.hold(index);
        }
        if record.state().is_terminal() && !self.restoring {
            self.enqueue(Queue::Finished, index);
        }
        Ok(())
    }

    pub(crate) fn append_metadata(
        &mut self,
        index: Index,
        header: Header,
        draft: Draft<'_>,
        now: u64,
    ) -> Result<(), NoRoom> {
        self.slot_mut(index).metadata = self.append(index, header, draft, RESERVE, now)?.at;
        Ok(())
    }

    /// `first` is the first record of the artifact that this updates, if there is one.
    pub(crate) fn append_artifact(
        &mut self,
        index: Index,
        (first, header): (Option<Pos>, Header),
        draft: Draft<'_>,
        now: u64,
    ) -> Result<(), NoRoom> {
        let mut record = ArtifactRecord { header, ..bytemuck::Zeroable::zeroed() };
        draft.check()?;
        let len = size_of::<ArtifactRecord>() + draft.len;
        let most = match first {
            // Wherever a rewind leaves the tail, this much covers the record.
            Some(_) => Pos::NONE.blocks_for(len).saturating_add(1),
            None => self.slot(index).tail.blocks_for(len),
        };
        self.raise_credit(index, most.saturating_add(self.unless_restoring(RESERVE)), now)?;
        if let Some(first) = first {
            if !header.has(Flag::Append) {
                self.rewind(index, first);
            }
            record.before_stretch = self.before_stretch(index, first);
        }
        let Written { at, mut open_text } = self.write_record(index, record, draft);
        if let Some(first) = first {
            let previous = self.record::<ArtifactRecord>(first).latest;
            if header.has(Flag::Append) && header.has(Flag::NoParts) {
                open_text = self.record::<ArtifactRecord>(previous).open_text;
            }
            self.patch(previous, |previous: &mut Header| previous.sibling = at);
            self.patch(first, |first: &mut ArtifactRecord| first.latest = at);
        } else if let Some(last) = self.artifacts(index).last() {
            self.patch(last, |last: &mut ArtifactRecord| last.next_artifact = at);
        } else {
            self.slot_mut(index).first_artifact = at;
        }
        self.patch(at, |record: &mut ArtifactRecord| {
            (record.latest, record.open_text) = (at, open_text)
        });
        Ok(())
    }

    /// The first record of each artifact.
    pub(crate) fn artifacts(&self, index: Index) -> impl Iterator<Item = Pos> {
        let next = |&first: &Pos| self.record::<ArtifactRecord>(first).next_artifact.some();
        core::iter::successors(self.slot(index).first_artifact.some(), next)
    }

    /// `start` and the records that follow it through [`Header::sibling`].
    pub(crate) fn siblings(&self, start: Pos) -> impl Iterator<Item = Pos> {
        core::iter::successors(start.some(), |&at| self.record::<Header>(at).sibling.some())
    }

    fn add_message(&mut self, index: Index, at: Pos) {
        let slot = self.slot_mut(index);
        slot.messages += 1;
        match core::mem::replace(&mut slot.last_message, at).some() {
            Some(previous) => self.patch(previous, |previous: &mut Header| previous.sibling = at),
            None => slot.first_message = at,
        }
    }

    pub(super) fn append<R: Pod>(
        &mut self,
        index: Index,
        record: R,
        draft: Draft<'_>,
        reserve: u32,
        now: u64,
    ) -> Result<Written, NoRoom> {
        draft.check()?;
        let blocks = self.slot(index).tail.blocks_for(size_of::<R>() + draft.len);
        self.raise_credit(index, blocks.saturating_add(self.unless_restoring(reserve)), now)?;
        Ok(self.write_record(index, record, draft))
    }

    fn unless_restoring(&self, reserve: u32) -> u32 {
        if self.restoring { 0 } else { reserve }
    }

    /// Gives a rebuilt task its place in the order of changes, and its reserve.
    pub(crate) fn end_restore(
        &mut self,
        index: Index,
        sequence: u64,
        now: u64,
    ) -> Result<(), NoRoom> {
        self.sequence = self.sequence.max(sequence);
        self.slot_mut(index).sequence = sequence;
        let reserve = if self.slot(index).state().is_terminal() { 0 } else { RESERVE };
        self.raise_credit(index, reserve, now)
    }

    fn raise_credit(&mut self, index: Index, credit: u32, now: u64) -> Result<(), NoRoom> {
        let slot = self.slot(index);
        if credit <= slot.credit {
            return Ok(());
        }
        if slot.blocks.saturating_add(credit) > self.task_limit() {
            return Err(NoRoom::Ever);
        }
        let usage = Usage { blocks: credit - slot.credit, tasks: 0 };
        self.make_room(Claim { caller: slot.scope().caller, usage, task: index, now })?;
        self.recount(index, |slot| slot.credit = credit);
        Ok(())
    }

    fn write_record<R: Pod>(&mut self, index: Index, record: R, draft: Draft<'_>) -> Written {
        let written = self.write(index, bytemuck::bytes_of(&record), draft);
        let slot = self.slot_mut(index);
        let (ordinal, end) = (slot.records, slot.tail);
        slot.records += 1;
        slot.caught_up = 0;
        self.patch(written.at, |header: &mut Header| (header.ordinal, header.end) = (ordinal, end));
        self.note_change(index);
        if self.slot(index).first_webhook != Pos::NONE {
            self.note_owing(index, 0);
        }
        written
    }

    /// Spends the task's credit, which must cover this.
    fn write(&mut self, index: Index, header: &[u8], draft: Draft<'_>) -> Written {
        let at = self.slot(index).tail;
        let (mut tail, mut open_text, mut first_run) = (at, Pos::NONE, true);
        self.put(&mut tail, header);
        (draft.fields)(&mut |field, body| {
            match field {
                Field::Stop => first_run = false,
                Field::Text if first_run => open_text = tail,
                Field::MediaType | Field::End => {}
                _ if first_run => open_text = Pos::NONE,
                _ => {}
            }
            self.put_field(&mut tail, field, body);
        });
        let blocks = at.blocks_for(header.len() + draft.len);
        let slot = self.slot_mut(index);
        slot.tail = tail;
        slot.blocks += blocks;
        slot.credit -= blocks;
        Written { at, open_text }
    }

    fn put_field(&mut self, tail: &mut Pos, field: Field, body: Body<'_>) {
        self.set(tail, &(field as u8));
        if field.has_body() {
            let (mut len_at, mut len) = (*tail, 0_u32);
            self.set(tail, &len.to_le_bytes());
            body.write(&mut |bytes| {
                len += bytes.len() as u32;
                self.put(tail, bytes);
            });
            self.set(&mut len_at, &len.to_le_bytes());
        }
    }
}
