//! The one way out of the process: address policy, DNS, TLS and HTTP.

mod address;
mod bearer;
mod connector;
mod exchange;
#[cfg(test)]
pub(crate) mod fake;
#[cfg_attr(not(feature = "grpc"), path = "http2/absent.rs")]
pub(crate) mod http2;
mod login;
#[cfg(feature = "mqtt")]
pub(crate) mod mqtt;
mod policy;
mod pool;
mod response;
pub(crate) mod tls;
mod validity;

pub(crate) use address::{is_loopback_host, is_public};
pub(crate) use bearer::Bearer;
pub(crate) use connector::{CA_ADVICE, Connector, Credentials, Destination, Duplex, NetError};
pub(crate) use exchange::{Connection, Outgoing, SOCKET_BUFFER};
pub(crate) use login::Login;
pub(crate) use policy::{Allowed, Trust};
pub(crate) use response::Response;
pub(crate) use tls::Roots;
