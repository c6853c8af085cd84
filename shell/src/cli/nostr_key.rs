//! `mote nostr-key`

use std::io::Write;
use std::path::Path;

use super::new_file;
use crate::bridge::nostr::Key;
use crate::client::CallError;
use crate::config::{Secret, SetupError, read_text};

pub(super) fn run(path: &Path) -> Result<(), CallError> {
    if path.symlink_metadata().is_err() {
        new_file::create(path, new_file::PRIVATE, &format!("{}\n", Secret::random()?.expose()))?;
        log::info!("wrote a new secret key to {}", path.display());
    }
    let key = Secret::new(&read_text(path).map_err(SetupError)?).and_then(|text| Key::parse(&text));
    let key = key.map_err(|fault| SetupError(format!("{} {fault}", path.display())))?;
    Ok(writeln!(std::io::stdout(), "{}\n{}", key.public.npub(), key.public.hex())?)
}
