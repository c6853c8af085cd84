//! The protocol as it travels: routes, versions, dialects and framing.
//!
//! This is the only layer that knows how the versions differ. Each operation is read into one
//! neutral [`Request`], whichever binding carried it.

mod call;
mod card;
pub mod client;
mod dialect;
mod framing;
#[doc(hidden)]
pub mod grpc;
mod head;
mod issuer;
mod method;
#[cfg(feature = "mqtt")]
#[doc(hidden)]
pub mod mqtt;
mod params;
mod read;
mod refusal;
#[doc(hidden)]
pub mod relay;
mod request;
mod rest;
mod route;
mod rpc;
mod site;
mod version;

pub use call::{Call, takes_media_type};
pub use card::{GrpcListing, Listing};
pub(crate) use dialect::Dialect;
pub(crate) use framing::{Carrier, Framing};
pub use framing::{KEEP_ALIVE, KEEP_ALIVE_AFTER, ResponseHead};
pub use head::{Credential, Credentials, Head};
#[doc(hidden)]
pub use issuer::ListedIssuer;
pub use read::{read_event, read_webhook};
pub use refusal::Refusal;
pub use request::Request;
pub(crate) use request::{
    Filter, MAX_PAGE, NewWebhook, Operation, Prepared, SendMessage, WebhookOperation,
};
pub use route::{CARD_PATHS, Route, route};
pub use site::Site;
pub use version::{Version, Versions};
