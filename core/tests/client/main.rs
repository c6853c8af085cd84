//! The calling side of the wire: cards and event streams as other servers write them.

#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod cards;
mod sse;
