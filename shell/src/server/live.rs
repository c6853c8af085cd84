//! What connections work with, and replacing it while they do.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use tokio_rustls::TlsAcceptor;

use super::connection::Door;
use super::gateway::Gateway;
use super::watch::Refusals;
use super::{Cards, Connections, Directory, Throttle, tls};
use crate::config::{Config, Rate, SetupError};
use crate::hub::{Hub, lock};

/// How many callers can be added by reloading. They have no reserved shares until the next start.
pub(super) const SPARE_CALLERS: u16 = 16;

/// One request's view of the node. The first four follow the config; the rest last.
pub(super) struct Shared {
    pub(super) directory: Directory,
    pub(super) cards: Cards,
    pub(super) throttle: Throttle,
    pub(super) tls: Option<TlsAcceptor>,
    pub(super) lasting: Arc<Lasting>,
}

pub(super) struct Lasting {
    pub(super) hub: Arc<Hub>,
    pub(super) connections: Connections,
    pub(super) gateway: Gateway,
    pub(super) refusals: Refusals,
    pub(super) draining: AtomicBool,
    pub(super) ceiling: usize,
    /// The variables that commands have been kept from seeing since the start.
    pub(super) secret_env: Vec<String>,
}

impl Lasting {
    pub(super) fn connections_at(&self, door: Door) -> &Connections {
        match door {
            Door::Public => &self.connections,
            Door::Gateway => &self.gateway.connections,
        }
    }
}

impl std::ops::Deref for Shared {
    type Target = Lasting;

    fn deref(&self) -> &Lasting {
        &self.lasting
    }
}

impl Shared {
    pub(super) fn new(
        directory: Directory,
        usual_rate: Option<Rate>,
        lasting: Arc<Lasting>,
    ) -> Result<Self, SetupError> {
        let identity = directory.server.tls.clone().filter(|_| cfg!(feature = "tls"));
        let tls =
            identity.map(|identity| tls::acceptor(identity, directory.enabled(None).mutual_tls));
        Ok(Self {
            throttle: Throttle::new(
                directory.callers.iter().map(|caller| caller.rate.or(usual_rate)),
            ),
            tls: tls.transpose().map_err(|error| SetupError(format!("server.tls: {error}")))?,
            cards: Cards::new(),
            directory,
            lasting,
        })
    }
}

#[derive(Clone)]
pub(crate) struct Live(Arc<Mutex<Arc<Shared>>>);

impl Live {
    pub(super) fn new(shared: Shared) -> Self {
        Self(Arc::new(Mutex::new(Arc::new(shared))))
    }

    pub(super) fn get(&self) -> Arc<Shared> {
        Arc::clone(&lock(&self.0))
    }

    /// Takes the callers, peers and certificates from `config`. After an error nothing has changed.
    pub(crate) fn reload(&self, config: Config) -> Result<(), SetupError> {
        let old = self.get();
        if config.secret_env.iter().any(|name| !old.secret_env.contains(name)) {
            let message = "a secret in another environment variable needs a restart, to hide it from commands; or keep it in a file";
            return Err(SetupError(message.to_owned()));
        }
        let directory =
            old.directory.reloaded(config.callers, config.server.tls).map_err(SetupError)?;
        let new = Shared::new(directory, config.limits.rate, Arc::clone(&old.lasting))?;
        old.hub.replace_outbound(config.peers, config.outbound).map_err(SetupError)?;
        *lock(&old.hub.names) = new.directory.names();
        *lock(&self.0) = Arc::new(new);
        Ok(())
    }
}
