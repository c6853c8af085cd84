//! An A2A (Agent2Agent) node for small machines: 0.3 and 1.0, under a fixed memory ceiling.
//!
//! The protocol's rules are in [`a2a_mote_core`]. This crate moves the bytes, on tokio and hyper.
//!
//! To serve an agent of your own, implement [`Agent`] and give it to a [`Server`]:
//!
//! ```no_run
#![doc = include_str!("../examples/shout.rs")]
//! ```
//!
//! To call another agent, use a [`Client`].

#[cfg(feature = "acp")]
mod acp;
mod agents;
mod bridge;
mod bucket;
mod cli;
mod client;
mod config;
mod delegation;
#[cfg(feature = "discovery")]
mod discovery;
mod hub;
#[cfg(any(feature = "acp", feature = "bench"))]
mod interrupt;
#[cfg(feature = "mcp")]
mod lines;
mod net;
mod printable;
mod server;
#[cfg_attr(not(feature = "signing"), path = "signing/absent.rs")]
mod signing;
#[cfg_attr(not(feature = "state"), path = "state/absent.rs")]
mod state;
mod usage;

pub use a2a_mote_core::json::{Text, Value};
pub use a2a_mote_core::model::{
    Artifact, Card, Content, Error, ErrorKind, Event, Extension, Message, Part, Provider, Role,
    Skill, Task, TaskState, Webhook,
};
pub use a2a_mote_core::node::{AgentLimits, Stopped};
pub use a2a_mote_core::wire::client::{ListOptions, Page, RemoteCard, SendOptions};
pub use agents::{Agent, Outcome};
#[doc(hidden)]
pub use cli::main;
pub use client::{Answer, CallError, Client};
pub use config::{Config, SetupError};
pub use hub::{Input, Turn};
pub use server::{Builder, Server};
