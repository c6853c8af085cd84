//! Who may call whom, and where each agent is.

use std::net::SocketAddr;
use std::sync::Arc;

use a2a_mote_core::model::{AgentId, CallerId};
use a2a_mote_core::wire::{Credentials, Site, Versions};
use rustls::pki_types::CertificateDer;

use rustls::sign::SingleCertAndKey;

use super::compatibility::Enabled;
use super::live::SPARE_CALLERS;
use crate::config::{Caller, Profile, Secret, ServerConfig, SetupError, check_name};
use crate::net::is_loopback_host;
use crate::state::Names;

const MAX_AGENTS: usize = 255;

#[derive(Clone)]
pub(super) struct Directory {
    pub(super) address: SocketAddr,
    /// The address as a `Host` header has it.
    pub(super) authority: String,
    pub(super) server: ServerConfig,
    /// By their numbers. One that a reload removed stays, without credentials, for its tasks.
    pub(super) callers: Vec<Caller>,
    /// How many numbers the node has for callers.
    most_callers: usize,
    pub(super) agents: Arc<[Profile]>,
    root: Option<AgentId>,
    max_body: usize,
}

impl Directory {
    pub(super) fn new(
        server: ServerConfig,
        address: SocketAddr,
        max_body: usize,
        mut callers: Vec<Caller>,
        agents: Vec<Profile>,
    ) -> Result<Self, SetupError> {
        if callers.is_empty() || server.allow_anonymous {
            callers.push(Caller::default());
        }
        #[cfg(feature = "nostr")]
        callers.extend(
            agents
                .iter()
                .filter_map(Profile::own_caller)
                .map(|name| Caller { name, ..Caller::default() }),
        );
        let mut directory = Self {
            address,
            authority: address.to_string(),
            server,
            most_callers: callers.len() + usize::from(SPARE_CALLERS),
            callers,
            agents: agents.into(),
            root: None,
            max_body,
        };
        directory.root = directory.find_root().map_err(SetupError)?;
        directory.check_agents().and_then(|()| directory.check_exposure()).map_err(SetupError)?;
        Ok(directory)
    }

    /// The same node with other callers, each of whom keeps its number, and another certificate.
    pub(super) fn reloaded(
        &self,
        callers: Vec<Caller>,
        tls: Option<Arc<SingleCertAndKey>>,
    ) -> Result<Self, String> {
        if callers.is_empty() == self.has_callers() || tls.is_some() != self.server.tls.is_some() {
            return Err("turning callers or TLS on or off needs a restart".to_owned());
        }
        let mut new = self.clone();
        new.server.tls = tls;
        new.callers = self
            .callers
            .iter()
            .map(|old| Caller { name: old.name.clone(), ..Caller::default() })
            .collect();
        for caller in callers {
            match new.callers.iter_mut().find(|known| known.name == caller.name) {
                Some(known) => *known = caller,
                None => new.callers.push(caller),
            }
        }
        if new.callers.len() > self.most_callers {
            return Err(format!("adding more than {SPARE_CALLERS} callers needs a restart"));
        }
        new.check_agents().map(|()| new)
    }

    /// Whether the config names any. The anonymous caller and agents' own have no such name.
    fn has_callers(&self) -> bool {
        self.callers.iter().any(|caller| !caller.name.is_empty() && !caller.name.contains(':'))
    }

    fn anonymous(&self) -> Option<usize> {
        self.callers.iter().position(|caller| caller.name.is_empty())
    }

    pub(super) fn caller_name(&self, id: CallerId) -> &str {
        self.caller(id).map_or("(anonymous)", |caller| &caller.name)
    }

    fn find_root(&self) -> Result<Option<AgentId>, String> {
        let Some(name) = &self.server.root else {
            let mut published = self.published();
            return Ok(published.next().filter(|_| published.next().is_none()));
        };
        let root = self.named(name);
        root.map(Some)
            .ok_or_else(|| format!("server.root is {name:?}, but no published agent has that name"))
    }

    fn check_agents(&self) -> Result<(), String> {
        if self.agents.is_empty() {
            return Err("there is no agent to serve; pass --exec COMMAND or --echo, or add [agents.NAME] to mote.toml".into());
        }
        if self.agents.len() > MAX_AGENTS {
            return Err(format!("there are more than the limit of {MAX_AGENTS} agents"));
        }
        let count = |name: &str| self.agents.iter().filter(|agent| agent.name == name).count();
        for Profile { name, .. } in self.agents.iter() {
            check_name(name)?;
            if count(name) > 1 {
                return Err(format!("two agents are called `{name}`; rename one"));
            }
        }
        if !self.has_callers() && self.agents.iter().any(|agent| agent.extended.is_some()) {
            return Err(
                "an extended card is for callers with credentials; add [callers.NAME]".into()
            );
        }
        for caller in &self.callers {
            if caller.cert.is_some() && self.server.tls.is_none() {
                return Err(format!("callers.{}.cert needs server.tls", caller.name));
            }
            if let Some(unknown) = caller.agents.iter().flatten().find(|name| count(name) == 0) {
                return Err(format!(
                    "callers.{}.agents names {unknown:?}, but there is no such agent",
                    caller.name
                ));
            }
        }
        Ok(())
    }

    fn check_exposure(&self) -> Result<(), String> {
        let exposed = match &self.server.public_url {
            _ if !self.address.ip().to_canonical().is_loopback() => {
                format!("listening on {}", self.address)
            }
            Some(url) if !url.host().is_some_and(is_loopback_host) => {
                format!("the public_url {url}")
            }
            _ => return Ok(()),
        };
        if !self.is_local_only() {
            return Ok(());
        }
        Err(format!(
            "with no callers, {exposed} would let anyone run the agents; add [callers.NAME] with a token, or pass --allow-anonymous"
        ))
    }

