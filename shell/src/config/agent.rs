//! `[agents.NAME]`

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use a2a_mote_core::model::Card;
use a2a_mote_core::node::AgentLimits;
use serde::Deserialize;

use super::profile::{ExtendedTable, ExtensionTable, Profile, ProviderTable, SkillTable};
use super::units::Span;
use super::{Config, chat, check_name};
use crate::delegation::{self, Passes};

/// Children take memory that the ceiling does not cover, so few run at once unless asked.
const EXEC_CONCURRENCY: u32 = 4;
const CONCURRENCY: u32 = 8;

/// What a host of mote may leave in its environment, another mote included.
const HOST_KEYS: [&str; 12] = [
    delegation::NODE_ENV,
    delegation::TOKEN_ENV,
    delegation::DELEGATES_ENV,
    "A2ACLI_API_KEY",
    "A2ACLI_BEARER",
    "A2ACLI_PUSH_CREDENTIALS",
    "A2ACLI_PUSH_TOKEN",
    "BUZZ_PRIVATE_KEY",
    "BUZZ_ACP_PRIVATE_KEY",
    "BUZZ_API_TOKEN",
    "BUZZ_AUTH_TAG",
    "NOSTR_PRIVATE_KEY",
];

pub(crate) struct AgentConfig {
    pub(crate) profile: Profile,
    pub(crate) limits: AgentLimits,
    pub(crate) kind: AgentKind,
}

pub(crate) enum AgentKind {
    Echo,
    Exec(Exec),
    Remote(String),
    #[cfg(feature = "chat")]
    Chat(super::Chat),
    #[cfg(feature = "acp")]
    Acp(super::Acp),
}

impl AgentKind {
    fn runs_command(&self) -> bool {
        match self {
            Self::Exec(_) => true,
            #[cfg(feature = "acp")]
            Self::Acp(_) => true,
            _ => false,
        }
    }

    /// For a chat agent, the most text of a conversation.
    pub(crate) fn conversation(&self) -> Option<usize> {
        match self {
            #[cfg(feature = "chat")]
            Self::Chat(chat) => Some(chat.conversation),
            _ => None,
        }
    }
}

impl AgentConfig {
    /// The unpublished agent through which a peer is delegated to.
    pub(crate) fn relay(peer: &str) -> Self {
        let mut profile = Profile::from(&Card::new(peer, ""));
        (profile.publish, profile.passes) = (false, Passes::Relay);
        let (limits, kind) = (AgentLimits::new(CONCURRENCY), AgentKind::Remote(peer.to_owned()));
        Self { profile, limits, kind }
    }
}

