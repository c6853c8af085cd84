//! Announcing the published agents for as long as they take work.

use super::Directory;
use crate::discovery::{Listing, announce};

/// Waits for `stop`. A node that cannot announce itself still serves.
pub(super) async fn until(stop: impl Future, directory: &Directory) {
    let announcing = async {
        if let Some(listing) = listing(directory) {
            let error = announce(&listing).await;
            log::error!("the agents are not announced: {error}");
        }
        std::future::pending().await
    };
    tokio::select! {
        _ = stop => {}
        () = announcing => {}
    }
}

fn listing(directory: &Directory) -> Option<Listing> {
    let server = &directory.server;
    (server.discovery && directory.published().next().is_some()).then(|| Listing {
        address: directory.address,
        tls: server.tls.is_some(),
        public_url: server.public_url.is_some().then(|| directory.base_url(None)),
        versions: server.versions,
        agents: directory.published().map(|agent| directory.profile(agent).name.clone()).collect(),
    })
}
