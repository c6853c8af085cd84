//! The real binary, through real sockets and processes.
//!
//! `MOTE_COMMAND` names another way to run it, such as an Arm build under an emulator.

#![expect(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

#[cfg(feature = "acp")]
mod acp;
mod answers;
mod callers;
mod cards;
mod client;
mod closed_output;
#[cfg(all(
    feature = "grpc",
    feature = "oauth",
    feature = "push",
    feature = "signing",
    feature = "tls"
))]
mod compatibility;
mod config;
#[cfg(feature = "console")]
mod console;
#[cfg(feature = "cors")]
mod cors;
mod embedding;
mod exec;
mod extensions;
mod frameworks;
#[cfg(feature = "grpc")]
mod grpc;
mod harness;
mod library;
mod limits;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(feature = "mcp-agents")]
mod mcp_agents;
#[cfg(feature = "nostr")]
mod nostr;
#[cfg(feature = "oauth")]
mod oauth;
mod overload;
#[cfg(feature = "discovery")]
mod peers;
mod protocol;
#[cfg(feature = "push")]
mod push;
mod reload;
#[cfg(feature = "setup")]
mod setup;
#[cfg(feature = "signing")]
mod signing;
#[cfg(feature = "state")]
mod state;
mod status;
mod streams;
mod surroundings;
mod task_log;
#[cfg(feature = "chat")]
mod team;
#[cfg(feature = "telemetry")]
mod telemetry;
mod tenant;
#[cfg(feature = "tls")]
mod tls;
#[cfg(feature = "triggers")]
mod triggers;
mod trust;
#[cfg(feature = "skills")]
mod typed;
mod unattended;
