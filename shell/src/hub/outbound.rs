//! The peers and the connector, which a reload replaces together.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Hub, lock};
use crate::config::Peer;
use crate::net::Connector;

#[derive(Default)]
pub(crate) struct Outbound {
    pub(crate) peers: BTreeMap<String, Peer>,
    pub(crate) connector: Arc<Connector>,
    /// The peers that agents stand for.
    pub(crate) needed: Vec<String>,
}

impl Hub {
    pub(crate) fn outbound(&self) -> Arc<Outbound> {
        Arc::clone(&lock(&self.outbound))
    }

    pub(crate) fn replace_outbound(
        &self,
        peers: BTreeMap<String, Peer>,
        connector: Arc<Connector>,
    ) -> Result<(), String> {
        let needed = self.outbound().needed.clone();
        if let Some(name) = needed.iter().find(|&name| !peers.contains_key(name)) {
            return Err(format!("a running agent needs the peer `{name}`; restart to remove both"));
        }
        *lock(&self.outbound) = Arc::new(Outbound { peers, connector, needed });
        Ok(())
    }
}
