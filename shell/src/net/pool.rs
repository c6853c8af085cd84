//! Connections that wait for their next request, and TLS sessions that can be resumed.
//!
//! It has no memory of its own. A connection is kept in the place of one that the ceiling counts and
//! nobody is using, and is closed as soon as that place is wanted.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use hyper::header::{ACCEPT, CONTENT_TYPE};
use rustls::ClientConfig;
use tokio::time::{Instant, sleep};

use super::{Connection, Destination, Outgoing, Roots};
use crate::base::{TRACEPARENT, lock};

/// Less than NAT forgets a connection in.
const KEEP_SECURED: Duration = Duration::from_secs(30);
/// A plain one is cheap to open, so it goes before any common server would close it.
const KEEP_PLAIN: Duration = Duration::from_millis(1500);
/// How often those that are overdue, or can take no request, are dropped.
const SWEEP: Duration = Duration::from_secs(1);
/// For a process that is no node.
const USUAL_ROOM: usize = 8;
const MAX_SESSIONS: usize = 8;

/// What two requests must have in common to share a connection, or a session.
#[derive(Clone, PartialEq)]
pub(super) struct Key {
    /// Of the origin as it is spelled, the protocol, and whatever could say who is calling.
    digest: u64,
    pub(super) roots: Roots,
}

#[derive(Default)]
pub(crate) struct Pool {
    hasher: RandomState,
    state: Mutex<State>,
}

struct State {
    /// How many may be open, in use or not.
    room: usize,
    in_use: usize,
    /// The oldest first.
    idle: VecDeque<Idle>,
    is_swept: bool,
    /// The latest first. Each holds the tickets of one server.
    sessions: VecDeque<(Key, Arc<ClientConfig>)>,
}

impl Default for State {
    fn default() -> Self {
        let (in_use, idle, is_swept, sessions) = Default::default();
        Self { room: USUAL_ROOM, in_use, idle, is_swept, sessions }
    }
}

struct Idle {
    key: Key,
    connection: Connection,
    until: Instant,
}

/// The place of one connection that is in use.
pub(super) struct Lease {
    pool: Arc<Pool>,
    pub(super) key: Key,
}

impl Pool {
    pub(crate) fn set_room(&self, connections: usize) {
        lock(&self.state).room = connections;
    }

    /// Any header counts as a credential, unless it is known to be none.
    pub(super) fn key(&self, to: Destination<'_>, outgoing: &Outgoing, roots: Roots) -> Key {
        let (origin, mut hasher) = (&to.url.origin, self.hasher.build_hasher());
        (origin.tls, &origin.host, origin.port, outgoing.needs_http2()).hash(&mut hasher);
        for (name, value) in &outgoing.headers {
            let is_plain = matches!(*name, ACCEPT | CONTENT_TYPE)
                || name == TRACEPARENT
                || name.as_str().ends_with("a2a-extensions")
                || matches!(name.as_str(), "a2a-version" | "mcp-method" | "mcp-name");
            if !is_plain {
                (name.as_str(), value.as_bytes()).hash(&mut hasher);
            }
        }
        if let Some(credentials) = to.credentials_for(origin) {
            for (name, value) in &credentials.current_headers() {
                (name.as_str(), value.as_bytes()).hash(&mut hasher);
            }
            credentials.query.iter().for_each(|query| query.hash(&mut hasher));
        }
        to.url.query().hash(&mut hasher);
        Key { digest: hasher.finish(), roots }
    }

    /// A place, with the connection that was last kept under `key` if there is one. A first
    /// message does not take its card's, since only on a new connection may it be tried again.
    pub(super) fn lease(self: &Arc<Self>, key: Key, is_get: bool) -> (Lease, Option<Connection>) {
        let (state, now) = (&mut *lock(&self.state), Instant::now());
        let is_it = |Idle { key: own, connection, until }: &Idle| {
            *own == key && *until > now && (is_get || connection.has_posted) && connection.is_free()
        };
        let kept = state.idle.iter().rposition(is_it).and_then(|at| state.idle.remove(at));
        state.in_use += 1;
        let surplus = state.idle.len().saturating_sub(state.room.saturating_sub(state.in_use));
        state.idle.drain(..surplus);
        (Lease { pool: Arc::clone(self), key }, kept.map(|kept| kept.connection))
    }

    /// rustls resumes a session only under the config that began it.
    pub(super) fn resuming<E>(
        &self,
        key: &Key,
        new: impl FnOnce() -> Result<ClientConfig, E>,
    ) -> Result<Arc<ClientConfig>, E> {
        let sessions = &mut lock(&self.state).sessions;
        let known =
            sessions.iter().position(|(it, _)| it == key).and_then(|at| sessions.remove(at));
        let config = known.map_or_else(|| new().map(Arc::new), |(_, config)| Ok(config))?;
        sessions.truncate(MAX_SESSIONS - 1);
        sessions.push_front((key.clone(), Arc::clone(&config)));
        Ok(config)
    }
}

impl Lease {
    /// Must be called within the runtime.
    pub(super) fn keep(self, connection: Connection) {
        let keep = if connection.is_secured() { KEEP_SECURED } else { KEEP_PLAIN };
        let state = &mut *lock(&self.pool.state);
        if state.idle.len() + state.in_use > state.room {
            return;
        }
        let (key, until) = (self.key.clone(), Instant::now() + keep);
        state.idle.push_back(Idle { key, connection, until });
        if !std::mem::replace(&mut state.is_swept, true) {
            tokio::spawn(sweep(Arc::downgrade(&self.pool)));
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        lock(&self.pool.state).in_use -= 1;
    }
}

/// Ends with the last idle connection, so that a quiet node does not wake.
async fn sweep(pool: Weak<Pool>) {
    loop {
        sleep(SWEEP).await;
        let Some(pool) = pool.upgrade() else { return };
        let (state, now) = (&mut *lock(&pool.state), Instant::now());
        state.idle.retain(|it| it.until > now && it.connection.is_free());
        state.is_swept = !state.idle.is_empty();
        if !state.is_swept {
            return;
        }
    }
}
