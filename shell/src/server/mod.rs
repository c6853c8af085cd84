//! The HTTP server.

mod banner;
mod body;
mod builder;
mod cards;
mod ceiling;
mod compatibility;
mod connection;
mod connections;
mod directory;
mod local_only;
mod openapi;
mod push;
mod response;
mod service;
mod throttle;
mod tls;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

pub use builder::Builder;
use cards::Cards;
use ceiling::Ceiling;
use connections::Connections;
use directory::Directory;
use throttle::Throttle;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use crate::config::{Config, Limits};
use crate::hub::Hub;
use crate::net::Connector;
use crate::state::State;

/// The pause after a failed accept, which usually means that descriptors have run out.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);

/// A node that is bound to its address and ready to serve.
///
/// Its `Display` is the start-up banner: the cards' URLs, the memory ceiling and a request to try.
pub struct Server {
    listener: TcpListener,
    shared: Arc<Shared>,
    limits: Limits,
    ceiling: Ceiling,
    /// Dropped with the server, which saves what is left.
    _state: Option<State>,
}

/// What every connection works with.
struct Shared {
    hub: Arc<Hub>,
    directory: Directory,
    connections: Connections,
    cards: Cards,
    throttle: Throttle,
    tls: Option<TlsAcceptor>,
    outbound: Arc<Connector>,
}

impl Server {
    /// Starts with the agents and settings of `config`.
    pub fn builder(config: Config) -> Builder {
        Builder::new(config)
    }

    /// The address that it listens on.
    pub fn local_addr(&self) -> SocketAddr {
        self.shared.directory.address
    }

    /// Serves until `stop` is ready, then closes every connection.
    pub async fn run_until(self, stop: impl Future) {
        tokio::select! {
            _ = stop => {}
            () = self.accept() => {}
            () = self.shared.hub.start_saved_turns() => {}
            () = self.push(), if cfg!(feature = "push") => {}
            () = self.shared.connections.sweep() => {}
            () = self.shared.hub.keep_time(self.limits.keep_finished.0) => {}
        }
        self.shared.connections.close_all();
    }

    async fn push(&self) {
        let Shared { hub, outbound, directory, .. } = &*self.shared;
        if cfg!(feature = "push") {
            push::run(hub, outbound, directory.caller_count()).await;
        }
    }

    async fn accept(&self) {
        loop {
            match self.listener.accept().await {
                Ok((socket, peer)) => {
                    self.shared.connections.make_way().await;
                    connection::spawn(&self.shared, socket, peer.ip());
                }
                Err(error) => {
                    log::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(ACCEPT_BACKOFF).await;
                }
            }
        }
    }
}
