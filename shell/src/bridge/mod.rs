//! Other protocols' ways in to A2A. Each is a cargo feature.

#[cfg(feature = "acp")]
pub(crate) mod acp;
#[cfg(feature = "mcp")]
pub(crate) mod mcp;
#[cfg(feature = "nostr")]
pub(crate) mod nostr;
