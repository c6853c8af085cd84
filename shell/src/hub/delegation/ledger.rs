//! The unfinished tasks that came from another agent: who waits for whom.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use a2a_mote_core::model::{AgentId, Error, ErrorKind, TaskState};
use a2a_mote_core::node::{Now, Reply, Summary, Turn};
use a2a_mote_core::wire::Request;
use tokio::sync::Notify;

use super::chain::MAX_WORD;
use super::{Chain, MAX_DEPTH, Mandate, Roster};
use crate::hub::{Hub, Reach, Tasks};

const MAX_ENTRIES: usize = 256;
/// How many root tasks' delegations are counted. The one longest unused is forgotten first.
const MAX_ROOTS: usize = 1024;

/// The most that a ledger holds, with the allocator's overhead.
pub(crate) const LEDGER_MEMORY: usize =
    MAX_ENTRIES * (size_of::<Entry>() + (MAX_DEPTH + 2) * (MAX_WORD + 48)) + MAX_ROOTS * 16;

const FULL: Error =
    Error::new(ErrorKind::Busy, "{} delegated tasks are unfinished already; try again shortly");
const SPENT: Error = Error::new(
    ErrorKind::InvalidParams,
    "delegation refused: this job has used all {} of limits.delegations; answer without delegating",
);
const OVER: Error = Error::new(ErrorKind::Forbidden, "the turn that would delegate is over");

struct Entry {
    task: Summary,
    asker: Asker,
}

struct Asker {
    chain: Arc<Chain>,
    /// None if it is on another node.
    task: Option<Summary>,
}

pub(crate) struct Ledger {
    roster: Arc<Roster>,
    entries: Vec<Entry>,
    /// How many delegations each root task has made here, the latest first.
    spent: VecDeque<(u64, u32)>,
    most_per_root: u32,
    hasher: RandomState,
    /// Tasks that nobody waits for any more, and that are yet to be cancelled.
    orphans: Vec<Summary>,
    orphaned: Arc<Notify>,
}

impl Ledger {
    pub(crate) fn new(roster: Arc<Roster>, most_per_root: u32) -> Self {
        Self {
            roster,
            entries: Vec::new(),
            spent: VecDeque::new(),
            most_per_root,
            hasher: RandomState::new(),
            orphans: Vec::new(),
            orphaned: Arc::default(),
        }
    }

