//! Rate limits: on each caller's requests, and on each address's failed logins.

use std::net::IpAddr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use a2a_mote_core::model::CallerId;

use crate::config::Rate;
use crate::hub::lock;

const FAILED_LOGINS: Rate = Rate { count: 10, period: Duration::from_secs(60) };
/// How many addresses are remembered. The one that has been quiet longest is forgotten.
const MAX_SUSPECTS: usize = 256;

/// When the allowance will be whole again. It may be spent in one burst.
#[derive(Clone, Copy)]
struct Bucket(Instant);

impl Bucket {
    /// How long until one more is allowed, if not now.
    fn wait(self, rate: Rate, now: Instant) -> Option<Duration> {
        let debt = self.0.saturating_duration_since(now) + rate.period / rate.count;
        debt.checked_sub(rate.period).filter(|wait| !wait.is_zero())
    }

    fn spend(&mut self, rate: Rate, now: Instant) {
        self.0 = self.0.max(now) + rate.period / rate.count;
    }
}

pub(super) struct Throttle {
    callers: Vec<Option<(Rate, Mutex<Bucket>)>>,
    suspects: Mutex<Vec<(IpAddr, Bucket)>>,
}

impl Throttle {
    pub(super) fn new(rates: impl Iterator<Item = Option<Rate>>) -> Self {
        let callers =
            rates.map(|rate| rate.map(|rate| (rate, Mutex::new(Bucket(Instant::now()))))).collect();
        Self { callers, suspects: Mutex::default() }
    }

    /// Counts a request, or says how long the caller must wait.
    pub(super) fn request(&self, caller: CallerId) -> Result<(), Duration> {
        let Some(Some((rate, bucket))) = self.callers.get(usize::from(caller.0)) else {
            return Ok(());
        };
        let (mut bucket, now) = (lock(bucket), Instant::now());
        bucket.wait(*rate, now).map_or(Ok(()), Err).map(|()| bucket.spend(*rate, now))
    }

    /// How long this address must wait before its credentials are looked at again.
    pub(super) fn locked_out(&self, address: IpAddr) -> Option<Duration> {
        let suspects = lock(&self.suspects);
        suspects
            .iter()
            .find(|(known, _)| *known == network(address))?
            .1
            .wait(FAILED_LOGINS, Instant::now())
    }

    pub(super) fn failed_login(&self, address: IpAddr) {
        let (mut suspects, now) = (lock(&self.suspects), Instant::now());
        let known = suspects.iter().position(|(known, _)| *known == network(address));
        let mut bucket = known.map_or(Bucket(now), |at| suspects.remove(at).1);
        bucket.spend(FAILED_LOGINS, now);
        suspects.truncate(MAX_SUSPECTS - 1);
        suspects.insert(0, (network(address), bucket));
    }
}

/// One IPv6 host can have a whole /64.
fn network(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => std::net::Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_allowed_and_then_the_steady_rate() {
        let (rate, start) = (Rate { count: 3, period: Duration::from_secs(60) }, Instant::now());
        let mut bucket = Bucket(start);
        for _ in 0..3 {
            assert_eq!(bucket.wait(rate, start), None);
            bucket.spend(rate, start);
        }
        assert_eq!(
            bucket.wait(rate, start + Duration::from_secs(5)),
            Some(Duration::from_secs(15))
        );
        assert_eq!(bucket.wait(rate, start + Duration::from_secs(20)), None);
    }
}
