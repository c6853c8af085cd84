//! A WebSocket to an address that the operator typed.

use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{WebSocketStream, client_async_with_config};

use super::connector::{secure, system_dns};
use super::exchange::BUFFER;
use super::{Connector, NetError, Trust, Url};

const UPGRADE_LIMIT: Duration = Duration::from_secs(10);
/// What may wait to be written: one message, and the pongs owed to a peer that does not read.
const MAX_UNSENT: usize = 128 * 1024;

pub(crate) trait Duplex: AsyncRead + AsyncWrite + Unpin + Send + Sync {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send + Sync> Duplex for T {}

pub(crate) type WebSocket = WebSocketStream<Box<dyn Duplex>>;

impl Connector {
    /// It follows no redirect. A frame or a message of more than `limit` bytes breaks it.
    pub(crate) async fn websocket(&self, url: &Url, limit: usize) -> Result<WebSocket, NetError> {
        let origin = &url.origin;
        let socket = self.connect(origin, Trust::Typed, system_dns).await?;
        let (scheme, stream): (_, Box<dyn Duplex>) = if origin.tls {
            let roots = self.roots.over(&self.roots, false);
            let advice = "for a private CA set outbound.ca; without TLS write ws://";
            ("wss", Box::new(secure(&roots, origin, socket, advice).await?))
        } else {
            ("ws", Box::new(socket))
        };
        let config = WebSocketConfig::default()
            .read_buffer_size(BUFFER)
            .write_buffer_size(0)
            .max_write_buffer_size(MAX_UNSENT)
            .max_frame_size(Some(limit))
            .max_message_size(Some(limit));
        let target = format!("{scheme}://{}{}", url.authority, url.target());
        let upgrade = client_async_with_config(target, stream, Some(config));
        let why = match timeout(UPGRADE_LIMIT, upgrade).await {
            Ok(Ok((socket, _))) => return Ok(socket),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("no answer in {} s", UPGRADE_LIMIT.as_secs()),
        };
        Err(NetError::Unreachable(format!("{origin} opened no WebSocket: {why}")))
    }
}
