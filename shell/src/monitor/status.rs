//! `/status`

use super::tasks::{Overview, Row};
use crate::base::{Entries, Json, List, Shown, Verbatim, json, usage};
use crate::hub::{Directory, Document, ENDINGS, Hub, PageRequest, TaskRecord};

pub(super) fn page(hub: &Hub, PageRequest { asker, .. }: PageRequest<'_>) -> Document {
    let directory = &hub.directory();
    let own = asker.filter(|asker| !super::sees_all(directory, asker.caller));
    let only = own.map(|own| own.caller);
    let (health, uptime, finished, Overview { running, waiting, recent }) = hub.with(|it| {
        (it.node.health(), it.now.uptime(), it.journal.totals(), Overview::new(it, own))
    });
    let peers = hub.peers();
    // The others are a peer's agents, which some agent here delegates to.
    let configured = peers.named.iter().filter(|(name, _)| !name.contains('/'));
    let peers =
        configured.map(|(name, peer)| json!({"name": name, "url": super::peers::url(peer)}));
    let usable = directory.published();
    let usable = usable.filter(|&agent| only.is_none_or(|caller| directory.permits(caller, agent)));
    let refusals = hub.refusals.counts().filter(|&(_, count)| count > 0);
    // A part knows only callers, and would show one subject the ids of another's tasks.
    let parts =
        if own.is_none_or(|own| own.subject.is_none()) { hub.parts.all() } else { Vec::new() };
    let of_parts = Vec::from_iter(parts.iter().filter_map(|it| it.status(hub, only)));
    let page = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "uptimeSeconds": uptime.as_secs(),
        "caller"?: asker.map(|asker| directory.caller_name(asker.caller)),
        "peers"?: only.is_none().then_some(List(peers)),
        "agents": List(usable.map(|agent| &directory.profile(agent).name)),
        "running": tasks(&running, directory),
        "waiting": tasks(&waiting, directory),
        "recent": tasks(&recent, directory),
        "finished": Entries(ENDINGS.map(Shown).into_iter().zip(finished)),
        "refusals": Entries(refusals.map(|(status, count)| (Shown(status), count))),
        "tasks": health.tasks,
        "evicted": super::evictions(hub).iter().map(|(_, count)| count).sum::<u64>(),
        "storeBytes": health.bytes,
        "taskLimit": hub.limits.tasks,
        "storeLimitBytes": hub.limits.store.0,
        "residentBytes": usage::resident(),
        "ceilingBytes": hub.ceiling.0,
        "diskFailing": health.disk_failing,
        ..Entries(of_parts.iter().map(|(key, json)| (key, Verbatim(json)))),
    });
    Document::json(200, page.to_json())
}

fn tasks(rows: &[Row], directory: &Directory) -> impl Json {
    List(rows.iter().map(|Row { record: TaskRecord { task, asker, .. }, took }| {
        json!({
            "id": Shown(task.id()),
            "caller": directory.caller_name(task.caller),
            "asker"?: asker.as_deref(),
            "agent": &directory.profile(task.agent).name,
            "state": Shown(task.state),
            "ms"?: took.map(|took| took.as_millis()),
        })
    }))
}
