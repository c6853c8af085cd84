//! The one way out of the process: address policy, DNS, TLS and HTTP.

mod address;
mod connector;
mod exchange;
mod policy;
pub(crate) mod tls;
mod url;
#[cfg(feature = "nostr")]
mod websocket;

pub(crate) use address::{is_loopback_host, is_public};
pub(crate) use connector::{Connector, Credentials, Destination, NetError};
pub(crate) use exchange::{Connection, Outgoing, Response};
pub(crate) use policy::{Allowed, Trust};
pub(crate) use tls::Roots;
pub(crate) use url::{Origin, Url};
#[cfg(feature = "nostr")]
pub(crate) use websocket::WebSocket;
