//! Resolves once, checks every answer, and connects to one that it checked. It uses no proxy.

use std::io::ErrorKind::{ConnectionReset, UnexpectedEof};
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use hyper::HeaderMap;
use rustix::net::sockopt;
use rustls::client::Resumption;
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, HandshakeKind};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use super::exchange::Failure;
use super::policy::Policy;
use super::pool::{Key, Pool};
use super::{Connection, Outgoing, Response, Roots, SOCKET_BUFFER, Trust, validity};
use crate::base::{Origin, SetupError, Table, Url};

pub(crate) const CA_ADVICE: &str = "for a private CA set `ca` or pass --ca";

const DNS_LIMIT: Duration = Duration::from_secs(10);
/// For each address.
const CONNECT_LIMIT: Duration = Duration::from_secs(5);
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);
#[cfg(target_os = "linux")]
const PROBE_PAUSE: Duration = Duration::from_secs(30);
/// Longer than a busy node may leave an upload unread, which counts too.
#[cfg(target_os = "linux")]
const UNACKNOWLEDGED_MILLIS: u32 = 90_000;
/// How many of a name's addresses are tried.
const MAX_ATTEMPTS: usize = 4;
/// As many as rustls keeps for one server. Each resumes one connection.
const TICKETS: usize = 8;

#[derive(Clone, Default)]
pub(crate) struct Connector {
    pub(crate) policy: Policy,
    pub(crate) roots: Roots,
    pub(crate) pool: Arc<Pool>,
}

/// Secrets, and the one origin that they may go to.
pub(crate) struct Credentials {
    pub(crate) origin: Origin,
    pub(crate) headers: HeaderMap,
    /// One that an issuer renews, for `Authorization`.
    pub(crate) bearer: Option<super::Bearer>,
    /// As `name=value`.
    pub(crate) query: Option<String>,
    /// Whether they may cross a network unencrypted.
    pub(crate) allow_http: bool,
}

/// Where a request goes, and on whose word.
#[derive(Clone, Copy)]
pub(crate) struct Destination<'a> {
    pub(crate) url: &'a Url,
    pub(crate) trust: Trust,
    /// Left off if they are for another origin.
    pub(crate) credentials: Option<&'a Credentials>,
    pub(crate) roots: Option<&'a Roots>,
}

impl<'a> Destination<'a> {
    pub(super) fn credentials_for(&self, origin: &Origin) -> Option<&'a Credentials> {
        self.credentials.filter(|credentials| credentials.origin == *origin)
    }
}

#[derive(Debug)]
pub(crate) enum NetError {
    /// By our own rules.
    Refused(String),
    /// Nothing was sent.
    Unreachable(String),
    /// The request may have arrived.
    Broken(String),
    /// Likewise, on a connection that had been kept.
    Lapsed(String),
    /// Likewise, but the connection only went quiet.
    Silent(String),
}

impl NetError {
    pub(super) fn silent(origin: &Origin, patience: Duration) -> Self {
        Self::Silent(format!("{origin} sent nothing for {} s", patience.as_secs()))
    }
}

impl std::error::Error for NetError {}

impl fmt::Display for NetError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Refused(message)
        | Self::Unreachable(message)
        | Self::Broken(message)
        | Self::Lapsed(message)
        | Self::Silent(message)) = self;
        f.write_str(message)
    }
}

/// A connection, with or without TLS.
pub(crate) trait Duplex: AsyncRead + AsyncWrite + Unpin + Send + Sync {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send + Sync> Duplex for T {}

impl Connector {
    /// From `[outbound]`.
    pub(crate) fn read(table: &Table<'_>) -> Result<Self, SetupError> {
        table.allow_only(&["allow", "ca"])?;
        let roots = table.path("ca")?.map(|path| Roots::from_file(&path)).transpose();
        Ok(Self {
            policy: Policy { allowed: table.get_or_default("allow")? },
            roots: roots.map_err(|error| table.error_at("ca", error))?.unwrap_or_default(),
            pool: Arc::default(),
        })
    }

    /// A connection for a protocol other than HTTP. `advice` follows a failure of TLS.
    pub(crate) async fn stream(
        &self,
        origin: &Origin,
        (trust, roots): (Trust, Option<&Roots>),
        advice: &str,
    ) -> Result<Box<dyn Duplex>, NetError> {
        #[cfg(test)]
        if let Some(stream) = super::fake::dial(origin) {
            return Ok(Box::new(stream?));
        }
        let socket = self.connect(origin, trust, system_dns).await?;
        if !origin.tls {
            return Ok(Box::new(socket));
        }
        let roots = roots.unwrap_or(&self.roots).over(&self.roots, true);
        Ok(Box::new(secure(roots.client_config().map(Arc::new), origin, socket, advice).await?))
    }

