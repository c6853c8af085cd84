//! Any command as an agent. The caller's content reaches it only on stdin.

mod json;
mod plain;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use a2a_mote_core::model::{Error, Message};
use serde::Deserialize;

use crate::base::{Outcome, Pipes, Process, SetupError, ShellCommand, Table};
use crate::hub::{Agent, Blueprint, Credential, Plug, Turn};

/// How long a command may take to exit by itself, after a last line that ended its turn.
const EXIT_GRACE: Duration = Duration::from_secs(1);

pub(crate) const PLUG: Plug =
    Plug::Agent { keys: &["exec", "io", "output", "env", "pass_env"], read };

struct Exec {
    command: ShellCommand,
    io: Io,
    /// The media type of stdout.
    output: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Io {
    #[default]
    Text,
    Json,
}

fn read(name: &str, table: &Table<'_>) -> Result<Option<Blueprint>, SetupError> {
    let (io, output) = (table.get_or_default("io")?, table.get::<String>("output")?);
    let Some(command) = ShellCommand::read(table, "exec", name)? else { return Ok(None) };
    if io == Io::Json && output.is_some() {
        return Err(table.error(
            "`output` does not go with io = \"json\", where each part names its own media type",
        ));
    }
    Ok(Some(Blueprint {
        output_modes: output.clone().map(|output| vec![output]),
        direct_replies: io == Io::Json,
        ..Blueprint::of_command(
            Exec { command, io, output },
            "Answers with the output of a command",
        )
    }))
}

impl Agent for Exec {
    fn check(&self, message: &Message<'_>) -> Result<(), Error> {
        if self.io == Io::Text { plain::check(message) } else { Ok(()) }
    }

    async fn run(&self, turn: &Turn) -> Outcome {
        let (_slot, credential) = (turn.process_slot().await?, Credential::for_agent_of(turn)?);
        let _loan = credential.as_ref().map(|credential| credential.lend(turn)).transpose()?;
        let env = credential.iter().flat_map(|credential| credential.env(turn));
        let (process, Pipes { stdin, stdout, stderr }) =
            Process::spawn(&self.command, &turn.hub().hidden_env, env)?;
        let mut stdout = process.output(stdout);
        let feed = async {
            match self.io {
                Io::Text => plain::feed(turn, stdin).await,
                Io::Json => Ok(turn.input_json()?.feed_line(stdin).await?),
            }
        };
        let collect = async {
            match self.io {
                Io::Text => plain::collect(turn, &mut stdout, &process, self.output.as_deref())
                    .await
                    .map(|()| false),
                Io::Json => json::collect(turn, &mut stdout).await,
            }
        };
        let settled = AtomicBool::new(false);
        let finish = async {
            if collect.await? {
                settled.store(true, Relaxed);
                let _ = tokio::time::timeout(EXIT_GRACE, process.succeeded()).await;
                return Ok(());
            }
            process.succeeded().await
        };
        // A line that settles the task also stops the turn, and must not cut the grace short.
        let stopped = async {
            turn.stopped().await;
            if settled.load(Relaxed) {
                std::future::pending().await
            }
        };
        let converse = async {
            tokio::select! {
                biased;
                outcome = finish => outcome,
                () = stopped => Ok(()),
                Err(error) = feed => Err(error),
            }
        };
        let work = async {
            let outcome = converse.await;
            process.end().await;
            outcome
        };
        let (outcome, ()) = tokio::join!(work, process.log(stderr, &self.command.name));
        outcome
    }
}
