//! `limits.processes`: how many commands run at once, across all agents.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

use super::Turn;
use crate::base::Failure;

/// How long a delegated turn waits for a slot. Those who hold them all may be waiting for it.
const DELEGATE_PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Processes {
    all: Arc<Semaphore>,
    /// Commands that start a chain of delegations may take half, which leaves some for the chain.
    for_roots: Arc<Semaphore>,
    /// Cloned by each turn that waits for a slot.
    wanted: Arc<Notify>,
}

/// The right to run one command, until it is dropped.
pub(crate) struct ProcessSlot {
    _permits: (OwnedSemaphorePermit, Option<OwnedSemaphorePermit>),
}

impl Processes {
    pub(super) fn new(count: usize) -> Self {
        let semaphore = |permits| Arc::new(Semaphore::new(permits));
        Self {
            all: semaphore(count),
            for_roots: semaphore(count.div_ceil(2)),
            wanted: Arc::default(),
        }
    }
}

impl super::Hub {
    /// Waits until some turn is waiting for a slot.
    pub(crate) async fn slot_wanted(&self) {
        let wanted = self.processes.wanted.notified();
        if Arc::strong_count(&self.processes.wanted) == 1 {
            wanted.await;
        }
    }
}

impl Turn {
    /// Waits for a slot, for as long as the turn lasts.
    pub(crate) async fn process_slot(&self) -> Result<ProcessSlot, Failure> {
        let (task, Processes { all, for_roots, wanted }) = (self.task()?, &self.hub.processes);
        let is_delegated = self.hub.locked(|locked| locked.ledger.asker(&task).is_some());
        let is_root = !is_delegated && !self.hub.roster.delegates(task.agent).is_empty();
        let take = async {
            let as_root =
                if is_root { Some(Arc::clone(for_roots).acquire_owned().await?) } else { None };
            Ok(ProcessSlot { _permits: (Arc::clone(all).acquire_owned().await?, as_root) })
        };
        let wait = async {
            let _waiting = Arc::clone(wanted);
            wanted.notify_waiters();
            if !is_delegated {
                std::future::pending::<()>().await;
            }
            tokio::time::sleep(DELEGATE_PATIENCE).await;
        };
        tokio::select! {
            biased;
            () = self.stopped() => Err("the turn was stopped".into()),
            place = take => place,
            () = wait => {
                Err("no place came free for the command; raise limits.processes".into())
            }
        }
    }
}
