//! Finding a task by its id, or by the retry key of its first message.
//!
//! Both are outputs of a keyed hash, so a caller cannot aim at a bucket.

use core::iter::successors;

use bytemuck::{Pod, Zeroable};

use super::{Index, Mark, Memory, Scope, Slot, Store};
use crate::model::TaskId;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(super) struct Bucket {
    by_id: Index,
    by_retry: Index,
}

#[derive(Clone, Copy)]
enum By {
    Id(TaskId),
    Retry(u64),
}

impl By {
    fn of(slot: &Slot) -> impl Iterator<Item = Self> + use<> {
        [Some(Self::Id(slot.id())), (slot.retry != 0).then_some(Self::Retry(slot.retry))]
            .into_iter()
            .flatten()
    }

    fn row(self, rows: u32) -> usize {
        let hash = match self {
            Self::Id(TaskId([a, b, c, d, ..])) => u32::from_le_bytes([a, b, c, d]),
            Self::Retry(key) => (key >> 32) as u32,
        };
        ((u64::from(hash) * u64::from(rows)) >> 32) as usize
    }

    fn next(self, slot: &Slot) -> Index {
        if matches!(self, Self::Id(_)) { slot.next_by_id } else { slot.next_by_retry }
    }
}

impl<M: Memory> Store<M> {
    /// Another scope's task looks absent.
    pub(crate) fn find(&self, scope: Scope, id: TaskId) -> Option<Index> {
        self.bucket(By::Id(id)).find(|&index| {
            let slot = self.slot(index);
            slot.id() == id && slot.scope() == scope && !slot.is(Mark::Direct)
        })
    }

    pub(crate) fn find_retried(&self, scope: Scope, key: u64) -> Option<Index> {
        self.bucket(By::Retry(key))
            .find(|&index| self.slot(index).retry == key && self.slot(index).scope() == scope)
    }

    pub(super) fn add_to_index(&mut self, index: Index) {
        for by in By::of(self.slot(index)) {
            let first = core::mem::replace(self.pointer(by, None), index);
            *self.pointer(by, Some(index)) = first;
        }
    }

    pub(super) fn remove_from_index(&mut self, index: Index) {
        for by in By::of(self.slot(index)) {
            let before = self.bucket(by).take_while(|&other| other != index).last();
            *self.pointer(by, before) = by.next(self.slot(index));
        }
    }

    fn bucket(&self, by: By) -> impl Iterator<Item = Index> {
        let bucket = self.row(self.buckets, by.row(self.shape.tasks));
        let first = if matches!(by, By::Id(_)) { bucket.by_id } else { bucket.by_retry };
        successors(first.some(), move |&index| by.next(self.slot(index)).some())
    }

    /// The pointer that leads on from `after`, or from the start of the bucket.
    fn pointer(&mut self, by: By, after: Option<Index>) -> &mut Index {
        let row = by.row(self.shape.tasks);
        match (by, after) {
            (By::Id(_), None) => &mut self.row_mut(self.buckets, row).by_id,
            (By::Retry(_), None) => &mut self.row_mut(self.buckets, row).by_retry,
            (By::Id(_), Some(index)) => &mut self.slot_mut(index).next_by_id,
            (By::Retry(_), Some(index)) => &mut self.slot_mut(index).next_by_retry,
        }
    }
}
