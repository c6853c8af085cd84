//! The real binary, through real sockets and processes.
//!
//! `MOTE_COMMAND` names another way to run it, such as an Arm build under an emulator.

#![expect(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod client;
mod config;
mod embedding;
mod exec;
mod harness;
mod limits;
#[cfg(feature = "mcp")]
mod mcp;
mod protocol;
mod trust;
