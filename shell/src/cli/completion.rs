//! `mote completion`

use std::io::Write;

use clap::CommandFactory;

use super::{Cli, CommandError, Invocation, Run};

#[derive(clap::Args)]
pub(super) struct Args {
    shell: clap_complete::Shell,
}

impl Run for Args {
    async fn run(self, _: &Invocation<'_>) -> Result<(), CommandError> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "mote", &mut script);
        Ok(std::io::stdout().write_all(&script)?)
    }
}
