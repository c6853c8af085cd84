//! The hub and its parts in paused time, with tiny limits, several callers and every kind of agent.
//!
//! It asserts that every task ends, that nothing waits while nothing works, that the budgets return
//! to zero, and that a polite caller is always served. `SEEDS=100..5000` runs other seeds.

#![expect(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod approvals;
mod broker;
mod callers;
mod chains;
mod commands;
mod floods;
mod hosts;
mod mcp;
mod multiplexed;
mod reloads;
mod requesters;
#[cfg(feature = "oauth")]
mod subjects;
mod world;

use std::sync::Arc;
use std::time::Duration;

use a2a_mote_core::model::CallerId;
use callers::Caller;
use fastrand::Rng;
use tokio::task::JoinSet;
use tokio::time::sleep;
use world::World;

use super::Server;
use crate::base::{SetupError, lock};
use crate::hub::{Hub, NodePart, RunLoop};

const SEEDS: std::ops::Range<u64> = 0..25;

/// Shorter than any patience with which the node gets out of a deadlock by failing a task.
const LONGEST_STALL: Duration = Duration::from_secs(3);
/// Longer than a notification is retried, and than a lasting process is kept.
const AFTERMATH: Duration = Duration::from_hours(2);

const LEAVES: [&str; 11] =
    ["echo", "text", "typed", "file", "filter", "lines", "chat", "remote", "acp", "mcp", "far_mcp"];
const DELEGATING: [&str; 4] = ["boss", "foreman", "lead", "writer"];

const AGENTS: [&str; 15] = [
    "echo = { echo = true, on_finish = 'hook'",
    "text = { exec = 'text'",
    "typed = { exec = 'text', input = { type = 'string' }",
    "file = { exec = 'file', output = 'image/png'",
    "filter = { exec = 'filter', output = 'image/png'",
    "lines = { exec = 'lines', io = 'json'",
    "chat = { chat = MODEL",
    "remote = { remote = 'peer'",
    "acp = { acp = 'acp', idle = '1s'",
    "mcp = { mcp = 'mcp', idle = '1s'",
    "far_mcp = { mcp = 'https://mcp.example', idle = '1s'",
    "boss = { exec = 'text', delegates = ['foreman', 'lead', 'text']",
    "foreman = { exec = 'text', delegates = ['text', 'boss', 'acp', 'file']",
    "lead = { chat = MODEL, delegates = ['writer', 'peer', 'foreman', 'far_mcp']",
    "writer = { chat = MODEL, delegates = ['text', 'lead', 'chat', 'lines', 'mcp']",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Load {
    /// Bursts to every kind of agent, with messages that a chain can hold.
    Mixed,
    /// The same with ample buffers, so that chains run side by side and compete for processes.
    Roomy,
    /// Many callers, each with a chain that is a little beyond its share and asks for a large file.
    Crowd,
    /// Chains that may never fit.
    Outsized,
    /// Approvals, photos, webhooks and bad calls, beside the bursts of `Mixed`.
    Household,
    /// Calls through a broker that drops connections and repeats requests.
    Brokered,
    /// Calls by gRPC, whose replies are held in the buffers until they are read.
    Multiplexed,
    /// Subjects of one caller, forged tokens, and an issuer that rotates its key and goes silent.
    #[cfg(feature = "oauth")]
    Subjects,
}

/// A greedy caller's. They are too seldom for their work to hide a stall.
const TRIGGERS: &str = "[triggers]
    leaf = { agent = 'text', every = '11s', text = 'order 900 50 0 ', caller = 'c1' }
    chain = { agent = 'lead', every = '22s', text = 'order 20 50 0 ', caller = 'c1' }";

#[derive(Clone, Copy, Debug)]
struct Setup {
    load: Load,
    callers: u16,
    /// Whether there is enough of everything for each caller to be sure of some.
    has_shares: bool,
    request: usize,
}

impl Setup {
    fn config(self, rng: &mut Rng) -> String {
        let (callers, request) = (usize::from(self.callers), self.request);
        let mut enough =
            |least| if self.has_shares { least + rng.usize(..3) } else { rng.usize(1..4) };
        // A lasting process stays on the share of whoever started it.
        let (processes, buffers) =
            (enough(4 * callers), request * if self.load == Load::Roomy { 64 } else { 2 });
        let mut config = format!(
            "peers.peer.url = 'https://peer.example'\n\
             limits = {{ request = {request}, buffers = {buffers}, store = '32 MiB', tasks = 400, \
             processes = {processes}, connections = {}, reload = '1 GiB' }}\n",
            2 * callers * enough(1),
        );
        for caller in 0..callers {
            config += &format!("callers.c{caller}.token = 't{caller}'\n");
        }
        let (more, triggers) = match self.load {
            Load::Mixed => (&[][..], TRIGGERS),
            Load::Roomy => (&[][..], ""),
            #[cfg(feature = "oauth")]
            Load::Subjects => {
                config += subjects::CONFIG;
                (&[][..], "")
            }
            Load::Crowd | Load::Outsized => (&chains::AGENTS[..], ""),
            Load::Household => (&approvals::AGENTS[..], floods::TRIGGERS),
            Load::Multiplexed => {
                config += multiplexed::CONFIG;
                (&[][..], "")
            }
            Load::Brokered => {
                config += &requesters::config(callers);
                (&requesters::AGENTS[..], "")
            }
        };
        let model = |kib| {
            format!("{{ url = 'https://model.example', model = 'm', conversation = '{kib} KiB' }}")
        };
        for agent in AGENTS.iter().chain(more) {
            let agent = agent.replace("MODEL", &model(16)).replace("LONG_WINDED", &model(64));
            let concurrency = enough(if callers == 2 { 2 } else { 2 * callers });
            config += &format!("agents.{agent}, timeout = '2h', concurrency = {concurrency} }}\n");
        }
        if cfg!(feature = "triggers") {
            config += triggers;
        }
        config
    }
}

/// Holds tasks back as `state_dir` does.
struct SlowDisk(Arc<World>);

impl NodePart for SlowDisk {
    fn saves_tasks(&self) -> bool {
        true
    }

    fn start(self: Box<Self>, hub: &Arc<Hub>) -> Result<RunLoop, SetupError> {
        let hub = Arc::clone(hub);
        Ok(Box::pin(async move {
            loop {
                let saves =
                    hub.with(|it| Vec::from_iter(std::iter::from_fn(|| it.node.poll_save())));
                if saves.is_empty() {
                    sleep(Duration::from_millis(40)).await;
                    continue;
                }
                self.0.work(5).await;
                hub.with(|it| saves.into_iter().for_each(|save| it.node.end_save(save, true)));
                hub.note_startable();
            }
        }))
    }
}

/// Says which seed has failed.
struct Report(String);

impl Drop for Report {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("{}", self.0);
        }
    }
}

