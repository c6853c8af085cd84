//! `mote acp`

use std::sync::Arc;
use std::time::Duration;

use super::target::Target;
use crate::bridge::acp::{self, References, Settings};
use crate::client::{CallError, Cause};
use crate::config::{Config, Peer};

/// Less would flood the host.
const SHORTEST_KEEP_ALIVE: Duration = Duration::from_millis(50);

// Stdout is the protocol's, so there is no format to choose.
#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "Unlike other commands, this reads a config only if one is named.")]
#[command(mut_arg("output", |arg| arg.hide(true)), mut_arg("verbose", |arg| arg.hide(true)))]
pub(super) struct Args {
    #[command(flatten)]
    references: References,

    /// How often the host is shown that a turn goes on
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = humantime::parse_duration)]
    keep_alive: Duration,

    #[command(flatten)]
    target: Target,
}

pub(super) async fn run(args: Args, config: &Config) -> Result<(), CallError> {
    let peer = args.target.peer_or(Peer::default(), config)?;
    if peer.reference.is_none() && peer.endpoint.is_none() {
        return Err(CallError::new(Cause::Usage, "name the agent with -a"));
    }
    let settings = Settings {
        peer,
        connector: Arc::clone(&config.outbound),
        references: args.references,
        keep_alive: args.keep_alive.max(SHORTEST_KEEP_ALIVE),
        poll_interval: args.target.poll_interval(),
        turn_limit: args.target.timeout,
    };
    Ok(acp::run(settings).await?)
}
