//! The node as async code sees it: one lock, the clocks, and the wakers of those who wait.
//!
//! The lock is taken only around closures, which cannot await.

mod budget;
mod buffer;
mod clock;
mod journal;
mod outbound;
mod places;
mod reader;
mod runner;
mod turn;
mod waiters;

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};
use std::thread::Thread;
use std::time::Duration;

use a2a_mote_core::model::{AgentId, CallerId, Error, ErrorKind};
use a2a_mote_core::node::{Delivery, Node, Now};
pub(crate) use budget::{Budget, Permit};
pub(crate) use buffer::{Allowance, Buffer, Sink};
use clock::Clock;
use journal::Journal;
pub(crate) use journal::{ENDINGS, Noted};
pub(crate) use outbound::Outbound;
use places::Places;
pub(crate) use reader::{Reader, WINDOW};
pub(crate) use runner::Runner;
use tokio::sync::Notify;
pub use turn::{Input, Turn};
use waiters::Waiters;

use crate::config::Limits;
use crate::delegation::{Credentials, Ledger, Roster};
use crate::state::Names;

/// The timer looks again this often at most, to find tasks that finished while it slept.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
const SHORTEST_SLEEP: Duration = Duration::from_millis(100);

pub(crate) struct Hub {
    state: Mutex<Locked>,
    agents: Vec<Arc<dyn Runner>>,
    pub(crate) roster: Arc<Roster>,
    pub(crate) credentials: Credentials,
    places: Places,
    /// Every body in flight, and every message that an agent holds.
    pub(crate) buffers: Arc<Budget>,
    /// Requests in progress, in and out.
    pub(crate) requests: Arc<Budget>,
    /// The largest request, which also bounds what an agent may hand over in one piece.
    pub(crate) max_body: usize,
    /// Tells the timer that there may be an earlier deadline.
    deadlines: Notify,
    /// Cloned by each push and remote cancel under way, which a stop should wait for.
    errands: Arc<()>,
    /// Set after the drain, for processes that outlast their turns.
    #[cfg(feature = "acp")]
    pub(crate) closing: tokio::sync::SetOnce<()>,
    outbound: Mutex<Arc<Outbound>>,
    /// What the database knows callers and agents by.
    pub(crate) names: Mutex<Names>,
    /// Tells the serving thread that turns which were held back may start.
    saved: Notify,
}

pub(crate) struct Locked {
    pub(crate) node: Node<Box<[u8]>>,
    pub(crate) now: Now,
    pub(crate) journal: Journal,
    pub(crate) ledger: Ledger,
    clock: Clock,
    waiters: Waiters,
    /// Who waits for a notification to post, and until what uptime.
    poster: Option<(Waker, Duration)>,
    /// The thread that saves tasks.
    saver: Option<Thread>,
    /// Replies are rendered here, and copied out at their true size.
    window: Box<[u8]>,
}

impl Hub {
    pub(crate) fn new(
        node: Node<Box<[u8]>>,
        (agents, roster): (Vec<Arc<dyn Runner>>, Arc<Roster>),
        limits: &Limits,
        names: Names,
        outbound: Outbound,
    ) -> Arc<Self> {
        let callers = names.callers.len();
        let mut clock = Clock::new();
        let locked = Locked {
            node,
            now: clock.now(),
            clock,
            journal: Journal::default(),
            ledger: Ledger::new(Arc::clone(&roster), limits.delegations),
            waiters: Waiters::default(),
            poster: None,
            saver: None,
            window: vec![0; WINDOW].into(),
        };
        Arc::new(Self {
            state: Mutex::new(locked),
            agents,
            roster,
            credentials: Credentials::default(),
            places: Places::new(limits.processes.get().into()),
            buffers: Budget::new(limits.buffers.0, callers),
            requests: Budget::new(limits.connections, callers),
            max_body: limits.request.0,
            deadlines: Notify::new(),
            errands: Arc::default(),
            #[cfg(feature = "acp")]
            closing: tokio::sync::SetOnce::new(),
            outbound: Mutex::new(Arc::new(outbound)),
            names: Mutex::new(names),
            saved: Notify::new(),
        })
    }

    /// Works on the node, then wakes whoever waits on the tasks that changed.
    pub(crate) fn with<R>(&self, work: impl FnOnce(&mut Locked) -> R) -> R {
        let locked = &mut *lock(&self.state);
        locked.now = locked.clock.now();
        locked.change(work)
    }

