//! Small text files, however an editor saved them.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::SetupError;

/// The largest config, card, token or key file.
pub(crate) const MAX_FILE: u64 = 1024 * 1024;

pub(crate) enum FileError {
    Unreadable(PathBuf, io::Error),
    TooLarge(PathBuf),
    NotText(PathBuf),
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(path, error) => write!(f, "cannot read {}: {error}", path.display()),
            Self::TooLarge(path) => {
                write!(f, "{} is larger than the limit of {MAX_FILE} bytes", path.display())
            }
            Self::NotText(path) => {
                write!(f, "{} is not UTF-8 text; save it as UTF-8", path.display())
            }
        }
    }
}

impl From<FileError> for SetupError {
    fn from(error: FileError) -> Self {
        Self::new(error)
    }
}

/// Reads a UTF-8 file, less the byte order mark and carriage returns that some editors add.
pub(crate) fn read_text(path: &Path) -> Result<String, FileError> {
    read_as_saved(path).map(|text| tidy(&text))
}

pub(crate) fn tidy(text: &str) -> String {
    text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n")
}

pub(crate) fn read_as_saved(path: &Path) -> Result<String, FileError> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_FILE + 1).read_to_end(&mut bytes));
    if read.map_err(|error| FileError::Unreadable(path.into(), error))? as u64 > MAX_FILE {
        return Err(FileError::TooLarge(path.into()));
    }
    // UTF-16 without a mark passes for UTF-8, but for its zero bytes.
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    text.ok_or_else(|| FileError::NotText(path.into()))
}
