//! The one trait that every agent implements, and the built-in agents.

#[cfg(feature = "acp")]
pub(crate) mod acp;
#[cfg(feature = "chat")]
mod chat;
mod echo;
mod exec;
mod remote;

use std::sync::Arc;

use a2a_mote_core::model::{Error, Message};

pub(crate) use exec::run_hook;

use crate::config::AgentKind;
use crate::hub::{Runner, Turn};

/// How a turn ended. The caller is shown an error's text, as the reason that the task failed.
pub type Outcome = Result<(), Box<dyn std::error::Error + Send + Sync>>;

pub(crate) type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Something that answers messages.
pub trait Agent: Send + Sync + 'static {
    /// Answers one message. If the task is still working at the end, `Ok` completes it.
    ///
    /// When the task is cancelled or times out, [`Turn::stopped`] returns. The future is dropped
    /// five seconds later. It shares a thread with the server, so it must not block.
    fn run(&self, turn: &Turn) -> impl Future<Output = Outcome> + Send;

    /// Refuses a message before it becomes a task. By default every message is taken.
    fn check(&self, message: &Message<'_>) -> Result<(), Error> {
        let _ = message;
        Ok(())
    }

    /// Hears that a caller has cancelled a task. One that was waiting for input has no turn to stop.
    fn canceled(&self, task_id: &str) {
        let _ = task_id;
    }
}

pub(crate) fn build(kind: AgentKind) -> Arc<dyn Runner> {
    match kind {
        AgentKind::Echo => Arc::new(echo::Echo),
        AgentKind::Exec(exec) => Arc::new(exec),
        #[cfg(feature = "chat")]
        AgentKind::Chat(chat) => Arc::new(chat),
        #[cfg(feature = "acp")]
        AgentKind::Acp(config) => Arc::new(acp::Acp::new(config)),
        AgentKind::Remote(peer) => Arc::new(remote::Remote::new(peer)),
    }
}
