//! `/status`

use a2a_mote_core::model::CallerId;

use crate::base::{Entries, Json, List, Shown, json, usage};
use crate::hub::{Directory, Document, Hub, Locked, TaskRecord};

/// The most running tasks, and the most recent ones.
const MAX_SHOWN: usize = 20;

pub(super) fn page(hub: &Hub, asker: Option<CallerId>) -> Document {
    let directory = &hub.directory();
    let only = asker.filter(|&id| directory.caller(id).is_some_and(|caller| !caller.operator));
    let visible = |record: &TaskRecord| only.is_none_or(|caller| record.task.caller == caller);
    let (health, running, recent) = hub.with(|Locked { node, ledger, journal, now, .. }| {
        let active = node.active(*now).map(|task| TaskRecord { task, asker: ledger.asker(&task) });
        let recent = journal.recent.iter().filter(|record| visible(record)).take(MAX_SHOWN);
        let running: Vec<_> = active.filter(visible).take(MAX_SHOWN).collect();
        (node.health(), running, recent.cloned().collect::<Vec<_>>())
    });
    let usable = directory.published();
    let usable = usable.filter(|&agent| only.is_none_or(|caller| directory.permits(caller, agent)));
    let refusals = hub.refusals.counts().filter(|&(_, count)| count > 0);
    let page = json!({
        "agents": List(usable.map(|agent| &directory.profile(agent).name)),
        "running": tasks(&running, directory),
        "recent": tasks(&recent, directory),
        "refusals": Entries(refusals.map(|(status, count)| (Shown(status), count))),
        "tasks": health.tasks,
        "evicted": super::evictions(hub).iter().map(|(_, count)| count).sum::<u64>(),
        "storeBytes": health.bytes,
        "residentBytes": usage::resident(),
        "ceilingBytes": hub.ceiling.0,
        "diskFailing": health.disk_failing,
    });
    Document { status: 200, media_type: "application/json", body: page.to_json() }
}

fn tasks(records: &[TaskRecord], directory: &Directory) -> impl Json {
    List(records.iter().map(|TaskRecord { task, asker }| {
        json!({
            "id": Shown(task.id()),
            "caller": directory.caller_name(task.caller),
            "asker"?: asker.as_deref(),
            "agent": &directory.profile(task.agent).name,
            "state": Shown(task.state),
            "ms": task.age.as_millis(),
        })
    }))
}
