//! One turn's right to delegate.

use std::sync::Arc;

use a2a_mote_core::model::{AgentId, CallerId, Subject};
use a2a_mote_core::node::{Stopped, Summary};

use super::Chain;
use crate::base::{Allowance, Purpose};
use crate::hub::provisions::Spare;
use crate::hub::{Crew, Hub, Principal, Turn};

#[derive(Clone)]
pub(crate) struct Mandate {
    pub(super) task: Summary,
    pub(super) subject: Subject,
    pub(crate) crew: Arc<Crew>,
    pub(crate) chain: Arc<Chain>,
    pub(super) spare: Spare,
}

impl Mandate {
    pub(crate) fn of(turn: &Turn) -> Result<Self, Stopped> {
        let task = turn.task()?;
        let chain =
            Arc::new(turn.hub().with(|locked| locked.ledger.onward(&task, &turn.crew.profile)));
        let (subject, crew) = (turn.principal().subject, Arc::clone(&turn.crew));
        Ok(Self { task, subject, crew, chain, spare: turn.provisions.spare() })
    }

    /// Whoever started the work owns what is delegated.
    pub(crate) fn caller(&self) -> CallerId {
        self.task.caller
    }

    pub(crate) fn principal(&self) -> Principal {
        Principal { caller: self.caller(), subject: self.subject }
    }

    /// Draws on the room that the turn has taken for its chain.
    ///
    /// The account is not the turn's own, because a request moves on while the turn is held up.
    pub(crate) fn allowance(&self, hub: &Hub) -> Allowance {
        let (task, above) = (Some(self.task), self.spare.account.clone());
        let allowance =
            hub.allowance_for(self.caller(), Purpose { task, above, is_beyond_share: false });
        match self.spare.room.upgrade() {
            Some(room) => allowance.drawing_on(&room.allowance),
            None => allowance,
        }
    }

    /// The task that delegates.
    pub(crate) fn task(&self) -> &Summary {
        &self.task
    }

    /// The agent that delegates.
    pub(crate) fn agent(&self) -> AgentId {
        self.task.agent
    }
}
