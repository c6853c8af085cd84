//! A remote task that waits for authorisation may be given it elsewhere, and go on by itself.
//!
//! Ours has no turn meanwhile. So the peer is polled, and a message from within starts the next.

use std::sync::Arc;
use std::time::Duration;

use a2a_mote_core::model::{ErrorKind, Message, Part, Role, TaskState};
use a2a_mote_core::node::Summary;
use a2a_mote_core::wire::client::{Ask, SendOptions};
use tokio::time::{Instant, sleep, timeout};

use super::Remote;
use crate::base::movable;
use crate::client::{CallError, new_id};
use crate::hub::Hub;

/// How many tasks are watched at once, and what each holds between two looks.
const MAX_WATCHES: usize = 64;
const PER_WATCH: usize = 1024;
pub(super) const MEMORY: usize = MAX_WATCHES * PER_WATCH;

const WATCH_LIMIT: Duration = Duration::from_hours(24);
const LOOK_LIMIT: Duration = Duration::from_secs(30);
/// The pause between looks is this fraction of the wait so far, within these bounds.
const PAUSES_PER_WAIT: u32 = 8;
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// A caller who copies it only has the task looked at again.
const NUDGE_PREFIX: &str = "mote-resume-";
const NUDGE_TEXT: &str = "(The agent has gone on by itself.)";

pub(super) fn is_nudge(message: &Message<'_>) -> bool {
    message.id.is_some_and(|id| id.chars().take(NUDGE_PREFIX.len()).eq(NUDGE_PREFIX.chars()))
}

impl Remote {
    pub(super) fn watch(&self, hub: &Arc<Hub>, task: Summary, remote_id: String) {
        let watches = self.0.watches.get_or_init(|| hub.shared(MAX_WATCHES));
        let Some(place) = watches.try_one(task.caller) else {
            return log::warn!(
                "{}: too many tasks wait for authorisation, so one goes on only if it is answered",
                self.0.peer
            );
        };
        let (remote, hub, started) = (self.clone(), Arc::downgrade(hub), Instant::now());
        tokio::spawn(movable(Box::pin(async move {
            let _held = place;
            while started.elapsed() < WATCH_LIMIT {
                sleep((started.elapsed() / PAUSES_PER_WAIT).clamp(SHORTEST_PAUSE, LONGEST_PAUSE))
                    .await;
                let Some(hub) = hub.upgrade().filter(|hub| still_waits(hub, &task)) else { return };
                let look = async {
                    let _connection = hub.side_connection(task.caller).await;
                    // Boxed, so that it takes its room only once it has a connection.
                    Box::pin(remote.look(&hub, &task, &remote_id)).await
                };
                match timeout(LOOK_LIMIT, look).await {
                    Ok(Ok(true)) => return,
                    Ok(Err(error)) => log::debug!("a waiting remote task was not seen: {error}"),
                    _ => {}
                }
            }
        })));
    }

    /// Whether the watch is over.
    async fn look(
        &self,
        hub: &Arc<Hub>,
        task: &Summary,
        remote_id: &str,
    ) -> Result<bool, CallError> {
        let client = self.client(hub, hub.allowance(task.caller)).await?;
        match client.get(remote_id, Some(0)).await {
            Ok(stored) if stored.task()?.status.state == TaskState::AuthRequired => {
                return Ok(false);
            }
            // The next turn will fail the task, and say why.
            Err(error) if error.kind() == Some(ErrorKind::TaskNotFound) => {}
            stored => drop(stored?),
        }
        let (id, task_id) = (NUDGE_PREFIX.to_owned() + &new_id()?, task.id().to_string());
        let (parts, mut options) = ([Part::text(NUDGE_TEXT)], SendOptions::default());
        let mut message = Message::new(Role::User, &parts);
        (message.id, message.task_id) = (Some(id.as_str().into()), Some(task_id.as_str().into()));
        (options.return_immediately, options.history_length) = (true, Some(0));
        if still_waits(hub, task) {
            hub.client_of_part(hub.principal_of(task), task.agent)
                .call(&Ask::Send(&message, &options))
                .await?;
        }
        Ok(true)
    }
}

fn still_waits(hub: &Hub, task: &Summary) -> bool {
    hub.with(|locked| locked.node.state(task)) == Some(TaskState::AuthRequired)
}
