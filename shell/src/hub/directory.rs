//! The agents, and who may call which.

use std::sync::Arc;
use std::time::SystemTime;

use a2a_mote_core::model::{AgentId, CallerId};
use a2a_mote_core::wire::{Credentials, Version, Versions};
use rustls::pki_types::CertificateDer;

use super::fleet::is_of_fleet;
use super::jwt::Issuers;
use super::lineup::numbers;
use super::throttle::Throttle;
use super::{Caller, CallerKind, Lineup, Profile};
use crate::base::{Rate, Secret, SetupError, Table, check_name};

const MAX_AGENTS: usize = 255;

/// How many callers can be added by reloading. They have no reserved shares until the next start.
pub(crate) const SPARE_CALLERS: u16 = 16;

/// How many agents of new names can be added by reloading.
pub(crate) const SPARE_AGENTS: u16 = 32;

/// The keys of `[server]` that hold for every binding.
#[derive(Clone)]
pub(crate) struct Access {
    pub(crate) root: Option<String>,
    pub(crate) versions: Versions,
    pub(crate) allow_anonymous: bool,
    /// Whether it serves the agents of other machines, and so needs none of its own.
    pub(crate) is_gateway: bool,
}

impl Default for Access {
    fn default() -> Self {
        Self { root: None, versions: Versions::ALL, allow_anonymous: false, is_gateway: false }
    }
}

impl Access {
    pub(crate) const KEYS: &[&str] = &["root", "versions", "default_version", "allow_anonymous"];

    pub(crate) fn read(server: &Table<'_>) -> Result<Self, SetupError> {
        let served: Option<Vec<Version>> = match server.get::<Vec<String>>("versions")? {
            None => Some(Versions::ALL.iter().collect()),
            Some(listed) => listed.iter().map(|version| version.parse().ok()).collect(),
        };
        let served = served.unwrap_or_default();
        let oldest = served.iter().copied().min().ok_or_else(|| {
            server.error_at("versions", "versions must list \"1.0\", \"0.3\" or both")
        })?;
        let default = server.parsed("default_version", |named| {
            let version = named.parse().ok().filter(|version| served.contains(version));
            version.ok_or("default_version must be one of the versions served")
        })?;
        Ok(Self {
            root: server.get("root")?,
            versions: served
                .into_iter()
                .fold(Versions::only(default.unwrap_or(oldest)), Versions::and),
            allow_anonymous: server.get_or_default("allow_anonymous")?,
            is_gateway: false,
        })
    }
}

pub(crate) struct Directory {
    pub(crate) access: Access,
    /// By their numbers. One that a reload removed stays, without credentials, for its tasks.
    pub(crate) callers: Vec<Caller>,
    /// How many numbers the node has for callers.
    most_callers: usize,
    /// By their numbers. One that a reload removed stays, for its tasks.
    pub(crate) agents: Vec<Arc<Profile>>,
    removed: Vec<AgentId>,
    /// How many numbers the node has for agents.
    most_agents: usize,
    pub(crate) root: Option<AgentId>,
    pub(super) throttle: Throttle,
    pub(crate) issuers: Issuers,
    /// When the config was read.
    pub(crate) loaded: SystemTime,
}

impl Directory {
    /// `internal` names the parts' own callers, and `usual_rate` is `limits.rate`.
    pub(crate) fn new(
        access: Access,
        mut callers: Vec<Caller>,
        internal: &[String],
        lineup: &Lineup,
        usual_rate: Option<Rate>,
    ) -> Result<Self, SetupError> {
        if callers.is_empty() || access.allow_anonymous {
            callers.push(Caller::without_credentials("", CallerKind::Anonymous));
        }
        let own = |name: &String| Caller::without_credentials(name, CallerKind::Internal);
        callers.extend(internal.iter().map(own));
        let mut directory = Self {
            access,
            most_callers: callers.len() + usize::from(SPARE_CALLERS),
            throttle: Throttle::new(&callers, usual_rate),
            issuers: Issuers::new(&callers, None),
            callers,
            agents: profiles(lineup),
            removed: Vec::new(),
            most_agents: lineup.crews.len() + usize::from(SPARE_AGENTS),
            root: None,
            loaded: SystemTime::now(),
        };
        directory.root = directory.find_root()?;
        directory.check().map(|()| directory)
    }

