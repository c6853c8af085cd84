//! The A2A (Agent2Agent) protocol, versions 0.3 and 1.0, in fixed memory.
//!
//! This crate holds the protocol's rules, except two that need an allocator: the canonical form of
//! a signed card, and catching up with a remote task after a dropped stream. It has no allocator,
//! and outside `embassy` no sockets or clock: the host lends it one slice of memory, and passes in
//! the time and a random seed.
//!
//! # Layers
//!
//! Each layer uses only those above it in this list.
//!
//! - [`json`] validates a document once, then reads it through borrowed spans.
//! - [`model`] has version-neutral views of messages, parts, artifacts, tasks, cards and errors.
//! - `skill` (feature `skills`) checks the calls of typed skills against their schemas.
//! - [`wire`] routes HTTP requests, settles the version, and reads and spells each dialect.
//! - `store` (private) keeps each task as an append-only log in chained blocks, and evicts.
//! - [`node`] has the operations and the task state machine.
//! - `embedded` (features `embedded-io` and `smoltcp`) is an HTTP server for firmware.
//! - `embassy` (the feature of that name) runs that server and async agents on embassy-net.
//!
//! # One request
//!
//! [`wire::route`] looks at an HTTP head and says who calls which agent; over any other transport
//! the host says so itself, with [`wire::Call::new`]. [`wire::Call::read`] turns the body into a
//! request. [`node::Node::handle`] applies it and returns a [`node::Reply`], a cursor that
//! [`node::Node::read`] turns into bytes, a window at a time. Meanwhile [`node::Node::poll_turn`]
//! hands out work, and agents report with [`node::Node::update`].
//!
//! ```
#![doc = include_str!("../examples/node.rs")]
//! ```
//!
//! [`wire::client`] has an example of the calling side.
//!
//! Items that are hidden from these pages are there for the `a2a-mote` crate, and may change in any release.

#![no_std]

mod backoff;
#[cfg(feature = "embassy")]
pub mod embassy;
#[cfg(feature = "embedded-io")]
pub mod embedded;
pub mod json;
#[cfg(feature = "embedded-io")]
mod log;
pub mod model;
pub mod node;
#[cfg(feature = "skills")]
pub mod skill;
mod store;
pub mod wire;

#[doc(hidden)]
pub use backoff::Backoff;

/// Without the feature, no path leads to the code for webhooks, and the linker drops it.
const PUSH: bool = cfg!(feature = "push");
/// Likewise.
const GRPC: bool = cfg!(feature = "grpc");
/// Likewise.
const MQTT: bool = cfg!(feature = "mqtt");
/// Likewise.
const OAUTH: bool = cfg!(feature = "oauth");
/// Likewise.
const FRAMEWORKS: bool = cfg!(feature = "frameworks");
/// Whether to spend flash on speed, and on telling apart errors that have one remedy on a small device.
const HAS_FLASH_TO_SPARE: bool = FRAMEWORKS;
