//! The state of one rate limit.

use std::time::Duration;

use tokio::time::Instant;

use super::Rate;

/// When the allowance will be whole again. It may be spent in one burst.
#[derive(Clone, Copy)]
pub(crate) struct Bucket(Instant);

impl Bucket {
    pub(crate) const fn whole(now: Instant) -> Self {
        Self(now)
    }

    /// How long until one more is allowed, if not now.
    pub(crate) fn wait(self, rate: Rate, now: Instant) -> Option<Duration> {
        let debt = self.0.saturating_duration_since(now) + rate.period / rate.count;
        debt.checked_sub(rate.period).filter(|wait| !wait.is_zero())
    }

    pub(crate) fn spend(&mut self, rate: Rate, now: Instant) {
        self.0 = self.0.max(now) + rate.period / rate.count;
    }

    /// Counts one more, or says how long to wait.
    pub(crate) fn admit(&mut self, rate: Rate, now: Instant) -> Result<(), Duration> {
        self.wait(rate, now).map_or(Ok(()), Err).map(|()| self.spend(rate, now))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_regained_with_time_and_never_exceeded() {
        let (rate, start) = (Rate { count: 3, period: Duration::from_secs(60) }, Instant::now());
        let (mut bucket, at) =
            (Bucket::whole(start), |seconds| start + Duration::from_secs(seconds));
        let admitted = |seconds| (0..9).filter(|_| bucket.admit(rate, at(seconds)).is_ok()).count();
        assert_eq!([0, 19, 20, 1000].map(admitted), [3, 0, 1, 3]);
        assert_eq!(bucket.wait(rate, at(1005)), Some(Duration::from_secs(15)));
    }
}
