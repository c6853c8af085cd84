//! The node as async code sees it: one door, one lock, the budgets, and the wakers of those who wait.
//!
//! The lock is taken only around closures, which cannot await.

mod admission;
mod agent;
mod berth;
mod caller;
mod cards;
mod ceiling;
mod clock;
mod crew;
mod delegation;
mod directory;
mod door;
mod environment;
mod files;
mod fleet;
mod journal;
#[cfg_attr(not(feature = "oauth"), path = "jwt/absent.rs")]
pub(crate) mod jwt;
pub(crate) mod lasting;
mod lifecycle;
mod limits;
mod lineup;
mod local;
mod meters;
mod part;
mod principal;
mod processes;
mod profile;
mod provisions;
mod reader;
mod reasons;
mod refusals;
mod room;
mod roster;
mod runner;
mod running;
mod slices;
mod standstill;
mod streaming;
mod throttle;
mod tracing;
mod turn;
mod typed;
mod waiters;
mod window;

use std::future::poll_fn;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Poll, Waker};
use std::thread::Thread;
use std::time::Duration;

use a2a_mote_core::model::CallerId;
use a2a_mote_core::node::{Delivery, Node, Now, Summary};
pub(crate) use admission::{Admission, REMOVED, STOPPING, Served};
pub use agent::Agent;
pub(crate) use agent::{Blueprint, BufferUse, Needs, ProcessUse, Reach};
pub(crate) use caller::{Caller, CallerKind, KEYS as CALLER_KEYS};
pub(crate) use ceiling::Ceiling;
use clock::Clock;
pub(crate) use crew::{Crew, Origin, Recruit, Retainer};
pub(crate) use delegation::PEER_SKILLS_MEMORY;
pub(crate) use delegation::{Chain, Credential, DELEGATION_URI, Loan, Mandate, NEEDS_APPROVAL};
use delegation::{Ledger, Loans};
pub(crate) use directory::{Access, Directory, SPARE_AGENTS, SPARE_CALLERS};
pub(crate) use door::{Denied, Visitor};
pub(crate) use fleet::{Device, FLEET, FleetCall, FleetGateway, Piece, Relayed};
use journal::Journal;
pub(crate) use journal::{ENDINGS, TaskRecord};
pub(crate) use lifecycle::{StopDelay, wait_until};
pub(crate) use limits::Limits;
pub(crate) use lineup::Lineup;
use meters::Meters;
pub(crate) use meters::{AgentMeters, BUCKET_MILLIS, Histogram, Tokens};
pub(crate) use part::{
    Change, Document, GzippedFile, NodePart, Outline, Page, PageRequest, Plug, ReadAgent, ReadPart,
    RunLoop, WebApp,
};
pub(crate) use principal::Principal;
use processes::Processes;
pub(crate) use profile::{Profile, RelayedSkills};
pub(crate) use reader::Reader;
pub(crate) use reasons::{Embedded, reason_for_log};
use refusals::Refusals;
pub(crate) use roster::Roster;
pub(crate) use runner::Runner;
use running::RunningParts;
pub(crate) use running::{Payload, Post, PostRoute, RunningPart, Upload};
pub(crate) use streaming::StreamShape;
pub(crate) use throttle::{network, stand_in};
use tokio::sync::{Notify, SetOnce};
pub use turn::{Input, Turn};
pub(crate) use typed::{CallReader, OwnedSkill, SkillSource, TypedSkills};
use waiters::Waiters;
use window::Window;

use crate::base::features::TELEMETRY;
use crate::base::{Allowance, Budget, Buffers, Permit, Purpose, Size, lock};
use crate::client::Peers;

/// The timer looks again this often at most, to find tasks that finished while it slept.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
const SHORTEST_SLEEP: Duration = Duration::from_millis(100);

/// How many requests the agents' processes may have in progress, all together.
pub(crate) const MAX_CHILD_REQUESTS: usize = 32;

/// Connections out that belong to no turn: cancels on their way to a peer, and reading its card.
const SIDE_CONNECTIONS: usize = 8;

