//! What the fakes share: the orders that they are given, and whether any of them is at work.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use fastrand::Rng;
use tokio::time::{Instant, sleep};

use super::approvals::Errands;
use super::broker::Broker;
use crate::base::lock;
use crate::hub::Hub;

/// What a message tells every agent that it reaches.
#[derive(Clone, Copy, Debug)]
pub(super) struct Order {
    pub(super) millis: u64,
    /// The length of the answer.
    pub(super) answer: usize,
    /// Chooses among an agent's delegates.
    pub(super) route: usize,
}

impl Order {
    pub(super) fn text(self, padding: usize) -> String {
        format!("order {} {} {} {}", self.millis, self.answer, self.route, "p".repeat(padding))
    }

    /// Finds it in a message, in whatever envelope.
    pub(super) fn find(bytes: &[u8]) -> Option<(Self, &str)> {
        let text = str::from_utf8(bytes).ok()?;
        let text = text[text.rfind("order ")?..].split(['"', '\\']).next()?;
        let mut numbers = text.split(' ').skip(1).map(|word| word.parse::<usize>().ok());
        let [millis, answer, route] = [(); 3].map(|()| numbers.next().flatten());
        Some((Self { millis: millis? as u64, answer: answer?, route: route? }, text))
    }

    pub(super) fn answer(self) -> String {
        "a".repeat(self.answer)
    }
}

pub(super) struct World {
    pub(super) hub: OnceLock<Weak<Hub>>,
    at_work: AtomicUsize,
    last_progress: Mutex<Instant>,
    /// What went wrong below the tasks that callers see.
    pub(super) faults: Mutex<Vec<String>>,
    pub(super) errands: Mutex<Errands>,
    /// The routes of the orders that `counted` has run.
    pub(super) counted: Mutex<BTreeSet<usize>>,
    pub(super) broker: Arc<Broker>,
    #[cfg(feature = "oauth")]
    pub(super) issuer: super::subjects::Issuer,
}

impl World {
    pub(super) fn new(seed: u64) -> Arc<Self> {
        let (hub, at_work, faults, errands, counted) = Default::default();
        let (last_progress, broker) =
            (Mutex::new(Instant::now()), Broker::new(Rng::with_seed(seed)));
        Arc::new(Self {
            hub,
            at_work,
            last_progress,
            faults,
            errands,
            counted,
            broker,
            #[cfg(feature = "oauth")]
            issuer: Default::default(),
        })
    }

    /// Time that a fake spends by its orders, and not waiting for the node.
    pub(super) async fn work(&self, millis: u64) {
        struct AtWork<'a>(&'a World);
        impl Drop for AtWork<'_> {
            fn drop(&mut self) {
                self.0.at_work.fetch_sub(1, Relaxed);
                self.0.note_progress();
            }
        }
        self.at_work.fetch_add(1, Relaxed);
        let _at_work = AtWork(self);
        sleep(Duration::from_millis(millis)).await;
    }

    pub(super) fn note_progress(&self) {
        *lock(&self.last_progress) = Instant::now();
    }

    pub(super) fn idle_for(&self) -> Duration {
        if self.at_work.load(Relaxed) > 0 {
            Duration::ZERO
        } else {
            lock(&self.last_progress).elapsed()
        }
    }

    /// Notes an outcome that no task should have.
    pub(super) fn inspect(&self, outcome: &str) {
        let signs = ["within its timeout", "panicked"];
        if signs.iter().any(|sign| outcome.contains(sign)) {
            lock(&self.faults).push(outcome.chars().take(300).collect());
        }
    }
}