    /// With no callers and no leave for anonymous ones, only this machine's own programs may call.
    pub(super) fn is_local_only(&self) -> bool {
        !self.has_callers() && !self.server.allow_anonymous
    }

    pub(super) fn takes_anonymous(&self) -> bool {
        self.anonymous().is_some()
    }

    pub(super) fn published(&self) -> impl Iterator<Item = AgentId> {
        (0..=u16::MAX)
            .map(AgentId)
            .zip(self.agents.iter())
            .filter(|(_, agent)| agent.publish)
            .map(|(id, _)| id)
    }

    pub(super) fn profile(&self, agent: AgentId) -> &Profile {
        &self.agents[usize::from(agent.0)]
    }

    pub(super) fn names(&self) -> Names {
        Names {
            callers: self.callers.iter().map(|caller| caller.name.clone()).collect(),
            agents: self.agents.iter().map(|agent| agent.name.clone()).collect(),
        }
    }

    /// None for the anonymous caller.
    pub(super) fn caller(&self, id: CallerId) -> Option<&Caller> {
        self.callers.get(usize::from(id.0)).filter(|caller| !caller.name.is_empty())
    }

    pub(super) fn certified(&self, shown: &CertificateDer<'_>) -> Option<CallerId> {
        let number = self.callers.iter().position(|caller| caller.cert.as_ref() == Some(shown))?;
        number.try_into().ok().map(CallerId)
    }

    /// What is on for `agent`, or for any published agent.
    pub(super) fn enabled(&self, agent: Option<AgentId>) -> Enabled {
        let any = |has: fn(&Profile) -> bool| {
            self.published()
                .filter(|&id| agent.is_none_or(|one| one == id))
                .any(|id| has(self.profile(id)))
        };
        Enabled {
            push: any(|profile| profile.push),
            extended_card: any(|profile| profile.extended.is_some()),
            tenant: any(|profile| profile.tenant.is_some()),
            signing: self.server.signer.is_some(),
            tls: self.server.tls.is_some(),
            bearer: self.callers.iter().any(|caller| caller.token.is_some()),
            api_key: self.callers.iter().any(|caller| caller.api_key.is_some()),
            mutual_tls: self.callers.iter().any(|caller| caller.cert.is_some()),
        }
    }

    /// A listener on every address has no URL of its own, so uses the `host` that was asked for.
    pub(super) fn base_url(&self, host: Option<&str>) -> String {
        let scheme = if self.server.tls.is_some() { "https" } else { "http" };
        match (&self.server.public_url, host) {
            (Some(url), _) => url.to_string().trim_end_matches('/').to_owned(),
            // A certificate is for a name more often than for an address.
            (None, Some(host))
                if self.address.ip().is_unspecified() || self.server.tls.is_some() =>
            {
                format!("{scheme}://{host}")
            }
            (None, _) => format!("{scheme}://{}", self.address),
        }
    }

    pub(super) fn url(&self, agent: AgentId, host: Option<&str>) -> String {
        let base = self.base_url(host);
        if self.root == Some(agent) {
            base
        } else {
            format!("{base}/agents/{}", self.profile(agent).name)
        }
    }

    pub(super) fn root(&self) -> Option<AgentId> {
        self.root
    }

    fn named(&self, name: &str) -> Option<AgentId> {
        self.published().find(|&agent| self.profile(agent).name == name)
    }
}

/// The directory, as one connection meets it.
pub(super) struct Visitor<'a> {
    pub(super) directory: &'a Directory,
    pub(super) certified: Option<CallerId>,
}

impl Site for Visitor<'_> {
    fn versions(&self) -> Versions {
        self.directory.server.versions
    }

    fn max_body(&self) -> usize {
        self.directory.max_body
    }

    fn agent(&self, name: Option<&str>) -> Option<AgentId> {
        name.map_or(self.directory.root, |name| self.directory.named(name))
    }

    /// A token comes before an API key, and either before a certificate. A wrong one is refused.
    fn authenticate(&self, credentials: Credentials<'_>) -> Option<CallerId> {
        let callers = &self.directory.callers;
        let secrets = |secret: fn(&Caller) -> &Option<Secret>| {
            callers.iter().map(move |caller| secret(caller).as_ref().map_or("", Secret::expose))
        };
        let number = match (credentials.bearer, credentials.api_key) {
            _ if !self.directory.has_callers() => 0,
            (Some(token), _) => token.position(secrets(|caller| &caller.token))?,
            (None, Some(key)) => key.position(secrets(|caller| &caller.api_key))?,
            (None, None) if self.certified.is_some() => return self.certified,
            (None, None) => self.directory.anonymous()?,
        };
        number.try_into().ok().map(CallerId)
    }

    fn permits(&self, caller: CallerId, agent: AgentId) -> bool {
        let allowed = self.directory.caller(caller).and_then(|caller| caller.agents.as_ref());
        allowed.is_none_or(|names| names.contains(&self.directory.profile(agent).name))
    }

    fn input_modes(&self, agent: AgentId) -> impl Iterator<Item = &str> {
        self.directory.profile(agent).input_modes.iter().map(String::as_str)
    }

    fn required_extensions(&self, agent: AgentId) -> impl Iterator<Item = &str> {
        let declared = self.directory.profile(agent).extensions.iter();
        declared.filter(|extension| extension.required).map(|extension| extension.uri.as_str())
    }

    fn tenant(&self, agent: AgentId) -> Option<&str> {
        self.directory.profile(agent).tenant.as_deref()
    }

    fn pushes(&self, agent: AgentId) -> bool {
        self.directory.profile(agent).push
    }
}
