//! `mote nostr-key`

use std::io::Write;
use std::path::PathBuf;

use super::new_file;
use super::{CommandError, Invocation, Run};
use crate::base::{Secret, SetupError, read_text};
use crate::bridge::nostr::Key;

#[derive(clap::Args)]
pub(super) struct Args {
    file: PathBuf,
}

impl Run for Args {
    async fn run(self, _: &Invocation<'_>) -> Result<(), CommandError> {
        let path = &self.file;
        if path.symlink_metadata().is_err() {
            new_file::create(
                path,
                new_file::PRIVATE,
                &format!("{}\n", Secret::random()?.expose()),
            )?;
            log::info!("wrote a new secret key to {}", path.display());
        }
        let key = Secret::new(&read_text(path).map_err(SetupError::from)?)
            .and_then(|text| Key::parse(&text));
        let key =
            key.map_err(|fault| SetupError::new(format_args!("{} {fault}", path.display())))?;
        Ok(writeln!(std::io::stdout(), "{}\n{}", key.public.npub(), key.public.hex())?)
    }
}