async fn simulate(seed: u64, load: Load) {
    let (mut rng, world) = (Rng::with_seed(seed), World::new(seed));
    let callers = rng.u16(if load == Load::Crowd { 8..17 } else { 2..4 });
    // A crowd's chains need two commands each.
    let has_shares = rng.bool() || load == Load::Crowd;
    let setup = Setup { load, callers, has_shares, request: 128 * 1024 };
    let text = setup.config(&mut rng);
    let _report = Report(format!("seed {seed}: {setup:?}\n{text}"));
    let mut config = reloads::read(&text);
    if rng.u8(..4) == 0 {
        config.parts.push(Box::new(SlowDisk(Arc::clone(&world))));
    }
    commands::set_up(&world);
    let server = Server::builder(config).listen("127.0.0.1:0").bind().await.unwrap();
    let hub = Arc::clone(&server.reloader().hub);
    hosts::set_up(&world, &server.reloader().http);
    world.hub.set(Arc::downgrade(&hub)).unwrap();

    let mut callers = JoinSet::new();
    for id in (0..setup.callers).map(CallerId) {
        let caller = Caller { hub: Arc::clone(&hub), world: Arc::clone(&world), id, setup };
        match (load, id.0) {
            (Load::Crowd, _) => callers.spawn(caller.join_crowd(rng.fork())),
            (Load::Brokered, 0) => {
                let broker = Arc::clone(&world.broker);
                callers.spawn(broker.keep_dropping(requesters::AGENT, rng.fork()));
                callers.spawn(caller.request_politely(rng.fork()))
            }
            (Load::Brokered, _) => callers.spawn(caller.request_greedily(rng.fork())),
            (Load::Multiplexed, 0) => callers.spawn(caller.multiplex_politely(rng.fork())),
            (Load::Multiplexed, _) => callers.spawn(caller.multiplex_greedily(rng.fork())),
            (_, 0) => callers.spawn(caller.be_polite(rng.fork())),
            (Load::Mixed | Load::Roomy, _) => callers.spawn(caller.be_greedy(rng.fork())),
            #[cfg(feature = "oauth")]
            (Load::Subjects, 1) => callers.spawn(caller.share_among_subjects(rng.fork())),
            #[cfg(feature = "oauth")]
            (Load::Subjects, _) => callers.spawn(caller.be_greedy(rng.fork())),
            (Load::Outsized, _) => callers.spawn(caller.send_outsized(rng.fork())),
            (Load::Household, _) => {
                if rng.bool() {
                    callers.spawn(caller.clone().be_greedy(rng.fork()));
                }
                callers.spawn(caller.clone().flood(rng.fork()));
                callers.spawn(caller.run_errands(rng.fork()))
            }
        };
    }
    if seed % 2 == 1 {
        callers.spawn(reloads::keep_changing(server.reloader(), text, rng.fork()));
    }
    server.run_until(watch(&hub, &world, callers)).await;
}

