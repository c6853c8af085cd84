//! JSON-RPC and REST over HTTP/1.1, plain or with TLS.

mod banner;
mod body;
mod cards;
mod compatibility;
mod connection;
mod connections;
mod front;
mod gateway;
mod local_only;
mod openapi;
mod response;
mod service;
mod settings;
mod tls;

use std::io;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use cards::Cards;
use connection::{Entrance, HYPER_BUFFER};
use connections::{Connections, SPARE};
pub(crate) use front::Front;
pub(crate) use settings::Settings;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use crate::base::{SetupError, WINDOW, lock};
use crate::hub::{Ceiling, Hub, MAX_CHILD_REQUESTS, Outline, Page, RunLoop, wait_until};

/// hyper's read buffer, its write queue (which can pass the cap by one window), and the
/// connection's own state with a request's headers.
const PER_CONNECTION: usize = 2 * HYPER_BUFFER + WINDOW + 16 * 1024;

/// The pause after a failed accept, which usually means that descriptors have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// When the node stops, how long replies have to go out.
const FLUSH: Duration = Duration::from_secs(1);

/// What every connection works with.
pub(crate) struct HttpServer {
    hub: Arc<Hub>,
    pub(crate) front: Front,
    pages: Vec<&'static Page>,
    cards: Cards,
    /// A reload replaces it.
    tls: Mutex<Option<TlsAcceptor>>,
    public: Connections,
    gateway: Connections,
}

/// States the memory of the connections that come in.
pub(crate) fn charge(front: &Front, node: &Outline<'_>, ceiling: &mut Ceiling) {
    let incoming = node.limits.connections + SPARE;
    let at_gateway =
        if gateway::is_needed(node.directory) { MAX_CHILD_REQUESTS + SPARE } else { 0 };
    ceiling.add("connections", incoming + at_gateway, PER_CONNECTION);
    ceiling.add("TLS", if front.listening.tls { incoming } else { 0 }, crate::net::tls::MEMORY);
}

impl HttpServer {
    /// Returns it with its run loop, which closes every connection when it is dropped.
    pub(crate) fn start(
        hub: &Arc<Hub>,
        listener: TcpListener,
        front: Front,
        tls: Option<TlsAcceptor>,
        pages: Vec<&'static Page>,
    ) -> Result<(Arc<Self>, RunLoop), SetupError> {
        struct Closing(Arc<HttpServer>);
        impl Drop for Closing {
            fn drop(&mut self) {
                self.0.public.close_all();
                self.0.gateway.close_all();
            }
        }
        let gateway =
            gateway::is_needed(&hub.directory()).then(|| open_gateway(hub)).transpose()?;
        hub.listening.get_or_init(|| front.listening.clone());
        let server = Arc::new(Self {
            hub: Arc::clone(hub),
            front,
            pages,
            cards: Cards::default(),
            tls: Mutex::new(tls),
            public: Connections::new(hub.limits.connections),
            gateway: Connections::new(MAX_CHILD_REQUESTS),
        });
        let closing = Closing(Arc::clone(&server));
        let run = async move {
            let Closing(server) = &closing;
            tokio::join!(
                server.serve(Some(listener), Entrance::Public),
                server.serve(gateway, Entrance::Gateway)
            );
        };
        Ok((server, Box::pin(run)))
    }

    /// Shows another certificate to new connections.
    pub(crate) fn replace_tls(&self, tls: Option<TlsAcceptor>) {
        *lock(&self.tls) = tls;
    }

    /// Gives the replies that are on their way a moment to go out.
    pub(crate) async fn flush(&self) {
        wait_until(FLUSH, &|| self.public.are_all_idle()).await;
    }

    fn connections(&self, entrance: Entrance) -> &Connections {
        match entrance {
            Entrance::Public => &self.public,
            Entrance::Gateway => &self.gateway,
        }
    }

    async fn serve(self: &Arc<Self>, listener: Option<TcpListener>, entrance: Entrance) {
        let (Some(listener), connections) = (listener, self.connections(entrance)) else { return };
        let accept = async {
            loop {
                match listener.accept().await {
                    Ok((socket, peer)) => {
                        connections.make_way().await;
                        connection::spawn(self, entrance, socket, peer.ip());
                    }
                    Err(error) => {
                        log::warn!("cannot accept a connection: {error}");
                        tokio::time::sleep(ACCEPT_PAUSE).await;
                    }
                }
            }
        };
        tokio::join!(accept, connections.sweep());
    }
}

fn open_gateway(hub: &Hub) -> Result<TcpListener, SetupError> {
    let (listener, address) = listen((Ipv4Addr::LOCALHOST, 0)).map_err(|error| {
        SetupError::new(format_args!("cannot listen on loopback, which `delegates` needs: {error}"))
    })?;
    hub.gateway.get_or_init(|| format!("http://{address}"));
    Ok(listener)
}

/// The address is resolved here, so that tokio need not start a thread for it.
fn listen(address: impl ToSocketAddrs) -> io::Result<(TcpListener, SocketAddr)> {
    let listener = std::net::TcpListener::bind(address)?;
    listener.set_nonblocking(true)?;
    let address = listener.local_addr()?;
    Ok((TcpListener::from_std(listener)?, address))
}
