//! The hub and its parts in paused time, with tiny limits, several callers and every kind of agent.
//!
//! It asserts that every task ends, that nothing waits while nothing works, that the budgets return
//! to zero, and that a polite caller is always served. `SEEDS=100..5000` runs other seeds.

#![expect(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod callers;
mod commands;
mod hosts;
mod world;

use std::sync::Arc;
use std::time::Duration;

use a2a_mote_core::model::CallerId;
use callers::Caller;
use fastrand::Rng;
use tokio::task::JoinSet;
use tokio::time::sleep;
use world::World;

use super::{Config, Server};
use crate::base::{SetupError, lock};
use crate::hub::{Hub, NodePart, RunLoop};

const SEEDS: std::ops::Range<u64> = 0..40;

/// Shorter than any patience with which the node gets out of a deadlock by failing a task.
const LONGEST_STALL: Duration = Duration::from_secs(3);
/// Longer than a notification is retried, and than an ACP agent is kept.
const AFTERMATH: Duration = Duration::from_hours(2);

const LEAVES: [&str; 8] = ["echo", "text", "file", "filter", "lines", "chat", "remote", "acp"];
const DELEGATING: [&str; 4] = ["boss", "foreman", "lead", "writer"];

const AGENTS: [&str; 12] = [
    "echo = { echo = true, on_finish = 'hook'",
    "text = { exec = 'text'",
    "file = { exec = 'file', output = 'image/png'",
    "filter = { exec = 'filter', output = 'image/png'",
    "lines = { exec = 'lines', io = 'json'",
    "chat = { chat = MODEL",
    "remote = { remote = 'peer'",
    "acp = { acp = 'acp', idle = '1s'",
    "boss = { exec = 'text', delegates = ['foreman', 'lead', 'text']",
    "foreman = { exec = 'text', delegates = ['text', 'boss', 'acp', 'file']",
    "lead = { chat = MODEL, delegates = ['writer', 'peer', 'foreman']",
    "writer = { chat = MODEL, delegates = ['text', 'lead', 'chat', 'lines']",
];

#[derive(Clone, Copy, Debug)]
struct Setup {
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
        // An ACP agent's process stays on the share of whoever started it.
        let (processes, buffers) = (enough(4 * callers), 2 * request);
        let mut config = format!(
            "peers.peer.url = 'https://peer.example'\n\
             limits = {{ request = {request}, buffers = {buffers}, store = '32 MiB', tasks = 400, \
             processes = {processes}, connections = {} }}\n",
            2 * callers * enough(1),
        );
        for caller in 0..callers {
            config += &format!("callers.c{caller}.token = 't{caller}'\n");
        }
        for agent in AGENTS {
            let agent = agent.replace(
                "MODEL",
                "{ url = 'https://model.example', model = 'm', conversation = '16 KiB' }",
            );
            let concurrency = enough(if callers == 2 { 2 } else { 2 * callers });
            config += &format!("agents.{agent}, timeout = '2h', concurrency = {concurrency} }}\n");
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

async fn simulate(seed: u64) {
    let (mut rng, world) = (Rng::with_seed(seed), World::new());
    let setup = Setup { callers: rng.u16(2..4), has_shares: rng.bool(), request: 128 * 1024 };
    let text = setup.config(&mut rng);
    let _report = Report(format!("seed {seed}: {setup:?}\n{text}"));
    let mut config = Config::parse(&text).unwrap();
    if rng.u8(..4) == 0 {
        config.parts.push(Box::new(SlowDisk(Arc::clone(&world))));
    }
    commands::set_up(&world);
    hosts::set_up(&world);
    let server = Server::builder(config).listen("127.0.0.1:0").bind().await.unwrap();
    let hub = server.reloader().hub;
    world.hub.set(Arc::downgrade(&hub)).unwrap();

    let mut callers = JoinSet::new();
    for id in (0..setup.callers).map(CallerId) {
        let caller = Caller { hub: Arc::clone(&hub), world: Arc::clone(&world), id, setup };
        match id.0 {
            0 => callers.spawn(caller.be_polite(rng.fork())),
            _ => callers.spawn(caller.be_greedy(rng.fork())),
        };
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
            let name = |agent| &hub.roster.profile(agent).name;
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
        if is_clear() {
            return;
        }
        sleep(Duration::from_secs(1)).await;
    }
    panic!("still held: {:?}", hub.in_use());
}

#[test]
fn every_task_ends_nothing_stalls_and_a_polite_caller_is_served() {
    let range = |text: String| {
        text.split_once("..").map(|(from, to)| from.parse().unwrap()..to.parse().unwrap())
    };
    for seed in std::env::var("SEEDS").ok().and_then(range).unwrap_or(SEEDS) {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().start_paused(true).build();
        runtime.unwrap().block_on(simulate(seed));
    }
}
