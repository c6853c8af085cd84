//! What follows a task's end: its line in the log, and its agent's `on_finish`.

use std::sync::Arc;
use std::time::Duration;

use super::Live;
use crate::agents::run_hook;
use crate::hub::{Noted, Reader};

/// Lines are written this often at most, so that a flood of tasks cannot become a flood of writes.
const LOG_PAUSE: Duration = Duration::from_millis(100);

/// Logs tasks as they end, for as long as it is polled.
pub(super) async fn keep_log(live: &Live) {
    let ended = live.get().hub.with(|locked| Arc::clone(&locked.journal.to_log));
    loop {
        ended.notified().await;
        write_log(live);
        tokio::time::sleep(LOG_PAUSE).await;
    }
}

pub(super) fn write_log(live: &Live) {
    let shared = live.get();
    let (count, tasks) = shared.hub.with(|locked| {
        let count = std::mem::take(&mut locked.journal.unlogged);
        (count, locked.journal.recent.iter().take(count).cloned().collect::<Vec<_>>())
    });
    if count > tasks.len() {
        log::info!("{} tasks ended too fast to be logged", count - tasks.len());
    }
    for Noted { task, asker } in tasks.iter().rev() {
        let asker = asker.as_ref().map(|asker| format!(" asker={asker}")).unwrap_or_default();
        let (caller, agent) =
            (shared.directory.caller_name(task.caller), &shared.directory.profile(task.agent).name);
        log::info!(
            "task={} caller={caller}{asker} agent={agent} state={} ms={}",
            task.id(),
            task.state,
            task.age.as_millis()
        );
    }
}

/// Runs `on_finish` for one task at a time, for as long as it is polled.
pub(super) async fn run_hooks(live: &Live) {
    let hub = Arc::clone(&live.get().hub);
    let ended = hub.with(|locked| Arc::clone(&locked.journal.to_hook));
    loop {
        let (next, skipped) = hub.with(|locked| {
            (locked.journal.unhooked.pop_front(), std::mem::take(&mut locked.journal.hooks_skipped))
        });
        if skipped > 0 {
            log::warn!("on_finish is too slow, and was skipped for {skipped} tasks");
        }
        let Some((task, json)) = next else {
            ended.notified().await;
            continue;
        };
        let (shared, json) = (live.get(), Reader::new(&hub, json));
        if let Some(hook) = &shared.directory.profile(task.agent).on_finish
            && let Err(error) = run_hook(hook, json).await
        {
            log::warn!("{}: for task {}: {error}", hook.name, task.id());
        }
        hub.with(|locked| locked.journal.hooks_pending -= 1);
    }
}
