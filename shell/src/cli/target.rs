//! The flags that say which agent to call, and how.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use a2a_mote_core::wire::Version;
use a2a_mote_core::wire::client::{Binding, ListOptions};
use hyper::header::{HeaderName, HeaderValue};

use super::local::LocalAgent;
use super::output::Output;
use crate::app::ConfigFile;
use crate::base::{Secret, SetupError, TRACEPARENT, TraceParent, check_name};
use crate::client::{CallError, Cause, Client, Dialer, Peer, Peers, standalone_allowance};
use crate::net::{Roots, is_loopback_host};

/// Less would be a busy loop.
const SHORTEST_POLL: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
}

// Secrets are taken as plain strings, because clap quotes a value that it refuses.
#[derive(clap::Args)]
#[command(next_help_heading = "Agent options")]
pub(super) struct Target {
    /// The agent: a name from the config, PEER/AGENT, a host or URL, mqtt://HOST/ORG/UNIT/AGENT, or (with a / or file:) a file holding its card or record
    #[arg(short, long, global = true, value_name = "REF", env = "A2ACLI_AGENT_CARD")]
    agent_card: Option<String>,

    /// Call this URL instead of the one on the card
    #[arg(long, global = true, value_name = "URL", env = "A2ACLI_ENDPOINT")]
    endpoint: Option<String>,

    /// Speak only this version: 1.0 or 0.3
    #[arg(long, global = true, value_name = "VERSION", env = "A2ACLI_A2A_VERSION")]
    a2a_version: Option<Version>,

    /// Prefer this binding: jsonrpc, rest or grpc (repeatable, best first)
    #[arg(long, global = true, value_name = "BINDING", env = "A2ACLI_TRANSPORT", value_parser = Peer::transport)]
    transport: Vec<Binding>,

    /// Make each send one plain request, for an agent whose streams do not work
    #[arg(long, global = true)]
    pub(super) no_stream: bool,

    /// Call the config's own node as this one of its [callers]
    #[arg(long, global = true, value_name = "NAME")]
    pub(super) caller: Option<String>,

    /// A bearer token
    #[arg(
        long,
        global = true,
        value_name = "TOKEN",
        env = "A2ACLI_BEARER",
        hide_env_values = true
    )]
    bearer: Option<String>,

    /// An API key, sent where the card says
    #[arg(long, global = true, value_name = "KEY", env = "A2ACLI_API_KEY", hide_env_values = true)]
    api_key: Option<String>,

    #[command(flatten)]
    oauth: super::oauth::Flags,

    /// Another header (repeatable)
    #[arg(long, global = true, value_name = "NAME:VALUE")]
    svc_param: Vec<String>,

    /// Use this extension (repeatable)
    #[arg(long, global = true, value_name = "URI")]
    extension: Vec<String>,

    /// Let credentials cross a network unencrypted
    #[arg(long, visible_alias = "allow-plain", global = true)]
    allow_http: bool,

    /// Believe the certificates of this CA, instead of the system's
    #[arg(long, global = true, value_name = "FILE", env = "A2ACLI_CA")]
    ca: Option<PathBuf>,

    /// A client certificate
    #[arg(long, global = true, value_name = "FILE")]
    cert: Option<PathBuf>,

    /// The client certificate's key
    #[arg(long, global = true, value_name = "FILE")]
    key: Option<PathBuf>,

    /// The format of stdout; JSON is always in 1.0 form
    #[arg(
        short,
        long,
        global = true,
        value_name = "FORMAT",
        env = "A2ACLI_OUTPUT",
        default_value = "text"
    )]
    output: Format,

    /// Show ids, media types, metadata and history too
    #[arg(long, global = true)]
    verbose: bool,

    /// Give up after this long, such as 30s
    #[arg(long, global = true, value_name = "TIME", env = "A2ACLI_TIMEOUT", value_parser = humantime::parse_duration)]
    pub(super) timeout: Option<Duration>,

    /// The longest pause between two polls
    #[arg(long, global = true, value_name = "TIME", env = "A2ACLI_POLL_INTERVAL", default_value = "2s", value_parser = humantime::parse_duration)]
    poll_interval: Duration,
}

impl Target {
    pub(super) fn is_json(&self) -> bool {
        self.output == Format::Json
    }

    pub(super) fn is_named(&self) -> bool {
        self.agent_card.is_some() || self.endpoint.is_some()
    }

    pub(super) fn output(&self) -> Output {
        Output::new(self.is_json(), self.verbose)
    }

    /// The config's peers, and its own agent if one is named. Within an agent, its delegates.
    pub(super) fn peers(&self, config: &ConfigFile) -> Result<Peers, SetupError> {
        if let Some(delegates) = Peers::delegated() {
            return delegates;
        }
        config.read(|file| {
            let mut peers = Peers::read(file, &config.allow)?;
            let Some(name) = &self.agent_card else { return Ok(peers) };
            if let Some(agent) = LocalAgent::named(name, file, &peers)? {
                // At this machine's own address, nothing crosses a network.
                let mut peer = Peer { allow_http: self.endpoint.is_none(), ..agent.peer()? };
                if self.bearer.is_none() && self.api_key.is_none() && self.cert.is_none() {
                    agent.sign_in(&mut peer, self.caller.as_deref())?;
                }
                peers.named.insert(name.clone(), peer);
            } else if self.caller.is_some() {
                let why = "--caller goes with an agent of the config's own node; pass --bearer for any other";
                return Err(SetupError::new(why));
            }
            Ok(peers)
        })
    }

