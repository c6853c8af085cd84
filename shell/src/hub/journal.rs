//! The tasks that have ended lately: for the log, the status page, the metrics and `on_finish`.

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use a2a_mote_core::model::{AgentId, Subject, TaskState};
use a2a_mote_core::node::{Now, Origin, Reply, Summary};
use tokio::sync::Notify;

use super::Tasks;
use crate::base::features::TELEMETRY;
use crate::base::{Budget, Permit};

pub(crate) const ENDINGS: [TaskState; 4] =
    [TaskState::Completed, TaskState::Failed, TaskState::Canceled, TaskState::Rejected];

const AGENTS_OWN_FAILURE: &str = "see the task's status message";

const MAX_RECENT: usize = 256;
/// How many tasks may wait for their `on_finish`. Each is pinned meanwhile.
const MAX_UNHOOKED: usize = 64;

#[derive(Clone)]
pub(crate) struct TaskRecord {
    pub(crate) task: Summary,
    /// Known once it has ended. The task may be evicted while this is kept.
    pub(crate) subject: Subject,
    /// The agent that delegated it.
    pub(crate) asker: Option<Box<str>>,
    /// Why it failed, in words that are fit for the log.
    pub(crate) reason: Option<Cow<'static, str>>,
    /// The task may be evicted before it is logged.
    pub(crate) origin: Option<Box<Origin>>,
}

impl TaskRecord {
    pub(crate) fn new(task: Summary, asker: Option<Box<str>>) -> Self {
        Self { task, subject: Subject::NONE, asker, reason: None, origin: None }
    }
}

pub(crate) struct Journal {
    /// Newest first.
    pub(crate) recent: VecDeque<TaskRecord>,
    /// Why the turn that is being ended failed. Its task is the next to be noted.
    pub(super) turn_failure: Option<String>,
    /// How many have ended since the log was last written.
    pub(crate) unlogged: usize,
    /// By agent, and by place in [`ENDINGS`].
    pub(crate) counts: BTreeMap<(u16, usize), u64>,
    /// The agents that have an `on_finish`.
    pub(super) hooked: Vec<AgentId>,
    pub(crate) unhooked: VecDeque<(Summary, Reply, Permit)>,
    hook_places: Arc<Budget>,
    /// Those, and the one that is running.
    pub(crate) hooks_pending: usize,
    pub(crate) hooks_skipped: u64,
    pub(crate) to_log: Arc<Notify>,
    pub(crate) to_hook: Arc<Notify>,
}

impl Journal {
    pub(super) fn new(callers: usize, hooked: Vec<AgentId>) -> Self {
        Self {
            recent: VecDeque::new(),
            turn_failure: None,
            unlogged: 0,
            counts: BTreeMap::new(),
            hooked,
            unhooked: VecDeque::new(),
            hook_places: Budget::new(MAX_UNHOOKED, callers),
            hooks_pending: 0,
            hooks_skipped: 0,
            to_log: Arc::default(),
            to_hook: Arc::default(),
        }
    }

    /// Of all agents, by place in [`ENDINGS`].
    pub(crate) fn totals(&self) -> [u64; ENDINGS.len()] {
        let mut totals = [0; _];
        self.counts.iter().for_each(|(&(_, ending), count)| totals[ending] += count);
        totals
    }

    pub(super) fn note(&mut self, mut record: TaskRecord, node: &mut Tasks, now: Now) {
        let task = record.task;
        if task.state == TaskState::Failed {
            let by_node = || node.why_failed(&task).unwrap_or(AGENTS_OWN_FAILURE).into();
            record.reason = Some(self.turn_failure.take().map_or_else(by_node, Cow::Owned));
        }
        if TELEMETRY && let Some(origin) = node.origin(&task) {
            record.origin = Some(Box::new(origin));
            node.note_ending(&task);
        }
        let ending = ENDINGS.iter().position(|&ending| ending == task.state).unwrap_or(0);
        *self.counts.entry((task.agent.0, ending)).or_default() += 1;
        self.recent.truncate(MAX_RECENT - 1);
        self.recent.push_front(record);
        self.unlogged += 1;
        if self.unlogged == 1 {
            self.to_log.notify_one();
        }
        if !self.hooked.contains(&task.agent) {
            return;
        }
        let place = self.hook_places.try_one(task.caller);
        match place.and_then(|place| Some((task, node.open_task(&task, now)?, place))) {
            Some(unhooked) => {
                self.unhooked.push_back(unhooked);
                self.hooks_pending += 1;
            }
            None => self.hooks_skipped += 1,
        }
        self.to_hook.notify_one();
    }
}
