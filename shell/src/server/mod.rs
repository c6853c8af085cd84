//! The HTTP server.

mod aftermath;
#[cfg(feature = "discovery")]
mod announce;
mod banner;
mod body;
mod builder;
mod cards;
mod ceiling;
mod compatibility;
mod connection;
mod connections;
mod directory;
mod gateway;
mod live;
mod local_only;
mod openapi;
mod push;
mod response;
mod service;
mod throttle;
mod tls;
mod watch;

use std::net::SocketAddr;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub use builder::Builder;
use cards::Cards;
use ceiling::Ceiling;
use connection::Door;
use connections::Connections;
use directory::Directory;
use live::{Live, Shared};
use throttle::Throttle;
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};

use crate::config::Limits;
use crate::state::State;

/// The pause after a failed accept, which usually means that descriptors have run out.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);

/// After the drain, how long agents have to clean up, and then replies to go out.
const CLEAN_UP: Duration = Duration::from_secs(6);
const FLUSH: Duration = Duration::from_secs(1);
const DRAIN_POLL: Duration = Duration::from_millis(20);

/// A node that is bound to its address and ready to serve.
///
/// Its `Display` is the start-up banner: the cards' URLs, the memory ceiling and a request to try.
pub struct Server {
    listener: TcpListener,
    /// Only if a child process may delegate.
    gateway: Option<TcpListener>,
    pub(crate) live: Live,
    limits: Limits,
    ceiling: Ceiling,
    #[cfg(feature = "nostr")]
    proxies: crate::bridge::nostr::Proxies,
    /// Dropped with the server, which saves what is left.
    _state: Option<State>,
}

impl Server {
    /// Starts with the agents and settings of `config`.
    pub fn builder(config: crate::Config) -> Builder {
        Builder::new(config)
    }

    /// The address that it listens on.
    pub fn local_addr(&self) -> SocketAddr {
        self.live.get().directory.address
    }

    /// Serves until `stop` is ready. Then it refuses new messages, gives running tasks the time in
    /// `limits.drain` to finish, fails those that have not, and closes every connection.
    pub async fn run_until(self, stop: impl Future) {
        let shared = self.live.get();
        let sharing = shared.directory.callers.len();
        #[cfg(feature = "discovery")]
        let stop = announce::until(stop, &shared.directory);
        tokio::select! {
            () = async {
                stop.await;
                self.drain(&shared).await;
            } => {}
            () = self.accept(&self.listener, Door::Public) => {}
            () = self.keep_gateway(&shared) => {}
            () = self.keep_channels() => {}
            () = shared.hub.cancel_orphans() => {}
            () = shared.hub.start_saved_turns() => {}
            () = push::run(&shared.hub, sharing), if cfg!(feature = "push") => {}
            () = shared.connections.sweep() => {}
            () = shared.hub.keep_time(self.limits.keep_finished.0) => {}
            () = aftermath::keep_log(&self.live) => {}
            () = aftermath::run_hooks(&self.live) => {}
        }
        aftermath::write_log(&self.live);
        shared.connections.close_all();
        shared.gateway.connections.close_all();
    }

    async fn drain(&self, shared: &Shared) {
        let wait = async |limit, done: &(dyn Fn() -> bool + Sync)| {
            let poll = async {
                while !done() {
                    sleep(DRAIN_POLL).await;
                }
            };
            let _ = timeout(limit, poll).await;
        };
        let hub = &shared.hub;
        shared.draining.store(true, Relaxed);
        wait(self.limits.drain.0, &|| {
            hub.with(|locked| locked.node.active(locked.now).next().is_none())
        })
        .await;
        hub.with(|locked| locked.node.fail_active(locked.now));
        #[cfg(feature = "acp")]
        let _ = hub.closing.set(());
        wait(CLEAN_UP, &|| hub.is_quiet()).await;
        wait(FLUSH, &|| shared.connections.are_all_idle()).await;
    }

    async fn keep_gateway(&self, shared: &Shared) {
        let Some(listener) = &self.gateway else { return std::future::pending().await };
        tokio::join!(self.accept(listener, Door::Gateway), shared.gateway.connections.sweep());
    }

    async fn keep_channels(&self) {
        #[cfg(feature = "nostr")]
        self.proxies.run(&self.live.get().draining).await;
        std::future::pending().await
    }

    async fn accept(&self, listener: &TcpListener, door: Door) {
        loop {
            match listener.accept().await {
                Ok((socket, peer)) => {
                    self.live.get().connections_at(door).make_way().await;
                    connection::spawn(&self.live, door, socket, peer.ip());
                }
                Err(error) => {
                    log::warn!("cannot accept a connection: {error}");
                    sleep(ACCEPT_BACKOFF).await;
                }
            }
        }
    }
}
