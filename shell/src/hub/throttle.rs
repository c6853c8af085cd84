//! Rate limits: on each caller's requests, and on each address's failed logins.

use std::net::IpAddr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use a2a_mote_core::model::CallerId;

use super::Caller;
use crate::base::{Bucket, Rate, lock};

const FAILED_LOGINS: Rate = Rate { count: 10, period: Duration::from_secs(60) };
/// How many addresses are remembered. The one that has been quiet longest is forgotten.
const MAX_SUSPECTS: usize = 256;

pub(super) struct Throttle {
    callers: Vec<Option<(Rate, Mutex<Bucket>)>>,
    suspects: Mutex<Vec<(IpAddr, Bucket)>>,
}

impl Throttle {
    /// `usual` is for each caller that has no rate of its own.
    pub(super) fn new(callers: &[Caller], usual: Option<Rate>) -> Self {
        let whole = |rate| (rate, Mutex::new(Bucket::whole(Instant::now())));
        let callers = callers.iter().map(|caller| caller.rate.or(usual).map(whole)).collect();
        Self { callers, suspects: Mutex::default() }
    }

    /// Counts a request, or says how long the caller must wait.
    pub(super) fn request(&self, caller: CallerId) -> Result<(), Duration> {
        let Some(Some((rate, bucket))) = self.callers.get(usize::from(caller.0)) else {
            return Ok(());
        };
        lock(bucket).admit(*rate, Instant::now())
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
        let mut bucket = known.map_or(Bucket::whole(now), |at| suspects.remove(at).1);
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
