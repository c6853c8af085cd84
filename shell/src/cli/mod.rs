//! The `mote` command line.

mod serve;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::config::{Config, SetupError};

/// The config that is read when none is named, if it exists.
const DEFAULT_CONFIG: &str = "mote.toml";

/// An A2A (Agent2Agent) node for small machines
#[derive(Parser)]
#[command(name = "mote", version)]
struct Cli {
    /// The config file [default: ./mote.toml, if it exists]
    #[arg(long, global = true, value_name = "FILE", env = "MOTE_CONFIG")]
    config: Option<PathBuf>,

    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve agents over A2A 0.3 and 1.0
    Serve(serve::Args),
}

/// The whole of the `mote` binary. It is not part of the library's interface.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    env_logger::Builder::from_env(env_logger::Env::new().filter_or("MOTE_LOG", "info"))
        .format(|out, record| {
            writeln!(out, "{}: {}", record.level().as_str().to_lowercase(), record.args())
        })
        .init();
    let run = async {
        match cli.command {
            Command::Serve(args) => serve::run(args, cli.config).await,
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| SetupError(format!("cannot start the runtime: {error}")));
    match runtime.and_then(|runtime| runtime.block_on(run)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "error: {error}");
            ExitCode::from(2)
        }
    }
}

fn load_config(named: Option<PathBuf>) -> Result<Config, SetupError> {
    let path = named.or_else(|| Some(PathBuf::from(DEFAULT_CONFIG)).filter(|path| path.exists()));
    path.map_or_else(|| Ok(Config::default()), Config::load)
}
