//! What `mote init` needs to know: from a flag, else from the terminal, else the default.

use std::io::{self, IsTerminal, Write};

use crate::base::{SetupError, check_name};
use crate::binding::http;
use crate::cli::CommandError;

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The agent's name [default: shout]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,

    /// The agent's shell command [default: tr a-z A-Z]
    #[arg(long, value_name = "COMMAND")]
    exec: Option<String>,

    /// The caller's name; its token goes in NAME.token, beside the config [default: me]
    #[arg(long, value_name = "NAME")]
    caller: Option<String>,

    /// The address to listen on [default: 127.0.0.1:8420]
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,

    /// Where tasks are kept, relative to the config [default: state]
    #[arg(long, value_name = "FOLDER")]
    state_dir: Option<String>,

    /// Ask nothing, even on a terminal
    #[arg(short, long)]
    yes: bool,
}

pub(super) struct Answers {
    pub(super) agent: String,
    pub(super) exec: String,
    pub(super) caller: String,
    pub(super) listen: String,
    pub(super) state_dir: String,
}

type Check = fn(&str) -> Result<(), SetupError>;

impl Args {
    pub(super) fn complete(self) -> Result<Answers, CommandError> {
        let asks = !self.yes && io::stdin().is_terminal() && io::stderr().is_terminal();
        let settle = |flag: Option<String>, what: &str, usual: &str, check: Check| match flag {
            Some(given) => match check(&given) {
                Ok(()) => Ok(given),
                Err(why) => Err(CommandError::usage(format_args!("{what}: {why}"))),
            },
            None if asks => ask(what, usual, check),
            None => Ok(usual.to_owned()),
        };
        let listen = http::Settings::default().listen;
        Ok(Answers {
            agent: settle(self.agent, "the agent's name", "shout", check_name)?,
            exec: settle(self.exec, "the agent's command", "tr a-z A-Z", check_filled)?,
            caller: settle(self.caller, "the caller's name", "me", check_name)?,
            listen: settle(self.listen, "the address to listen on", &listen, check_address)?,
            state_dir: settle(self.state_dir, "the folder for tasks", "state", check_filled)?,
        })
    }
}

/// Asks until the answer is good or the input ends.
fn ask(what: &str, usual: &str, check: Check) -> Result<String, CommandError> {
    loop {
        write!(io::stderr(), "{what} [{usual}]: ")?;
        let mut line = String::new();
        if io::stdin().read_line(&mut line)? == 0 {
            return Err(CommandError::usage("the input ended; nothing was written"));
        }
        let answer = Some(line.trim()).filter(|answer| !answer.is_empty()).unwrap_or(usual);
        match check(answer) {
            Ok(()) => return Ok(answer.to_owned()),
            Err(why) => writeln!(io::stderr(), "{why}")?,
        }
    }
}

fn check_filled(text: &str) -> Result<(), SetupError> {
    if text.trim().is_empty() { Err(SetupError::new("it is empty")) } else { Ok(()) }
}

fn check_address(text: &str) -> Result<(), SetupError> {
    http::Settings::resolve(text).map(drop)
}
