//! The thread that writes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use a2a_mote_core::model::Webhook;
use a2a_mote_core::node::{Save, Saved};
use a2a_mote_core::wire::client::write_webhook;
use rusqlite::blob::ZeroBlob;
use rusqlite::{Connection, MAIN_DB, ToSql, params};

use super::load::Rows;
use crate::base::{Json, List, Verbatim, json};
use crate::hub::{Hub, Locked, Reader};

/// The pause before a failing disk is tried again.
const RETRY: Duration = Duration::from_secs(1);

pub(super) struct Writer {
    pub(super) database: Connection,
    pub(super) hub: Arc<Hub>,
    pub(super) rows: Rows,
}

/// What a transaction has taken from the node, each with the row that its place had before.
type Batch = Vec<(Save, Option<i64>)>;

impl Writer {
    pub(super) fn run(&mut self, stop: &AtomicBool) {
        let mut failing = false;
        loop {
            let stopping = stop.load(Ordering::Acquire);
            if self.hub.with(|locked| locked.node.has_unsaved()) {
                let outcome = self.commit();
                match (&outcome, failing) {
                    (Err(error), false) => log::error!(
                        "cannot save tasks, so new work is refused until it can: {error}"
                    ),
                    (Ok(()), true) => log::info!("tasks are being saved again"),
                    _ => {}
                }
                failing = outcome.is_err();
            }
            match (stopping, failing) {
                (true, _) => return,
                (false, true) => std::thread::sleep(RETRY),
                (false, false) => std::thread::park(),
            }
        }
    }

    fn commit(&mut self) -> rusqlite::Result<()> {
        let mut batch = Batch::new();
        let outcome = self.write_all(&mut batch);
        if outcome.is_err() {
            // SQLite may have rolled back by itself.
            let _ = self.database.execute_batch("ROLLBACK");
            batch.iter().rev().for_each(|(save, before)| self.rows[save.place()] = *before);
        }
        self.hub.with(|locked| {
            let untried =
                std::iter::from_fn(|| outcome.is_err().then(|| locked.node.poll_save())?)
                    .collect::<Vec<_>>();
            for save in batch.into_iter().map(|(save, _)| save).chain(untried) {
                locked.node.end_save(save, outcome.is_ok());
            }
        });
        self.hub.note_saved();
        outcome
    }

    /// The queue does run dry: no reply goes out and no turn starts until this is committed.
    fn write_all(&mut self, batch: &mut Batch) -> rusqlite::Result<()> {
        self.database.execute_batch("BEGIN")?;
        while let Some(save) = self.hub.with(|locked| locked.node.poll_save()) {
            let place = save.place();
            self.rows.resize(self.rows.len().max(place + 1), None);
            let before = self.rows[place].take();
            let written = self.replace(before, &save);
            batch.push((save, before));
            self.rows[place] = written?;
        }
        self.database.execute_batch("COMMIT")
    }

    /// Returns the new row. A task that has just been evicted has none, and its place comes again.
    fn replace(&self, before: Option<i64>, save: &Save) -> rusqlite::Result<Option<i64>> {
        if let Some(row) = before {
            self.database.prepare_cached("DELETE FROM tasks WHERE rowid = ?")?.execute([row])?;
        }
        // Two readers of one moment: a large task is measured by one and copied by the other.
        let opened = self.hub.with(|locked| {
            let mut open = || locked.node.open_save(save, locked.now);
            Some((save.task()?, open()?, open()?, webhooks(locked, save)))
        });
        let Some((saved, measure, copy, webhooks)) = opened else { return Ok(None) };
        let (mut measure, mut copy) =
            (Reader::new(&self.hub, measure), Reader::new(&self.hub, copy));
        let Some(first) = measure.ready().next() else { return Ok(None) };
        if measure.is_done() {
            return self.insert(&saved, &webhooks, &&first[..]).map(Some);
        }

        let len = first.len() + measure.ready().map(|window| window.len()).sum::<usize>();
        let row = self.insert(&saved, &webhooks, &ZeroBlob(len as u64))?;
        let (mut blob, mut written) =
            (self.database.blob_open(MAIN_DB, "tasks", "task", row, false)?, 0);
        for window in copy.ready() {
            blob.write_at(&window, written)?;
            written += window.len();
        }
        blob.close().map(|()| Some(row))
    }

    fn insert(&self, saved: &Saved, webhooks: &str, task: &dyn ToSql) -> rusqlite::Result<i64> {
        let directory = self.hub.directory();
        let caller = directory.caller(saved.caller).map_or("", |caller| &caller.name);
        let agent = &directory.profile(saved.agent).name;
        let values = params![
            caller,
            agent,
            saved.sequence.cast_signed(),
            saved.named_context,
            saved.direct,
            webhooks,
            task
        ];
        self.database
            .prepare_cached("INSERT INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?)")?
            .insert(values)
    }
}

fn webhooks(locked: &Locked, save: &Save) -> String {
    let one = |number| {
        let (mut copy, mut config) = (Vec::new(), Vec::new());
        let (version, owed) = locked
            .node
            .copy_saved_webhook(save, number, &mut |bytes| copy.extend_from_slice(bytes))?;
        write_webhook("", &Webhook::from_copy(&copy), &mut |bytes| config.extend_from_slice(bytes));
        Some(json!({"version": version.as_str(), "owed": owed, "config": Verbatim(config)}))
    };
    List((0..).map_while(one)).to_json()
}
