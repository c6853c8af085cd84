//! Other protocols' ways in to A2A. Each is a cargo feature.

#[cfg(feature = "mcp")]
pub(crate) mod mcp;
#[cfg(feature = "oasf")]
pub(crate) mod oasf;