async fn watch(hub: &Hub, world: &World, mut callers: JoinSet<()>) {
    let active = || hub.with(|it| Vec::from_iter(it.node.active(it.now)));
    while !callers.is_empty() || !active().is_empty() {
        sleep(LONGEST_STALL / 6).await;
        std::iter::from_fn(|| callers.try_join_next()).for_each(Result::unwrap);
        if active().is_empty() {
            world.note_progress();
        } else if world.idle_for() > LONGEST_STALL {
            let name = |agent| hub.profile(agent).name.clone();
            let stuck = Vec::from_iter(
                active().into_iter().map(|it| (it.caller.0, name(it.agent), it.state)),
            );
            panic!("nothing works, yet these wait: {stuck:?}, holding {:?}", hub.in_use());
        }
    }
    assert_eq!(*lock(&world.faults), [""; 0]);
    let is_clear = || {
        hub.in_use().iter().all(|&(_, held)| held == 0)
            && hub.with(|it| it.node.health().turns == 0)
    };
    for _ in 0..AFTERMATH.as_secs() {
        approvals::cancel_unanswered(hub);
        if is_clear() {
            return;
        }
        sleep(Duration::from_secs(1)).await;
    }
    panic!("still held: {:?}", hub.in_use());
}

fn simulate_each_seed(load: Load) {
    let range = |text: String| {
        text.split_once("..").map(|(from, to)| from.parse().unwrap()..to.parse().unwrap())
    };
    for seed in std::env::var("SEEDS").ok().and_then(range).unwrap_or(SEEDS) {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().start_paused(true).build();
        runtime.unwrap().block_on(simulate(seed, load));
    }
}

#[test]
fn every_task_ends_nothing_stalls_and_a_polite_caller_is_served() {
    simulate_each_seed(Load::Mixed);
}

#[test]
fn every_task_ends_when_only_processes_are_short() {
    simulate_each_seed(Load::Roomy);
}

#[test]
fn a_crowd_of_chains_beyond_their_shares_all_complete() {
    simulate_each_seed(Load::Crowd);
}

#[test]
fn chains_that_can_never_fit_say_so_without_a_stall() {
    simulate_each_seed(Load::Outsized);
}

#[test]
fn only_a_yes_runs_a_call_and_photos_and_floods_stall_nothing() {
    simulate_each_seed(Load::Household);
}

#[test]
fn nothing_runs_twice_or_is_lost_through_a_broker_that_drops_and_repeats() {
    simulate_each_seed(Load::Brokered);
}

#[cfg(feature = "grpc")]
#[test]
fn unread_replies_over_grpc_stall_no_other_caller() {
    simulate_each_seed(Load::Multiplexed);
}

#[cfg(feature = "oauth")]
#[test]
fn subjects_see_only_their_own_and_neither_forgers_nor_a_silent_issuer_hold_them_up() {
    simulate_each_seed(Load::Subjects);
}
