//! Putting a server together.

#[cfg(feature = "setup")]
mod check;

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use a2a_mote_core::model::{AgentId, Card};
use a2a_mote_core::node::{self, AgentLimits, Node};
use tokio::net::TcpListener;

use super::ceiling::Demand;
use super::gateway::{self, Gateway};
use super::live::{Lasting, SPARE_CALLERS};
use super::{Ceiling, Connections, Directory, Live, Server, Shared, banner};
use crate::agents::{self, Agent};
use crate::config::{AgentConfig, AgentKind, Config, Limits, Profile, SetupError};
use crate::delegation::{Passes, Roster};
use crate::hub::{Hub, Outbound, Runner};
use crate::state::State;

/// How many turns of an embedded agent run at once, unless it says otherwise.
const CONCURRENCY: u32 = 16;

/// Collects a [`Server`]'s agents.
#[must_use]
pub struct Builder {
    config: Config,
    profiles: Vec<Profile>,
    limits: Vec<AgentLimits>,
    runners: Vec<Arc<dyn Runner>>,
    demand: Demand,
    remote_peers: Vec<String>,
}

impl Builder {
    pub(super) fn new(mut config: Config) -> Self {
        let mut configured = std::mem::take(&mut config.agents);
        configured.extend(relays(&configured, &config));
        let peer = |agent: &AgentConfig| {
            if let AgentKind::Remote(peer) = &agent.kind { Some(peer.clone()) } else { None }
        };
        let empty = Self {
            config,
            profiles: Vec::new(),
            limits: Vec::new(),
            runners: Vec::new(),
            remote_peers: configured.iter().filter_map(peer).collect(),
            demand: Demand::of(&configured),
        };
        configured.into_iter().fold(empty, |builder, agent| {
            builder.add(agent.profile, agent.limits, agents::build(agent.kind))
        })
    }

    /// Adds an agent under `/agents/NAME`, by its card's name. A sole agent is at the root too.
    pub fn agent(self, card: &Card<'_>, agent: impl Agent) -> Self {
        self.agent_with_limits(card, AgentLimits::new(CONCURRENCY), agent)
    }

    /// Adds an agent, with its own concurrency, queue and timeout.
    pub fn agent_with_limits(
        self,
        card: &Card<'_>,
        limits: AgentLimits,
        agent: impl Agent,
    ) -> Self {
        self.add(card.into(), limits, Arc::new(agent))
    }

    /// Listens on `HOST:PORT` instead of the config's address. Port 0 picks a free one.
    pub fn listen(mut self, address: impl Into<String>) -> Self {
        self.config.server.listen = address.into();
        self
    }

    fn add(mut self, profile: Profile, limits: AgentLimits, runner: Arc<dyn Runner>) -> Self {
        self.profiles.push(profile);
        self.limits.push(limits);
        self.runners.push(runner);
        self
    }

    /// Checks the whole set-up, takes the store's memory and binds the listener.
    pub async fn bind(self) -> Result<Server, SetupError> {
        let Config { server, limits, callers, peers, outbound, secret_env, .. } = self.config;
        let (listener, address) = listen(&server.listen).map_err(|error| {
            let wanted = &server.listen;
            SetupError(format!("cannot listen on {wanted:?}: {error}; choose another HOST:PORT"))
        })?;
        let directory = Directory::new(server, address, limits.request.0, callers, self.profiles)?;
        let (names, durable) = (directory.names(), directory.server.state_dir.is_some());
        let node = new_node(&limits, names.callers.len(), &self.limits, durable)?;
        let outbound = Outbound { peers, connector: outbound, needed: self.remote_peers };
        let roster = Arc::new(Roster::new(Arc::clone(&directory.agents))?);
        let hub = Hub::new(node, (self.runners, roster), &limits, names, outbound);
        let gateway = self.demand.gateway.then(|| gateway::bind(&hub)).transpose()?;
        let agents = (0..self.limits.len() as u16).map(AgentId);
        hub.with(|locked| {
            locked.journal.hooked =
                agents.filter(|&agent| directory.profile(agent).on_finish.is_some()).collect()
        });
        let state = directory
            .server
            .state_dir
            .as_deref()
            .map(|folder| State::open(folder, &hub))
            .transpose()?;
        #[cfg(feature = "nostr")]
        let proxies = crate::bridge::nostr::Proxies::open(
            &hub,
            &directory.agents,
            directory.server.state_dir.as_deref(),
        )?;
        let ceiling = Ceiling::new(&limits, &self.limits, &directory, &self.demand, durable);
        banner::warn(&directory);
        let lasting = Lasting {
            hub,
            connections: Connections::new(limits.connections),
            gateway: Gateway::new(),
            refusals: Default::default(),
            draining: false.into(),
            secret_env,
            ceiling: ceiling.total().0,
        };
        let live = Live::new(Shared::new(directory, limits.rate, Arc::new(lasting))?);
        Ok(Server {
            listener,
            gateway,
            live,
            limits,
            ceiling,
            #[cfg(feature = "nostr")]
            proxies,
            _state: state,
        })
    }
}

/// An agent for each peer that is a delegate. Where an agent has the same name, it is the one meant.
fn relays(agents: &[AgentConfig], config: &Config) -> Vec<AgentConfig> {
    let is_delegate = |name: &String| {
        let names = |agent: &AgentConfig| matches!(&agent.profile.passes, Passes::Some(all) if all.contains(name));
        agents.iter().any(names) && agents.iter().all(|agent| agent.profile.name != *name)
    };
    config
        .peers
        .keys()
        .filter(|name| is_delegate(name))
        .map(|name| AgentConfig::relay(name))
        .collect()
}

/// The address is resolved here, so that tokio need not start a thread for it.
pub(super) fn listen(address: impl ToSocketAddrs) -> io::Result<(TcpListener, SocketAddr)> {
    let listener = std::net::TcpListener::bind(address)?;
    listener.set_nonblocking(true)?;
    let address = listener.local_addr()?;
    Ok((TcpListener::from_std(listener)?, address))
}

fn new_node(
    limits: &Limits,
    callers: usize,
    agents: &[AgentLimits],
    durable: bool,
) -> Result<Node<Box<[u8]>>, SetupError> {
    let mut seed = [0; _];
    getrandom::fill(&mut seed).map_err(SetupError::no_randomness)?;
    let mut node_limits = node::Limits::new(limits.tasks);
    node_limits.callers = callers.try_into().unwrap_or(u16::MAX);
    node_limits.spare_callers = SPARE_CALLERS;
    node_limits.durable = durable;
    node_limits.keep_finished = limits.keep_finished.0;
    node_limits.keep_parked = limits.keep_parked.0;
    // Zeroed memory comes from the system untouched, so it costs nothing until it is used.
    let memory = vec![0; limits.store.0].into_boxed_slice();
    Node::new(memory, &node_limits, agents, seed)
        .map_err(|error| SetupError(format!("{error}; raise limits.store or lower limits.tasks")))
}
