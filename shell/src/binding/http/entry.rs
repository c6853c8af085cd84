//! What is known of one open connection. It is all atomics, so a request takes no lock for it.

use std::net::IpAddr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::task::Waker;
use std::time::{Duration, Instant};

use a2a_mote_core::model::CallerId;
use tokio::task::AbortHandle;

/// When something began, if it is going on.
pub(super) struct Since {
    epoch: Instant,
    /// Milliseconds after the epoch, plus one. Zero means not going on.
    began: AtomicU64,
}

impl Since {
    pub(super) fn set(&self, going_on: bool) {
        if !going_on {
            self.began.store(0, Relaxed);
        } else if !self.is_on() {
            self.restart();
        }
    }

    pub(super) fn restart(&self) {
        self.began.store(self.epoch.elapsed().as_millis() as u64 + 1, Relaxed);
    }

    pub(super) fn is_on(&self) -> bool {
        self.began.load(Relaxed) != 0
    }

    /// Zero if it is not going on.
    pub(super) fn until(&self, now: Instant) -> Duration {
        let began = self.began.load(Relaxed).checked_sub(1).map(Duration::from_millis);
        began.map_or(Duration::ZERO, |began| now.saturating_duration_since(self.epoch + began))
    }
}

#[derive(Default)]
pub(super) struct Flag(AtomicBool);

impl Flag {
    pub(super) fn is_set(&self) -> bool {
        self.0.load(Relaxed)
    }

    pub(super) fn set(&self, value: bool) {
        self.0.store(value, Relaxed);
    }

    /// Sets it, and says whether it was clear.
    pub(super) fn raise(&self) -> bool {
        !self.0.swap(true, Relaxed)
    }

    pub(super) fn take(&self) -> bool {
        self.is_set() && self.0.swap(false, Relaxed)
    }
}

pub(super) struct Entry {
    /// Its address, or the /64 of that.
    pub(super) network: IpAddr,
    /// No request is in progress.
    pub(super) idle: Since,
    /// The socket takes no more.
    pub(super) blocked: Since,
    /// It waits for a card that has yet to be learnt from elsewhere.
    pub(super) awaits_card: Since,
    /// One more than the number of the caller whose request it last brought. Zero for a stranger.
    caller: AtomicU32,
    pub(super) was_answered: Flag,
    /// Whether anything has been written since the request began.
    pub(super) is_replying: Flag,
    /// The client will send no more. It may or may not still be reading.
    pub(super) has_hung_up: Flag,
    /// A stream should write something, to find that out.
    pub(super) wants_probe: Flag,
    pub(super) is_seated: Flag,
    pub(super) is_closing: Flag,
    pub(super) task: OnceLock<AbortHandle>,
    pub(super) waker: OnceLock<Waker>,
}

impl Entry {
    pub(super) fn new(network: IpAddr) -> Arc<Self> {
        let epoch = Instant::now();
        Arc::new(Self {
            network,
            idle: Since { epoch, began: AtomicU64::new(1) },
            blocked: Since { epoch, began: AtomicU64::new(0) },
            awaits_card: Since { epoch, began: AtomicU64::new(0) },
            caller: AtomicU32::new(0),
            was_answered: Flag::default(),
            is_replying: Flag::default(),
            has_hung_up: Flag::default(),
            wants_probe: Flag::default(),
            is_seated: Flag::default(),
            is_closing: Flag::default(),
            task: OnceLock::new(),
            waker: OnceLock::new(),
        })
    }

    pub(super) fn note_caller(&self, caller: CallerId) {
        self.caller.store(u32::from(caller.0) + 1, Relaxed);
    }

    /// None until it has shown credentials, or made a call that needs none.
    pub(super) fn caller(&self) -> Option<u32> {
        self.caller.load(Relaxed).checked_sub(1)
    }

    pub(super) fn wake(&self) {
        self.waker.get().inspect(|waker| waker.wake_by_ref());
    }

    pub(super) fn close(&self) {
        self.is_closing.set(true);
        self.task.get().inspect(|task| task.abort());
    }
}

/// Marks a connection as having a request in progress, until dropped.
pub(super) struct InProgress(pub(super) Arc<Entry>);

impl InProgress {
    pub(super) fn new(entry: &Arc<Entry>) -> Self {
        entry.idle.set(false);
        entry.is_replying.set(false);
        Self(Arc::clone(entry))
    }
}

impl Drop for InProgress {
    fn drop(&mut self) {
        self.0.was_answered.set(true);
        self.0.idle.set(true);
    }
}