    /// Works on the node without reading the clock or waking anyone.
    fn locked<R>(&self, work: impl FnOnce(&mut Locked) -> R) -> R {
        work(&mut lock(&self.state))
    }

    pub(crate) fn allowance(&self, caller: CallerId) -> Allowance {
        Allowance { budget: Arc::clone(&self.buffers), caller, limit: self.max_body }
    }

    /// A place for one outgoing connection, on a caller's behalf.
    pub(crate) async fn outgoing(&self, caller: CallerId) -> Result<Permit, Error> {
        let mut permit = self.requests.permit(caller);
        let crowded = Error::new(ErrorKind::Busy, "no connection came free (limits.connections)");
        permit.resize(1, Allowance::PATIENCE).await.then_some(permit).ok_or(crowded)
    }

    /// Hold this while doing something that outlives its task's turn.
    pub(crate) fn errand(&self) -> Arc<()> {
        Arc::clone(&self.errands)
    }

    /// Whether no turn, hook or errand is under way, and no push is due.
    pub(crate) fn is_quiet(&self) -> bool {
        self.with(|Locked { node, now, journal, .. }| {
            let is_due = node.next_delivery().is_some_and(|due| due <= now.uptime());
            node.health().turns == 0
                && journal.hooks_pending == 0
                && !is_due
                && Arc::strong_count(&self.errands) == 1
        })
    }

    pub(crate) fn agent(&self, id: AgentId) -> &Arc<dyn Runner> {
        &self.agents[usize::from(id.0)]
    }

    /// Waits until a push notification is due.
    pub(crate) async fn next_delivery(&self) -> Delivery {
        let mut timer = pin!(tokio::time::sleep(LONGEST_SLEEP));
        poll_fn(|cx| {
            self.with(|locked| {
                locked.poster = None;
                if let Some(delivery) = locked.node.poll_delivery(locked.now) {
                    return Poll::Ready(delivery);
                }
                let due = locked.node.next_delivery();
                locked.poster = Some((cx.waker().clone(), due.unwrap_or(Duration::MAX)));
                if let Some(due) = due {
                    timer.as_mut().reset(
                        tokio::time::Instant::now() + due.saturating_sub(locked.now.uptime()),
                    );
                    if timer.as_mut().poll(cx).is_ready() {
                        cx.waker().wake_by_ref();
                    }
                }
                Poll::Pending
            })
        })
        .await
    }

    #[cfg(feature = "state")]
    pub(crate) fn saved_by(&self, saver: Thread) {
        self.with(|locked| locked.saver = Some(saver));
    }

    #[cfg(feature = "state")]
    pub(crate) fn note_saved(&self) {
        self.saved.notify_one();
    }

    /// Starts turns as their messages reach the disk, for as long as it is polled.
    pub(crate) async fn start_saved_turns(self: &Arc<Self>) {
        loop {
            self.saved.notified().await;
            self.dispatch();
        }
    }

    /// Keeps the node's deadlines, for as long as it is polled.
    pub(crate) async fn keep_time(&self, keep_finished: Duration) {
        let longest = keep_finished.clamp(SHORTEST_SLEEP, LONGEST_SLEEP);
        loop {
            let sleep = self.with(|locked| {
                locked.node.expire(locked.now);
                locked
                    .node
                    .next_deadline()
                    .map_or(longest, |due| due.saturating_sub(locked.clock.uptime()).min(longest))
            });
            // Either way it is time to look again.
            let _ = tokio::time::timeout(sleep, self.deadlines.notified()).await;
        }
    }
}

impl Locked {
    fn change<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let result = work(self);
        while let Some(task) = self.node.poll_finished(self.now) {
            let noted = Noted { task, asker: self.ledger.asker(&task) };
            self.ledger.close(&task);
            self.journal.note(noted, &mut self.node, self.now);
        }
        while let Some(topic) = self.node.poll_changed() {
            self.waiters.wake(topic);
        }
        if let Some(due) = self.node.next_delivery()
            && let Some((poster, _)) = self.poster.take_if(|(_, until)| due < *until)
        {
            poster.wake();
        }
        if let Some(saver) = self.saver.as_ref().filter(|_| self.node.has_unsaved()) {
            saver.unpark();
        }
        result
    }
}

/// A panic in one request must not take every later one down with it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
