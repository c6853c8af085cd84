//! Agents that call agents.
//!
//! Every delegation is a task on this node, owned by the caller who started the work. A peer is
//! reached through an unpublished `remote` agent. So loops, fan-out, cancelling and the log each
//! have one mechanism, whoever is asked, and a peer's token never leaves the node.

mod chain;
mod credential;
mod ledger;
#[cfg(any(feature = "chat", feature = "nostr"))]
pub(crate) mod local;
mod mandate;
mod roster;

pub(crate) use chain::{Chain, MAX_DEPTH, URI};
#[cfg(feature = "acp")]
pub(crate) use credential::Loan;
pub(crate) use credential::{Credential, Credentials, DELEGATES_ENV, NODE_ENV, TOKEN_ENV};
pub(crate) use ledger::{Ledger, MEMORY};
pub(crate) use mandate::Mandate;
pub(crate) use roster::{Passes, Roster};
