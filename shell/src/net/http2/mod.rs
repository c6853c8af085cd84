//! What HTTP/2's two sides share.

mod channel;
mod frames;
mod paced;

pub(crate) use channel::{Channel, Download};
pub(crate) use frames::HEADS_PER_TURN;
pub(crate) use paced::{Pace, Paced};

/// The most for one head, as HPACK counts it.
pub(crate) const MAX_HEAD: u32 = 16 * 1024;
