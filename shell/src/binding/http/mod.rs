//! JSON-RPC and REST over HTTP/1.1, and with gRPC over HTTP/2; plain or with TLS.

mod banner;
mod body;
mod cards;
mod challenge;
mod compatibility;
mod connection;
mod connections;
mod cors;
mod crowding;
mod entry;
mod fleet;
mod front;
mod gateway;
#[cfg_attr(not(feature = "grpc"), path = "http2/absent.rs")]
mod http2;
mod lobby;
mod local_only;
mod openapi;
mod post;
mod response;
mod seating;
mod service;
mod settings;
mod tls;
mod watched;
mod web_app;

use std::io;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use cards::Cards;
use connection::Entrance;
use connections::Connections;
pub(crate) use front::Front;
use seating::GATEWAY_LOBBY;
pub(crate) use seating::Seating;
pub(crate) use settings::Settings;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio_rustls::TlsAcceptor;

use crate::base::{SetupError, lock};
use crate::hub::{
    Ceiling, Directory, Hub, MAX_CHILD_REQUESTS, NodePart, Page, RunLoop, WebApp, wait_until,
};

/// Connections that the kernel holds until they are accepted. Past it, a client waits a second to try again.
const BACKLOG: i32 = 4096;
/// The pause after a failed accept, which usually means that descriptors have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// When the node stops, how long replies have to go out.
const FLUSH: Duration = Duration::from_secs(1);

/// What every connection works with.
pub(crate) struct HttpServer {
    hub: Arc<Hub>,
    pub(crate) front: Front,
    pages: Vec<&'static Page>,
    web_app: Option<&'static WebApp>,
    cards: Cards,
    /// A reload replaces it.
    tls: Mutex<Option<TlsAcceptor>>,
    public: Connections,
    /// None without `server.grpc`.
    streams: Option<http2::Places>,
    gateway: Connections,
    /// Takes the gateway's listener to the run loop, once an agent needs it.
    gateway_opened: Mutex<Option<oneshot::Sender<TcpListener>>>,
    seating: Seating,
}

impl HttpServer {
    /// Returns it with its run loop, which closes every connection when it is dropped.
    pub(crate) fn start(
        hub: &Arc<Hub>,
        listener: TcpListener,
        front: Front,
        seating: Seating,
        tls: Option<TlsAcceptor>,
        parts: &[Box<dyn NodePart>],
    ) -> Result<(Arc<Self>, RunLoop), SetupError> {
        struct Closing(Arc<HttpServer>);
        impl Drop for Closing {
            fn drop(&mut self) {
                self.0.public.close_all();
                self.0.gateway.close_all();
            }
        }
        let (opened, gateway) = oneshot::channel();
        hub.listening.get_or_init(|| front.listening.clone());
        let server = Arc::new(Self {
            hub: Arc::clone(hub),
            streams: front.has_grpc.then(|| http2::Places::new(hub)).flatten(),
            front,
            pages: parts.iter().flat_map(|part| part.pages()).collect(),
            web_app: parts.iter().find_map(|part| part.web_app()),
            cards: Cards::default(),
            tls: Mutex::new(tls),
            public: Connections::new(seating.connections, seating.lobby),
            gateway: Connections::new(MAX_CHILD_REQUESTS, GATEWAY_LOBBY),
            gateway_opened: Mutex::new(Some(opened)),
            seating,
        });
        server.open_gateway_for(&hub.directory())?;
        let closing = Closing(Arc::clone(&server));
        let run = async move {
            let Closing(server) = &closing;
            let delegations = async {
                if let Ok(listener) = gateway.await {
                    server.serve(listener, Entrance::Gateway).await;
                }
            };
            tokio::join!(server.serve(listener, Entrance::Public), delegations);
        };
        Ok((server, Box::pin(run)))
    }

    /// Adds what it would hold with these agents, and finds the descriptors for them.
    pub(crate) fn make_room_for(
        &self,
        directory: &Directory,
        ceiling: &mut Ceiling,
    ) -> Result<(), SetupError> {
        let has_gateway = self.hub.gateway.get().is_some() || gateway::is_needed(directory);
        let seating = Seating { has_gateway, ..self.seating };
        seating.charge(&self.front, directory, ceiling);
        seating.keep_beside(ceiling.descriptors)
    }

    /// Once it is open it stays so.
    pub(crate) fn open_gateway_for(&self, directory: &Directory) -> Result<(), SetupError> {
        if self.hub.gateway.get().is_some() || !gateway::is_needed(directory) {
            return Ok(());
        }
        let (listener, address) = listen((Ipv4Addr::LOCALHOST, 0)).map_err(|error| {
            SetupError::new(format_args!(
                "cannot listen on loopback, which `delegates` needs: {error}"
            ))
        })?;
        self.hub.gateway.get_or_init(|| format!("http://{address}"));
        if let Some(opened) = lock(&self.gateway_opened).take() {
            // If the run loop has gone, the node has stopped.
            let _ = opened.send(listener);
        }
        Ok(())
    }

    /// Shows another certificate to new connections.
    pub(crate) fn replace_tls(&self, tls: Option<TlsAcceptor>) {
        *lock(&self.tls) = tls;
    }

    /// Gives the replies that are on their way a moment to go out.
    pub(crate) async fn flush(&self) {
        wait_until(FLUSH, &|| self.public.are_all_idle()).await;
    }

    /// For the simulation, whose network is made of pipes.
    #[cfg(test)]
    pub(crate) async fn serve_http2_pipe(self: Arc<Self>, mut pipe: tokio::io::DuplexStream) {
        let remote = service::Remote { address: Ipv4Addr::LOCALHOST.into(), certificate: None };
        http2::serve(&self, &entry::Entry::new(remote.address), remote, &mut pipe).await;
    }

    fn connections(&self, entrance: Entrance) -> &Connections {
        match entrance {
            Entrance::Public => &self.public,
            Entrance::Gateway => &self.gateway,
        }
    }

    async fn serve(self: &Arc<Self>, listener: TcpListener, entrance: Entrance) {
        let connections = self.connections(entrance);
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
        tokio::join!(accept, connections.usher(), connections.sweep());
    }
}

/// The address is resolved here, so that tokio need not start a thread for it.
fn listen(address: impl ToSocketAddrs) -> io::Result<(TcpListener, SocketAddr)> {
    let listener = std::net::TcpListener::bind(address)?;
    listener.set_nonblocking(true)?;
    rustix::net::listen(&listener, BACKLOG)?;
    let address = listener.local_addr()?;
    Ok((TcpListener::from_std(listener)?, address))
}
