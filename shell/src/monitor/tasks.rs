//! Which tasks the status page shows.

use std::time::Duration;

use a2a_mote_core::node::Summary;

use crate::hub::{Locked, Principal, TaskRecord};

/// The most tasks of each sort.
const MAX_SHOWN: usize = 20;

pub(super) struct Row {
    pub(super) record: TaskRecord,
    /// Known for a task that has ended only while the journal has it.
    pub(super) took: Option<Duration>,
}

pub(super) struct Overview {
    pub(super) running: Vec<Row>,
    pub(super) waiting: Vec<Row>,
    pub(super) recent: Vec<Row>,
}

impl Overview {
    /// Of one principal's tasks, or else of everyone's.
    pub(super) fn new(locked: &Locked, only: Option<Principal>) -> Self {
        let Locked { node, ledger, journal, now, .. } = locked;
        let is_shown =
            |caller, subject| only.is_none_or(|own| own == Principal { caller, subject });
        let is_visible =
            |task: &Summary| is_shown(task.caller, node.subject_of(task).unwrap_or_default());
        let timed = |record: TaskRecord| Row { took: Some(record.task.age), record };
        let open = |task| timed(TaskRecord::new(task, ledger.asker(&task)));

        let (mut waiting, mut ended) = (Latest::default(), Latest::default());
        for (order, task) in
            node.settled_of(only.map(|own| (own.caller, own.subject)), MAX_SHOWN, *now)
        {
            if task.state.is_terminal() { &mut ended } else { &mut waiting }.offer(order, task);
        }
        let noted =
            || journal.recent.iter().filter(|record| is_shown(record.task.caller, record.subject));
        // The journal starts empty, and forgets; the store has what ended before.
        let earlier = ended.tasks().filter(|task| !noted().any(|record| record.task.is(task)));
        let earlier = earlier.map(|task| Row { record: TaskRecord::new(task, None), took: None });
        Self {
            running: node.active(*now).filter(is_visible).take(MAX_SHOWN).map(open).collect(),
            waiting: waiting.tasks().map(open).collect(),
            recent: noted().cloned().map(timed).chain(earlier).take(MAX_SHOWN).collect(),
        }
    }
}

/// The tasks that changed last, the latest first.
#[derive(Default)]
struct Latest(Vec<(u64, Summary)>);

impl Latest {
    fn offer(&mut self, order: u64, task: Summary) {
        self.0.insert(self.0.partition_point(|&(other, _)| other > order), (order, task));
        self.0.truncate(MAX_SHOWN);
    }

    fn tasks(self) -> impl Iterator<Item = Summary> {
        self.0.into_iter().map(|(_, task)| task)
    }
}
