//! A dry run of [`Builder::bind`], which can be made beside a running node.

use std::net::{SocketAddr, ToSocketAddrs};

use super::{Builder, new_node};
use crate::config::{Config, SetupError, Size};
use crate::delegation::Roster;
use crate::server::{Ceiling, Directory, banner, tls};

/// The ceiling that the node would have.
pub(crate) struct Estimate {
    pub(crate) parts: Vec<(&'static str, Size)>,
    pub(crate) total: Size,
}

impl Builder {
    /// Refuses what `bind` would, but takes neither the address nor the database.
    pub(crate) fn check(self) -> Result<Estimate, SetupError> {
        let Config { server, limits, callers, .. } = self.config;
        let address = Self::resolve(&server.listen)?;
        let durable = server.state_dir.is_some();
        if durable && !cfg!(feature = "state") {
            let lack = "server.state_dir: this build of mote lacks the `state` feature";
            return Err(SetupError(lack.to_owned()));
        }
        let directory = Directory::new(server, address, limits.request.0, callers, self.profiles)?;
        new_node(&limits, directory.callers.len(), &self.limits, durable)?;
        Roster::new(directory.agents.clone())?;
        let enabled = directory.enabled(None);
        if let Some(identity) = directory.server.tls.clone() {
            tls::acceptor(identity, enabled.mutual_tls)
                .map_err(|error| SetupError(format!("server.tls: {error}")))?;
        }
        banner::warn(&directory);
        let ceiling = Ceiling::new(&limits, &self.limits, &directory, &self.demand, durable);
        let parts = ceiling.parts.map(|(name, bytes)| (name, Size(bytes))).into();
        Ok(Estimate { parts, total: ceiling.total() })
    }

    /// The address that a listener on `listen` would try first.
    pub(crate) fn resolve(listen: &str) -> Result<SocketAddr, SetupError> {
        let found = listen.to_socket_addrs().map_err(|error| error.to_string());
        found.and_then(|mut all| all.next().ok_or("it has no address".to_owned())).map_err(|why| {
            SetupError(format!("cannot listen on {listen:?}: {why}; choose another HOST:PORT"))
        })
    }
}