    /// The same node with other callers and agents, each of whom keeps its number.
    pub(crate) fn reloaded(
        &self,
        Access { root, is_gateway, .. }: Access,
        configured: Vec<Caller>,
        lineup: &Lineup,
        usual_rate: Option<Rate>,
    ) -> Result<Self, SetupError> {
        if configured.is_empty() == self.has_callers() {
            return Err(SetupError::new("turning callers on or off needs a restart"));
        }
        let bare = |old: &Caller| Caller::without_credentials(&old.name, old.kind);
        let mut callers: Vec<_> = self.callers.iter().map(bare).collect();
        for caller in configured {
            match callers.iter_mut().find(|known| known.name == caller.name) {
                Some(known) => *known = caller,
                None => callers.push(caller),
            }
        }
        if callers.len() > self.most_callers {
            let message = format!("adding more than {SPARE_CALLERS} callers needs a restart");
            return Err(SetupError::new(message));
        }
        if lineup.crews.len() > self.most_agents {
            let message = format!("adding more than {SPARE_AGENTS} agents needs a restart");
            return Err(SetupError::new(message));
        }
        let mut new = Self {
            access: Access { root, is_gateway, ..self.access },
            throttle: Throttle::new(&callers, usual_rate),
            issuers: Issuers::new(&callers, Some(&self.issuers)),
            callers,
            agents: profiles(lineup),
            removed: lineup.removed.clone(),
            loaded: SystemTime::now(),
            ..*self
        };
        // Callers of a sole agent would otherwise lose their tasks when a second is added.
        new.root = new.find_root()?.or(self.root.filter(|&root| new.profile(root).publish));
        new.check().map(|()| new)
    }

    /// The agent that a reload has left at the root, though a restart would not put it there.
    pub(crate) fn kept_root(&self) -> Option<&str> {
        let root = self.root.filter(|&root| !self.is_removed(root))?;
        matches!(self.find_root(), Ok(None)).then(|| self.profile(root).name.as_str())
    }

    fn find_root(&self) -> Result<Option<AgentId>, SetupError> {
        let Some(name) = &self.access.root else {
            let mut published = self.published();
            return Ok(published.next().filter(|_| published.next().is_none()));
        };
        let message = || format!("server.root is {name:?}, but no published agent has that name");
        self.routed(name)
            .filter(|&it| !self.is_removed(it))
            .map(Some)
            .ok_or_else(|| SetupError::new(message()))
    }

    fn check(&self) -> Result<(), SetupError> {
        let refuse = |message: &str| Err(SetupError::new(message));
        let agents = Vec::from_iter(self.present().map(|(_, agent)| agent));
        if agents.is_empty() && !self.access.is_gateway {
            return refuse(
                "there is no agent to serve; pass --exec COMMAND or --echo, or add [agents.NAME] to mote.toml",
            );
        }
        if agents.len() > MAX_AGENTS {
            return refuse(&format!("there are more than the limit of {MAX_AGENTS} agents"));
        }
        let count = |name: &str| agents.iter().filter(|agent| agent.name == name).count();
        for Profile { name, .. } in &agents {
            check_name(name)?;
            if count(name) > 1 {
                return refuse(&format!("two agents are called `{name}`; rename one"));
            }
        }
        if !self.has_callers() && agents.iter().any(|agent| agent.extended.is_some()) {
            return refuse("an extended card is for callers with credentials; add [callers.NAME]");
        }
        for Caller { name, agents, .. } in &self.callers {
            if let Some(unknown) =
                agents.iter().flatten().find(|it| count(it) == 0 && !is_of_fleet(it))
            {
                return refuse(&format!(
                    "callers.{name}.agents names {unknown:?}, but there is no such agent"
                ));
            }
        }
        Ok(())
    }

    pub(crate) fn has_callers(&self) -> bool {
        self.callers.iter().any(|caller| caller.kind == CallerKind::Configured)
    }

    /// With no callers and no leave for anonymous ones, only this machine's own programs may call.
    pub(crate) fn is_local_only(&self) -> bool {
        !self.has_callers() && !self.access.allow_anonymous
    }