/// The core's node, in memory that the shell has taken for it.
pub(crate) type Tasks = Node<Box<[u8]>>;

/// All that a hub is made of. Nothing in it has touched the network or the disk.
pub(crate) struct Plan {
    pub(crate) node: Tasks,
    pub(crate) directory: Directory,
    pub(crate) roster: Roster,
    pub(crate) peers: Peers,
    pub(crate) limits: Limits,
    pub(crate) ceiling: Ceiling,
    pub(crate) hidden_env: Vec<String>,
}

/// Where the node takes connections.
#[derive(Clone)]
pub(crate) struct Listening {
    pub(crate) address: SocketAddr,
    pub(crate) tls: bool,
    /// Without a final slash.
    pub(crate) public_url: Option<String>,
}

pub(crate) struct Hub {
    state: Mutex<Locked>,
    // A reload replaces these three.
    directory: Mutex<Arc<Directory>>,
    peers: Mutex<Arc<Peers>>,
    roster: Mutex<Arc<Roster>>,
    pub(crate) limits: Limits,
    pub(crate) ceiling: Size,
    /// The variables that commands are kept from seeing.
    pub(crate) hidden_env: Vec<String>,
    pub(crate) refusals: Refusals,
    pub(crate) parts: RunningParts,
    /// Set once the node is bound.
    pub(crate) listening: OnceLock<Listening>,
    /// The URL at which an agent's process delegates, if any may.
    pub(crate) gateway: OnceLock<String>,
    /// The way to the agents of other machines, if this node is a gateway to them.
    pub(crate) fleet: Mutex<Option<Arc<dyn FleetGateway>>>,
    loans: Loans,

    /// How many callers have shares: those that there were at start.
    sharing: usize,
    /// Every body in flight, and every message that an agent holds.
    pub(crate) buffers: Buffers,
    /// The right of one chain to hold more of them than its caller's share.
    beyond_share: Arc<Budget>,
    /// Callers' requests in progress. Those wait for the next, so each is a budget of its own.
    requests: Arc<Budget>,
    child_requests: Arc<Budget>,
    side_connections: Arc<Budget>,
    processes: Processes,

    /// Tells the serving thread that turns which were held back may start.
    startable: Arc<Notify>,
    stop_delays: StopDelay,
    /// Set when the node takes no more work.
    pub(crate) draining: SetOnce<()>,
    /// Set after the drain, for processes that outlast their turns.
    pub(crate) closing: SetOnce<()>,
}

pub(crate) struct Locked {
    pub(crate) node: Tasks,
    pub(crate) now: Now,
    pub(crate) journal: Journal,
    pub(crate) ledger: Ledger,
    pub(crate) meters: Meters,
    clock: Clock,
    waiters: Waiters,
    /// Who waits for a notification to post, and until what uptime.
    poster: Option<(Waker, Duration)>,
    /// The thread that saves tasks.
    saver: Option<Thread>,
    window: Window,
}

impl Hub {
    pub(crate) fn new(plan: Plan) -> Arc<Self> {
        let Plan { node, directory, roster, peers, limits, ceiling, hidden_env } = plan;
        peers.connector.pool.set_room(ceiling.outgoing);
        let (sharing, roster, mut clock) =
            (directory.callers.len(), Arc::new(roster), Clock::new());
        let locked = Locked {
            node,
            now: clock.now(),
            clock,
            journal: Journal::new(sharing, roster.hooked()),
            ledger: Ledger::new(Arc::clone(&roster), limits.delegations, sharing),
            meters: Meters::default(),
            waiters: Waiters::default(),
            poster: None,
            saver: None,
            window: Window::new(),
        };
        Arc::new(Self {
            state: Mutex::new(locked),
            directory: Mutex::new(Arc::new(directory)),
            peers: Mutex::new(Arc::new(peers)),
            roster: Mutex::new(roster),
            limits,
            ceiling: ceiling.total(),
            hidden_env,
            refusals: Refusals::default(),
            parts: RunningParts::default(),
            listening: OnceLock::new(),
            gateway: OnceLock::new(),
            fleet: Mutex::default(),
            loans: Loans::default(),
            sharing,
            buffers: Buffers::new(limits.buffers.0, sharing),
            beyond_share: Budget::new(1, sharing),
            requests: Budget::new(limits.connections, sharing),
            child_requests: Budget::new(MAX_CHILD_REQUESTS, sharing),
            side_connections: Budget::new(SIDE_CONNECTIONS, sharing),
            processes: Processes::new(Budget::new(limits.processes.get().into(), sharing)),
            startable: Arc::default(),
            stop_delays: StopDelay::default(),
            draining: SetOnce::new(),
            closing: SetOnce::new(),
        })
    }

