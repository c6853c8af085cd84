//! Doubly linked lists that run through the slots, oldest first.

use core::iter::successors;

use bytemuck::{Pod, Zeroable};

use super::{Index, Memory, Scope, Shape, Slot, Store};
use crate::model::AgentId;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum List {
    Queued(Scope),
    Running(AgentId),
    Parked(Scope),
    Finished(Scope),
    /// Every visible task of a scope, by its last change of status.
    Recent(Scope),
}

/// A list's ends.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(crate) struct Chain {
    oldest: Index,
    newest: Index,
    len: u32,
}

/// A slot's place in a list.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(super) struct Links {
    older: Index,
    newer: Index,
}

/// How many lists each scope has.
const PER_SCOPE: usize = 4;

impl List {
    pub(super) fn count(shape: Shape) -> usize {
        shape.scopes().saturating_mul(PER_SCOPE).saturating_add(shape.agents.into())
    }

    #[inline]
    fn row(self, shape: Shape) -> usize {
        let (scope, within) = match self {
            Self::Running(agent) => return agent.0.into(),
            Self::Parked(scope) => (scope, 0),
            Self::Finished(scope) => (scope, 1),
            Self::Queued(scope) => (scope, 2),
            Self::Recent(scope) => (scope, 3),
        };
        usize::from(shape.agents) + shape.row_of(scope) * PER_SCOPE + within
    }

    fn links(self, slot: &Slot) -> Links {
        if matches!(self, Self::Recent(_)) { slot.recent } else { slot.stage }
    }
}

impl<M: Memory> Store<M> {
    pub(crate) fn len(&self, list: List) -> u32 {
        self.chain(list).len
    }

    pub(crate) fn oldest_first(&self, list: List) -> impl Iterator<Item = Index> {
        successors(self.chain(list).oldest.some(), move |&index| {
            list.links(self.slot(index)).newer.some()
        })
    }

    pub(crate) fn newest_first(&self, list: List) -> impl Iterator<Item = Index> + Clone {
        successors(self.chain(list).newest.some(), move |&index| {
            list.links(self.slot(index)).older.some()
        })
    }

    pub(super) fn push(&mut self, list: List, index: Index) {
        let chain = self.chain_mut(list);
        chain.len += 1;
        let older = core::mem::replace(&mut chain.newest, index);
        match older.some() {
            Some(older) => self.links_mut(list, older).newer = index,
            None => chain.oldest = index,
        }
        *self.links_mut(list, index) = Links { older, newer: Index::NONE };
    }

    pub(super) fn unlink(&mut self, list: List, index: Index) {
        let Links { older, newer } = list.links(self.slot(index));
        match older.some() {
            Some(older) => self.links_mut(list, older).newer = newer,
            None => self.chain_mut(list).oldest = newer,
        }
        match newer.some() {
            Some(newer) => self.links_mut(list, newer).older = older,
            None => self.chain_mut(list).newest = older,
        }
        self.chain_mut(list).len -= 1;
    }

    #[inline]
    fn chain(&self, list: List) -> &Chain {
        self.row(self.chains, list.row(self.shape))
    }

    #[inline]
    fn chain_mut(&mut self, list: List) -> &mut Chain {
        self.row_mut(self.chains, list.row(self.shape))
    }

    #[inline]
    fn links_mut(&mut self, list: List, index: Index) -> &mut Links {
        let slot = self.slot_mut(index);
        if matches!(list, List::Recent(_)) { &mut slot.recent } else { &mut slot.stage }
    }
}
