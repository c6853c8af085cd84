//! The source that fires `cron` and `every`, and the watch on every trigger's last task.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;

use super::schedule::{Due, Now};
use super::set::Triggers;
use super::trigger::{Cause, Trigger};
use crate::base::lock;
use crate::hub::Hub;

/// How soon a jump of the clock is seen.
const LONGEST_SLEEP: Duration = Duration::from_secs(10);
/// How soon a task's question is seen.
const WATCH: Duration = Duration::from_millis(500);

/// Ends when the node begins to stop.
pub(super) async fn run(triggers: &Triggers, hub: &Arc<Hub>) {
    while !hub.draining.initialized() {
        for trigger in triggers.current().iter() {
            trigger.look(&mut lock(&trigger.record), hub);
            fire_if_due(trigger, hub).await;
            tokio::task::yield_now().await;
        }
        let now = Now::read();
        let wait = |trigger: &Trigger| {
            let record = lock(&trigger.record);
            record.wait(now).into_iter().chain(record.is_watched().then_some(WATCH)).min()
        };
        match triggers.current().iter().filter_map(wait).min() {
            Some(wait) => _ = timeout(wait.min(LONGEST_SLEEP), triggers.changed.notified()).await,
            None => triggers.changed.notified().await,
        }
    }
}

async fn fire_if_due(trigger: &Trigger, hub: &Arc<Hub>) {
    let due = lock(&trigger.record).timetable.as_mut().map(|it| it.poll(Now::read()));
    match due {
        // Nobody has made a request, so a skipped run is not held against the caller's rate.
        Some(Due::Now) if trigger.check_idle(hub).is_ok() => {
            _ = trigger.fire(hub, None, Cause::Clock).await
        }
        Some(Due::Missed) => log::warn!(
            "trigger `{}`: the clock jumped past its time, so it waits for the next",
            trigger.settings.name
        ),
        _ => {}
    }
}
