//! Ending a wait for room that nothing else will end.
//!
//! How large an answer will be is not known when its turn starts, so [room](super::room) taken
//! ahead cannot rule this out. Work is *held up* if it waits for room, or if each of its delegates
//! is queued or held up. When only such work holds what is waited for, one job fails.

use std::sync::Arc;
use std::time::Duration;

use a2a_mote_core::model::CallerId;

use super::{Hub, Locked};
use crate::base::Account;

const LOOK_EVERY: Duration = Duration::from_millis(250);
/// A turn that is held up may still be about to free something, such as the rest of its input.
/// On a busy machine that can take most of a second.
const LOOKS: usize = 6;

const NEVER_FITS: &str = "this task, with what it delegates, needs more room at once than there can be; send less, or raise limits.buffers";

/// Work that is held up, with all that is held up below it.
struct Job {
    top: Arc<Account>,
    held: usize,
}

impl Hub {
    /// Runs for as long as it is polled.
    pub(super) async fn end_standstills(self: &Arc<Self>) {
        let (mut seen, mut looks) = (None::<Job>, 0);
        loop {
            self.buffers.waiters.any().await;
            tokio::time::sleep(LOOK_EVERY).await;
            let job = self.with(|locked| self.job_in_the_way(locked));
            let is_same = (seen.as_ref().zip(job.as_ref()))
                .is_some_and(|(old, new)| Arc::ptr_eq(&old.top, &new.top) && old.held == new.held);
            (seen, looks) = (job, if is_same { looks + 1 } else { 1 });
            if let Some(task) = seen.take_if(|_| looks == LOOKS).and_then(|it| it.top.purpose.task)
            {
                self.with(|locked| locked.node.fail_task(&task, NEVER_FITS, locked.now));
                self.dispatch();
            }
        }
    }

    /// None while any work that goes on may yet give the waiters room.
    fn job_in_the_way(&self, locked: &Locked) -> Option<Job> {
        let (buffers, waiters) = (&self.buffers, self.buffers.waiters.now());
        let held_up = held_up(locked, &waiters);
        let is_held_up = |account: &Arc<Account>| held_up.iter().any(|it| Arc::ptr_eq(it, account));
        // What a caller holds within its share is of no use to any other.
        let mut holders = buffers.budget.holders();
        holders.retain(|&(caller, held)| {
            held > buffers.budget.share_of(caller) || waiters.iter().any(|it| it.caller == caller)
        });
        let matters = |caller: CallerId| holders.iter().any(|&(holder, _)| holder == caller);

        let mut jobs: Vec<Job> = Vec::new();
        for account in held_up.iter().filter(|account| matters(account.caller)) {
            let top = account.lineage().take_while(|it| is_held_up(it)).last()?;
            match jobs.iter_mut().find(|job| Arc::ptr_eq(&job.top, top)) {
                Some(job) => job.held += account.held(),
                None => jobs.push(Job { top: Arc::clone(top), held: account.held() }),
            }
        }
        let in_all: usize = holders.iter().map(|&(_, held)| held).sum();
        let at_work = in_all.saturating_sub(jobs.iter().map(|job| job.held).sum());
        let has_hope = waiters.is_empty()
            || at_work > buffers.negligible()
            || buffers.leader().is_some_and(|leader| !is_held_up(&leader));
        // A chain that has more than its share gives way to everyone.
        let blame = |job: &Job| (job.top.purpose.is_beyond_share, job.held);
        jobs.into_iter().max_by_key(blame).filter(|_| !has_hope)
    }
}

fn held_up(Locked { node, ledger, .. }: &Locked, waiters: &[Arc<Account>]) -> Vec<Arc<Account>> {
    let distinct = |accounts: &mut Vec<Arc<Account>>| {
        accounts.sort_unstable_by_key(Arc::as_ptr);
        accounts.dedup_by_key(|it| Arc::as_ptr(it));
    };
    let tasks = Vec::from_iter(waiters.iter().filter_map(|waiter| waiter.purpose.task));
    let above = waiters.iter().filter_map(|waiter| waiter.purpose.above.as_ref());
    let mut accounts = Vec::from_iter(above.chain(ledger.askers()).cloned());
    distinct(&mut accounts);
    accounts.retain(|it| it.purpose.task.is_some_and(|it| ledger.is_held_up(&it, &tasks, node)));
    accounts.extend_from_slice(waiters);
    distinct(&mut accounts);
    accounts
}
