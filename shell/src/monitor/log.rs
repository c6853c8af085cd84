//! A line in the log for each task that ends.

use std::fmt::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use crate::base::features::TELEMETRY;
use crate::base::{Printable, TraceParent};
use crate::hub::{Directory, Hub, TaskRecord};

/// Lines are written this often at most, so that a flood of tasks cannot become a flood of writes.
const PAUSE: Duration = Duration::from_millis(100);

/// Dropping it writes what is left.
pub(super) struct TaskLog(pub(super) Arc<Hub>);

impl TaskLog {
    pub(super) async fn keep(self) {
        let ended = self.0.with(|locked| Arc::clone(&locked.journal.to_log));
        loop {
            ended.notified().await;
            self.write();
            tokio::time::sleep(PAUSE).await;
        }
    }

    fn write(&self) {
        let (count, tasks) = self.0.with(|locked| {
            let count = std::mem::take(&mut locked.journal.unlogged);
            (count, locked.journal.recent.iter().take(count).cloned().collect::<Vec<_>>())
        });
        if count > tasks.len() {
            log::info!("{} tasks ended too fast to be logged", count - tasks.len());
        }
        let (directory, mut line) = (self.0.directory(), String::new());
        for record in tasks.iter().rev() {
            line.clear();
            if describe(record, &directory, &mut line).is_ok() {
                log::info!("{line}");
            }
        }
    }
}

fn describe(record: &TaskRecord, directory: &Directory, line: &mut String) -> fmt::Result {
    let TaskRecord { task, asker, reason, origin, .. } = record;
    write!(line, "task={}", task.id())?;
    line.extend([" caller=", directory.caller_name(task.caller)]);
    line.extend(asker.iter().flat_map(|asker| [" asker=", asker]));
    line.extend([" agent=", &directory.profile(task.agent).name]);
    write!(line, " state={} ms={}", task.state, task.age.as_millis() as u64)?;
    // These tie a task to the rest of its request.
    if TELEMETRY {
        let TraceParent { trace, span, .. } = directory.traceparent(task, origin.as_deref());
        write!(line, " trace={trace} span={span}")?;
        if let Some(origin) = origin {
            write!(line, " parent_span={}", TraceParent::from(origin.trace).span)?;
            origin.parent().map_or(Ok(()), |parent| write!(line, " parent={parent}"))?;
        }
    }
    let reason = reason.as_ref().map(|why| Printable(why.replace('"', "'")));
    reason.map_or(Ok(()), |why| write!(line, " reason=\"{why}\""))
}

impl Drop for TaskLog {
    fn drop(&mut self) {
        self.write();
    }
}
