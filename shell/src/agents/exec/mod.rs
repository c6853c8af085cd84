//! Any command as an agent. The caller's content reaches it only on stdin.

mod hook;
mod json;
mod plain;
pub(super) mod process;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use a2a_mote_core::model::{Error, Message};
pub(crate) use hook::run_hook;
use process::{Pipes, Process};

use super::{Agent, Outcome};
use crate::config::{Exec, Io};
use crate::delegation::Credential;
use crate::hub::Turn;

/// How long a command may take to exit by itself, after a last line that ended its turn.
const EXIT_GRACE: Duration = Duration::from_secs(1);

impl Agent for Exec {
    fn check(&self, message: &Message<'_>) -> Result<(), Error> {
        if self.io == Io::Text { plain::check(message) } else { Ok(()) }
    }

    async fn run(&self, turn: &Turn) -> Outcome {
        let (_place, credential) = (turn.place().await?, Credential::for_agent_of(turn)?);
        let _loan = credential.as_ref().map(|credential| credential.lend(turn)).transpose()?;
        let env = credential.iter().flat_map(|credential| credential.env(turn));
        let (process, Pipes { stdin, mut stdout, stderr }) = Process::spawn(self, env)?;
        let feed = async {
            match self.io {
                Io::Text => plain::feed(turn, stdin).await,
                Io::Json => json::feed(turn, stdin).await,
            }
        };
        let collect = async {
            match self.io {
                Io::Text => plain::collect(turn, &mut stdout, &process, self.output.as_deref())
                    .await
                    .map(|()| false),
                Io::Json => json::collect(turn, &mut stdout, &process).await,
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
        let (outcome, ()) = tokio::join!(work, process.log(stderr, &self.name));
        outcome
    }
}
