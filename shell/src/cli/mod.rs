//! The `mote` command line. The client commands follow a2a-cli's specification.

#[cfg(feature = "acp")]
mod acp;
#[cfg(feature = "bench")]
mod bench;
mod card;
#[cfg(feature = "terminal")]
mod chat;
#[cfg(feature = "setup")]
mod check;
#[cfg(feature = "completion")]
mod completion;
mod control;
mod download;
mod failure;
#[cfg_attr(not(feature = "mqtt"), path = "fan_out/absent.rs")]
mod fan_out;
#[cfg(feature = "setup")]
mod init;
mod local;
#[cfg(feature = "mcp")]
mod mcp;
mod new_file;
#[cfg(feature = "nostr")]
mod nostr_key;
#[cfg_attr(not(feature = "oauth"), path = "oauth/absent.rs")]
mod oauth;
mod output;
mod partial_file;
mod parts;
#[cfg(feature = "discovery")]
mod peers;
mod progress;
mod reload;
mod send;
mod serve;
mod status;
mod target;
mod task;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use failure::CommandError;
use target::Target;

use crate::app::ConfigFile;
use crate::base::Stderr;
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

/// One command, as its flags.
trait Run {
    /// The agent that it calls, for `--timeout` and `--output`.
    fn target(&self) -> Option<&Target> {
        None
    }

    /// Whether a failure is to be printed as JSON too.
    fn is_json(&self) -> bool {
        self.target().is_some_and(Target::is_json)
    }

    async fn run(self, invocation: &Invocation<'_>) -> Result<(), CommandError>;
}

/// What a command is given besides its own flags.
struct Invocation<'a> {
    /// The file that was named, or else the usual one if it exists.
    config: ConfigFile,
    named_config: Option<PathBuf>,
    /// Where on the line each of its flags stood.
    matches: &'a ArgMatches,
}

impl Invocation<'_> {
    /// Where the config is, or would be.
    fn config_path(&self) -> &Path {
        self.named_config.as_deref().unwrap_or(DEFAULT_CONFIG.as_ref())
    }
}

/// Inlined, every command's code and state would be in the memory of a node that only serves.
#[inline(never)]
fn apart<'a>(
    command: impl Run + 'a,
    invocation: &'a Invocation<'_>,
) -> Pin<Box<dyn Future<Output = Result<(), CommandError>> + 'a>> {
    Box::pin(command.run(invocation))
}

macro_rules! commands {
    ($(#[doc = $about:literal] $(#[cfg($gate:meta)])? $name:ident($module:ident),)*) => {
        #[derive(Subcommand)]
        enum Command {
            $(#[doc = $about] $(#[cfg($gate)])? $name($module::Args),)*
        }

        impl Run for Command {
            fn target(&self) -> Option<&Target> {
                match self {
                    $($(#[cfg($gate)])? Self::$name(args) => args.target(),)*
                }
            }

            fn is_json(&self) -> bool {
                match self {
                    $($(#[cfg($gate)])? Self::$name(args) => Run::is_json(args),)*
                }
            }

            async fn run(self, invocation: &Invocation<'_>) -> Result<(), CommandError> {
                match self {
                    $($(#[cfg($gate)])? Self::$name(args) => apart(args, invocation).await,)*
                }
            }
        }
    };
}

commands! {
    /// Serve agents over A2A 0.3 and 1.0
    Serve(serve),
    /// Send a message to an agent, and wait for the answer
    Send(send),
    /// Have a conversation with an agent, a line at a time
    #[cfg(feature = "terminal")]
    Chat(chat),
    /// Read an agent's card
    Card(card),
    /// Work with an agent's tasks
    Task(task),
    /// Show a running node's agents, tasks, refusals and memory
    Status(status),
    /// Have the node that serves the config take its changes, while its tasks go on
    Reload(reload),
    /// List the configured, discovered and MQTT agents, or add or remove a peer
    #[cfg(feature = "discovery")]
    Peers(peers),
    /// Load an agent and time its replies; with no agent, measure this machine
    #[cfg(feature = "bench")]
    Bench(bench),
    /// Write a first mote.toml, and a token
    #[cfg(feature = "setup")]
    Init(init),
    /// Check the config as `serve` would, and show the memory ceiling
    #[cfg(feature = "setup")]
    Check(check),
    /// Give an MCP host tools to call agents, on stdio
    #[cfg(feature = "mcp")]
    Mcp(mcp),
    /// Be an Agent Client Protocol agent on stdio, for a remote agent
    #[cfg(feature = "acp")]
    Acp(acp),
    /// Print the public key of a Nostr key file, which is made if it is absent
    #[cfg(feature = "nostr")]
    NostrKey(nostr_key),
    /// Print a completion script for a shell
    #[cfg(feature = "completion")]
    Completion(completion),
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
            let level = ["error: ", "warn: ", "info: ", "debug: ", "trace: "];
            out.write_all(level[record.level() as usize - 1].as_bytes())?;
            writeln!(out, "{}", record.args())
        })
        .target(env_logger::Target::Pipe(Box::new(Stderr)))
        .init();
    let json = cli.command.is_json();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(BLOCKING_THREADS)
        .build();
    let outcome = runtime.map_err(CommandError::from).and_then(|runtime| {
        let outcome = runtime.block_on(run(cli, &matches));
        // A lookup that hangs must not keep the process alive.
        runtime.shutdown_background();
        outcome
    });
    outcome.map_or_else(|error| failure::report(error, json), |()| ExitCode::SUCCESS)
}

async fn run(cli: Cli, matches: &ArgMatches) -> Result<(), CommandError> {
    let usual = || Some(PathBuf::from(DEFAULT_CONFIG)).filter(|path| path.exists());
    let invocation = Invocation {
        config: ConfigFile { path: cli.config.clone().or_else(usual), allow: cli.allow },
        named_config: cli.config,
        matches: matches.subcommand().map_or(matches, |(_, own)| own),
    };
    let timeout = cli.command.target().and_then(|target| target.timeout);
    let work = cli.command.run(&invocation);
    let Some(timeout) = timeout else { return work.await };
    tokio::time::timeout(timeout, work).await.map_err(|_| CommandError::Late(timeout))?
}
