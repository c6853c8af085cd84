//! How many requests have been turned away, by HTTP status.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const STATUSES: [u16; 7] = [401, 403, 408, 413, 415, 429, 503];

#[derive(Default)]
pub(crate) struct Refusals([AtomicU64; STATUSES.len()]);

impl Refusals {
    /// Any other status is no refusal.
    pub(crate) fn note(&self, status: u16) {
        if let Some(which) = STATUSES.iter().position(|&refusal| status == refusal) {
            self.0[which].fetch_add(1, Relaxed);
        }
    }

    pub(crate) fn counts(&self) -> impl Iterator<Item = (u16, u64)> + Clone {
        STATUSES.into_iter().zip(self.0.iter().map(|count| count.load(Relaxed)))
    }
}
