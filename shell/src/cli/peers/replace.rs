//! Replacing a file, so that a reader or a power cut finds the old one or the new one, whole.

use std::fs::{self, File, Metadata, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::Path;

use crate::base::SetupError;

/// As `mote init` makes it.
const NEW_MODE: u32 = 0o644;
/// For a copy that is not yet in the old file's group.
const PRIVATE_MODE: u32 = 0o600;

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Keeps the file's owner and mode, and a link to it. `text` runs while no other mote can write.
pub(super) fn replace(
    path: &Path,
    text: impl FnOnce() -> Result<String, SetupError>,
) -> Result<(), SetupError> {
    let cannot = |error| SetupError::new(format!("cannot write {}: {error}", path.display()));
    let target = if path.is_symlink() { path.canonicalize().map_err(cannot)? } else { path.into() };
    let folder = File::open(folder_of(&target)).map_err(cannot)?;
    // A file system without locks is no reason to refuse.
    if let Err(TryLockError::WouldBlock) = folder.try_lock() {
        return Err(cannot(io::Error::other("another program is changing it; try again")));
    }
    let old = writable(&target).map_err(cannot)?;
    let text = text()?;

    let draft = target.with_added_extension("mote-draft");
    // One may be left from a power cut. If it stays, making the new one fails.
    let _ = fs::remove_file(&draft);
    let written = write(&draft, old.as_ref(), &text).and_then(|()| fs::rename(&draft, &target));
    written.inspect_err(|_| drop(fs::remove_file(&draft))).map_err(cannot)?;
    // The change is made, even where a folder cannot be synced.
    let _ = folder.sync_all();
    Ok(())
}

/// None if there is no file. A rename alone would replace a device, or a file that is read-only.
fn writable(path: &Path) -> io::Result<Option<Metadata>> {
    match path.metadata() {
        Ok(old) if old.is_file() => File::options().append(true).open(path).map(|_| Some(old)),
        Ok(_) => Err(io::Error::other("it is not a regular file")),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

fn write(path: &Path, old: Option<&Metadata>, text: &str) -> io::Result<()> {
    let mode = if old.is_some() { PRIVATE_MODE } else { NEW_MODE };
    let mut file = File::options().write(true).create_new(true).mode(mode).open(path)?;
    if let Some(old) = old {
        fchown(&file, Some(old.uid()), Some(old.gid()))?;
        file.set_permissions(old.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.sync_all()
}
