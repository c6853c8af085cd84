//! Restoring the node from the database, at start. It holds one message or artifact at a time.

use a2a_mote_core::json::Value;
use a2a_mote_core::model::{CallerId, Error, ErrorKind, Event, Webhook};
use a2a_mote_core::node::{Changes, Restoring, Saved};
use a2a_mote_core::wire::{Version, read_event, read_webhook};
use rusqlite::MAIN_DB;
use rusqlite::blob::Blob;

use super::database::Unusable;
use super::file::{PieceKey, TaskFile};
use super::places::{Place, Places, Series};
use super::snapshot::{self, Span};
use crate::base::{Budget, Buffer, WINDOW};
use crate::hub::{Directory, Hub, Principal};

/// How many times the store's size one line may be. A task has half of the store at most.
const LONGEST_LINE: usize = 2;

type Loaded<T = ()> = Result<T, Unusable>;

/// A row, less its `task`.
struct Head {
    saved: Saved,
    webhooks: String,
    note: Option<String>,
}

struct Loader<'a> {
    file: &'a TaskFile,
    hub: &'a Hub,
    budget: std::sync::Arc<Budget>,
}

pub(super) fn all(file: &TaskFile, hub: &Hub) -> Loaded<Places> {
    let loader = Loader { file, hub, budget: Budget::new(usize::MAX / 2, 1) };
    let (mut places, mut strays, directory) = (Places::default(), 0, hub.directory());
    let rows = loader.in_order()?;
    for &(row, last_piece) in &rows {
        places.last_row = places.last_row.max(row);
        let Some(head) = loader.head(row, &directory)? else {
            strays += 1;
            continue;
        };
        let restored = match last_piece {
            Some(last) => loader.restore_changes(&head, last),
            None => loader.restore_whole(&head, row),
        };
        let changes = restored.map_err(|why| {
            if matches!(why, Unusable::Damaged) { Unusable::DamagedRow(row) } else { why }
        })?;
        let series = last_piece.map(|last| Series { next_key: last.next(), changes });
        *places.get(changes.place()) =
            Place { row, has_row: true, generation: changes.generation(), series };
    }
    if file.is_current {
        loader.find_litter(rows.iter().filter_map(|row| row.1).collect(), &mut places)?;
    }
    hub.with(|locked| locked.node.fail_active(locked.now));
    if strays > 0 {
        log::warn!(
            "{strays} saved tasks belong to callers or agents that are not in the config; they stay in the file, unserved"
        );
    }
    Ok(places)
}

