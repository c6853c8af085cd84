//! Latencies and errors, in a fixed amount of memory.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use hdrhistogram::Histogram;

const LONGEST_LATENCY_MICROSECONDS: u64 = 3_600_000_000;
const SIGNIFICANT_DIGITS: u8 = 3;
/// An agent may put an id in each error. Beyond this many kinds, they are counted together.
const MAX_ERROR_KINDS: usize = 8;

#[derive(Clone)]
pub(super) struct Tally {
    /// In microseconds, of the replies that were right.
    pub(super) latencies: Histogram<u64>,
    pub(super) errors: BTreeMap<String, u64>,
}

impl Tally {
    pub(super) fn new() -> io::Result<Self> {
        let latencies = Histogram::new_with_max(LONGEST_LATENCY_MICROSECONDS, SIGNIFICANT_DIGITS);
        Ok(Self { latencies: latencies.map_err(io::Error::other)?, errors: BTreeMap::new() })
    }

    pub(super) fn succeeded(&mut self, latency: Duration) {
        self.latencies.saturating_record(latency.as_micros().try_into().unwrap_or(u64::MAX));
    }

    pub(super) fn failed(&mut self, why: &str) {
        let has_room = self.errors.len() < MAX_ERROR_KINDS || self.errors.contains_key(why);
        *self.errors.entry(if has_room { why } else { "other errors" }.to_owned()).or_default() +=
            1;
    }

    /// Right replies, and errors.
    pub(super) fn counts(&self) -> (u64, u64) {
        (self.latencies.len(), self.errors.values().sum())
    }
}
