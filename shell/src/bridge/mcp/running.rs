//! The tool calls that have started and have not been answered.

use tokio::task::{AbortHandle, JoinSet};

use super::Outcome;
use super::protocol::Reply;

const MAX_RUNNING: usize = 8;

#[derive(Default)]
pub(super) struct Running {
    tasks: JoinSet<Outcome>,
    /// A cancelled call leaves this at once, so it is never answered.
    awaited: Vec<(AbortHandle, Reply)>,
}

impl Running {
    pub(super) fn start(
        &mut self,
        reply: Reply,
        call: impl Future<Output = Outcome> + Send + 'static,
    ) -> Result<(), String> {
        if self.awaited.len() >= MAX_RUNNING {
            return Err(format!(
                "{MAX_RUNNING} calls are running already; try again when one has returned"
            ));
        }
        self.awaited.push((self.tasks.spawn(call), reply));
        Ok(())
    }

    /// Stops waiting. The agent's task goes on.
    pub(super) fn cancel(&mut self, id: &str) {
        self.awaited
            .extract_if(.., |(_, reply)| reply.is_to(id))
            .for_each(|(task, _)| task.abort());
    }

    /// The next reply, or None if nothing runs. Dropping the future loses nothing.
    pub(super) async fn next(&mut self) -> Option<String> {
        loop {
            let (id, outcome) = self.tasks.join_next_with_id().await?.unwrap_or_else(|error| {
                (error.id(), Err("mote failed inside; its log on stderr says more".to_owned()))
            });
            if let Some(at) = self.awaited.iter().position(|(task, _)| task.id() == id) {
                return Some(self.awaited.swap_remove(at).1.outcome(&outcome));
            }
        }
    }
}
