//! How the node shows itself over HTTP: its URLs, and what its cards offer.

use std::net::SocketAddr;
use std::sync::Arc;

use a2a_mote_core::model::AgentId;

use super::compatibility::Enabled;
use super::cors::Origins;
use super::{Settings, banner};
use crate::base::features::GRPC;
use crate::base::{SetupError, Url};
use crate::format::signing::Signer;
use crate::hub::{Directory, Listening, Profile};
use crate::net::is_loopback_host;

pub(crate) struct Front {
    pub(crate) listening: Listening,
    /// The address as a `Host` header has it.
    pub(super) authority: String,
    pub(super) signer: Option<Arc<Signer>>,
    pub(super) origins: Origins,
    pub(crate) has_grpc: bool,
}

impl Front {
    /// Refuses a node that anyone could run by accident, and warns of lesser risks.
    pub(crate) fn new(
        settings: &Settings,
        address: SocketAddr,
        directory: &Directory,
    ) -> Result<Self, SetupError> {
        let public_url = settings.public_url.as_ref();
        let exposure = match public_url {
            _ if !address.ip().to_canonical().is_loopback() => {
                Some(format!("listening on {address}"))
            }
            Some(url) if !url.host().is_some_and(is_loopback_host) => {
                Some(format!("the public_url {url}"))
            }
            _ => None,
        };
        if let Some(exposure) = exposure.filter(|_| directory.is_local_only()) {
            return Err(SetupError::new(format_args!(
                "with no callers, {exposure} would let anyone run the agents; add [callers.NAME] with a token, or pass --allow-anonymous"
            )));
        }
        banner::warn(directory, address, public_url.map(|url| url.host().unwrap_or_default()));
        let public_url = public_url.map(|url| url.to_string().trim_end_matches('/').to_owned());
        Ok(Self {
            listening: Listening { address, tls: settings.tls.is_some(), public_url },
            authority: address.to_string(),
            signer: settings.signer.clone(),
            origins: settings.origins.clone(),
            has_grpc: settings.grpc,
        })
    }

    /// What is on for `agent`, or for any published agent.
    pub(super) fn enabled(&self, directory: &Directory, agent: Option<AgentId>) -> Enabled {
        let any = |has: fn(&Profile) -> bool| {
            let mut agents = directory.published().filter(|&id| agent.is_none_or(|one| one == id));
            agents.any(|id| has(directory.profile(id)))
        };
        Enabled {
            push: any(|profile| profile.push),
            extended_card: any(|profile| profile.extended.is_some()),
            tenant: any(|profile| profile.tenant.is_some()),
            grpc: self.has_grpc,
            signing: self.signer.is_some(),
            tls: self.listening.tls,
            bearer: directory.callers.iter().any(|caller| caller.token.is_some()),
            api_key: directory.callers.iter().any(|caller| caller.api_key.is_some()),
            mutual_tls: directory.callers.iter().any(|caller| caller.cert.is_some()),
            oauth: !directory.issuers.is_empty(),
        }
    }

    pub(super) fn scheme(&self) -> &'static str {
        if self.listening.tls { "https" } else { "http" }
    }

    /// A listener on every address has no URL of its own, so uses the `host` that was asked for.
    pub(super) fn base_url(&self, host: Option<&str>) -> String {
        let (Listening { address, tls, public_url }, scheme) = (&self.listening, self.scheme());
        match (public_url, host) {
            (Some(url), _) => url.clone(),
            // A certificate is for a name more often than for an address.
            (None, Some(host)) if address.ip().is_unspecified() || *tls => {
                format!("{scheme}://{host}")
            }
            (None, _) => format!("{scheme}://{address}"),
        }
    }

    /// `HOST:PORT`, if gRPC is on.
    pub(super) fn grpc_address(&self, host: Option<&str>) -> Option<String> {
        let base = (GRPC && self.has_grpc).then(|| self.base_url(host))?;
        base.parse().ok().map(|base: Url| base.origin.host_and_port())
    }

    pub(super) fn url(&self, directory: &Directory, agent: AgentId, host: Option<&str>) -> String {
        let base = self.base_url(host);
        if directory.root == Some(agent) {
            base
        } else {
            format!("{base}/agents/{}", directory.profile(agent).name)
        }
    }
}
