//! How many connections there is room for, in descriptors and in memory.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::cards::{self, MAX_HOST, MAX_SIGNED};
use super::connection::HYPER_BUFFER;
use super::connections::SPARE;
use super::{Front, gateway, http2};
use crate::base::{SetupError, WINDOW};
use crate::hub::{Ceiling, Directory, MAX_CHILD_REQUESTS};

/// hyper's read buffer, its write queue (which can pass the cap by one window), and the
/// connection's own state with a request's headers.
const PER_SEAT: usize = 2 * HYPER_BUFFER + WINDOW + 16 * 1024;

/// Sockets without a seat. They have no buffers.
const LOBBY: usize = 640;
const SMALLEST_LOBBY: usize = 16;
pub(super) const GATEWAY_LOBBY: usize = 32;
const PER_LOBBY_PLACE: usize = 1024;

/// No page is longer: the OpenAPI document, the metrics or the status.
const PAGE: usize = 12 * 1024;
const METRICS_PER_AGENT: usize = 512;
/// Only the OpenAPI document has these, and parts add only to the other pages.
const URLS_PER_AGENT: usize = 2 * MAX_HOST;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Seating {
    /// `limits.connections`, or as many as the descriptors allow.
    pub(crate) connections: usize,
    pub(super) lobby: usize,
    pub(super) has_gateway: bool,
}

impl Seating {
    /// Raises the process's limit on descriptors if it must and can. `others` are the rest of the node's.
    pub(crate) fn fit(
        connections: usize,
        directory: &Directory,
        others: usize,
    ) -> Result<Self, SetupError> {
        let wanted = Self { connections, lobby: LOBBY, has_gateway: gateway::is_needed(directory) };
        let others = wanted.unseated(others);
        let needed = others.saturating_add(connections + LOBBY);
        let limit = raise_limit(needed);
        let enough_for = |connections: usize| others.saturating_add(connections + SMALLEST_LOBBY);
        let (least, enough) = (enough_for(1), enough_for(connections));
        let advice = format!(
            "the limit of {limit} open files is too low; raise it with `ulimit -n` or LimitNOFILE: \
             {least} is the least that works, with one connection, and {enough} serves all {connections}"
        );
        let seating =
            wanted.within(limit.saturating_sub(others)).ok_or_else(|| SetupError::new(&advice))?;
        if seating.connections < connections {
            log::warn!("limits.connections is cut to {}: {advice}", seating.connections);
        }
        Ok(seating)
    }

    /// Like [`fit`](Self::fit), for a node that is serving and can give up no seat.
    pub(super) fn keep_beside(self, others: usize) -> Result<(), SetupError> {
        let needed = self.unseated(others).saturating_add(self.connections + self.lobby);
        match raise_limit(needed) {
            limit if limit < needed => Err(SetupError::new(format_args!(
                "it needs {needed} open files, and the limit is {limit}; restart, or raise that with `ulimit -n` or LimitNOFILE"
            ))),
            _ => Ok(()),
        }
    }

    /// Every descriptor but those of the seats and the lobby.
    fn unseated(self, others: usize) -> usize {
        let at_gateway =
            usize::from(self.has_gateway) * (MAX_CHILD_REQUESTS + SPARE + GATEWAY_LOBBY);
        others.saturating_add(at_gateway + SPARE)
    }

    fn within(self, descriptors: usize) -> Option<Self> {
        let connections = self.connections.min(descriptors.saturating_sub(SMALLEST_LOBBY));
        (connections > 0).then(|| Self {
            connections,
            lobby: self.lobby.min(descriptors - connections),
            ..self
        })
    }

    pub(crate) fn charge(&self, front: &Front, directory: &Directory, ceiling: &mut Ceiling) {
        let seats = self.connections + SPARE;
        ceiling.add("connections", seats, PER_SEAT);
        ceiling.add("connections", self.lobby, PER_LOBBY_PLACE);
        ceiling.add("TLS", if front.listening.tls { seats } else { 0 }, crate::net::tls::MEMORY);
        if self.has_gateway {
            ceiling.add("connections", MAX_CHILD_REQUESTS + SPARE, PER_SEAT);
            ceiling.add("connections", GATEWAY_LOBBY, PER_LOBBY_PLACE);
        }
        // A card or page that is longer than a window is held while its reader takes it.
        let card = cards::longest(front, directory);
        let agents = directory.agents.len();
        let page =
            PAGE + METRICS_PER_AGENT * agents + ceiling.on_pages.max(URLS_PER_AGENT * agents);
        let held = card.max(page);
        ceiling.add("connections", seats, if held > WINDOW { held } else { 0 });
        if front.has_grpc {
            http2::charge(self.connections, held, ceiling);
        }
        ceiling.add("connections", if front.signer.is_some() { MAX_SIGNED } else { 0 }, card);
    }
}

/// Returns the limit that then holds. Commands inherit it, so it goes no higher than is needed.
fn raise_limit(needed: usize) -> usize {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let (current, wanted) =
        (current.unwrap_or(u64::MAX), maximum.unwrap_or(u64::MAX).min(needed as u64));
    let is_raised = wanted > current
        && setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).is_ok();
    usize::try_from(if is_raised { wanted } else { current }).unwrap_or(usize::MAX)
}
