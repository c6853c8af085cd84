//! Who may call whom, and where each agent is.

use std::net::SocketAddr;

use a2a_mote_core::model::{AgentId, CallerId};
use a2a_mote_core::wire::{Credential, Site, Versions};

use crate::config::{Caller, Profile, ServerConfig, SetupError, check_name};
use crate::net::is_loopback_host;

const MAX_AGENTS: usize = 255;

pub(super) struct Directory {
    pub(super) address: SocketAddr,
    /// The address as a `Host` header has it.
    pub(super) authority: String,
    pub(super) server: ServerConfig,
    pub(super) callers: Vec<Caller>,
    agents: Vec<Profile>,
    root: Option<AgentId>,
    max_body: usize,
}

impl Directory {
    pub(super) fn new(
        server: ServerConfig,
        address: SocketAddr,
        max_body: usize,
        callers: Vec<Caller>,
        agents: Vec<Profile>,
    ) -> Result<Self, SetupError> {
        let mut directory = Self {
            address,
            authority: address.to_string(),
            server,
            callers,
            agents,
            root: None,
            max_body,
        };
        directory.root = directory.find_root().map_err(SetupError)?;
        directory.check_agents().and_then(|()| directory.check_exposure()).map_err(SetupError)?;
        Ok(directory)
    }

    fn find_root(&self) -> Result<Option<AgentId>, String> {
        let Some(name) = &self.server.root else {
            let mut published = self.published();
            return Ok(published.next().filter(|_| published.next().is_none()));
        };
        let root = self.agent(Some(name));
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
        for Profile { name, .. } in &self.agents {
            check_name(name)?;
            if count(name) > 1 {
                return Err(format!("two agents are called `{name}`; rename one"));
            }
        }
        for caller in &self.callers {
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
        self.callers.is_empty() && !self.server.allow_anonymous
    }

    pub(super) fn takes_anonymous(&self) -> bool {
        self.callers.is_empty() || self.server.allow_anonymous
    }

    /// Anonymous callers are numbered after the named ones.
    pub(super) fn caller_count(&self) -> usize {
        self.callers.len() + usize::from(self.takes_anonymous())
    }

    pub(super) fn published(&self) -> impl Iterator<Item = AgentId> {
        (0..=u16::MAX)
            .map(AgentId)
            .zip(&self.agents)
            .filter(|(_, agent)| agent.publish)
            .map(|(id, _)| id)
    }

    pub(super) fn profile(&self, agent: AgentId) -> &Profile {
        &self.agents[usize::from(agent.0)]
    }

    /// The agent's base URL. A listener on every address has none of its own, so uses the `host` asked for.
    pub(super) fn url(&self, agent: AgentId, host: Option<&str>) -> String {
        let base = match (&self.server.public_url, host) {
            (Some(url), _) => url.to_string().trim_end_matches('/').to_owned(),
            (None, Some(host)) if self.address.ip().is_unspecified() => format!("http://{host}"),
            (None, _) => format!("http://{}", self.address),
        };
        if self.root == Some(agent) {
            base
        } else {
            format!("{base}/agents/{}", self.profile(agent).name)
        }
    }

    pub(super) fn root(&self) -> Option<AgentId> {
        self.root
    }
}

impl Site for Directory {
    fn versions(&self) -> Versions {
        self.server.versions
    }

    fn max_body(&self) -> usize {
        self.max_body
    }

    fn agent(&self, name: Option<&str>) -> Option<AgentId> {
        name.map_or(self.root, |name| {
            self.published().find(|&agent| self.profile(agent).name == name)
        })
    }

    fn authenticate(&self, credential: Option<Credential<'_>>) -> Option<CallerId> {
        let number = match credential.filter(|_| !self.callers.is_empty()) {
            Some(credential) => {
                credential.position(self.callers.iter().map(|caller| caller.token.expose()))
            }
            None => self.takes_anonymous().then_some(self.callers.len()),
        };
        Some(CallerId(number?.try_into().ok()?))
    }

    fn permits(&self, caller: CallerId, agent: AgentId) -> bool {
        let allowed =
            self.callers.get(usize::from(caller.0)).and_then(|caller| caller.agents.as_ref());
        allowed.is_none_or(|names| names.contains(&self.profile(agent).name))
    }

    fn input_modes(&self, agent: AgentId) -> impl Iterator<Item = &str> {
        self.profile(agent).input_modes.iter().map(String::as_str)
    }
}
