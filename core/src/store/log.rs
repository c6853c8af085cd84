//! Appending to a task's log. A record is measured first, so it is written whole or not at all.

use bytemuck::Pod;

use super::blocks::PAYLOAD;
use super::evict::Claim;
use super::room::{RESERVE, Usage};
use super::{
    ArtifactRecord, FIELD_HEAD, Flag, Found, Header, Index, InputRecord, Kind, Mark, Memory,
    NoRoom, Owner, Pos, Queue, StatusRecord, Store,
};
use crate::json::{MAX_DEPTH, Text};
use crate::model::{Body, CallerId, Emit, Field, TaskId, TaskState};

/// Leaves room for a task, a page and an envelope around a value.
const MAX_NESTING: u32 = MAX_DEPTH - 16;

/// Longer JSON is taken to need room for its white space too, because counting that is a long step.
const LONGEST_MEASURED: usize = 64 * 1024;

/// A record's fields, which can be walked more than once.
#[derive(Clone, Copy)]
pub(crate) struct Draft<'a> {
    fields: &'a dyn Fn(Emit<'_>),
    /// The most that they take.
    pub(crate) len: usize,
    /// The length of the longest JSON among them.
    longest_json: usize,
}

impl<'a> Draft<'a> {
    pub(crate) fn new(fields: &'a dyn Fn(Emit<'_>)) -> Self {
        let (mut len, mut longest_json) = (0, 0);
        fields(&mut |field, body| {
            len += if field.has_body() { FIELD_HEAD } else { 1 };
            let json_len = if let Body::Json(value) = body { value.as_json().len() } else { 0 };
            longest_json = longest_json.max(json_len);
            match body {
                Body::None => {}
                _ if json_len > LONGEST_MEASURED => len += json_len,
                _ => body.write(&mut |bytes| len += bytes.len()),
            }
        });
        Self { fields, len, longest_json }
    }

    /// For a caller's message, whose depth has been checked, and which has been measured as `len`.
    pub(crate) const fn of_input(fields: &'a dyn Fn(Emit<'_>), len: usize) -> Self {
        Self { fields, len, longest_json: 0 }
    }

    fn check(&self) -> Result<(), NoRoom> {
        let mut is_too_deep = false;
        if self.longest_json > 2 * MAX_NESTING as usize {
            (self.fields)(&mut |_, body| {
                is_too_deep |= matches!(body, Body::Json(value) if value.nests_beyond(MAX_NESTING));
            });
        }
        if is_too_deep { Err(NoRoom::TooDeep) } else { Ok(()) }
    }
}

/// A record that has just been written.
pub(super) struct Written {
    pub(super) at: Pos,
    /// See [`ArtifactRecord::open_text`].
    open_text: Pos,
    /// The length of its fields.
    len: u32,
}

impl<M: Memory> Store<M> {
    /// Starts a task with its first message.
    pub(crate) fn admit(
        &mut self,
        (owner, id, context, retry): (Owner, TaskId, Text<'_>, u64),
        record: InputRecord,
        draft: Draft<'_>,
        now: u64,
    ) -> Result<Index, NoRoom> {
        let context = |emit: Emit<'_>| emit(Field::ContextId, Body::Id(context));
        let context = Draft::new(&context);
        let (scope, subject) = (owner.scope, owner.stored());
        let blocks = Pos::NONE
            .blocks_for(context.len + subject.len() + size_of::<InputRecord>() + draft.len)
            .saturating_add(1);
        let credit = self.credit_for_turn(0, blocks)?;
        let usage = Usage { blocks: credit, tasks: 1 };
        self.make_room(Claim { caller: scope.caller, usage, task: Index::NONE, now })?;
        let index = self.create(scope, id, retry, credit, now);
        self.write(index, &[], context);
        if !subject.is_empty() {
            self.write(index, subject, Draft::new(&|_| ()));
            self.slot_mut(index).mark(Mark::HasSubject);
            self.has_subjects = true;
        }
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

    /// Whether a turn with a message of `len` bytes would take `caller` past what the others leave it.
    pub(crate) fn is_past_share(&self, caller: CallerId, len: usize) -> bool {
        let blocks = self.credit_for_turn(0, len.div_ceil(PAYLOAD) as u32).unwrap_or(0);
        self.shape.sharing > 1 && !self.leaves_shares(caller, Usage { blocks, tasks: 1 })
    }

    fn write_input(&mut self, index: Index, record: InputRecord, draft: Draft<'_>) {
        let Written { at, len, .. } =
            self.write_record(index, InputRecord { len: draft.len as u32, ..record }, draft);
        if len as usize != draft.len {
            self.patch(at, |record: &mut InputRecord| record.len = len);
        }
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
        draft: Draft<'_>,
        now: u64,
    ) -> Result<(), NoRoom> {
        let header = Header::new(Kind::Metadata);
        self.slot_mut(index).metadata = self.append(index, header, draft, RESERVE, now)?.at;
        Ok(())
    }

    pub(crate) fn append_artifact(
        &mut self,
        index: Index,
        (found, header): (Found, Header),
        draft: Draft<'_>,
        now: u64,
    ) -> Result<(), NoRoom> {
        let first = found.first;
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
            if crate::FRAMEWORKS {
                record.next_artifact = first;
            }
        }
        let Written { at, mut open_text, .. } = self.write_record(index, record, draft);
        if let Some(first) = first {
            let previous = self.record::<ArtifactRecord>(first).latest;
            if header.has(Flag::Append) && header.has(Flag::NoParts) {
                open_text = self.record::<ArtifactRecord>(previous).open_text;
            }
            self.patch(previous, |previous: &mut Header| previous.sibling = at);
            self.patch(first, |first: &mut ArtifactRecord| first.latest = at);
        } else {
            self.link_artifact(index, found, at);
        }
        self.patch(at, |record: &mut ArtifactRecord| {
            (record.latest, record.open_text) = (at, open_text)
        });
        Ok(())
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
        let (mut tail, mut open_text, mut first_run, mut len) = (at, Pos::NONE, true, 0);
        self.put(&mut tail, header);
        (draft.fields)(&mut |field, body| {
            match field {
                Field::Stop => first_run = false,
                Field::Text if first_run => open_text = tail,
                Field::MediaType | Field::End => {}
                _ if first_run => open_text = Pos::NONE,
                _ => {}
            }
            len += self.put_field(&mut tail, field, body);
        });
        let blocks = at.blocks_for(header.len() + len as usize);
        let slot = self.slot_mut(index);
        slot.tail = tail;
        slot.blocks += blocks;
        slot.credit -= blocks;
        Written { at, open_text, len }
    }

    /// Returns how many bytes it took.
    fn put_field(&mut self, tail: &mut Pos, field: Field, body: Body<'_>) -> u32 {
        self.set(tail, &(field as u8));
        if !field.has_body() {
            return 1;
        }
        let (mut len_at, mut len) = (*tail, 0_u32);
        self.set(tail, &len.to_le_bytes());
        body.write(&mut |bytes| {
            len += bytes.len() as u32;
            self.put(tail, bytes);
        });
        self.set(&mut len_at, &len.to_le_bytes());
        FIELD_HEAD as u32 + len
    }
}
