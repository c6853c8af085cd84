//! Running turns.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use a2a_mote_core::model::{Error, Message};
use a2a_mote_core::node::Summary;
use tokio::time::{sleep, timeout};

use super::delegation::Ledger;
use super::{Agent, Hub, Locked, Turn, reason_for_log};
use crate::base::features::TELEMETRY;
use crate::base::{Outcome, movable};

/// How long an agent may go on after its turn is over, to clean up.
const STOP_GRACE: Duration = Duration::from_secs(5);

/// An [`Agent`] of any type.
pub(crate) trait Runner: Send + Sync {
    fn check(&self, message: &Message<'_>) -> Result<(), Error>;

    fn canceled(&self, hub: &Arc<Hub>, task: &Summary);

    /// Runs the turn and ends it.
    fn start(self: Arc<Self>, turn: Turn) -> Pin<Box<dyn Future<Output = ()> + Send>>;
}

impl<A: Agent> Runner for A {
    fn check(&self, message: &Message<'_>) -> Result<(), Error> {
        Agent::check(self, message)
    }

    fn canceled(&self, hub: &Arc<Hub>, task: &Summary) {
        let caller = hub.principal_of(task).named(hub.directory().caller_name(task.caller));
        self.canceled_by(&caller, &task.id().to_string());
    }

    fn start(self: Arc<Self>, turn: Turn) -> Pin<Box<dyn Future<Output = ()> + Send>> {
        Box::pin(async move {
            let overdue = async {
                if timeout(turn.crew.limits.timeout, turn.stopped()).await.is_err() {
                    turn.hub.with(|locked| locked.node.time_out(&turn.turn, locked.now));
                }
                sleep(STOP_GRACE).await;
            };
            let outcome = tokio::select! {
                biased;
                outcome = contain_panic(self.run(&turn)) => outcome,
                () = overdue => Ok(()),
            };
            let for_log = outcome.as_ref().err().map(reason_for_log);
            let reason = outcome.err().map(|error| error.to_string());
            let Turn { hub, turn, provisions, .. } = turn;
            drop(provisions);
            hub.with(|locked| {
                locked.journal.turn_failure = for_log.filter(|_| !locked.node.is_stopped(&turn));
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
        while let Some(turn) = self.locked(|locked| self.next_turn(locked)) {
            let mut run = Box::pin(movable(Arc::clone(&turn.crew.runner).start(turn)));
            if run.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
                let hub = Arc::clone(self);
                tokio::spawn(async move {
                    run.await;
                    hub.dispatch();
                });
            }
        }
    }

    // This always follows a change, which has just read the clock.
    fn next_turn(self: &Arc<Self>, locked: &mut Locked) -> Option<Turn> {
        self.processes.forget_shortage();
        let (turn, provisions) = locked.change(|Locked { node, ledger, now, .. }| {
            let mut provisions = None;
            let turn = node.poll_turn_if(*now, &mut |node, topic| {
                let task = node.task(topic, *now);
                provisions = task.and_then(|task| {
                    self.provide(node, &ledger.roster, &task, ledger.spare(&task), false)
                });
                provisions.is_some()
            });
            turn.zip(provisions).or_else(|| ledger.unblock(self, node, *now))
        })?;
        let Locked { node, ledger: Ledger { roster, .. }, meters, now, .. } = locked;
        if TELEMETRY {
            meters.of(turn.agent()).queued.note(now.uptime().saturating_sub(provisions.queued_at));
        }
        let task = turn.is_continuation().then(|| node.task(turn.topic(), *now)).flatten();
        let present = || Arc::clone(&roster.berth(turn.agent()).crew);
        let crew = task.map_or_else(present, |task| roster.crew_for(&task));
        Some(Turn { hub: Arc::clone(self), crew, turn, provisions })
    }
}
