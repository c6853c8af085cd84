//! How often tools may be called, so that a model in a loop cannot flood an agent.

use std::time::Duration;

use tokio::time::Instant;

/// This many calls may come at once, and then one in each interval.
const BURST: u32 = 30;
const INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Rate {
    /// When the whole burst is available again.
    rested: Instant,
}

impl Rate {
    pub(super) fn new(now: Instant) -> Self {
        Self { rested: now }
    }

    pub(super) fn admit(&mut self, now: Instant) -> Result<(), String> {
        let rested = self.rested.max(now) + INTERVAL;
        if rested > now + INTERVAL * BURST {
            return Err(format!(
                "too many calls: wait {} s and try again; to wait for a task, give get_task wait_seconds instead of polling",
                INTERVAL.as_secs()
            ));
        }
        self.rested = rested;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_regained_with_time_and_never_exceeded() {
        let start = Instant::now();
        let mut rate = Rate::new(start);
        let mut admitted = |intervals: u32| -> u32 {
            (0..100).map(|_| u32::from(rate.admit(start + INTERVAL * intervals).is_ok())).sum()
        };
        assert_eq!([0, 0, 2, 1000].map(&mut admitted), [BURST, 0, 2, BURST]);
    }
}