    pub(super) fn dialer(&self, peers: &Peers) -> Result<Dialer, SetupError> {
        self.dialer_or(Peer::default(), peers)
    }

    /// `usual` stands in when no agent is named.
    pub(super) fn dialer_or(&self, usual: Peer, peers: &Peers) -> Result<Dialer, SetupError> {
        Ok(peers.dialer(Peer { is_attended: true, ..self.peer_or(usual, peers)? }))
    }

    pub(super) fn peer_or(&self, usual: Peer, peers: &Peers) -> Result<Peer, SetupError> {
        let peer = self.agent_card.as_deref().map(|reference| peers.find(reference)).transpose()?;
        self.overlay(peer.unwrap_or(usual))
    }

    pub(super) fn poll_interval(&self) -> Duration {
        self.poll_interval.max(SHORTEST_POLL)
    }

    pub(super) async fn connect(&self, peers: &Peers) -> Result<(Client, Arc<Dialer>), CallError> {
        let connected = self.dialer(peers)?.connect_and_keep(standalone_allowance()).await;
        let (mut client, dialer) = connected.map_err(|error| self.explain(error, peers))?;
        client.poll_interval = self.poll_interval();
        Ok((client, dialer))
    }

    /// An agent that a reload has removed has no card, but its tasks are still at its address.
    pub(super) async fn connect_for_tasks(
        &self,
        peers: &Peers,
    ) -> Result<(Client, Arc<Dialer>), CallError> {
        let no_card = match self.connect(peers).await {
            Err(error) if error.cause == Cause::CardNotFound => error,
            connected => return connected,
        };
        let probe = async {
            let peer = self.peer_or(Peer::default(), peers).ok()?.without_card()?;
            let connected =
                peers.dialer(peer).connect_and_keep(standalone_allowance()).await.ok()?;
            let mut options = ListOptions::default();
            (options.page_size, options.history_length) = (Some(1), Some(0));
            connected.0.list(&options).await.ok().map(|_| connected)
        };
        probe.await.ok_or(no_card)
    }

    /// A name that is not in the config is taken for a host's.
    fn explain(&self, error: CallError, peers: &Peers) -> CallError {
        let is_bare = |name: &&str| check_name(name).is_ok() && !peers.named.contains_key(*name);
        let name = self.agent_card.as_deref().filter(is_bare).filter(|it| !is_loopback_host(it));
        match name.filter(|_| error.is_unreachable()) {
            Some(name) => error.with_hint(format_args!("the config has no agent or peer `{name}`")),
            None => error,
        }
    }

    fn overlay(&self, mut peer: Peer) -> Result<Peer, SetupError> {
        let secret = |flag: &str, text: &Option<String>| {
            text.as_deref()
                .map(Secret::new)
                .transpose()
                .map_err(|fault| SetupError::new(format_args!("{flag} {fault}")))
        };
        // These flags are never left over in the environment, as a token may be.
        match (self.oauth.tokens(self.allow_http)?, secret("--bearer", &self.bearer)?) {
            (oauth @ Some(_), _) => (peer.oauth, peer.token) = (oauth, None),
            (None, token @ Some(_)) => (peer.oauth, peer.token) = (None, token),
            (None, None) => {}
        }
        peer.api_key = secret("--api-key", &self.api_key)?.or(peer.api_key);
        peer.endpoint = self.endpoint.as_deref().map(str::parse).transpose()?.or(peer.endpoint);
        let given =
            Roots::from_files(self.ca.as_deref(), self.cert.as_deref(), self.key.as_deref())?;
        peer.roots = Some(given.unwrap_or_default().or(peer.roots.unwrap_or_default()));
        peer.version = self.a2a_version.or(peer.version);
        peer.allow_http |= self.allow_http;
        peer.no_stream |= self.no_stream;
        peer.transports.splice(..0, self.transport.iter().copied());
        peer.extensions.extend(self.extension.iter().cloned());
        for param in &self.svc_param {
            let (name, value) = param.split_once(':').unwrap_or_default();
            let header = HeaderName::try_from(name.trim())
                .ok()
                .zip(HeaderValue::try_from(value.trim()).ok());
            peer.headers.push(header.ok_or_else(|| {
                SetupError::new("--svc-param must be NAME:VALUE, as an HTTP header allows them")
            })?);
        }
        // One that is given as a header comes first.
        peer.trace = TraceParent::in_env()
            .filter(|_| peer.headers.iter().all(|(name, _)| name != TRACEPARENT));
        Ok(peer)
    }
}
