//! `mote serve`

use std::io::Write;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;

use crate::config::{Config, SetupError};
use crate::server::Server;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Serve a shell command at the root: the message is its stdin, and its stdout is the answer
    #[arg(long, value_name = "COMMAND")]
    exec: Option<String>,

    /// Serve an agent at the root that answers with what it was sent
    #[arg(long, conflicts_with = "exec")]
    echo: bool,

    /// The address to listen on [default: 127.0.0.1:8420]
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,

    /// Let callers without a token run the agents, from any address
    #[arg(long)]
    allow_anonymous: bool,
}

impl Args {
    pub(super) fn apply(&self, config: &mut Config) -> Result<(), SetupError> {
        if self.echo || self.exec.is_some() {
            config.add_root_agent(self.exec.clone())?;
        }
        config.server.allow_anonymous |= self.allow_anonymous;
        if let Some(listen) = &self.listen {
            config.server.listen.clone_from(listen);
        }
        Ok(())
    }
}

/// `load` reads the config: at start, and again at each SIGHUP.
pub(super) async fn run(
    args: Args,
    load: &dyn Fn() -> Result<Config, SetupError>,
) -> Result<(), SetupError> {
    let mut config = load()?;
    args.apply(&mut config)?;

    let catch =
        |kind| signal(kind).map_err(|error| SetupError(format!("cannot catch signals: {error}")));
    let (mut terminate, mut interrupt) =
        (catch(SignalKind::terminate())?, catch(SignalKind::interrupt())?);
    let (mut hangup, mut quit) = (catch(SignalKind::hangup())?, catch(SignalKind::quit())?);
    let server = Server::builder(config).bind().await?;
    // Nobody need be reading.
    let _ = writeln!(std::io::stdout(), "{server}");

    let (live, stop) = (server.live.clone(), Notify::new());
    // The first signal to stop starts the drain, and a second cuts it short.
    let signals = async {
        for _ in 0..2 {
            loop {
                tokio::select! {
                    _ = terminate.recv() => break,
                    _ = interrupt.recv() => break,
                    _ = quit.recv() => return,
                    _ = hangup.recv() => match load().and_then(|config| live.reload(config)) {
                        Ok(()) => log::info!("reloaded the callers, peers and certificates"),
                        Err(error) => log::error!("the config was not reloaded, and the old one stays: {error}"),
                    },
                }
            }
            stop.notify_one();
        }
    };
    tokio::select! {
        () = server.run_until(stop.notified()) => {}
        () = signals => {}
    }
    Ok(())
}
