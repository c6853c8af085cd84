//! Both clocks, for the price of reading one.

use std::time::{Duration, SystemTime};

use a2a_mote_core::node::Now;
use tokio::time::Instant;

/// How soon a change to the wall clock shows in timestamps.
const RESYNC: Duration = Duration::from_secs(1);

pub(super) struct Clock {
    started: Instant,
    /// The uptime when the wall clock was last read, and what it said.
    synced: (Duration, Option<Duration>),
}

impl Clock {
    pub(super) fn new() -> Self {
        Self { started: Instant::now(), synced: (Duration::ZERO, unix_time()) }
    }

    pub(super) fn uptime(&self) -> Duration {
        self.started.elapsed()
    }

    pub(super) fn now(&mut self) -> Now {
        let uptime = self.uptime();
        if uptime > self.synced.0 + RESYNC {
            self.synced = (uptime, unix_time());
        }
        let (then, wall) = self.synced;
        Now::new(uptime, wall.map(|wall| wall + uptime.saturating_sub(then)))
    }
}

fn unix_time() -> Option<Duration> {
    SystemTime::UNIX_EPOCH.elapsed().ok()
}
