//! A limited resource that callers share. Half is reserved for them in equal parts; half is common.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use a2a_mote_core::model::CallerId;
use tokio::sync::Notify;

use super::lock;

pub(crate) struct Budget {
    share: usize,
    /// How many callers, from the first, have one.
    sharing: usize,
    common: usize,
    books: Mutex<Books>,
    released: Notify,
}

struct Books {
    held: Vec<usize>,
    beyond_shares: usize,
    /// How many wait for room. With none, a release need wake nobody.
    waiting: usize,
}

/// Some of a budget, given back on drop.
pub(crate) struct Permit {
    budget: Arc<Budget>,
    caller: CallerId,
    amount: usize,
}

impl Budget {
    pub(crate) fn new(total: usize, callers: usize) -> Arc<Self> {
        let share = total / 2 / callers;
        let books = Mutex::new(Books { held: vec![0; callers], beyond_shares: 0, waiting: 0 });
        Arc::new(Self {
            share,
            sharing: callers,
            common: total - share * callers,
            books,
            released: Notify::new(),
        })
    }

    /// The most that one caller can hold.
    pub(crate) fn most(&self) -> usize {
        self.share + self.common
    }

    /// A permit for nothing yet.
    pub(crate) fn permit(self: &Arc<Self>, caller: CallerId) -> Permit {
        Permit { budget: Arc::clone(self), caller, amount: 0 }
    }
}

impl Permit {
    pub(crate) fn amount(&self) -> usize {
        self.amount
    }

    /// Changes what is held to `amount`, if there is room now.
    pub(crate) fn try_resize(&mut self, amount: usize) -> bool {
        let Budget { share, sharing, common, books, released } = &*self.budget;
        let books = &mut *lock(books);
        let caller = usize::from(self.caller.0);
        let share = if caller < *sharing { share } else { &0 };
        books.held.resize(books.held.len().max(caller + 1), 0);
        let held = &mut books.held[caller];
        let wanted = *held - self.amount + amount;
        let beyond_shares =
            books.beyond_shares - held.saturating_sub(*share) + wanted.saturating_sub(*share);
        if beyond_shares > *common {
            return false;
        }
        (*held, books.beyond_shares) = (wanted, beyond_shares);
        if std::mem::replace(&mut self.amount, amount) > amount && books.waiting > 0 {
            released.notify_waiters();
        }
        true
    }

    /// Like [`try_resize`](Self::try_resize), but waits up to `patience` for room.
    pub(crate) async fn resize(&mut self, amount: usize, patience: Duration) -> bool {
        // Boxed, so that the futures of the usual, quick path stay small.
        self.try_resize(amount)
            || Box::pin(tokio::time::timeout(patience, self.wait_for(amount))).await.is_ok()
    }

    async fn wait_for(&mut self, amount: usize) {
        struct Waiting(Arc<Budget>);
        impl Drop for Waiting {
            fn drop(&mut self) {
                lock(&self.0.books).waiting -= 1;
            }
        }
        lock(&self.budget.books).waiting += 1;
        let waiting = Waiting(Arc::clone(&self.budget));
        loop {
            let released = waiting.0.released.notified();
            if self.try_resize(amount) {
                return;
            }
            released.await;
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        if self.amount > 0 {
            self.try_resize(0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_greedy_caller_leaves_the_others_their_shares() {
        let budget = Budget::new(100, 2);
        let (mut greedy, mut polite) = (budget.permit(CallerId(0)), budget.permit(CallerId(1)));
        assert!(!greedy.try_resize(76));
        assert!(greedy.try_resize(75));
        assert!(polite.try_resize(25));
        assert!(!polite.try_resize(26));
        drop(greedy);
        assert!(polite.try_resize(75));
    }
}