impl Loader<'_> {
    /// Sorting only the numbers keeps the tasks themselves out of SQLite's memory.
    fn in_order(&self) -> rusqlite::Result<Vec<(i64, Option<PieceKey>)>> {
        let last_piece = if self.file.is_current { "last_piece" } else { "NULL" };
        let sql = format!("SELECT rowid, {last_piece} FROM tasks ORDER BY sequence");
        let read =
            |row: &rusqlite::Row<'_>| Ok((row.get(0)?, row.get::<_, Option<_>>(1)?.map(PieceKey)));
        self.file.database.prepare(&sql)?.query_map([], read)?.collect()
    }

    /// Pieces that no row names are from a save that was cut short, or from a row that someone deleted.
    fn find_litter(
        &self,
        mut last_pieces: Vec<PieceKey>,
        places: &mut Places,
    ) -> rusqlite::Result<()> {
        last_pieces.sort_unstable();
        let database = &self.file.database;
        places.last_key =
            database.query_row("SELECT coalesce(max(key), 0) FROM pieces", [], |row| row.get(0))?;
        let mut any_within = database.prepare("SELECT 1 FROM pieces WHERE key BETWEEN ? AND ?")?;
        let starts = [PieceKey(0)].into_iter().chain(last_pieces.iter().map(|last| last.next()));
        let ends =
            last_pieces.iter().map(|last| last.first_of_series().0 - 1).chain([places.last_key]);
        for (start, end) in starts.zip(ends) {
            if any_within.exists([start.0, end])? {
                places.discard(start..=PieceKey(end));
            }
        }
        Ok(())
    }

    fn head(&self, row: i64, directory: &Directory) -> rusqlite::Result<Option<Head>> {
        let note = if self.file.is_current { "note" } else { "NULL" };
        let sql = format!(
            "SELECT caller, agent, sequence, named_context, direct, webhooks, {note} FROM tasks WHERE rowid = ?"
        );
        self.file.database.prepare_cached(&sql)?.query_row([row], |row| {
            // Their numbers may differ from the last run's, so the file has their names.
            let (caller, agent): (String, String) = (row.get(0)?, row.get(1)?);
            let (Some(Principal { caller, subject }), Some(agent)) =
                (directory.find_principal(&caller), directory.find_agent(&agent))
            else {
                return Ok(None);
            };
            let mut saved = Saved::new(caller, agent, row.get::<_, i64>(2)?.unsigned_abs());
            (saved.subject, saved.named_context, saved.direct) =
                (subject, row.get(3)?, row.get(4)?);
            Ok(Some(Head { saved, webhooks: row.get(5)?, note: row.get(6)? }))
        })
    }

    fn restore_changes(&self, head: &Head, last: PieceKey) -> Loaded<Changes> {
        let (sql, first) = ("SELECT bytes FROM pieces WHERE key = ?", last.first_of_series());
        let mut select = self.file.database.prepare_cached(sql)?;
        let mut piece = |key: i64| match select.query_row([key], |row| row.get::<_, Vec<u8>>(0)) {
            Err(rusqlite::Error::QueryReturnedNoRows) => Err(Unusable::Damaged),
            bytes => Ok(bytes?),
        };
        let start = piece(first.0)?;
        let ids = start.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
        let (mut task, mut line) = (begin(head, ids)?, self.buffer());
        for key in first.0..=last.0 {
            let bytes = if key == first.0 { start[ids.len()..].to_vec() } else { piece(key)? };
            for stretch in bytes.split_inclusive(|&byte| byte == b'\n') {
                extend(&mut line, stretch)?;
                if stretch.ends_with(b"\n") {
                    self.apply(&mut task, &std::mem::replace(&mut line, self.buffer()))?;
                }
            }
        }
        if line.is_empty() { self.end(task, head) } else { Err(Unusable::Damaged) }
    }

    fn restore_whole(&self, head: &Head, row: i64) -> Loaded<Changes> {
        let blob = &self.file.database.blob_open(MAIN_DB, "tasks", "task", row, true)?;
        let members = snapshot::members(blob)?;
        let mut ids = self.wrap(r#"{"task":{"id":"#, blob, members.id, r#","contextId":"#)?;
        extend(&mut ids, &self.wrap("", blob, members.context, r#","status":{}}}"#)?)?;
        let mut task = begin(head, &ids)?;
        let mut add =
            |before, span, after| self.apply(&mut task, &self.wrap(before, blob, span, after)?);
        snapshot::items(blob, members.history, &mut |span| add(r#"{"message":"#, span, "}"))?;
        if !members.metadata.is_empty() {
            add(r#"{"task":{"status":{},"metadata":"#, members.metadata, "}}")?;
        }
        snapshot::items(blob, members.artifacts, &mut |span| {
            add(r#"{"artifactUpdate":{"artifact":"#, span, "}}")
        })?;
        add(r#"{"statusUpdate":{"status":"#, members.status, "}}")?;
        self.end(task, head)
    }

    /// Some of a blob, as the line of the change that would have brought it.
    fn wrap(&self, before: &str, blob: &Blob<'_>, span: Span, after: &str) -> Loaded<Buffer> {
        let (mut line, mut window) = (self.buffer(), vec![0; span.len().min(WINDOW)]);
        extend(&mut line, before.as_bytes())?;
        for from in span.clone().step_by(WINDOW) {
            let window = &mut window[..(span.end - from).min(WINDOW)];
            blob.read_at_exact(window, from)?;
            extend(&mut line, window)?;
        }
        extend(&mut line, after.as_bytes()).map(|()| line)
    }

    fn buffer(&self) -> Buffer {
        Buffer::new(&self.budget, CallerId(0), self.hub.limits.store.0.saturating_mul(LONGEST_LINE))
    }

    fn apply(&self, task: &mut Restoring<'_>, line: &[u8]) -> Loaded {
        let event = event(line)?;
        self.hub
            .with(|locked| locked.node.restore_event(task, &event, locked.now))
            .map_err(unusable)
    }

    fn end(&self, task: Restoring<'_>, head: &Head) -> Loaded<Changes> {
        fn json(text: &str) -> Loaded<Value<'_>> {
            Value::parse(text.as_bytes()).map_err(|_| Unusable::Damaged)
        }
        let webhooks: Option<Vec<_>> = json(&head.webhooks)?.elements().map(webhook).collect();
        let (webhooks, note) =
            (webhooks.ok_or(Unusable::Damaged)?, head.note.as_deref().map(json).transpose()?);
        self.hub
            .with(|locked| locked.node.end_restore(task, &webhooks, note, locked.now))
            .map_err(unusable)
    }
}

fn begin<'a>(head: &Head, ids: &'a [u8]) -> Loaded<Restoring<'a>> {
    let Event::Task(task) = event(ids)? else { return Err(Unusable::Damaged) };
    Ok(Restoring::new(&head.saved, &task))
}

fn event(line: &[u8]) -> Loaded<Event<'_>> {
    Value::parse(line).ok().and_then(|json| read_event(json).ok()).ok_or(Unusable::Damaged)
}

fn extend(line: &mut Buffer, more: &[u8]) -> Loaded {
    line.try_reserve(line.len() + more.len()).map_err(|_| Unusable::Overfull)?;
    line.extend_reserved(more);
    Ok(())
}

fn unusable(error: Error) -> Unusable {
    if error.kind() == ErrorKind::TooLarge { Unusable::Overfull } else { Unusable::Damaged }
}

fn webhook(json: Value<'_>) -> Option<(Webhook<'_>, Version, bool)> {
    let version = json.get("version")?.as_text()?.as_str()?.parse().ok()?;
    Some((read_webhook(json.get("config")?).ok()?, version, json.get("owed")?.as_bool()?))
}
