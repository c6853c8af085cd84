//! `mote serve`

use std::io::Write;

use tokio::signal::unix::{SignalKind, signal};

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

pub(super) async fn run(args: Args, mut config: Config) -> Result<(), SetupError> {
    if args.echo || args.exec.is_some() {
        config.add_root_agent(args.exec)?;
    }
    config.server.allow_anonymous |= args.allow_anonymous;
    config.server.listen = args.listen.unwrap_or(config.server.listen);

    let catch =
        |kind| signal(kind).map_err(|error| SetupError(format!("cannot catch signals: {error}")));
    let (mut terminate, mut interrupt) =
        (catch(SignalKind::terminate())?, catch(SignalKind::interrupt())?);
    // Left to its default, a hang-up would end mote and leave its children running.
    let _hangup = catch(SignalKind::hangup())?;
    let mut quit = catch(SignalKind::quit())?;
    let server = Server::builder(config).bind().await?;
    // Nobody need be reading.
    let _ = writeln!(std::io::stdout(), "{server}");
    server
        .run_until(async {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
                _ = quit.recv() => {}
            }
        })
        .await;
    Ok(())
}
