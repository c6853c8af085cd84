//! Rate limits: on each caller's requests, and on each address's failed logins.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::sync::Mutex;
use std::time::Duration;

use a2a_mote_core::model::CallerId;
use a2a_mote_core::wire::Credentials;
use tokio::time::Instant;

use super::Caller;
use crate::base::{Bucket, Rate, lock};

const FAILED_LOGINS: Rate = Rate { count: 10, period: Duration::from_secs(60) };
/// How many addresses are remembered. The one that has been quiet longest is forgotten.
const MAX_SUSPECTS: usize = 256;
/// How many of an address's wrong secrets are known again.
const MAX_KNOWN_WRONG: usize = 8;

struct Suspect {
    network: IpAddr,
    failures: Bucket,
    /// Their keyed hashes, the latest first.
    wrong: VecDeque<u64>,
}

pub(super) struct Throttle {
    callers: Vec<Option<(Rate, Mutex<Bucket>)>>,
    suspects: Mutex<Vec<Suspect>>,
    hasher: RandomState,
}

impl Throttle {
    /// `usual` is for each caller that has no rate of its own.
    pub(super) fn new(callers: &[Caller], usual: Option<Rate>) -> Self {
        let whole = |rate| (rate, Mutex::new(Bucket::whole(Instant::now())));
        let callers = callers.iter().map(|caller| caller.rate.or(usual).map(whole)).collect();
        Self { callers, suspects: Mutex::default(), hasher: RandomState::new() }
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
        let suspect = suspects.iter().find(|suspect| suspect.network == network(address))?;
        suspect.failures.wait(FAILED_LOGINS, Instant::now())
    }

    /// The same wrong secret counts once: a stale token that is tried again and again is no guess.
    pub(super) fn failed_login(&self, address: IpAddr, shown: Credentials<'_>) {
        let (mut suspects, now, network) = (lock(&self.suspects), Instant::now(), network(address));
        let mut suspect = match suspects.iter().position(|suspect| suspect.network == network) {
            Some(at) => suspects.remove(at),
            None => Suspect { network, failures: Bucket::whole(now), wrong: VecDeque::new() },
        };
        let secret = self.hasher.hash_one((shown.bearer, shown.api_key));
        match suspect.wrong.iter().position(|&known| known == secret) {
            Some(at) => _ = suspect.wrong.remove(at),
            None => suspect.failures.spend(FAILED_LOGINS, now),
        }
        suspect.wrong.truncate(MAX_KNOWN_WRONG - 1);
        suspect.wrong.push_front(secret);
        suspects.truncate(MAX_SUSPECTS - 1);
        suspects.insert(0, suspect);
    }
}

/// Who an address stands for. One IPv6 host can have a whole /64.
pub(crate) fn network(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => std::net::Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}
