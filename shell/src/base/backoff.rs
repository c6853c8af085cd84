//! Pauses between tries, with the system's randomness.

use std::time::Duration;

use a2a_mote_core::Backoff;

/// The pause after `retries` tries have been repeated in vain.
pub(crate) fn jittered(backoff: Backoff, retries: u32) -> Duration {
    // Without randomness the pause is still a good one.
    backoff.pause(retries, getrandom::u32().map_or(0, |noise| noise as u8))
}
