//! A build without `oauth` has none of its flags.

use crate::base::SetupError;
use crate::client::oauth::Tokens;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Flags {}

impl Flags {
    pub(super) fn tokens(&self, _: bool) -> Result<Option<Tokens>, SetupError> {
        Ok(None)
    }
}
