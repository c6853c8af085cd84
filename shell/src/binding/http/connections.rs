//! The table of open connections: their deadlines, and which gives way to a new one.
//!
//! One sweep keeps every deadline, so a request costs two atomic stores and no timer.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Waker;
use std::time::{Duration, Instant};

use tokio::sync::Notify;
use tokio::task::AbortHandle;

use crate::base::lock;

/// Sockets beyond the limit on requests in progress. So there is always one that can give way,
/// and a caller over its share is told so instead of left waiting.
pub(super) const SPARE: usize = 4;

/// How long a connection may go without completing a request's head.
const IDLE_LIMIT: Duration = Duration::from_secs(60);
/// How long a client may take none of a reply.
const WRITE_LIMIT: Duration = Duration::from_secs(30);
/// How long a connection must have been idle before it is closed for a new one.
const GIVE_WAY_AFTER: Duration = Duration::from_millis(250);
const GIVE_WAY_POLL: Duration = Duration::from_millis(25);
const SWEEP: Duration = Duration::from_secs(1);

/// When something began, if it is going on.
pub(super) struct Since {
    epoch: Instant,
    /// Milliseconds after the epoch, plus one. Zero means not going on.
    began: AtomicU64,
}

impl Since {
    fn new() -> Self {
        Self { epoch: Instant::now(), began: AtomicU64::new(0) }
    }

    pub(super) fn set(&self, going_on: bool) {
        if !going_on {
            self.began.store(0, Relaxed);
        } else if self.began.load(Relaxed) == 0 {
            self.began.store(self.epoch.elapsed().as_millis() as u64 + 1, Relaxed);
        }
    }

    fn elapsed(&self) -> Duration {
        let began = self.began.load(Relaxed).checked_sub(1).map(Duration::from_millis);
        began.map_or(Duration::ZERO, |began| self.epoch.elapsed().saturating_sub(began))
    }
}

pub(super) struct Entry {
    /// No request is in progress.
    pub(super) idle: Since,
    /// The socket takes no more.
    pub(super) blocked: Since,
    pub(super) task: OnceLock<AbortHandle>,
    pub(super) waker: OnceLock<Waker>,
}

impl Entry {
    fn close(&self) {
        self.task.get().inspect(|task| task.abort());
    }
}

pub(super) struct Connections {
    open: Mutex<Vec<Arc<Entry>>>,
    most: usize,
    /// A new connection is waiting for a place.
    crowded: AtomicBool,
    opened: Notify,
    closed: Notify,
}

impl Connections {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            open: Mutex::default(),
            most: limit + SPARE,
            crowded: AtomicBool::new(false),
            opened: Notify::new(),
            closed: Notify::new(),
        }
    }

    pub(super) fn add(&self) -> Arc<Entry> {
        let entry = Arc::new(Entry {
            idle: Since::new(),
            blocked: Since::new(),
            task: OnceLock::new(),
            waker: OnceLock::new(),
        });
        entry.idle.set(true);
        lock(&self.open).push(Arc::clone(&entry));
        self.opened.notify_one();
        entry
    }

    pub(super) fn remove(&self, entry: &Arc<Entry>) {
        lock(&self.open).retain(|other| !Arc::ptr_eq(other, entry));
        self.closed.notify_one();
    }

    /// Whether the asking connection should close after its reply, for one that waits.
    pub(super) fn should_give_way(&self) -> bool {
        self.crowded.load(Relaxed) && self.crowded.swap(false, Relaxed)
    }

    /// Returns when there is a place. The spare connections see to it that one comes.
    pub(super) async fn make_way(&self) {
        while lock(&self.open).len() >= self.most {
            let idlest = lock(&self.open).iter().max_by_key(|entry| entry.idle.elapsed()).cloned();
            match idlest.filter(|entry| entry.idle.elapsed() >= GIVE_WAY_AFTER) {
                Some(entry) => entry.close(),
                None => self.crowded.store(true, Relaxed),
            }
            let _ = tokio::time::timeout(GIVE_WAY_POLL, self.closed.notified()).await;
        }
        self.crowded.store(false, Relaxed);
    }

    /// Closes connections that pass a deadline and wakes the busy ones to check their own, for as long as it is polled.
    pub(super) async fn sweep(&self) {
        loop {
            // An idle node does not wake at all.
            if lock(&self.open).is_empty() {
                self.opened.notified().await;
            }
            tokio::time::sleep(SWEEP).await;
            self.close_if(|entry| {
                entry.idle.elapsed() > IDLE_LIMIT || entry.blocked.elapsed() > WRITE_LIMIT
            });
            let open = lock(&self.open);
            let busy = open.iter().filter(|entry| entry.idle.elapsed().is_zero());
            busy.filter_map(|entry| entry.waker.get()).for_each(Waker::wake_by_ref);
        }
    }

    pub(super) fn are_all_idle(&self) -> bool {
        lock(&self.open).iter().all(|entry| entry.idle.began.load(Relaxed) != 0)
    }

    pub(super) fn close_all(&self) {
        self.close_if(|_| true);
    }

    fn close_if(&self, due: impl Fn(&Entry) -> bool) {
        lock(&self.open).iter().filter(|entry| due(entry)).for_each(|entry| entry.close());
    }
}
