//! The task database's tables, and the room that the file has on its disk.

use std::fs::File;
use std::io;
use std::ops::RangeInclusive;
use std::path::Path;

use rusqlite::{Connection, Result, ffi, params};
use rustix::fs::{FallocateFlags, fallocate, fstatvfs};
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};

use super::database::{self, Schema, Unusable};

/// Its id is "mote", in ASCII.
const SCHEMA: Schema = Schema { id: 0x6d6f_7465, version: 2, sql: include_str!("schema.sql") };
const TO_VERSION_2: &str = concat!(include_str!("version_2.sql"), "PRAGMA user_version = 2;");

/// The file grows by this much at a time, where it can.
const GROWTH: u64 = 64 * 1024;

/// The key of a piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PieceKey(pub(super) i64);

impl PieceKey {
    const COUNT: i64 = u32::MAX as i64;

    pub(super) const fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }

    pub(super) const fn first_of_series(self) -> Self {
        Self(self.0 & !Self::COUNT)
    }

    pub(super) const fn end_of_series(self) -> Self {
        Self(self.0 | Self::COUNT)
    }
}

/// A row of `tasks`.
pub(super) struct Row<'a> {
    pub(super) number: i64,
    pub(super) caller: &'a str,
    pub(super) agent: &'a str,
    pub(super) saved: a2a_mote_core::node::Saved,
    pub(super) webhooks: &'a str,
    pub(super) note: Option<&'a str>,
    pub(super) task: &'a [u8],
    pub(super) last_piece: Option<PieceKey>,
}

pub(super) struct TaskFile {
    pub(super) database: Connection,
    /// After `database`, because closing any descriptor drops a process's locks on a file.
    file: File,
    /// False for a version 1 file, until a commit has migrated it.
    pub(super) is_current: bool,
    page: u64,
}

impl TaskFile {
    pub(super) fn open(folder: &Path, path: &Path) -> std::result::Result<Self, Unusable> {
        let database = database::open(folder, path, &SCHEMA)?;
        let file = File::options().write(true).open(path).map_err(Unusable::Io)?;
        let mut opened = Self { database, file, is_current: false, page: 0 };
        opened.is_current = opened.number("PRAGMA user_version")? == 2;
        opened.page = opened.number("PRAGMA page_size")?;
        Ok(opened)
    }

    fn number(&self, sql: &str) -> Result<u64> {
        self.database.prepare_cached(sql)?.query_row([], |row| row.get(0)).map(i64::unsigned_abs)
    }

    /// Commits all that `write` does, or none of it.
    pub(super) fn transaction(&mut self, write: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        let attempt = || {
            self.database.prepare_cached("BEGIN")?.execute([])?;
            if !self.is_current {
                self.database.execute_batch(TO_VERSION_2)?;
            }
            write(self)?;
            self.take_room(self.number("PRAGMA page_count")? * self.page)?;
            self.database.prepare_cached("COMMIT")?.execute([]).map(drop)
        };
        let outcome = attempt();
        if outcome.is_err() {
            // SQLite may have rolled back by itself. And the log may be what lacked room.
            let _ = self.database.execute_batch("ROLLBACK");
            let _ = self.database.execute_batch("PRAGMA wal_checkpoint(RESTART)");
        }
        self.is_current |= outcome.is_ok();
        outcome
    }

    /// A commit goes to the log alone. If the file could not grow to take it later, the log could
    /// never be emptied, and not even a deletion could be committed. So the file grows first.
    fn take_room(&self, len: u64) -> Result<()> {
        let failed = |error: io::Error| {
            rusqlite::Error::SqliteFailure(
                ffi::Error::new(ffi::SQLITE_FULL),
                Some(error.to_string()),
            )
        };
        let present = self.file.metadata().map_err(failed)?.len();
        let grow_to =
            |len: u64| fallocate(&self.file, FallocateFlags::empty(), present, len - present);
        if len <= present {
            return Ok(());
        }
        match grow_to(len.next_multiple_of(GROWTH)).or_else(|_| grow_to(len)) {
            Ok(()) | Err(Errno::OPNOTSUPP | Errno::NOSYS) => Ok(()),
            Err(error) => Err(failed(error.into())),
        }
    }

    /// Roughly how many more bytes it could take.
    pub(super) fn room(&self) -> u64 {
        let on_disk =
            fstatvfs(&self.file).map_or(0, |disk| disk.f_bavail.saturating_mul(disk.f_frsize));
        let allowed = getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX);
        on_disk
            .min(allowed)
            .saturating_add(self.number("PRAGMA freelist_count").unwrap_or(0) * self.page)
    }

    /// Makes a commit write something, so that its success shows that the disk works.
    pub(super) fn touch(&self) -> Result<()> {
        self.database.pragma_update(None, "user_version", SCHEMA.version)
    }

    pub(super) fn put_row(&self, row: &Row<'_>) -> Result<()> {
        let sql = "REPLACE INTO tasks (rowid, caller, agent, sequence, named_context, direct, webhooks, task, note, last_piece)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let Row { number, caller, agent, saved, webhooks, note, task, last_piece } = row;
        let (sequence, last_piece) = (saved.sequence.cast_signed(), last_piece.map(|key| key.0));
        let values = params![
            number,
            caller,
            agent,
            sequence,
            saved.named_context,
            saved.direct,
            webhooks,
            task,
            note,
            last_piece
        ];
        self.database.prepare_cached(sql)?.execute(values).map(drop)
    }

    pub(super) fn delete_row(&self, number: i64) -> Result<()> {
        self.database
            .prepare_cached("DELETE FROM tasks WHERE rowid = ?")?
            .execute([number])
            .map(drop)
    }

    pub(super) fn put_piece(&self, key: PieceKey, bytes: &[u8]) -> Result<()> {
        self.database
            .prepare_cached("REPLACE INTO pieces VALUES (?, ?)")?
            .execute(params![key.0, bytes])
            .map(drop)
    }

    /// Deletes no more than `most`, and returns how many.
    pub(super) fn delete_pieces(
        &self,
        keys: &RangeInclusive<PieceKey>,
        most: usize,
    ) -> Result<usize> {
        let sql = "DELETE FROM pieces WHERE key IN (SELECT key FROM pieces WHERE key BETWEEN ? AND ? LIMIT ?)";
        self.database.prepare_cached(sql)?.execute([keys.start().0, keys.end().0, most as i64])
    }
}
