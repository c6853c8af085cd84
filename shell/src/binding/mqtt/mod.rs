//! A2A over MQTT: each published agent dials out to a broker, and takes its requests from there.
//!
//! | File | Job |
//! |---|---|
//! | `responder` | One agent's connection, its card and its presence |
//! | `intake` | A request, as far as the hub's door |
//! | `events`, `delivery` | Its replies: out of the store, and to the broker |
//! | `report` | Who is connected, for the operator |
//! | `gateway/` | The org's other agents, for callers over HTTP |

mod card;
mod delivery;
mod events;
mod gateway;
mod intake;
mod report;
mod responder;

use std::collections::BTreeMap;
use std::sync::Arc;

use a2a_mote_core::wire::Version;
use gateway::Gateway;
use responder::Responder;
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};

use crate::base::{SetupError, Table, lock, movable};
use crate::client::mqtt::Account;
use crate::format::signing::Signer;
use crate::format::signing_key;
use crate::hub::{Ceiling, Change, Directory, Hub, NodePart, Outline, Plug, RunLoop, RunningPart};
use crate::net::{mqtt, tls};

pub(crate) const PLUG: Plug = Plug::Node { keys: &["mqtt"], read };

struct Settings {
    account: Account,
    signer: Option<Arc<Signer>>,
    is_gateway: bool,
    /// Of its table. When that changes, each agent connects again.
    digest: Option<u64>,
}

/// None without `[mqtt]`.
type Current = Option<Arc<Settings>>;

struct Configured(Current);

/// Tells the responders of each reload.
struct Running {
    settings: watch::Sender<Current>,
    gateway: Arc<Gateway>,
}

impl RunningPart for Running {}

fn read(file: &Table<'_>) -> Result<Box<dyn NodePart>, SetupError> {
    let Some(account) = Account::read(file)? else { return Ok(Box::new(Configured(None))) };
    Ok(Box::new(Configured(Some(Arc::new(Settings {
        account,
        signer: signing_key::read(&file.table("server")?)?,
        is_gateway: file.table("mqtt")?.get_or_default("gateway")?,
        digest: file.digest("mqtt"),
    })))))
}

impl NodePart for Configured {
    fn is_gateway(&self) -> bool {
        self.0.as_ref().is_some_and(|settings| settings.is_gateway)
    }

    fn check(&self, directory: &Directory) -> Result<(), SetupError> {
        let Some(settings) = self.0.as_ref().filter(|_| directory.published().next().is_some())
        else {
            return Ok(());
        };
        let has_tokens = directory.callers.iter().any(|caller| caller.shows_bearer());
        let fault = match () {
            () if directory.is_local_only() => {
                "with no callers, anyone on the broker could run the agents; add [callers.NAME] with a token, or set server.allow_anonymous"
            }
            () if !has_tokens && directory.anonymous().is_none() => {
                "no caller has a token, which is all that MQTT can show; give one a `token`"
            }
            () if has_tokens && !settings.account.broker.keeps_secrets() => {
                "callers' tokens would cross the network unencrypted; use mqtts://, or set allow_plain = true"
            }
            () if !directory.access.versions.contains(Version::V1_0) => {
                "it carries only A2A 1.0, which server.versions leaves out"
            }
            () => return Ok(()),
        };
        Err(SetupError::new(format_args!("[mqtt]: {fault}")))
    }

    fn charge(&self, Outline { limits, directory }: &Outline<'_>, ceiling: &mut Ceiling) {
        let Some(settings) = &self.0 else { return };
        // A removed agent stays connected until its work has ended.
        let agents = directory.agents.iter().filter(|agent| agent.publish);
        // One more for the calls out, and for each list of the fleet.
        let sessions =
            agents.clone().count() + 1 + if settings.is_gateway { gateway::MAX_LISTS } else { 0 };
        let secured = if settings.account.broker.origin.tls { tls::MEMORY } else { 0 };
        ceiling.add("mqtt", sessions, mqtt::MEMORY + secured);
        ceiling.descriptors += sessions;
        agents.clone().for_each(|agent| ceiling.on_pages += report::PER_AGENT + agent.name.len());
        agents.for_each(|agent| ceiling.add("mqtt", 1, card::memory(agent)));
        ceiling.add("mqtt", limits.connections, delivery::MEMORY);
        ceiling.add("mqtt", settings.is_gateway.into(), gateway::memory(limits));
    }

    fn start(self: Box<Self>, hub: &Arc<Hub>) -> Result<RunLoop, SetupError> {
        let (settings, changes) = watch::channel(None);
        let running = Arc::new(Running { settings, gateway: Arc::new(Gateway::new(hub)) });
        running.take(hub, self.0);
        hub.parts.add(running);
        Ok(Box::pin(keep_responders(Arc::clone(hub), changes)))
    }

    fn reload(self: Box<Self>, hub: &Arc<Hub>, _: &Directory) -> Result<Change, SetupError> {
        let (running, hub) = (hub.parts.find::<Running>(), Arc::clone(hub));
        Ok(Box::new(move || running.into_iter().for_each(|it| it.take(&hub, self.0.clone()))))
    }
}

impl Running {
    fn take(&self, hub: &Hub, settings: Current) {
        let is_gateway = settings.as_ref().is_some_and(|settings| settings.is_gateway);
        *lock(&hub.fleet) = is_gateway.then(|| Arc::clone(&self.gateway) as _);
        self.settings.send_replace(settings);
    }
}

/// Starts one for each published agent that has none. Each ends by itself.
async fn keep_responders(hub: Arc<Hub>, mut changes: watch::Receiver<Current>) {
    let (mut tasks, mut by_agent) = (JoinSet::new(), BTreeMap::<u16, AbortHandle>::new());
    let places = hub.shared(hub.limits.connections);
    let connections = Arc::new(report::Connections::default());
    hub.parts.add(connections.clone());
    loop {
        by_agent.retain(|_, task| !task.is_finished());
        let is_on = changes.borrow_and_update().is_some() && !hub.draining.initialized();
        for agent in hub.directory().published().filter(|_| is_on) {
            by_agent.entry(agent.0).or_insert_with(|| {
                let responder = Responder::new(&hub, agent, &places);
                connections.add(&responder);
                tasks.spawn(movable(Box::pin(responder.run(changes.clone()))))
            });
        }
        tokio::select! {
            Ok(()) = changes.changed() => {}
            Some(_) = tasks.join_next() => {}
            else => return,
        }
    }
}
