//! `mote peers`

mod add;
mod probe;
mod replace;
mod show;

use std::path::Path;

use probe::Row;

use super::target::Format;
use crate::client::{CallError, Cause, Reference};
use crate::config::{Config, SetupError};
use crate::discovery::{Found, browse};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    command: Option<Command>,

    /// Ask the local network for agents, even if the config does not enable discovery
    #[arg(long)]
    discover: bool,

    /// The format of stdout
    #[arg(
        short,
        long,
        global = true,
        value_name = "FORMAT",
        env = "A2ACLI_OUTPUT",
        default_value = "text"
    )]
    output: Format,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Write a peer into the config, so that it can be called by name
    Add(add::Args),
}

impl Args {
    pub(super) fn is_json(&self) -> bool {
        self.output == Format::Json
    }
}

/// `path` is where the config is, or would be.
pub(super) async fn run(
    args: Args,
    path: &Path,
    load: &dyn Fn() -> Result<Config, SetupError>,
) -> Result<(), CallError> {
    if let Some(Command::Add(peer)) = &args.command {
        // An agent must not widen what it may call.
        Config::delegated().transpose()?.iter().try_for_each(refuse_in_agent)?;
        return add::run(peer, path, args.is_json());
    }
    let config = load()?;
    let mut rows: Vec<_> =
        config.peers.iter().map(|(name, peer)| Row::configured(name, peer)).collect();
    let discovers = args.discover || config.server.discovery;
    if discovers {
        refuse_in_agent(&config)?;
        let found = browse().await.map_err(|error| {
            CallError::new(Cause::Local, format_args!("cannot ask the network by mDNS: {error}"))
        })?;
        let new = found.into_iter().filter(|found| !is_configured(found, &config));
        rows.extend(new.map(Row::discovered));
    }
    probe::all(&mut rows, &config.outbound).await;
    if args.is_json() {
        return Ok(show::json(&rows)?);
    }
    show::table(&rows)?;
    show::advise(&rows, discovers);
    Ok(())
}

fn refuse_in_agent(config: &Config) -> Result<(), SetupError> {
    config.allow_stranger().map_err(SetupError)
}

fn is_configured(found: &Found, config: &Config) -> bool {
    config.peers.values().any(|peer| {
        matches!(&peer.reference, Some(Reference::Url(url)) if url.origin == found.url.origin
            && url.path().trim_end_matches('/') == found.url.path().trim_end_matches('/'))
    })
}
