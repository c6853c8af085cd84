//! Queues of slots that the host has yet to hear about. Each is a ring through the slots.
//!
//! A slot is in a queue at most once, and stays there when its task is evicted. So whoever takes
//! one out may find it free, or another task's.

use super::{Index, Memory, Store};

#[derive(Clone, Copy)]
pub(crate) enum Queue {
    /// Its readers have not been woken.
    Changed,
    /// It may owe a webhook something.
    Owing,
    /// It differs from what the host has saved.
    Unsaved,
    /// Its task has ended for good.
    Finished,
}

pub(super) const COUNT: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Ring {
    newest: Index,
    len: u32,
}

impl Ring {
    pub(super) const EMPTY: Self = Self { newest: Index::NONE, len: 0 };
}

impl<M: Memory> Store<M> {
    pub(crate) fn is_queued(&self, queue: Queue, index: Index) -> bool {
        self.slot(index).next_in[queue as usize] != Index::NONE
    }

    pub(crate) fn queue_len(&self, queue: Queue) -> u32 {
        self.rings[queue as usize].len
    }

    pub(crate) fn enqueue(&mut self, queue: Queue, index: Index) {
        if self.is_queued(queue, index) {
            return;
        }
        let Ring { newest, len } = self.rings[queue as usize];
        let oldest = newest
            .some()
            .map_or(index, |newest| core::mem::replace(self.next_in(queue, newest), index));
        *self.next_in(queue, index) = oldest;
        self.rings[queue as usize] = Ring { newest: index, len: len + 1 };
    }

    #[inline]
    pub(crate) fn dequeue(&mut self, queue: Queue) -> Option<Index> {
        let Ring { newest, len } = self.rings[queue as usize];
        let oldest = *self.next_in(queue, newest.some()?);
        *self.next_in(queue, newest) = *self.next_in(queue, oldest);
        *self.next_in(queue, oldest) = Index::NONE;
        self.rings[queue as usize] =
            Ring { newest: if len == 1 { Index::NONE } else { newest }, len: len - 1 };
        Some(oldest)
    }

    fn next_in(&mut self, queue: Queue, index: Index) -> &mut Index {
        &mut self.slot_mut(index).next_in[queue as usize]
    }
}
