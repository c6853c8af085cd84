//! An agent in Nostr channels, under a key of its own.
//!
//! Two loops meet in one database. A `session` with the relay stores the mentions that `mention`
//! lets in, and posts the outbox. `answering` makes a task of each stored mention, and signs its
//! outcome into the outbox. Each step is synced before the next, so a restart repeats none.

mod answering;
mod catch_up;
mod event;
mod keys;
mod mention;
mod posting;
mod relay;
mod reply;
mod session;
mod store;
mod tasks;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use a2a_mote_core::model::{AgentId, CallerId};
use futures_util::future::join_all;
pub(crate) use keys::{Key, PublicKey};
use store::Store;
use tokio::sync::{Mutex, Notify, watch};

use crate::config::{Nostr, Profile, SetupError};
use crate::hub::{Hub, lock};

/// For each agent, besides TLS. A message may be in the WebSocket's buffer, joined from its
/// frames, and written out again to be hashed; and an answer is held a piece at a time.
pub(crate) const MEMORY: usize = 4 * relay::MAX_MESSAGE
    + answering::MAX_AT_ONCE * 2 * mention::MAX_TEXT
    + 8 * reply::MAX_PIECE
    + store::MEMORY;

/// Every agent that has a `nostr` table.
pub(crate) struct Proxies(Vec<Arc<Proxy>>);

struct Proxy {
    hub: Arc<Hub>,
    agent: AgentId,
    /// Owns the tasks. It has no credentials, so nobody can call as it.
    caller: CallerId,
    /// The caller's name, which also starts each line of the log.
    name: String,
    config: Arc<Nostr>,
    store: Arc<Mutex<Store>>,
    /// Whether the relay is connected, and its backlog has been read.
    online: watch::Sender<bool>,
    to_answer: Notify,
    to_post: Notify,
}

impl Proxies {
    pub(crate) fn open(
        hub: &Arc<Hub>,
        agents: &[Profile],
        state_dir: Option<&Path>,
    ) -> Result<Self, SetupError> {
        let callers = lock(&hub.names).callers.clone();
        let open = |(agent, profile): (u16, &Profile)| {
            let (config, name) = (profile.nostr.clone()?, profile.own_caller()?);
            let caller = callers.iter().position(|caller| *caller == name)?;
            Some(Store::open(state_dir?, &config).map(|store| {
                Arc::new(Proxy {
                    hub: Arc::clone(hub),
                    agent: AgentId(agent),
                    caller: CallerId(caller as u16),
                    name,
                    config,
                    store: Arc::new(Mutex::new(store)),
                    online: watch::Sender::new(false),
                    to_answer: Notify::new(),
                    to_post: Notify::new(),
                })
            }))
        };
        (0..=u16::MAX).zip(agents).filter_map(open).collect::<Result<_, _>>().map(Self)
    }

    /// Keeps the agents in their channels, for as long as it is polled.
    pub(crate) async fn run(&self, draining: &AtomicBool) {
        let run = async |proxy: &Arc<Proxy>| {
            tokio::join!(session::keep_up(proxy), answering::keep_up(proxy, draining));
        };
        join_all(self.0.iter().map(run)).await;
    }
}

impl Proxy {
    fn profile(&self) -> &Profile {
        self.hub.roster.profile(self.agent)
    }

    /// Does disk work, and the signature work that goes with it, off the serving thread. The lock
    /// is taken first, so that an agent occupies one thread at most.
    async fn with_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Store) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, String> {
        let mut store = Arc::clone(&self.store).lock_owned().await;
        let done = tokio::task::spawn_blocking(move || work(&mut store)).await;
        let done = done.map_err(|error| error.to_string())?;
        done.map_err(|error| format!("cannot use its database: {error}"))
    }
}