    pub(crate) fn directory(&self) -> Arc<Directory> {
        Arc::clone(&lock(&self.directory))
    }

    pub(crate) fn peers(&self) -> Arc<Peers> {
        Arc::clone(&lock(&self.peers))
    }

    /// So much of something, in the callers' shares.
    pub(crate) fn shared(&self, total: usize) -> Arc<Budget> {
        Budget::new(total, self.sharing)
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
        self.allowance_for(caller, Purpose::default())
    }

    fn allowance_for(&self, caller: CallerId, purpose: Purpose) -> Allowance {
        self.buffers.allowance(caller, self.limits.request.0, purpose)
    }

    /// A place for a connection out that belongs to no turn. It waits for as long as it is polled.
    pub(crate) async fn side_connection(&self, caller: CallerId) -> Permit {
        let mut permit = self.side_connections.permit(caller);
        permit.wait_for(1).await;
        permit
    }

    /// What an agent has kept with a task. Empty if there is nothing.
    pub(crate) fn note_of(&self, task: &Summary) -> Vec<u8> {
        let mut note = Vec::new();
        self.locked(|it| it.node.copy_note(task, &mut |bytes| note.extend_from_slice(bytes)));
        note
    }

    /// How much of each budget is in use, by its name.
    pub(crate) fn in_use(&self) -> [(&'static str, usize); 7] {
        let roster = self.roster();
        let places = roster.berths.iter().filter_map(|berth| berth.places.as_ref());
        [
            ("buffers", self.buffers.budget.held()),
            ("requests", self.requests.held()),
            ("child_requests", self.child_requests.held()),
            ("shared_turns", places.map(|places| places.held()).sum()),
            ("processes", self.processes.slots.held()),
            ("delegations", self.locked(|locked| locked.ledger.places.held())),
            ("side_connections", self.side_connections.held()),
        ]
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

    pub(crate) fn saved_by(&self, saver: Thread) {
        self.with(|locked| locked.saver = Some(saver));
    }

    pub(crate) fn note_startable(&self) {
        self.startable.notify_one();
    }

    /// Starts turns as their messages reach the disk and slots and buffers come free, for as long as it is polled.
    async fn start_held_turns(self: &Arc<Self>) {
        loop {
            self.startable.notified().await;
            // A turn starts at the time that was last read.
            self.with(|_| ());
            self.dispatch();
        }
    }

    /// Drops finished tasks when they are due, for as long as it is polled.
    async fn keep_time(&self) {
        let longest = self.limits.keep_finished.0.clamp(SHORTEST_SLEEP, LONGEST_SLEEP);
        loop {
            let sleep = self.with(|locked| {
                locked.node.expire(locked.now);
                locked
                    .node
                    .next_deadline()
                    .map_or(longest, |due| due.saturating_sub(locked.clock.uptime()).min(longest))
            });
            tokio::time::sleep(sleep).await;
        }
    }
}

impl Locked {
    fn change<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let result = work(self);
        while let Some(task) = self.node.poll_finished(self.now) {
            let subject = self.node.subject_of(&task).unwrap_or_default();
            let record = TaskRecord { subject, ..TaskRecord::new(task, self.ledger.asker(&task)) };
            self.ledger.close(&task);
            if TELEMETRY {
                self.meters.of(task.agent).tasks.note(task.age);
            }
            self.journal.note(record, &mut self.node, self.now);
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
