//! `mote check`

use std::io::Write;

use super::{CommandError, Invocation, Run, serve};
use crate::app::Server;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    #[command(flatten)]
    serve: serve::Args,
}

impl Run for Args {
    async fn run(self, invocation: &Invocation<'_>) -> Result<(), CommandError> {
        let ceiling = Server::builder(self.serve.config(&invocation.config)?).check()?;
        let mut out = std::io::stdout().lock();
        writeln!(out, "the config is valid\nmemory ceiling: {}", ceiling.total())?;
        for (name, size) in ceiling.rows() {
            writeln!(out, "  {name:<12}{:>11}", size.to_string())?;
        }
        Ok(())
    }
}