    /// Makes one request, on a kept connection if there is one, and waits up to `patience` for the
    /// response's head. A request that may have been acted on is never made again here.
    pub(crate) async fn request(
        &self,
        to: Destination<'_>,
        outgoing: Outgoing,
        patience: Duration,
    ) -> Result<Response, NetError> {
        let (lease, kept) = self.pool.lease(self.key(to, &outgoing), outgoing.is_get());
        // It may have been opened on the operator's word, or before a reload.
        let is_allowed = |kept: &Connection| {
            let named = self.policy.check_name(&to.url.origin, to.trust);
            named.is_ok() && self.policy.check(&to.url.origin, to.trust, &[kept.address]).is_ok()
        };
        if let Some(mut kept) = kept.filter(is_allowed) {
            match kept.send(to, outgoing.clone(), patience).await {
                Ok(response) => return Ok(response.holding(kept, lease)),
                Err(Failure { error: NetError::Broken(_), is_unsent })
                    if is_unsent || outgoing.is_get() => {}
                Err(Failure { error: NetError::Broken(why), .. }) => {
                    return Err(NetError::Lapsed(why));
                }
                Err(failure) => return Err(failure.error),
            }
        }
        let mut new = Box::pin(self.open_as(&lease.key, to, outgoing.needs_http2())).await?;
        let response = new.send(to, outgoing, patience).await.map_err(|failure| failure.error)?;
        Ok(response.holding(new, lease))
    }

    /// A connection of the caller's own, for requests such as `first`.
    pub(crate) async fn open(
        &self,
        to: Destination<'_>,
        first: &Outgoing,
    ) -> Result<Connection, NetError> {
        self.open_as(&self.key(to, first), to, first.needs_http2()).await
    }

    fn key(&self, to: Destination<'_>, outgoing: &Outgoing) -> Key {
        let is_own = to.credentials_for(&to.url.origin).is_some();
        self.pool.key(to, outgoing, to.roots.unwrap_or(&self.roots).over(&self.roots, is_own))
    }

    async fn open_as(
        &self,
        key: &Key,
        to: Destination<'_>,
        is_http2: bool,
    ) -> Result<Connection, NetError> {
        let origin = &to.url.origin;
        #[cfg(test)]
        if let Some(stream) = super::fake::dial(origin) {
            return Connection::new(Box::new(stream?), origin, super::fake::ADDRESS, is_http2)
                .await;
        }
        let socket = self.connect(origin, to.trust, system_dns).await?;
        let lost = |error| NetError::Unreachable(format!("cannot connect to {origin}: {error}"));
        let address = socket.peer_addr().map_err(lost)?.ip();
        if !origin.tls {
            return Connection::new(Box::new(socket), origin, address, is_http2).await;
        }
        let config = |resumption| {
            let protocol: &[u8] = if is_http2 { b"h2" } else { b"http/1.1" };
            let mut config = key.roots.client_config()?;
            (config.alpn_protocols, config.resumption) = (vec![protocol.into()], resumption);
            Ok(config)
        };
        // A server chooses how large its tickets are, so a stranger's are not kept.
        let config = match to.trust {
            Trust::Learnt => config(Resumption::disabled()).map(Arc::new),
            _ => self.pool.resuming(key, || config(Resumption::in_memory_sessions(TICKETS))),
        };
        let advice = &format!("{CA_ADVICE}; for plain HTTP write http://");
        let secured = secure(config, origin, socket, advice).await?;
        Connection::new(Box::new(secured), origin, address, is_http2).await
    }

