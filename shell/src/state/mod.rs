//! Tasks in SQLite, so that they outlive the process.
//!
//! The node says what to save and holds back whatever has not been. One thread of its own does all
//! the disk work, and commits together everything that changed while the last commit was syncing.

pub(crate) mod database;
mod load;
mod save;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

use crate::config::SetupError;
use crate::hub::Hub;

/// What SQLite and its thread can use: the page cache, its index of the log, and statements.
pub(crate) const MEMORY: usize = 2 * 1024 * 1024;

/// Its id is "mote", in ASCII.
const SCHEMA: database::Schema =
    database::Schema { id: 0x6d6f_7465, version: 1, sql: include_str!("schema.sql") };

/// What callers and agents are called in the config. Their numbers may differ at the next start.
#[derive(Clone)]
pub(crate) struct Names {
    pub(crate) callers: Vec<String>,
    pub(crate) agents: Vec<String>,
}

/// The open database. Dropping it saves what is left, and closes it.
pub(crate) struct State {
    stop: Arc<AtomicBool>,
    writer: Option<JoinHandle<()>>,
}

impl State {
    /// Restores every task in `folder` to the hub's node, and starts saving its changes.
    pub(crate) fn open(folder: &Path, hub: &Arc<Hub>) -> Result<Self, SetupError> {
        let path = folder.join("mote.db");
        let failed = |why: String| SetupError(format!("{}: {why}", path.display()));
        let database = database::open(folder, &path, &SCHEMA).map_err(failed)?;
        let rows =
            load::all(&database, hub, &crate::hub::lock(&hub.names).clone()).map_err(failed)?;

        let stop = Arc::new(AtomicBool::new(false));
        let mut writer = save::Writer { database, hub: Arc::clone(hub), rows };
        let stopping = Arc::clone(&stop);
        let writer = std::thread::Builder::new()
            .name("mote-state".to_owned())
            .spawn(move || writer.run(&stopping));
        let writer = writer.map_err(|error| failed(error.to_string()))?;
        hub.saved_by(writer.thread().clone());
        Ok(Self { stop, writer: Some(writer) })
    }
}

impl Drop for State {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Release);
        if let Some(writer) = self.writer.take() {
            writer.thread().unpark();
            // A panic there has been reported already.
            let _ = writer.join();
        }
    }
}
