//! Announcing a node's agents.

use std::net::IpAddr;
use std::time::Duration;

use mdns_sd::{Error, IfKind};
use tokio::time::sleep;

use super::Listing;
use super::daemon::Daemon;

// mdns-sd caches what it overhears, with no limit and no way to empty the cache. So it is watched,
// and replaced when it holds too much.
const CHECK_INTERVAL: Duration = Duration::from_millis(250);
const MAX_RECORDS: i64 = 1024;
const MAX_TIMERS: i64 = 16 * 1024;

/// Announces until it is dropped, and then says goodbye. It ends only if it fails.
pub(crate) async fn announce(listing: &Listing) -> Error {
    let id = match getrandom::u32() {
        Ok(id) => id,
        Err(error) => return Error::Msg(format!("the system gave no randomness: {error}")),
    };
    loop {
        match start(listing, id).await {
            Ok(daemon) => until_full(&daemon).await,
            Err(error) => return error,
        }
        log::info!("mDNS has cached too much of the network's traffic, and starts afresh");
    }
}

async fn start(listing: &Listing, id: u32) -> Result<Daemon, Error> {
    let daemon = Daemon::start()?;
    let interfaces = interfaces(listing.address.ip());
    daemon.tell(|thread| thread.disable_interface(IfKind::All)).await?;
    daemon.tell(|thread| thread.enable_interface(interfaces.clone())).await?;
    for service in listing.services(id) {
        let mut service = service?;
        service.set_interfaces(vec![interfaces.clone()]);
        daemon.tell(|thread| thread.register(service.clone())).await?;
    }
    Ok(daemon)
}

/// Where a listener on this address can be reached.
fn interfaces(listening: IpAddr) -> IfKind {
    match listening.to_canonical() {
        // Linux carries no IPv6 multicast on loopback.
        address if address.is_loopback() => IfKind::LoopbackV4,
        address if !address.is_unspecified() => IfKind::Addr(address),
        IpAddr::V4(_) => IfKind::IPv4,
        IpAddr::V6(_) => IfKind::All,
    }
}

async fn until_full(daemon: &Daemon) {
    loop {
        sleep(CHECK_INTERVAL).await;
        // One that is too busy to answer is asked again: it would be too busy to stop, too.
        let held = daemon.held().await;
        if held.is_some_and(|held| held.records > MAX_RECORDS || held.timers > MAX_TIMERS) {
            return;
        }
    }
}
