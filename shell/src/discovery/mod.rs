//! Agents on the local network, by mDNS and DNS-SD.

mod announce;
mod browse;
mod daemon;
mod record;

pub(crate) use announce::announce;
pub(crate) use browse::browse;
pub(crate) use record::{Found, Listing};