    async fn connect<F: Future<Output = io::Result<Vec<IpAddr>>>>(
        &self,
        origin: &Origin,
        trust: Trust,
        resolve: impl FnOnce(String) -> F,
    ) -> Result<TcpStream, NetError> {
        self.policy.check_name(origin, trust)?;
        let addresses = match origin.host.parse() {
            Ok(address) => vec![address],
            Err(_) => limited(DNS_LIMIT, resolve(origin.host.clone())).await.map_err(|error| {
                NetError::Unreachable(format!("cannot resolve {origin}: {error}"))
            })?,
        };
        self.policy.check(origin, trust, &addresses)?;

        let mut failure = io::Error::other("the name has no address");
        for address in addresses.into_iter().take(MAX_ATTEMPTS) {
            match limited(CONNECT_LIMIT, TcpStream::connect(SocketAddr::new(address, origin.port)))
                .await
            {
                Ok(socket) if tune(&socket).is_ok() => return Ok(socket),
                Ok(_) => {}
                Err(error) => failure = error,
            }
        }
        Err(NetError::Unreachable(format!("cannot connect to {origin}: {failure}")))
    }
}

/// Without probes, a call that waits for a long turn could be forgotten by NAT, and would not learn
/// that its server has lost power.
fn tune(socket: &TcpStream) -> io::Result<()> {
    sockopt::set_socket_keepalive(socket, true)?;
    #[cfg(target_os = "linux")]
    {
        sockopt::set_tcp_keepidle(socket, PROBE_PAUSE)?;
        sockopt::set_tcp_keepintvl(socket, PROBE_PAUSE)?;
        sockopt::set_tcp_user_timeout(socket, UNACKNOWLEDGED_MILLIS)?;
    }
    socket.set_nodelay(true)
}

async fn system_dns(host: String) -> io::Result<Vec<IpAddr>> {
    Ok(tokio::net::lookup_host((host, 0)).await?.map(|address| address.ip()).collect())
}

async fn secure(
    config: Result<Arc<ClientConfig>, rustls::Error>,
    origin: &Origin,
    socket: TcpStream,
    advice: &str,
) -> Result<TlsStream<TcpStream>, NetError> {
    let failed = |error: io::Error| {
        let is_cut = matches!(error.kind(), UnexpectedEof | ConnectionReset);
        let lead = if is_cut { "unless it is restarting or busy, " } else { "" };
        let why = validity::explain(&error).unwrap_or_else(|| format!("{error}; {lead}{advice}"));
        NetError::Unreachable(format!("TLS with {origin} failed: {why}"))
    };
    let handshake = async {
        let name = ServerName::try_from(origin.host.clone()).map_err(io::Error::other)?;
        let connector = TlsConnector::from(config.map_err(io::Error::other)?);
        connector.connect_with(name, socket, |tls| tls.set_buffer_limit(Some(SOCKET_BUFFER))).await
    };
    let secured = limited(HANDSHAKE_LIMIT, handshake).await.map_err(failed)?;
    if secured.get_ref().1.handshake_kind() == Some(HandshakeKind::Resumed) {
        log::debug!("resumed a TLS session with {origin}");
    }
    Ok(secured)
}

async fn limited<T>(limit: Duration, work: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    timeout(limit, work)
        .await
        .unwrap_or_else(|_| Err(io::Error::other(format!("no answer in {} s", limit.as_secs()))))
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::net::TcpListener;

    use super::*;

    const ALLOWED: [u8; 4] = [127, 0, 0, 1];
    /// Also loopback, so that even a broken guard would go nowhere else.
    const FORBIDDEN: [u8; 4] = [127, 0, 0, 2];

    /// Connects twice to one name, whose answers follow a script.
    async fn twice(script: [&[[u8; 4]]; 2]) -> [Option<IpAddr>; 2] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = Origin {
            tls: false,
            host: "agent.test".to_owned(),
            port: listener.local_addr().unwrap().port(),
        };
        let mut connector = Connector::default();
        connector.policy.allowed.push("127.0.0.1/32".parse().unwrap());
        let script = RefCell::new(script.into_iter());
        let resolve = |_| {
            std::future::ready(Ok(script
                .borrow_mut()
                .next()
                .unwrap()
                .iter()
                .map(|&octets| octets.into())
                .collect()))
        };
        let connect = async || match connector.connect(&origin, Trust::Learnt, resolve).await {
            Ok(socket) => Some(socket.peer_addr().unwrap().ip()),
            Err(NetError::Refused(_)) => None,
            Err(other) => panic!("{other}"),
        };
        [connect().await, connect().await]
    }

    #[tokio::test]
    async fn a_name_whose_answer_changes_is_checked_each_time() {
        assert_eq!(twice([&[ALLOWED], &[FORBIDDEN]]).await, [Some(ALLOWED.into()), None]);
    }

    #[cfg(target_os = "linux")]
    #[tokio::test]
    async fn a_server_that_has_gone_without_a_word_is_not_waited_for() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let origin = Origin { tls: false, host: "127.0.0.1".to_owned(), port };
        let socket = Connector::default().connect(&origin, Trust::Typed, system_dns).await.unwrap();
        assert!(sockopt::socket_keepalive(&socket).unwrap());
        assert_eq!(sockopt::tcp_keepidle(&socket).unwrap(), PROBE_PAUSE);
        assert_eq!(sockopt::tcp_user_timeout(&socket).unwrap(), UNACKNOWLEDGED_MILLIS);
    }

    #[tokio::test]
    async fn mixed_answers_are_refused_in_either_order() {
        assert_eq!(twice([&[ALLOWED, FORBIDDEN], &[FORBIDDEN, ALLOWED]]).await, [None, None]);
    }
}
