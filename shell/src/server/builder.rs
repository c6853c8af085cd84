//! Putting a server together.

use std::sync::Arc;

use a2a_mote_core::model::Card;
use a2a_mote_core::node::{self, AgentLimits, Node};
use tokio::net::TcpListener;

use super::{Cards, Ceiling, Connections, Directory, Server, Shared, Throttle, banner, tls};
use crate::agents::{self, Agent};
use crate::config::{AgentKind, Config, Limits, Profile, SetupError};
use crate::hub::{Hub, Runner};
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
    /// How many connections the agents may have open at once.
    outgoing: usize,
}

impl Builder {
    pub(super) fn new(mut config: Config) -> Self {
        let configured = std::mem::take(&mut config.agents);
        let outbound = Arc::clone(&config.outbound);
        let calls_out =
            configured.iter().filter(|agent| matches!(agent.kind, AgentKind::Remote(_)));
        let outgoing = calls_out.map(|agent| agent.limits.concurrency as usize).sum();
        let empty = Self {
            config,
            profiles: Vec::new(),
            limits: Vec::new(),
            runners: Vec::new(),
            outgoing,
        };
        configured.into_iter().fold(empty, |builder, agent| {
            builder.add(agent.profile, agent.limits, agents::build(agent.kind, &outbound))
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
        let Config { server, limits, callers, outbound, .. } = self.config;
        let cannot_listen = |error| {
            SetupError(format!(
                "cannot listen on {:?}: {error}; choose another HOST:PORT",
                server.listen
            ))
        };
        // Resolved here, so that tokio need not start a thread for it.
        let listener = std::net::TcpListener::bind(&server.listen).map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;
        let listener = listener
            .set_nonblocking(true)
            .and_then(|()| TcpListener::from_std(listener))
            .map_err(cannot_listen)?;

        let directory = Directory::new(server, address, limits.request.0, callers, self.profiles)?;
        let callers = directory.caller_count();
        let node = new_node(&limits, callers, &self.limits, directory.server.state_dir.is_some())?;
        let hub = Hub::new(node, self.runners, &limits, callers);
        let state = directory
            .server
            .state_dir
            .as_deref()
            .map(|folder| State::open(folder, &hub, directory.names()))
            .transpose()?;
        let enabled = directory.enabled(None);
        let identity = directory.server.tls.clone().filter(|_| cfg!(feature = "tls"));
        let tls = identity.map(|identity| tls::acceptor(identity, enabled.mutual_tls)).transpose();
        let rates = directory.callers.iter().map(|caller| caller.rate).chain([None]);
        let ceiling = Ceiling::new(&limits, &self.limits, &enabled, self.outgoing, state.is_some());
        banner::warn(&directory);
        let shared = Shared {
            hub,
            throttle: Throttle::new(rates.map(|rate| rate.or(limits.rate))),
            tls: tls.map_err(|error| SetupError(format!("server.tls: {error}")))?,
            connections: Connections::new(limits.connections),
            cards: Cards::new(),
            directory,
            outbound,
        };
        Ok(Server { listener, shared: Arc::new(shared), limits, ceiling, _state: state })
    }
}

fn new_node(
    limits: &Limits,
    callers: usize,
    agents: &[AgentLimits],
    durable: bool,
) -> Result<Node<Box<[u8]>>, SetupError> {
    let mut seed = [0; _];
    getrandom::fill(&mut seed)
        .map_err(|error| SetupError(format!("the system gave no randomness: {error}")))?;
    let mut node_limits = node::Limits::new(limits.tasks);
    node_limits.callers = callers.try_into().unwrap_or(u16::MAX);
    node_limits.durable = durable;
    node_limits.keep_finished = limits.keep_finished.0;
    node_limits.keep_parked = limits.keep_parked.0;
    // Zeroed memory comes from the system untouched, so it costs nothing until it is used.
    let memory = vec![0; limits.store.0].into_boxed_slice();
    Node::new(memory, &node_limits, agents, seed)
        .map_err(|error| SetupError(format!("{error}; raise limits.store or lower limits.tasks")))
}
