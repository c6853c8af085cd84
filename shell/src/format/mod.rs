//! Other people's formats, read and written. Nothing here touches the network.

#[cfg(feature = "acp")]
pub(crate) mod acp;
pub(crate) mod fields;
#[cfg(feature = "grpc")]
pub(crate) mod grpc;
pub(crate) mod mcp;
pub(crate) mod oasf;
#[cfg(feature = "oauth")]
pub(crate) mod oauth;
pub(crate) mod rpc;
#[cfg_attr(not(feature = "signing"), path = "signing/absent.rs")]
pub(crate) mod signing;
pub(crate) mod signing_key;
pub(crate) mod tool;
pub(crate) mod words;
