//! Restoring the node from the database, at start.

use a2a_mote_core::json::Value;
use a2a_mote_core::model::{ErrorKind, Event, Webhook};
use a2a_mote_core::node::Saved;
use a2a_mote_core::wire::{Version, read_event, read_webhook};
use memmap2::MmapMut;
use rusqlite::{Connection, MAIN_DB};

use super::database::Unusable;
use crate::hub::{Directory, Hub};

/// A larger task is read into pages that go back to the system afterwards.
const LARGEST_ON_HEAP: usize = 64 * 1024;

/// The row that holds each of the node's places, by the place's number.
pub(super) type Rows = Vec<Option<i64>>;

pub(super) fn all(database: &Connection, hub: &Hub) -> Result<Rows, Unusable> {
    let (mut rows, mut strays, directory) = (Rows::new(), 0, hub.directory());
    for row in in_order(database)? {
        let Some((saved, webhooks)) = describe(database, row, &directory)? else {
            strays += 1;
            continue;
        };
        let place = restore(database, row, hub, &saved, &webhooks)?;
        rows.resize(rows.len().max(place + 1), None);
        rows[place] = Some(row);
    }
    hub.with(|locked| locked.node.fail_active(locked.now));
    if strays > 0 {
        log::warn!(
            "{strays} saved tasks belong to callers or agents that are not in the config; they stay in the file, unserved"
        );
    }
    Ok(rows)
}

/// Sorting only the numbers keeps the tasks themselves out of SQLite's memory.
fn in_order(database: &Connection) -> rusqlite::Result<Vec<i64>> {
    database
        .prepare("SELECT rowid FROM tasks ORDER BY sequence")?
        .query_map([], |row| row.get(0))?
        .collect()
}

fn describe(
    database: &Connection,
    row: i64,
    directory: &Directory,
) -> rusqlite::Result<Option<(Saved, String)>> {
    let sql = "SELECT caller, agent, sequence, named_context, direct, webhooks FROM tasks WHERE rowid = ?";
    database.prepare_cached(sql)?.query_row([row], |row| {
        // Their numbers may differ from the last run's, so the file has their names.
        let (caller, agent): (String, String) = (row.get(0)?, row.get(1)?);
        let (Some(caller), Some(agent)) =
            (directory.find_caller(|known| known.name == caller), directory.find_agent(&agent))
        else {
            return Ok(None);
        };
        let mut saved = Saved::new(caller, agent, row.get::<_, i64>(2)?.unsigned_abs());
        (saved.named_context, saved.direct) = (row.get(3)?, row.get(4)?);
        Ok(Some((saved, row.get(5)?)))
    })
}

fn restore(
    database: &Connection,
    row: i64,
    hub: &Hub,
    saved: &Saved,
    webhooks: &str,
) -> Result<usize, Unusable> {
    let blob = database.blob_open(MAIN_DB, "tasks", "task", row, true)?;
    let (mut small, mut large);
    let json: &mut [u8] = if blob.len() <= LARGEST_ON_HEAP {
        small = vec![0; blob.len()];
        &mut small
    } else {
        large = MmapMut::map_anon(blob.len()).map_err(Unusable::Io)?;
        &mut large
    };
    blob.read_at_exact(json, 0)?;

    let damaged = || Unusable::DamagedRow(row);
    let Some(Event::Task(task)) = Value::parse(json).ok().and_then(|json| read_event(json).ok())
    else {
        return Err(damaged());
    };
    let webhooks = Value::parse(webhooks.as_bytes())
        .ok()
        .and_then(|all| all.elements().map(webhook).collect::<Option<Vec<_>>>());
    let webhooks = webhooks.ok_or_else(damaged)?;
    hub.with(|locked| locked.node.restore(saved, &task, &webhooks, locked.now)).map_err(|error| {
        match error.kind() {
            ErrorKind::TooLarge => Unusable::Overfull,
            _ => damaged(),
        }
    })
}

fn webhook(json: Value<'_>) -> Option<(Webhook<'_>, Version, bool)> {
    let version = json.get("version")?.as_text()?.as_str()?.parse().ok()?;
    Some((read_webhook(json.get("config")?).ok()?, version, json.get("owed")?.as_bool()?))
}
