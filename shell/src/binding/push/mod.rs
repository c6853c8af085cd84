//! Posting push notifications. The node says what is due; this only carries it.

mod post;
mod poster;

use std::sync::Arc;

use poster::{MAX_POSTS, Poster, WAITING_MEMORY};

use crate::base::{SetupError, Table};
use crate::hub::{Ceiling, Hub, NodePart, Outline, Plug, Profile, RunLoop};

pub(crate) const PLUG: Plug = Plug::Node { keys: &["agents.*.push"], read };

struct Push {
    /// The agents that have `push = false`.
    declining: Vec<String>,
}

fn read(file: &Table<'_>) -> Result<Box<dyn NodePart>, SetupError> {
    let mut declining = Vec::new();
    for (name, agent) in file.named("agents", "agent")? {
        if agent.get("push")? == Some(false) {
            declining.push(name.to_owned());
        }
    }
    Ok(Box::new(Push { declining }))
}

impl NodePart for Push {
    fn amend(&self, agent: &mut Profile) {
        agent.push = !self.declining.contains(&agent.name);
    }

    fn charge(&self, Outline { directory, limits }: &Outline<'_>, ceiling: &mut Ceiling) {
        if directory.published().any(|agent| directory.profile(agent).push) {
            ceiling.add_outgoing(MAX_POSTS.min(limits.connections));
            ceiling.add("connections", 1, WAITING_MEMORY);
        }
    }

    fn start(self: Box<Self>, hub: &Arc<Hub>) -> Result<RunLoop, SetupError> {
        Ok(Box::pin(Poster::new(hub).run()))
    }
}
