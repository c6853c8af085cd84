//! A file that gets its name only when it is whole, so that half of one cannot pass for it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

/// How many numbered names are tried before giving up.
const MAX_NAMESAKES: u32 = 1000;

/// Dropping it removes it. A process that is killed leaves `NAME.part`.
pub(super) struct PartialFile {
    pub(super) file: File,
    path: Option<PathBuf>,
}

impl PartialFile {
    pub(super) fn create(folder: &Path, name: &str) -> io::Result<Self> {
        let (path, file) = create(folder, &format!("{name}.part"))?;
        Ok(Self { file, path: Some(path) })
    }

    /// Returns its path, which has a number if the name was taken.
    pub(super) fn finish(mut self, folder: &Path, name: &str) -> io::Result<PathBuf> {
        // A rename replaces whatever is there, so an empty file claims the name first.
        let (whole, _) = create(folder, name)?;
        let renamed = self.path.iter().try_for_each(|partial| fs::rename(partial, &whole));
        renamed.inspect_err(|_| _ = fs::remove_file(&whole))?;
        self.path = None;
        Ok(whole)
    }
}

impl Drop for PartialFile {
    fn drop(&mut self) {
        self.path.iter().for_each(|path| _ = fs::remove_file(path));
    }
}

/// Never opens what is there already, be it a file or a link.
fn create(folder: &Path, name: &str) -> io::Result<(PathBuf, File)> {
    let (stem, extension) = name.split_at(name.rfind('.').unwrap_or(name.len()));
    for number in 1..=MAX_NAMESAKES {
        let path = folder.join(if number == 1 {
            name.to_owned()
        } else {
            format!("{stem}-{number}{extension}")
        });
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            created => return Ok((path, created?)),
        }
    }
    Err(io::Error::other(format!("it already has {MAX_NAMESAKES} files called {name}")))
}
