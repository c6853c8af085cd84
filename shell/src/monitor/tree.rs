//! `/status/task?agent=NAME&id=ID`: the tree of delegations that a task is in.

use a2a_mote_core::model::{AgentId, CallerId};
use a2a_mote_core::node::{Relative, Summary};
use percent_encoding::percent_decode_str;

use crate::base::{Json, List, Shown, Verbatim, WINDOW, json};
use crate::hub::{Directory, Document, Hub, Locked, PageRequest, Principal};

/// With what surrounds them, the rows fit the window that every connection has.
const MAX_ROWS_LEN: usize = WINDOW - 128;

const UNNAMED: &str = "name the task: /status/task?agent=NAME&id=ID";
const NOT_FOUND: &str = "this caller has no task of that id with that agent";

pub(super) fn page(hub: &Hub, PageRequest { asker, query }: PageRequest<'_>) -> Document {
    let (Some(agent), Some(id)) = (parameter(query, "agent"), parameter(query, "id")) else {
        return Document::error(400, "INVALID_ARGUMENT", UNNAMED);
    };
    let known = hub.directory();
    let found = hub.with(|locked| {
        let task = find(locked, &known, asker?, &agent, &id)?;
        let Locked { node, now, .. } = locked;
        let tree = node.tree(&task, *now);
        Some((tree, node.origin(&tree.root), Vec::from_iter(node.relatives(&tree, *now))))
    });
    let Some((tree, origin, tasks)) = found else {
        return Document::error(404, "NOT_FOUND", NOT_FOUND);
    };
    // A reload may have added an agent meanwhile.
    let (directory, mut len) = (&hub.directory(), 0);
    let rows = Vec::from_iter(tasks.iter().map(|task| row(task, directory)).take_while(|row| {
        len += row.len() + ",".len();
        len <= MAX_ROWS_LEN
    }));
    let page = json!({
        "trace": Shown(directory.traceparent(&tree.root, origin.as_ref()).trace),
        "tasks": List(rows.iter().map(Verbatim)),
        "isCut": tree.is_cut || rows.len() < tasks.len(),
    });
    Document::json(200, page.to_json())
}

fn parameter(query: &str, name: &str) -> Option<String> {
    let value = query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))?;
    Some(percent_decode_str(value).decode_utf8_lossy().into_owned())
}

/// Two callers may have chosen the same id, so an operator's own task comes first.
fn find(
    Locked { node, now, .. }: &Locked,
    directory: &Directory,
    Principal { caller, subject }: Principal,
    agent: &str,
    id: &str,
) -> Option<Summary> {
    let agent = directory.agents.iter().position(|it| it.name == agent)?;
    let agent = AgentId(agent.try_into().ok()?);
    let others = if super::sees_all(directory, caller) { directory.callers.len() } else { 0 };
    let others = (0..=u16::MAX).map(CallerId).take(others).map(|other| (other, None));
    let mut owners = std::iter::once((caller, Some(subject))).chain(others);
    owners.find_map(|(caller, subject)| node.find_task(caller, subject, agent, id.into(), *now))
}

fn row(task: &Relative, directory: &Directory) -> String {
    let row = json!({
        "id": Shown(task.id()),
        "agent": &directory.profile(task.agent).name,
        "parent"?: task.parent().map(Shown),
        "state": Shown(task.state),
        "startMs": task.began.as_millis(),
        "ms"?: task.took.map(|took| took.as_millis()),
    });
    row.to_json()
}
