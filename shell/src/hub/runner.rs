//! Running turns.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use a2a_mote_core::model::{Error, Message};

use super::{Agent, Hub, Locked, Turn};
use crate::base::Outcome;

/// How long an agent may go on after its turn is over, to clean up.
const STOP_GRACE: Duration = Duration::from_secs(5);

/// An [`Agent`] of any type.
pub(crate) trait Runner: Send + Sync {
    fn check(&self, message: &Message<'_>) -> Result<(), Error>;

    fn canceled(&self, task_id: &str);

    /// Runs the turn and ends it.
    fn start(self: Arc<Self>, turn: Turn) -> Pin<Box<dyn Future<Output = ()> + Send>>;
}

impl<A: Agent> Runner for A {
    fn check(&self, message: &Message<'_>) -> Result<(), Error> {
        Agent::check(self, message)
    }

    fn canceled(&self, task_id: &str) {
        Agent::canceled(self, task_id);
    }

    fn start(self: Arc<Self>, turn: Turn) -> Pin<Box<dyn Future<Output = ()> + Send>> {
        Box::pin(async move {
            let overdue = async {
                turn.stopped().await;
                tokio::time::sleep(STOP_GRACE).await;
            };
            let outcome = tokio::select! {
                biased;
                outcome = contain_panic(self.run(&turn)) => outcome,
                () = overdue => Ok(()),
            };
            let reason = outcome.err().map(|error| error.to_string());
            let Turn { hub, turn } = turn;
            hub.with(|locked| {
                locked.node.end_turn(turn, reason.as_deref().map_or(Ok(()), Err), locked.now)
            });
        })
    }
}

async fn contain_panic(run: impl Future<Output = Outcome>) -> Outcome {
    let mut run = pin!(run);
    poll_fn(|cx| {
        let poll = catch_unwind(AssertUnwindSafe(|| run.as_mut().poll(cx)));
        poll.unwrap_or_else(|_| Poll::Ready(Err("the agent panicked".into())))
    })
    .await
}

impl Hub {
    /// Starts every turn that may start.
    ///
    /// Each is polled once here. One that needs no waiting is then done before its reply is first
    /// read, at the cost of no task and no wake-up.
    pub(super) fn dispatch(self: &Arc<Self>) {
        // This always follows a change, which has just read the clock.
        let next = |locked: &mut Locked| {
            locked.change(|Locked { node, ledger, now, .. }| {
                node.poll_turn(*now).or_else(|| ledger.unblock(node, *now))
            })
        };
        while let Some(turn) = self.locked(next) {
            let mut run =
                Arc::clone(self.runner(turn.agent())).start(Turn { hub: Arc::clone(self), turn });
            if run.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
                self.deadlines.notify_one();
                let hub = Arc::clone(self);
                tokio::spawn(async move {
                    run.await;
                    hub.dispatch();
                });
            }
        }
    }
}
