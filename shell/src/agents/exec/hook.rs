//! `on_finish`: a command that is given a finished task.

use std::time::Duration;

use super::json::feed_line;
use super::process::{Pipes, Process};
use crate::agents::Outcome;
use crate::config::Exec;
use crate::hub::Reader;

const HOOK_LIMIT: Duration = Duration::from_secs(30);

pub(crate) async fn run_hook(hook: &Exec, task: Reader) -> Outcome {
    let (process, Pipes { stdin, mut stdout, stderr }) = Process::spawn(hook, [])?;
    let converse = async {
        // Nobody wants its stdout, but a full pipe would stop it.
        let mut sink = tokio::io::sink();
        tokio::select! {
            outcome = process.succeeded() => outcome,
            Err(error) = feed_line(task, stdin) => Err(error),
            Err(error) = tokio::io::copy(&mut stdout, &mut sink) => Err(error.into()),
        }
    };
    let work = async {
        let outcome = tokio::time::timeout(HOOK_LIMIT, converse).await;
        process.end().await;
        outcome.unwrap_or_else(|_| {
            Err(format!("it did not finish in {} s", HOOK_LIMIT.as_secs()).into())
        })
    };
    tokio::join!(work, process.log(stderr, &hook.name)).0
}
