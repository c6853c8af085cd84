//! Whose word a message is. An agent with `approve = true` takes only its caller's.
//!
//! What an agent sends is its own word, unless it says otherwise by [`Mandate::for_caller`]. Only
//! mote's own code can do that: a process is lent a plain mandate, and a model none.

use std::sync::Arc;

use a2a_mote_core::model::{AgentId, Error, ErrorKind};

use super::{Chain, Mandate};
use crate::hub::{Hub, Principal, Turn};

/// Other nodes know the refusal by these words, so they must never change.
pub(crate) const NEEDS_APPROVAL: &str = "this agent needs its caller's approval";
pub(super) const UNAPPROVED: Error = Error::new(
    ErrorKind::InvalidParams,
    "delegation refused: this agent needs its caller's approval (approve = true), \
     which only a chat agent can ask for",
);

impl Mandate {
    /// For sending what the caller has approved or has said, and nothing else.
    pub(crate) fn for_caller(&self) -> Self {
        let chain = Chain { is_callers_word: true, ..Chain::clone(&self.chain) };
        Self { chain: Arc::new(chain), ..self.clone() }
    }
}

impl Turn {
    /// Whether its message is the caller's own, and not one that an agent has made.
    pub(crate) fn has_callers_word(&self) -> bool {
        self.task().is_ok_and(|task| self.hub().with(|it| it.ledger.has_callers_word(&task)))
    }
}

impl Hub {
    /// Cancels a delegate's task by its id. The ledger does not remember one that waits for input.
    pub(crate) fn abandon(
        &self,
        Principal { caller, subject }: Principal,
        agent: AgentId,
        id: &str,
    ) {
        self.with(|locked| {
            if let Some(task) =
                locked.node.find_task(caller, Some(subject), agent, id.into(), locked.now)
            {
                locked.ledger.orphan(task);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_refusal_has_the_words_that_it_is_known_by() {
        assert!(UNAPPROVED.to_string().contains(NEEDS_APPROVAL));
    }
}
