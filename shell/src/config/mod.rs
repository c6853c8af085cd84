//! `mote.toml`: read, checked, and with its secrets fetched.

#[cfg_attr(not(feature = "acp"), expect(dead_code, reason = "it is read, to be refused"))]
mod acp;
mod agent;
mod caller;
#[cfg_attr(not(feature = "chat"), expect(dead_code, reason = "it is read, to be refused"))]
mod chat;
mod delegated;
mod discovery;
#[cfg(feature = "discovery")]
mod edit;
mod limits;
#[cfg(feature = "nostr")]
mod nostr;
mod outbound;
mod peer;
mod profile;
mod secret;
mod server;
mod source;
#[cfg(feature = "setup")]
mod suggest;
mod units;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

#[cfg(feature = "acp")]
pub(crate) use acp::{Acp, Permission};
pub(crate) use agent::{AgentConfig, AgentKind, Exec, Io};
pub(crate) use caller::Caller;
#[cfg(feature = "chat")]
pub(crate) use chat::Chat;
pub(crate) use limits::Limits;
#[cfg(feature = "nostr")]
pub(crate) use nostr::Nostr;
pub(crate) use peer::Peer;
pub(crate) use profile::Profile;
#[cfg(feature = "mcp")]
pub(crate) use secret::HIDDEN;
pub(crate) use secret::Secret;
use serde::Deserialize;
pub(crate) use server::ServerConfig;
use source::Source;
pub(crate) use source::read_text;
use toml::Spanned;
pub(crate) use units::{Rate, Size};

use crate::net::{Allowed, Connector};

/// The settings of a node. The default has no agents, and listens on `127.0.0.1:8420`.
#[derive(Default)]
pub struct Config {
    pub(crate) server: ServerConfig,
    pub(crate) limits: Limits,
    pub(crate) callers: Vec<Caller>,
    pub(crate) agents: Vec<AgentConfig>,
    pub(crate) peers: BTreeMap<String, Peer>,
    pub(crate) outbound: Arc<Connector>,
    /// The environment variables that hold this node's secrets.
    pub(crate) secret_env: Vec<String>,
    /// Whether a call to anyone but a peer is refused.
    only_peers: bool,
}

/// How much of a file a command needs. Secrets are fetched only for that much, so a command
/// neither holds the rest nor fails for lack of them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub(crate) enum Needs {
    Peers,
    /// Those, and how to reach the node.
    Callers,
    Everything,
}

/// Tables that the user names, such as `[agents.NAME]`.
type Named<T> = BTreeMap<Spanned<String>, T>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    server: server::Table,
    limits: Option<Spanned<Limits>>,
    callers: Named<caller::Table>,
    agents: Named<agent::Table>,
    peers: Named<peer::Table>,
    outbound: outbound::Table,
    discovery: discovery::Table,
}

impl Config {
    /// Reads a `mote.toml`. Paths in it are relative to its folder.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, SetupError> {
        Self::load_with(Some(path.as_ref()), Vec::new(), Needs::Everything)
    }

    /// Reads the text of a `mote.toml`. Paths in it are relative to the current folder.
    pub fn parse(text: &str) -> Result<Self, SetupError> {
        Self::read(&Source::new(text, Path::new("mote.toml")), Needs::Everything)
    }

    fn read(source: &Source<'_>, needs: Needs) -> Result<Self, SetupError> {
        let mut file: File = source.parse()?;
        if needs < Needs::Everything {
            file.agents.clear();
        }
        if needs < Needs::Callers {
            (file.server, file.callers) = Default::default();
        }
        let mut config = Self { server: file.server.check(source)?, ..Self::default() };
        config.server.discovery = file.discovery.check(&config.server, source)?;
        if let Some(limits) = file.limits {
            limits.get_ref().check().map_err(|message| source.error(&limits, message))?;
            config.limits = limits.into_inner();
        }
        for (name, table) in file.callers {
            config.secret_env.extend(table.secret_env());
            let caller = table.check(name.get_ref(), &config.callers, source.folder());
            config.callers.push(caller.map_err(|message| {
                source.error(&name, format!("caller {:?}: {message}", name.get_ref()))
            })?);
        }
        config.outbound = Arc::new(file.outbound.check(source)?);
        for (name, table) in file.peers {
            config.secret_env.extend(table.secret_env());
            let peer = check_name(name.get_ref()).and_then(|()| table.check(source.folder()));
            let peer = peer.map_err(|message| {
                source.error(&name, format!("peer {:?}: {message}", name.get_ref()))
            })?;
            config.peers.insert(name.into_inner(), peer);
        }
        config.secret_env.extend(file.agents.values().flat_map(agent::Table::secret_env));
        for (name, table) in file.agents {
            let agent = table.check(name.get_ref(), source.folder(), &config);
            config.agents.push(agent.map_err(|message| source.error(&name, message))?);
        }
        Ok(config)
    }

    /// The file at `path` if there is one, with more for `outbound.allow`.
    pub(crate) fn load_with(
        path: Option<&Path>,
        allow: Vec<Allowed>,
        needs: Needs,
    ) -> Result<Self, SetupError> {
        let read =
            |path| Self::read(&Source::new(&read_text(path).map_err(SetupError)?, path), needs);
        let mut config = path.map_or_else(|| Ok(Self::default()), read)?;
        Arc::make_mut(&mut config.outbound).policy.allowed.extend(allow);
        Ok(config)
    }

    /// Adds an agent at the root, from a flag: the command, or else echo.
    pub(crate) fn add_root_agent(&mut self, command: Option<String>) -> Result<(), SetupError> {
        let name = if command.is_some() { "exec" } else { "echo" };
        let agent = agent::Table::from_flag(command).check(name, Path::new("."), self);
        self.agents.push(agent.map_err(SetupError)?);
        self.server.root = Some(name.to_owned());
        Ok(())
    }
}

/// Why a node cannot start. The message names the setting, and never holds a secret.
pub struct SetupError(pub(crate) String);

impl SetupError {
    pub(crate) fn no_randomness(error: getrandom::Error) -> Self {
        Self(format!("the system gave no randomness: {error}"))
    }
}

impl fmt::Display for SetupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

// An error that `main` returns is shown with `Debug`.
impl fmt::Debug for SetupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for SetupError {}

/// Names appear in URLs, logs and metrics, so they are kept plain.
pub(crate) fn check_name(name: &str) -> Result<(), String> {
    const MAX_NAME: usize = 64;
    let plain =
        name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'));
    if plain && (1..=MAX_NAME).contains(&name.len()) {
        return Ok(());
    }
    Err(format!("the name {name:?} must be 1 to {MAX_NAME} letters, digits, `-` or `_`"))
}
