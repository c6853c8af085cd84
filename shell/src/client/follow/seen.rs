//! What a listener has been told of a task.

use std::ops::{Deref, DerefMut};

use a2a_mote_core::wire::client::{Fingerprint, Fingerprints, Tracker};

/// Past this many artifacts, one that is met again is told again, as a replacement.
const MAX_TRACKED: usize = 1024;

pub(crate) const SEEN_MEMORY: usize = size_of::<Seen>() + MAX_TRACKED * size_of::<Fingerprint>();

pub(crate) type Seen = Tracker<Growing>;

/// Most tasks have one artifact, so room is taken as it is needed.
#[derive(Default)]
pub(crate) struct Growing(Vec<Fingerprint>);

impl Fingerprints for Growing {
    fn insert(&mut self, place: usize, entry: Fingerprint) {
        if self.0.len() < MAX_TRACKED {
            self.0.insert(place, entry);
        }
    }
}

impl Deref for Growing {
    type Target = [Fingerprint];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Growing {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}
