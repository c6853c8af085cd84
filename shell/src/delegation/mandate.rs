//! One turn's right to delegate, and the way in to the node for every request.

use std::sync::Arc;

use a2a_mote_core::model::{AgentId, CallerId, Error};
use a2a_mote_core::node::{Reply, Stopped, Summary};
use a2a_mote_core::wire::{Credentials, Request, Site, Versions};

use super::{Chain, Passes, Roster};
use crate::hub::{Hub, Locked, Turn};

/// As a [`Site`], it is the node as that turn sees it: its delegates, and its caller's tasks there.
#[derive(Clone)]
pub(crate) struct Mandate {
    pub(super) task: Summary,
    pub(crate) chain: Arc<Chain>,
    pub(super) roster: Arc<Roster>,
    pub(super) max_body: usize,
    /// The agent of a call that names none. A child process always has to name one.
    pub(super) root: Option<AgentId>,
}

impl Mandate {
    pub(crate) fn of(turn: &Turn) -> Result<Self, Stopped> {
        let (hub, task) = (turn.hub(), turn.task()?);
        let chain = Arc::new(hub.with(|locked| locked.ledger.onward(&task)));
        Ok(Self {
            task,
            chain,
            roster: Arc::clone(&hub.roster),
            max_body: hub.max_body,
            root: None,
        })
    }

    pub(crate) fn caller(&self) -> CallerId {
        self.task.caller
    }
}

impl Site for Mandate {
    fn versions(&self) -> Versions {
        Versions::ALL
    }

    fn max_body(&self) -> usize {
        self.max_body
    }

    fn agent(&self, name: Option<&str>) -> Option<AgentId> {
        let mut delegates = self.roster.delegates(self.task.agent).iter().copied();
        name.map_or(self.root, |name| delegates.find(|&id| self.roster.profile(id).name == name))
    }

    /// Whoever has got this far has shown the turn's credential.
    fn authenticate(&self, _: Credentials<'_>) -> Option<CallerId> {
        Some(self.caller())
    }

    fn permits(&self, _: CallerId, _: AgentId) -> bool {
        true
    }

    fn input_modes(&self, agent: AgentId) -> impl Iterator<Item = &str> {
        self.roster.profile(agent).input_modes.iter().map(String::as_str)
    }
}

impl Hub {
    /// Applies a request to `agent`: a caller's own, or one made under a mandate.
    pub(crate) fn apply(
        &self,
        request: &Request<'_>,
        agent: AgentId,
        mandate: Option<&Mandate>,
    ) -> Result<Reply, Error> {
        let (runner, message) = (self.agent(agent), request.message());
        message.map_or(Ok(()), |message| runner.check(message))?;
        // An agent that passes nothing on cannot be part of a loop.
        let arrived = match (&self.roster.profile(agent).passes, message, mandate) {
            (Passes::Some(_) | Passes::All, Some(message), None) => Chain::read(message.metadata)?,
            _ => None,
        };
        let reply = self.with(|Locked { node, ledger, now, .. }| {
            match (mandate.filter(|_| message.is_some()), arrived) {
                (Some(mandate), _) => ledger.delegate(node, (request, agent), mandate, *now),
                (_, Some(chain)) => {
                    ledger.admit(node, (request, agent), (chain.into(), None), *now)
                }
                (None, None) => node.handle(request, *now),
            }
        })?;
        if let Some(task_id) = request.cancels() {
            runner.canceled(&task_id.to_string());
        }
        Ok(reply)
    }

    /// Cancels what cancelled and failed tasks had delegated, for as long as it is polled.
    pub(crate) async fn cancel_orphans(self: &Arc<Self>) {
        let orphaned = self.with(|locked| Arc::clone(&locked.ledger.orphaned));
        loop {
            orphaned.notified().await;
            while let Some(task) = self.with(|locked| locked.ledger.orphans.pop()) {
                if self.with(|locked| locked.node.cancel_task(&task, locked.now)) {
                    self.agent(task.agent).canceled(&task.id().to_string());
                }
            }
            self.dispatch();
        }
    }
}
