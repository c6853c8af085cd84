//! Files that a command makes, and never overwrites.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use crate::base::SetupError;

/// The mode of a file that holds a secret.
pub(super) const PRIVATE: u32 = 0o600;

/// Writes a new file whole, or leaves none.
pub(super) fn create(path: &Path, mode: u32, text: &str) -> Result<(), SetupError> {
    let opened = File::options().write(true).create_new(true).mode(mode).open(path);
    let written = opened.and_then(|mut file| {
        file.write_all(text.as_bytes())
            .and_then(|()| file.sync_all())
            .inspect_err(|_| discard(path))
    });
    written.map_err(|error| cannot_write(path, &error))
}

/// What a failed run left behind would stop the next.
pub(super) fn discard(path: &Path) {
    // The failure that led here is the one to report.
    let _ = fs::remove_file(path);
}

pub(super) fn cannot_write(path: &Path, error: &io::Error) -> SetupError {
    let path = path.display();
    SetupError::new(match error.kind() {
        io::ErrorKind::AlreadyExists => {
            format!("{path} exists already; move it away to start anew")
        }
        _ => format!("cannot write {path}: {error}"),
    })
}
