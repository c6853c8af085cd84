//! Agents on the local network, by mDNS and DNS-SD.

mod announce;
mod browse;
mod daemon;
mod record;

use std::sync::Arc;

use announce::announce;
pub(crate) use browse::browse;
pub(crate) use record::Found;
use record::Listing;

use crate::base::{SetupError, Size, Table};
use crate::hub::{Ceiling, Hub, Listening, NodePart, Outline, Plug, RunLoop};

/// What a TXT record's entry has room for, after its key.
const MAX_PUBLIC_URL: usize = 250;

/// The mDNS thread, with its code, its stack and its cache of ordinary records.
const MEMORY: Size = Size::mib(2);
/// An agent's records, and their probes on each interface.
const PER_AGENT: usize = 16 * 1024;

pub(crate) const PLUG: Plug = Plug::Node { keys: &["discovery.enabled"], read };

pub(crate) fn is_enabled(file: &Table<'_>) -> Result<bool, SetupError> {
    file.table("discovery")?.get_or_default("enabled")
}

fn read(file: &Table<'_>) -> Result<Box<dyn NodePart>, SetupError> {
    let is_enabled = is_enabled(file)?;
    let public_url: String = file.table("server")?.get_or_default("public_url")?;
    if is_enabled && public_url.trim().len() > MAX_PUBLIC_URL {
        let message =
            format!("to be announced, public_url must be at most {MAX_PUBLIC_URL} bytes long");
        return Err(file.table("discovery")?.error_at("enabled", message));
    }
    Ok(Box::new(Announcer { is_enabled }))
}

/// Announces the published agents for as long as they take work.
struct Announcer {
    is_enabled: bool,
}

impl NodePart for Announcer {
    fn charge(&self, node: &Outline<'_>, ceiling: &mut Ceiling) {
        let memory = MEMORY.0 + node.directory.published().count() * PER_AGENT;
        ceiling.add("discovery", self.is_enabled.into(), memory);
    }

    fn start(self: Box<Self>, hub: &Arc<Hub>) -> Result<RunLoop, SetupError> {
        let hub = Arc::clone(hub);
        Ok(Box::pin(async move {
            let Some(listing) = listing(&hub).filter(|_| self.is_enabled) else { return };
            tokio::select! {
                _ = hub.draining.wait() => {}
                // A node that cannot announce itself still serves.
                error = announce(&listing) => log::error!("the agents are not announced: {error}"),
            }
        }))
    }
}

fn listing(hub: &Hub) -> Option<Listing> {
    let (Listening { address, tls, public_url }, directory) =
        (hub.listening.get()?.clone(), hub.directory());
    let agents: Vec<_> =
        directory.published().map(|it| directory.profile(it).name.clone()).collect();
    let versions = directory.access.versions;
    (!agents.is_empty()).then_some(Listing { address, tls, public_url, versions, agents })
}