    pub(crate) fn anonymous(&self) -> Option<CallerId> {
        self.find_caller(|caller| caller.kind == CallerKind::Anonymous)
    }

    pub(crate) fn find_caller(&self, is_it: impl Fn(&Caller) -> bool) -> Option<CallerId> {
        self.callers.iter().position(is_it)?.try_into().ok().map(CallerId)
    }

    /// None for the anonymous caller.
    pub(crate) fn caller(&self, id: CallerId) -> Option<&Caller> {
        self.callers.get(usize::from(id.0)).filter(|caller| caller.kind != CallerKind::Anonymous)
    }

    pub(crate) fn caller_name(&self, id: CallerId) -> &str {
        self.caller(id).map_or("(anonymous)", |caller| &caller.name)
    }

    pub(super) fn certified(&self, shown: &CertificateDer<'_>) -> Option<CallerId> {
        self.find_caller(|caller| caller.cert.as_ref() == Some(shown))
    }

    /// A token comes before an API key, and either before a certificate. A wrong one is refused.
    pub(super) fn authenticate(
        &self,
        credentials: Credentials<'_>,
        certified: Option<CallerId>,
    ) -> Option<CallerId> {
        let secrets = |secret: fn(&Caller) -> &Option<Secret>| {
            self.callers
                .iter()
                .map(move |caller| secret(caller).as_ref().map_or("", Secret::expose))
        };
        let number = match (credentials.bearer, credentials.api_key) {
            _ if !self.has_callers() => 0,
            (Some(token), _) => token.position(secrets(|caller| &caller.token))?,
            (None, Some(key)) => key.position(secrets(|caller| &caller.api_key))?,
            (None, None) => return certified.or_else(|| self.anonymous()),
        };
        number.try_into().ok().map(CallerId)
    }

    /// No list can name a removed agent, and each caller sees only its own tasks there.
    pub(crate) fn permits(&self, caller: CallerId, agent: AgentId) -> bool {
        let allowed = self.caller(caller).and_then(|caller| caller.agents.as_ref());
        allowed.is_none_or(|names| names.contains(&self.profile(agent).name))
            || self.is_removed(agent)
    }

    pub(crate) fn profile(&self, agent: AgentId) -> &Profile {
        &self.agents[usize::from(agent.0)]
    }

    pub(crate) fn is_removed(&self, agent: AgentId) -> bool {
        self.removed.contains(&agent)
    }

    /// Those that are in the config, published or not.
    pub(crate) fn present(&self) -> impl Iterator<Item = (AgentId, &Profile)> + Clone {
        let all = numbers().zip(self.agents.iter().map(Arc::as_ref));
        all.filter(|&(id, _)| !self.is_removed(id))
    }

    /// Published or not.
    pub(crate) fn find_agent(&self, name: &str) -> Option<AgentId> {
        self.present().find(|(_, agent)| agent.name == name).map(|(id, _)| id)
    }

    pub(crate) fn published(&self) -> impl Iterator<Item = AgentId> + Clone {
        self.present().filter(|(_, agent)| agent.publish).map(|(id, _)| id)
    }

    /// The one published agent that has this `tenant`.
    pub(crate) fn sole_agent_of(&self, tenant: &str) -> Option<AgentId> {
        let has_it = |&agent: &AgentId| self.profile(agent).tenant.as_deref() == Some(tenant);
        let mut agents = self.published().filter(has_it);
        agents.next().filter(|_| agents.next().is_none())
    }

    /// What tells an agent from the others where there is no path to do so.
    pub(crate) fn tenant_of(&self, agent: AgentId) -> &str {
        let Profile { tenant, name, .. } = self.profile(agent);
        let leads_to_it = |it: &&str| self.routed(it).or(self.sole_agent_of(it)) == Some(agent);
        tenant.as_deref().filter(leads_to_it).unwrap_or(name)
    }

    /// The agent at `/agents/NAME`. A removed one keeps its route, for its tasks.
    pub(super) fn routed(&self, name: &str) -> Option<AgentId> {
        numbers().zip(&self.agents).find(|(_, it)| it.publish && it.name == name).map(|(id, _)| id)
    }
}

fn profiles(lineup: &Lineup) -> Vec<Arc<Profile>> {
    lineup.crews.iter().map(|crew| Arc::clone(&crew.profile)).collect()
}