    fn entry(&self, task: &Summary) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.task.is(task))
    }

    /// The agent that asked for a task.
    pub(crate) fn asker(&self, task: &Summary) -> Option<Box<str>> {
        Some(self.roster.shown(self.entry(task)?.asker.chain.hops.last()?).into())
    }

    /// The chain for whatever `task` delegates.
    pub(super) fn onward(&self, task: &Summary) -> Chain {
        // A task's id is not for other nodes to know.
        let root = || format!("{:016x}", self.hasher.hash_one(task.id().to_string()));
        let mut chain = self.entry(task).map_or_else(
            || Chain { root: root(), hops: Vec::new() },
            |entry| Chain::clone(&entry.asker.chain),
        );
        if !matches!(self.roster.profile(task.agent).reach, Reach::Relay(_)) {
            chain.hops.push(self.roster.hop(task.agent));
        }
        chain
    }

    /// Applies a send that an agent of this node makes.
    pub(crate) fn delegate(
        &mut self,
        node: &mut Tasks,
        request: &Request<'_>,
        agent: AgentId,
        mandate: &Mandate,
        now: Now,
    ) -> Result<Reply, Error> {
        if node.state(&mandate.task) != Some(TaskState::Working) {
            return Err(OVER);
        }
        let root = self.hasher.hash_one((mandate.task.caller, &mandate.chain.root));
        let place = self.spent.iter().position(|&(known, _)| known == root);
        let spent = place.map_or(0, |place| self.spent[place].1);
        if spent >= self.most_per_root {
            return Err(SPENT.with_number(self.most_per_root as usize));
        }
        let asker = Asker { chain: Arc::clone(&mandate.chain), task: Some(mandate.task) };
        let reply = self.admit(node, request, agent, asker, now)?;
        self.spent.remove(place.unwrap_or(MAX_ROOTS - 1));
        self.spent.push_front((root, spent + 1));
        Ok(reply)
    }

    /// Applies a send that comes with a chain, from another node.
    pub(crate) fn admit_from_afar(
        &mut self,
        node: &mut Tasks,
        request: &Request<'_>,
        agent: AgentId,
        chain: Chain,
        now: Now,
    ) -> Result<Reply, Error> {
        self.admit(node, request, agent, Asker { chain: chain.into(), task: None }, now)
    }

    fn admit(
        &mut self,
        node: &mut Tasks,
        request: &Request<'_>,
        agent: AgentId,
        asker: Asker,
        now: Now,
    ) -> Result<Reply, Error> {
        asker.chain.admits(&self.roster.hop(agent))?;
        if self.entries.len() >= MAX_ENTRIES {
            // One that waits for input gets its chain again with the answer.
            self.entries.retain(|entry| is_under_way(node, &entry.task));
        }
        if self.entries.len() + self.orphans.len() >= MAX_ENTRIES {
            return Err(FULL.with_number(MAX_ENTRIES));
        }
        let reply = node.handle(request, now)?;
        // A retry may have joined a task that has ended.
        if let Some(task) = node.task(reply.topic(), now).filter(|task| !task.state.is_terminal()) {
            self.entries.retain(|entry| !entry.task.is(&task));
            self.entries.push(Entry { task, asker });
        }
        Ok(reply)
    }

    /// Forgets a task that has ended. What it delegated goes on only if it completed.
    pub(crate) fn close(&mut self, task: &Summary) {
        let own = self.entries.extract_if(.., |entry| entry.task.is(task)).next();
        let grandparent = own.and_then(|entry| entry.asker.task);
        for child in self.entries.iter_mut().filter(|entry| entry.is_child_of(task)) {
            child.asker.task = grandparent;
            if task.state != TaskState::Completed {
                self.orphans.push(child.task);
                self.orphaned.notify_one();
            }
        }
    }

    /// Starts a queued task that might otherwise wait for ever, as when two agents call each other.
    ///
    /// That is when every turn of its agent is itself waiting for a delegate, and is nearer its
    /// root. So the deepest task anywhere can always run, and an agent has at most [`MAX_DEPTH`]
    /// turns beyond its concurrency.
    pub(crate) fn unblock(&self, node: &mut Tasks, now: Now) -> Option<Turn> {
        if self.entries.is_empty() {
            return None;
        }
        let mut queued: Vec<_> = (self.entries.iter())
            .filter(|entry| node.state(&entry.task) == Some(TaskState::Submitted))
            .collect();
        queued.sort_by_key(|entry| (entry.task.agent.0, std::cmp::Reverse(entry.depth())));
        queued.dedup_by_key(|entry| entry.task.agent);
        queued.into_iter().find_map(|deepest| {
            self.is_stuck(deepest, node, now).then(|| node.start_out_of_turn(&deepest.task, now))?
        })
    }

    fn is_stuck(&self, queued: &Entry, node: &Tasks, now: Now) -> bool {
        let agent = queued.task.agent;
        let always_waits = self.roster.profile(agent).peer().is_some();
        let waits = |task: &Summary| {
            let mut children = self.entries.iter().filter(|entry| entry.is_child_of(task));
            always_waits || children.any(|child| is_under_way(node, &child.task))
        };
        let running = node.active(now).take_while(|task| task.state == TaskState::Working);
        let mut running = running.filter(|task| task.agent == agent).peekable();
        running.peek().is_some()
            && running.all(|task| {
                waits(&task) && self.entry(&task).map_or(0, Entry::depth) < queued.depth()
            })
    }
}

impl Hub {
    /// Cancels what cancelled and failed tasks had delegated, for as long as it is polled.
    pub(crate) async fn cancel_orphans(self: &Arc<Self>) {
        let orphaned = self.with(|locked| Arc::clone(&locked.ledger.orphaned));
        loop {
            orphaned.notified().await;
            while let Some(task) = self.with(|locked| locked.ledger.orphans.pop()) {
                if self.with(|locked| locked.node.cancel_task(&task, locked.now)) {
                    self.runner(task.agent).canceled(&task.id().to_string());
                }
            }
            self.dispatch();
        }
    }
}

impl Entry {
    fn depth(&self) -> usize {
        self.asker.chain.hops.len()
    }

    fn is_child_of(&self, task: &Summary) -> bool {
        self.asker.task.is_some_and(|parent| parent.is(task))
    }
}

fn is_under_way(node: &Tasks, task: &Summary) -> bool {
    node.state(task).is_some_and(|state| !state.is_settled())
}
