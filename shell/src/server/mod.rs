//! The HTTP server.

mod banner;
mod body;
mod builder;
mod cards;
mod ceiling;
mod connection;
mod connections;
mod directory;
mod local_only;
mod response;
mod service;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

pub use builder::Builder;
use ceiling::Ceiling;
use connections::Connections;
use directory::Directory;
use tokio::net::TcpListener;

use crate::config::{Config, Limits};
use crate::hub::Hub;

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
}

/// What every connection works with.
struct Shared {
    hub: Arc<Hub>,
    directory: Directory,
    connections: Connections,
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
            () = self.shared.connections.sweep() => {}
            () = self.shared.hub.keep_time(self.limits.keep_finished.0) => {}
        }
        self.shared.connections.close_all();
    }

    async fn accept(&self) {
        loop {
            match self.listener.accept().await {
                Ok((socket, _)) => {
                    self.shared.connections.make_way().await;
                    connection::spawn(&self.shared, socket);
                }
                Err(error) => {
                    log::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(ACCEPT_BACKOFF).await;
                }
            }
        }
    }
}
