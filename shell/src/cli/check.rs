//! `mote check`

use std::io::Write;

use super::serve::Args;
use crate::client::CallError;
use crate::config::Config;
use crate::server::Server;

pub(super) fn run(args: &Args, mut config: Config) -> Result<(), CallError> {
    args.apply(&mut config)?;
    let ceiling = Server::builder(config).check()?;
    let mut out = std::io::stdout().lock();
    writeln!(out, "the config is valid\nmemory ceiling: {}", ceiling.total)?;
    for (name, size) in ceiling.parts {
        writeln!(out, "  {name:<12}{:>11}", size.to_string())?;
    }
    Ok(())
}
