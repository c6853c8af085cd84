//! Opening the file: privately, alone, and only if it is ours and whole.

use std::fs::{DirBuilder, File, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode};

use crate::base::SetupError;

/// One kind of file.
pub(crate) struct Schema {
    /// SQLite's `application_id`.
    pub(crate) id: i32,
    /// The newest that is known. Whoever opens an older file migrates it.
    pub(crate) version: i32,
    /// Makes version 1.
    pub(crate) sql: &'static str,
}

/// An exclusive lock is held until the file is closed, and needs no shared memory. A full sync of
/// the log makes a commit survive a power cut. The cache is 512 KiB. The log is cut back to 2 MiB.
/// What is deleted is wiped from the pages that are written anyway.
const SETTINGS: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA secure_delete = FAST;
    PRAGMA journal_size_limit = 2097152;
";
/// A commit writes whole pages, so a new file has small ones.
const BEFORE_READING: &str =
    "PRAGMA locking_mode = EXCLUSIVE; PRAGMA page_size = 1024; PRAGMA cache_size = -512;";
/// The log is emptied into the file once it is this long.
const LOG_BYTES: i32 = 1024 * 1024;

const SET_ASIDE: &str = "it has been left as it is; restore a copy, or move it away to start empty";

/// Why a file cannot be used.
pub(crate) enum Unusable {
    Io(io::Error),
    Sqlite(rusqlite::Error),
    Foreign,
    Newer { version: i32, known: i32 },
    Damaged,
    DamagedRow(i64),
    Overfull,
}

impl From<rusqlite::Error> for Unusable {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl Unusable {
    pub(crate) fn of(self, path: &Path) -> SetupError {
        let why = match self {
            Self::Io(error) => format!("cannot be opened: {error}"),
            Self::Sqlite(error) => match error.sqlite_error_code() {
                Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
                    "another process has it open; stop that one, or use another state_dir".to_owned()
                }
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                    format!("it is damaged ({error}); {SET_ASIDE}")
                }
                _ => error.to_string(),
            },
            Self::Foreign => format!("it is not mote's database; {SET_ASIDE}"),
            Self::Newer { version, known } => format!(
                "it has schema version {version}, from a newer mote, and this one knows {known}; upgrade mote"
            ),
            Self::Damaged => format!("it is damaged; {SET_ASIDE}"),
            Self::DamagedRow(row) => format!("the task in row {row} is damaged; {SET_ASIDE}"),
            Self::Overfull => "it holds more than limits.store and limits.tasks allow; raise them again, or move it away to start empty".to_owned(),
        };
        SetupError::new(format_args!("{}: {why}", path.display()))
    }
}

pub(crate) fn open(folder: &Path, path: &Path, schema: &Schema) -> Result<Connection, Unusable> {
    let Schema { id, version: known, sql } = *schema;
    create_private(folder, path).map_err(Unusable::Io)?;
    let database = Connection::open(path)?;
    database.busy_timeout(Duration::ZERO)?;
    database.execute_batch(BEFORE_READING)?;

    let number = |sql| database.query_row(sql, [], |row| row.get::<_, i32>(0));
    let (application, version) = (number("PRAGMA application_id")?, number("PRAGMA user_version")?);
    let is_new = application == 0 && number("SELECT count(*) FROM sqlite_schema")? == 0;
    if !is_new && application != id {
        return Err(Unusable::Foreign);
    }
    if !is_new && !(1..=known).contains(&version) {
        return Err(Unusable::Newer { version, known });
    }
    let verdict: String = database.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if verdict != "ok" {
        return Err(Unusable::Damaged);
    }

    let schema = format!("{sql} PRAGMA application_id = {id}; PRAGMA user_version = 1;");
    // Even with nothing to write, this takes the lock.
    let schema = if is_new { &schema } else { "" };
    let log_pages = LOG_BYTES / number("PRAGMA page_size")?.max(1);
    database.execute_batch(&format!(
        "{SETTINGS} PRAGMA wal_autocheckpoint = {log_pages}; BEGIN EXCLUSIVE; {schema} COMMIT;"
    ))?;
    Ok(database)
}

/// SQLite gives its log the file's own permissions.
fn create_private(folder: &Path, path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    match File::options().write(true).create_new(true).mode(0o600).open(path) {
        // Opening it here would be unsafe: closing any descriptor drops a process's locks on a file.
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            std::fs::set_permissions(path, Permissions::from_mode(0o600))
        }
        created => created.and_then(|_| File::open(folder)?.sync_all()),
    }
}
