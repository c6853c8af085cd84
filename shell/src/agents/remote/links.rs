//! Which of the remote's ids stand for ours. The least recently stored is forgotten first.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::LazyLock;

const MAX_LINKS: usize = 512;

/// A keyed hash of one of our ids, so that a caller cannot make another's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Key(u64);

impl Key {
    pub(super) fn of(id: impl Hash) -> Self {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        Self(HASHER.hash_one(id))
    }
}

pub(super) struct Links<T>(VecDeque<(Key, T)>);

impl<T> Default for Links<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T> Links<T> {
    pub(super) fn get(&self, key: Key) -> Option<&T> {
        self.0.iter().find(|(known, _)| *known == key).map(|(_, value)| value)
    }

    pub(super) fn remove(&mut self, key: Key) -> Option<T> {
        let at = self.0.iter().position(|(known, _)| *known == key)?;
        self.0.remove(at).map(|(_, value)| value)
    }

    pub(super) fn insert(&mut self, key: Key, value: T) {
        self.remove(key);
        self.0.truncate(MAX_LINKS - 1);
        self.0.push_front((key, value));
    }
}
