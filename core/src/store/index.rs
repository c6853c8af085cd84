//! Finding a task by its id, or by the retry key of its first message.
//!
//! Both are outputs of a keyed hash, so a caller cannot aim at a bucket. The chains are kept apart
//! from the slots, with enough of each hash that a search visits no slot but the one it finds.

use core::iter::successors;

use bytemuck::{Pod, Zeroable};

use super::{Index, Mark, Memory, Owner, Scope, Shape, Slot, Store};
use crate::model::TaskId;

/// Row `n` of an index: the start of bucket `n`, and where slot `n` is in its own bucket.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(super) struct Row {
    first: Index,
    next: Index,
    hash: u32,
}

/// How many indexes there are.
pub(super) const COUNT: usize = 2;

/// A hash, in one of the indexes.
#[derive(Clone, Copy)]
struct Probe {
    which: usize,
    hash: u32,
}

impl Probe {
    #[cfg(not(feature = "mqtt"))]
    const fn id(TaskId([a, b, c, d, ..]): TaskId, _: &Shape) -> Self {
        Self { which: 0, hash: u32::from_le_bytes([a, b, c, d]) }
    }

    /// Chosen ids may differ in any few bytes, as those that begin with the time do.
    #[cfg(feature = "mqtt")]
    const fn id(TaskId(bytes): TaskId, shape: &Shape) -> Self {
        let (id, key) = (u128::from_le_bytes(bytes), shape.id_key);
        let product = (id as u64 ^ key) as u128 * ((id >> 64) as u64 ^ key.rotate_left(29)) as u128;
        let folded = product as u64 ^ (product >> 64) as u64;
        Self { which: 0, hash: (folded ^ (folded >> 32)) as u32 }
    }

    const fn retry(key: u64) -> Self {
        Self { which: 1, hash: key as u32 }
    }

    fn all(slot: &Slot, shape: &Shape) -> impl Iterator<Item = Self> + use<> {
        core::iter::once(Self::id(slot.id(), shape))
            .chain((slot.retry != 0).then_some(Self::retry(slot.retry)))
    }
}

impl<M: Memory> Store<M> {
    /// Another owner's task looks absent.
    pub(crate) fn find(&self, owner: Owner, id: TaskId) -> Option<Index> {
        self.search(Probe::id(id, &self.shape), |index, slot| {
            slot.id() == id && self.is_owned_by(index, owner) && !slot.is(Mark::Direct)
        })
    }

    /// Whichever subject's it is.
    pub(crate) fn find_in_scope(&self, scope: Scope, id: TaskId) -> Option<Index> {
        self.search(Probe::id(id, &self.shape), |_, slot| {
            slot.id() == id && slot.scope() == scope && !slot.is(Mark::Direct)
        })
    }

    pub(crate) fn find_retried(&self, owner: Owner, key: u64) -> Option<Index> {
        self.search(Probe::retry(key), |index, slot| {
            slot.retry == key && self.is_owned_by(index, owner)
        })
    }

    pub(super) fn add_to_index(&mut self, index: Index) {
        for probe in Probe::all(self.slot(index), &self.shape) {
            let next = core::mem::replace(
                &mut self.index_row_mut(probe, self.bucket_row(probe)).first,
                index,
            );
            let own = self.index_row_mut(probe, index.row());
            (own.next, own.hash) = (next, probe.hash);
        }
    }

    pub(super) fn remove_from_index(&mut self, index: Index) {
        for probe in Probe::all(self.slot(index), &self.shape) {
            let next = self.index_row(probe, index.row()).next;
            match self.bucket(probe).take_while(|&other| other != index).last() {
                Some(before) => self.index_row_mut(probe, before.row()).next = next,
                None => self.index_row_mut(probe, self.bucket_row(probe)).first = next,
            }
        }
    }

    fn search(&self, probe: Probe, is_it: impl Fn(Index, &Slot) -> bool) -> Option<Index> {
        self.bucket(probe).find(|&index| {
            self.index_row(probe, index.row()).hash == probe.hash && is_it(index, self.slot(index))
        })
    }

    fn bucket(&self, probe: Probe) -> impl Iterator<Item = Index> {
        let first = self.index_row(probe, self.bucket_row(probe)).first;
        successors(first.some(), move |index| self.index_row(probe, index.row()).next.some())
    }

    fn bucket_row(&self, probe: Probe) -> usize {
        ((u64::from(probe.hash) * u64::from(self.shape.tasks)) >> 32) as usize
    }

    #[inline]
    fn index_row(&self, probe: Probe, row: usize) -> &Row {
        self.row(self.indexes[probe.which], row)
    }

    #[inline]
    fn index_row_mut(&mut self, probe: Probe, row: usize) -> &mut Row {
        self.row_mut(self.indexes[probe.which], row)
    }
}