pub(crate) struct Exec {
    pub(crate) name: String,
    pub(crate) command: String,
    pub(crate) folder: PathBuf,
    pub(crate) io: Io,
    /// The media type of stdout.
    pub(crate) output: Option<String>,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) hidden_env: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Io {
    #[default]
    Text,
    Json,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Table {
    exec: Option<String>,
    acp: Option<String>,
    echo: bool,
    remote: Option<String>,
    chat: Option<chat::Table>,
    delegates: Vec<String>,
    #[cfg(feature = "nostr")]
    nostr: Option<super::nostr::Table>,
    #[cfg(not(feature = "nostr"))]
    nostr: Option<serde::de::IgnoredAny>,

    io: Option<Io>,
    output: Option<String>,
    env: BTreeMap<String, String>,
    pass_env: Vec<String>,
    permission: Option<super::acp::Permission>,
    idle: Option<Span>,

    concurrency: Option<NonZeroU16>,
    queue: Option<u32>,
    timeout: Option<Span>,
    dedupe: Option<bool>,
    publish: Option<bool>,
    push: Option<bool>,
    on_finish: Option<String>,
    tenant: Option<String>,

    description: Option<String>,
    version: Option<String>,
    input_modes: Option<Vec<String>>,
    output_modes: Option<Vec<String>>,
    skills: Vec<SkillTable>,
    provider: Option<ProviderTable>,
    documentation_url: Option<String>,
    icon_url: Option<String>,
    extensions: Vec<ExtensionTable>,
    extended: Option<ExtendedTable>,
}

impl Table {
    pub(super) fn from_flag(command: Option<String>) -> Self {
        Self { echo: command.is_none(), exec: command, ..Self::default() }
    }

    pub(super) fn secret_env(&self) -> impl Iterator<Item = String> {
        let variables = self.chat.iter().map(|chat| &chat.key_env);
        #[cfg(feature = "nostr")]
        let variables = variables.chain(self.nostr.iter().map(|nostr| &nostr.key_env));
        variables.flatten().cloned()
    }

    pub(super) fn check(
        mut self,
        name: &str,
        folder: &Path,
        config: &Config,
    ) -> Result<AgentConfig, String> {
        check_name(name)?;
        let on_finish = self
            .on_finish
            .take()
            .map(|command| self.exec(&format!("{name} on_finish"), command, folder, config))
            .transpose();
        let checked = self.kind(name, folder, config).and_then(|kind| {
            let limits = self.limits(&kind)?;
            #[cfg(not(feature = "nostr"))]
            if self.nostr.is_some() {
                return Err("this build of mote lacks the `nostr` feature".into());
            }
            Ok(AgentConfig {
                profile: Profile {
                    on_finish: on_finish?,
                    #[cfg(feature = "nostr")]
                    nostr: self
                        .nostr
                        .take()
                        .map(|nostr| nostr.check(folder, config))
                        .transpose()?
                        .map(Into::into),
                    ..self.profile(name, &kind)?
                },
                limits,
                kind,
            })
        });
        checked.map_err(|message| format!("agent `{name}`: {message}"))
    }

    fn kind(&mut self, name: &str, folder: &Path, config: &Config) -> Result<AgentKind, String> {
        let chosen = [
            self.exec.is_some(),
            self.acp.is_some(),
            self.chat.is_some(),
            self.remote.is_some(),
            self.echo,
        ];
        if chosen.into_iter().filter(|&is_set| is_set).count() != 1 {
            return Err("set exactly one of `exec`, `acp`, `chat`, `remote` and `echo`".into());
        }
        if self.acp.is_none() && (self.permission.is_some() || self.idle.is_some()) {
            return Err("`permission` and `idle` go with `acp`".into());
        }
        if let Some(command) = self.exec.take() {
            return Ok(AgentKind::Exec(self.exec(name, command, folder, config)?));
        }
        if self.io.is_some() || self.output.is_some() {
            return Err("`io` and `output` go with `exec`".into());
        }
        if let Some(command) = self.acp.take() {
            return Ok(self.acp(self.exec(name, command, folder, config)?)?);
        }
        if !self.env.is_empty() || !self.pass_env.is_empty() {
            return Err("`env` and `pass_env` go with `exec` and `acp`".into());
        }
        match (self.chat.take(), &self.remote) {
            #[cfg(not(feature = "chat"))]
            (Some(_), _) => Err("this build of mote lacks the `chat` feature".into()),
            #[cfg(feature = "chat")]
            (Some(chat), _) => chat.check(folder).map(AgentKind::Chat),
            (_, Some(peer)) if config.peers.contains_key(peer) => {
                Ok(AgentKind::Remote(peer.clone()))
            }
            (_, Some(_)) => Err("`remote` must name one of the [peers]".into()),
            (None, None) => Ok(AgentKind::Echo),
        }
    }

    #[cfg(feature = "acp")]
    fn acp(&self, exec: Exec) -> Result<AgentKind, &'static str> {
        let timeout = self.timeout.map_or(AgentLimits::new(1).timeout, |span| span.0);
        super::Acp::new(exec, self.permission, self.idle, timeout).map(AgentKind::Acp)
    }

    #[cfg(not(feature = "acp"))]
    fn acp(&self, _: Exec) -> Result<AgentKind, &'static str> {
        Err("this build of mote lacks the `acp` feature")
    }

    fn passes(&mut self, name: &str, kind: &AgentKind) -> Result<Passes, &'static str> {
        let mut names = std::mem::take(&mut self.delegates);
        names.sort();
        names.dedup();
        match kind {
            AgentKind::Remote(_) if names.is_empty() => Ok(Passes::All),
            _ if names.is_empty() => Ok(Passes::Nothing),
            _ if !cfg!(feature = "delegation") => {
                Err("this build of mote lacks the `delegation` feature")
            }
            AgentKind::Echo | AgentKind::Remote(_) => {
                Err("`delegates` goes with `exec`, `chat` and `acp`")
            }
            _ if names.iter().any(|delegate| delegate == name) => {
                Err("an agent cannot be among its own `delegates`")
            }
            _ => Ok(Passes::Some(names)),
        }
    }

    fn exec(
        &self,
        name: &str,
        command: String,
        folder: &Path,
        config: &Config,
    ) -> Result<Exec, &'static str> {
        let io = self.io.unwrap_or_default();
        if command.trim().is_empty() {
            return Err("the command is empty");
        }
        if io == Io::Json && self.output.is_some() {
            return Err(
                "`output` does not go with io = \"json\", where each part names its own media type",
            );
        }
        let secrets = config.secret_env.iter().cloned().chain(HOST_KEYS.map(String::from));
        Ok(Exec {
            name: name.to_owned(),
            command,
            folder: folder.to_owned(),
            io,
            output: self.output.clone(),
            env: self.env.clone(),
            hidden_env: secrets.filter(|variable| !self.pass_env.contains(variable)).collect(),
        })
    }

    fn limits(&self, kind: &AgentKind) -> Result<AgentLimits, &'static str> {
        let usual = if kind.runs_command() { EXEC_CONCURRENCY } else { CONCURRENCY };
        let mut limits =
            AgentLimits::new(self.concurrency.map_or(usual, |count| count.get().into()));
        limits.queue = self.queue.unwrap_or(limits.queue);
        limits.timeout = self.timeout.map_or(limits.timeout, |span| span.0);
        limits.dedupe = self.dedupe.unwrap_or(limits.dedupe);
        limits.direct_replies =
            matches!(kind, AgentKind::Exec(Exec { io: Io::Json, .. }) | AgentKind::Remote(_));
        if limits.timeout.is_zero() {
            Err("the timeout must be more than zero")
        } else {
            Ok(limits)
        }
    }

    fn profile(mut self, name: &str, kind: &AgentKind) -> Result<Profile, &'static str> {
        let passes = self.passes(name, kind)?;
        if !matches!(passes, Passes::Nothing) {
            self.extensions.push(ExtensionTable::delegation());
        }
        // The command is left out of the card: it may hold a secret.
        let description = match kind {
            AgentKind::Echo => "Answers with what it was sent",
            AgentKind::Remote(_) => "Passes messages on to another agent",
            AgentKind::Exec(_) => "Answers with the output of a command",
            #[cfg(feature = "chat")]
            AgentKind::Chat(_) => "Answers with a language model",
            #[cfg(feature = "acp")]
            AgentKind::Acp(_) => "Answers through an Agent Client Protocol agent",
        };
        let mut card = Card::new(name, description);
        if kind.conversation().is_some() {
            card.input_modes = &["text/*", "application/json"];
            card.output_modes = &["text/plain"];
        }
        let usual = Profile::from(&card);
        let profile = Profile {
            publish: self.publish.unwrap_or(true),
            description: self.description.unwrap_or(usual.description),
            version: self.version.unwrap_or(usual.version),
            input_modes: self.input_modes.unwrap_or(usual.input_modes),
            output_modes: self
                .output_modes
                .or(self.output.map(|output| vec![output]))
                .unwrap_or(usual.output_modes),
            push: self.push.unwrap_or(usual.push),
            tenant: self.tenant,
            passes,
            on_finish: None,
            #[cfg(feature = "nostr")]
            nostr: None,
            skills: self.skills,
            extensions: self.extensions,
            extended: self.extended,
            provider: self.provider,
            documentation_url: self.documentation_url,
            icon_url: self.icon_url,
            name: usual.name,
        };
        if profile.push && !usual.push {
            return Err("this build of mote lacks the `push` feature");
        }
        // These would be taken for the start of a REST path.
        if profile
            .tenant
            .as_deref()
            .is_some_and(|tenant| check_name(tenant).is_err() || ["tasks", "v1"].contains(&tenant))
        {
            return Err(
                "the tenant must be letters, digits, `-` or `_`, and neither `tasks` nor `v1`",
            );
        }
        let is_uri = |uri: &str| {
            uri.contains(':') && uri.bytes().all(|byte| byte.is_ascii_graphic() && byte != b',')
        };
        if !profile.extensions.iter().all(|extension| is_uri(&extension.uri)) {
            return Err("an extension's `uri` must be a URI, with no comma");
        }
        let are_media_types =
            |modes: &[String]| !modes.is_empty() && modes.iter().all(|mode| mode.contains('/'));
        if are_media_types(&profile.input_modes) && are_media_types(&profile.output_modes) {
            return Ok(profile);
        }
        Err(
            "`input_modes`, `output_modes` and `output` take media types, such as \"text/plain\" or \"image/*\"",
        )
    }
}
