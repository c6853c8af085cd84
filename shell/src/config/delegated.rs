//! The config of a `mote` that an agent's process runs: its delegates, by way of the node.

use std::env::var;

use super::{Config, Peer, Secret, SetupError};
use crate::client::Reference;
use crate::delegation::{DELEGATES_ENV, NODE_ENV, TOKEN_ENV};

impl Config {
    /// None outside an agent that has delegates.
    pub(crate) fn delegated() -> Option<Result<Self, SetupError>> {
        let node = var(NODE_ENV).ok()?;
        let peer = |name: &str| {
            let url = format!("{node}/agents/{name}").parse();
            let token = Secret::new(&var(TOKEN_ENV).unwrap_or_default());
            let peer = Peer {
                reference: Some(Reference::Url(url.map_err(|why| format!("{NODE_ENV}: {why}"))?)),
                token: Some(token.map_err(|fault| format!("{TOKEN_ENV} {fault}"))?),
                ..Peer::default()
            };
            Ok((name.to_owned(), peer))
        };
        let peers = var(DELEGATES_ENV).unwrap_or_default().split(',').map(peer).collect();
        let config = |peers| Self { peers, only_peers: true, ..Self::default() };
        Some(Result::map(peers, config).map_err(SetupError))
    }

    /// Refuses a name that is not a peer's, where only peers may be called.
    pub(crate) fn allow_stranger(&self) -> Result<(), String> {
        if !self.only_peers {
            return Ok(());
        }
        let names: Vec<_> = self.peers.keys().map(String::as_str).collect();
        Err(format!("this agent may call only its delegates, by name: {}", names.join(", ")))
    }
}
