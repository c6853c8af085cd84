//! The `mote` command line. The client commands follow a2a-cli's specification.

#[cfg(feature = "acp")]
mod acp;
#[cfg(feature = "bench")]
mod bench;
mod card;
#[cfg(feature = "setup")]
mod check;
mod download;
mod failure;
#[cfg(feature = "setup")]
mod init;
#[cfg(any(feature = "nostr", feature = "setup"))]
mod new_file;
#[cfg(feature = "nostr")]
mod nostr_key;
mod output;
mod parts;
#[cfg(feature = "discovery")]
mod peers;
mod progress;
mod send;
mod serve;
mod status;
mod target;
mod task;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::client::{CallError, Cause};
use crate::config::{Config, Needs, SetupError};
use crate::net::Allowed;

/// The config that is read when none is named, if it exists.
const DEFAULT_CONFIG: &str = "mote.toml";

/// The threads that may wait on DNS at once.
const BLOCKING_THREADS: usize = 4;

/// An A2A (Agent2Agent) node for small machines
#[derive(Parser)]
#[command(name = "mote", version, disable_version_flag = true)]
struct Cli {
    /// The config file [default: ./mote.toml, if it exists]
    #[arg(long, global = true, value_name = "FILE", env = "MOTE_CONFIG")]
    config: Option<PathBuf>,

    /// Allow an address that was learnt from someone else (repeatable)
    #[arg(long, global = true, value_name = "HOST:PORT|CIDR")]
    allow: Vec<Allowed>,

    /// Log requests, retries and negotiation to stderr
    #[arg(long, global = true)]
    debug: bool,

    /// Print the version
    #[arg(short = 'v', short_alias = 'V', long, action = clap::ArgAction::Version)]
    version: (),

    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve agents over A2A 0.3 and 1.0
    Serve(serve::Args),
    /// Send a message to an agent, and wait for the answer
    Send(send::Args),
    /// Read an agent's card
    Card(card::Args),
    /// Work with an agent's tasks
    Task(task::Args),
    /// Show a running node's agents, tasks, refusals and memory
    Status(status::Args),
    /// List the configured and discovered agents, or add a peer
    #[cfg(feature = "discovery")]
    Peers(peers::Args),
    /// Load an agent and time its replies; with no agent, measure this machine
    #[cfg(feature = "bench")]
    Bench(bench::Args),
    /// Write a first mote.toml, and a token
    #[cfg(feature = "setup")]
    Init(init::Args),
    /// Check the config as `serve` would, and show the memory ceiling
    #[cfg(feature = "setup")]
    Check(serve::Args),
    /// Give an MCP host tools to call agents, on stdio
    #[cfg(feature = "mcp")]
    Mcp(crate::bridge::mcp::Args),
    /// Be an Agent Client Protocol agent on stdio, for a remote agent
    #[cfg(feature = "acp")]
    Acp(acp::Args),
    /// Print the public key of a Nostr key file, which is made if it is absent
    #[cfg(feature = "nostr")]
    NostrKey { file: PathBuf },
    /// Print a completion script for a shell
    #[cfg(feature = "completion")]
    Completion { shell: clap_complete::Shell },
}

/// The whole of the `mote` binary. It is not part of the library's interface.
pub fn main() -> ExitCode {
    let parsed = Cli::command()
        .try_get_matches()
        .and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches)));
    let (cli, matches) = match parsed {
        Ok(parsed) => parsed,
        Err(error) => return failure::usage(&error),
    };
    let level = if cli.debug { "a2a_mote=debug" } else { "a2a_mote=info" };
    env_logger::Builder::from_env(env_logger::Env::new().filter_or("MOTE_LOG", level))
        .format(|out, record| {
            writeln!(out, "{}: {}", record.level().as_str().to_lowercase(), record.args())
        })
        .init();
    let json = cli.command.target().is_some_and(target::Target::is_json);
    #[cfg(feature = "discovery")]
    let json = json || matches!(&cli.command, Command::Peers(args) if args.is_json());
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(BLOCKING_THREADS)
        .build();
    let outcome = runtime.map_err(CallError::from).and_then(|runtime| {
        let outcome = runtime.block_on(run(cli, &matches));
        // A lookup that hangs must not keep the process alive.
        runtime.shutdown_background();
        outcome
    });
    outcome.map_or_else(|error| failure::report(&error, json), |()| ExitCode::SUCCESS)
}

impl Command {
    fn target(&self) -> Option<&target::Target> {
        match self {
            Self::Send(args) => Some(&args.target),
            Self::Card(args) => Some(&args.target),
            Self::Status(args) => Some(&args.target),
            Self::Task(args) => Some(&args.target),
            #[cfg(feature = "bench")]
            Self::Bench(args) => Some(&args.target),
            _ => None,
        }
    }
}

async fn run(cli: Cli, matches: &ArgMatches) -> Result<(), CallError> {
    let read = |needs| {
        let path = cli
            .config
            .clone()
            .or_else(|| Some(PathBuf::from(DEFAULT_CONFIG)).filter(|path| path.exists()));
        Config::load_with(path.as_deref(), cli.allow.clone(), needs)
    };
    let load = || read(Needs::Everything);
    let peers = || Config::delegated().unwrap_or_else(|| read(Needs::Peers));
    let timeout = cli.command.target().and_then(|target| target.timeout);
    let work = async {
        match cli.command {
            Command::Serve(args) => Ok(serve::run(args, &load).await?),
            Command::Send(args) => {
                send::run(args, matches.subcommand().map_or(matches, |(_, own)| own), &peers()?)
                    .await
            }
            Command::Card(args) => card::run(args, &peers()?).await,
            Command::Status(args) => status::run(args, &read(Needs::Callers)?).await,
            Command::Task(args) => task::run(args, &peers()?).await,
            #[cfg(feature = "discovery")]
            Command::Peers(args) => {
                peers::run(args, cli.config.as_deref().unwrap_or(DEFAULT_CONFIG.as_ref()), &peers)
                    .await
            }
            #[cfg(feature = "bench")]
            Command::Bench(args) => bench::run(args, &peers()?).await,
            #[cfg(feature = "setup")]
            Command::Init(args) => {
                init::run(args, cli.config.as_deref().unwrap_or(DEFAULT_CONFIG.as_ref()))
            }
            #[cfg(feature = "setup")]
            Command::Check(args) => check::run(&args, load()?),
            #[cfg(feature = "mcp")]
            Command::Mcp(args) => Ok(crate::bridge::mcp::run(args, peers()?).await?),
            #[cfg(feature = "acp")]
            Command::Acp(args) => {
                // A host starts us in any project, whose mote.toml could name a leaked key.
                let named =
                    || Config::load_with(cli.config.as_deref(), cli.allow.clone(), Needs::Peers);
                acp::run(args, &Config::delegated().unwrap_or_else(named)?).await
            }
            #[cfg(feature = "nostr")]
            Command::NostrKey { file } => nostr_key::run(&file),
            #[cfg(feature = "completion")]
            Command::Completion { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "mote", &mut script);
                Ok(std::io::stdout().write_all(&script)?)
            }
        }
    };
    let Some(timeout) = timeout else { return work.await };
    let late = || {
        CallError::new(
            Cause::Timeout,
            format_args!("gave up after --timeout {}", humantime::format_duration(timeout)),
        )
    };
    tokio::time::timeout(timeout, work).await.map_err(|_| late())?
}

impl From<SetupError> for CallError {
    fn from(error: SetupError) -> Self {
        Self::new(Cause::Usage, error)
    }
}
