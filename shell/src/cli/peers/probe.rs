//! Finding out whether agents can be reached, by reading their cards.

use std::sync::Arc;
use std::time::Duration;

use a2a_mote_core::wire::Version;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout};

use crate::client::{
    CallError, Cause, Dialer, NO_INTERFACE, Peer, Reference, standalone_allowance,
};
use crate::discovery::Found;
use crate::net::{Connector, Trust};

pub(super) const AT_ONCE: usize = 16;
/// For each agent.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);
/// No probe starts later than this after the first.
const LAST_START: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Reachable,
    /// It answered mDNS, but the address policy forbids a request.
    Announced,
    Unreachable,
    /// It has no card that we can use, or our own rules forbid the request.
    Unusable,
    Unchecked,
    /// What a card on a broker says of its agent.
    Online,
    Offline,
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Configured,
    Discovered,
    /// A broker has its card.
    Fleet,
}

/// One line of the list.
pub(super) struct Row {
    pub(super) name: String,
    pub(super) url: String,
    pub(super) source: Source,
    /// The one that a call would use.
    pub(super) version: Option<Version>,
    pub(super) status: Status,
    pub(super) reason: Option<String>,
    /// None once it has been checked.
    pub(super) peer: Option<Box<Peer>>,
}

impl Row {
    pub(super) fn configured(name: &str, peer: &Peer) -> Self {
        Self {
            name: name.to_owned(),
            url: peer.reference.as_ref().map(shown).unwrap_or_default(),
            source: Source::Configured,
            version: None,
            status: Status::Unchecked,
            reason: Some("the others took all the time".to_owned()),
            peer: Some(Box::new(peer.clone())),
        }
    }

    /// It has no credentials, even if it claims the name or the origin of a peer that has.
    pub(super) fn discovered(found: Found) -> Self {
        let peer = Peer::at(Reference::Url(found.url));
        let row = Self::configured(&found.name, &peer);
        Self { url: found.link, source: Source::Discovered, version: found.version, ..row }
    }

    pub(super) fn noting(mut self, outcome: Result<Version, CallError>) -> Self {
        self.note(outcome);
        self
    }

    fn note(&mut self, outcome: Result<Version, CallError>) {
        let reference = self.peer.take().and_then(|peer| peer.reference);
        self.version = outcome.as_ref().ok().copied().or(self.version);
        self.reason = outcome.as_ref().err().map(CallError::to_string);
        self.status = match outcome.map_err(|error| error.cause) {
            Ok(_) if matches!(reference, Some(Reference::File(_))) => {
                self.reason = Some("its card is a local file".to_owned());
                Status::Unchecked
            }
            Ok(_) => Status::Reachable,
            Err(Cause::Forbidden) if self.source == Source::Discovered => Status::Announced,
            Err(Cause::Unreachable | Cause::Broken | Cause::Silent | Cause::Timeout) => {
                Status::Unreachable
            }
            Err(_) => Status::Unusable,
        };
    }
}

/// Only the origin of a URL, since its path or query may hold a secret.
pub(super) fn shown(reference: &Reference) -> String {
    match reference {
        Reference::Url(url) => url.origin.to_string(),
        Reference::Mqtt(url) => url.to_string(),
        Reference::File(path) => path.display().to_string(),
    }
}

/// All but those on a broker.
pub(super) async fn all(rows: &mut [Row], connector: &Arc<Connector>) {
    let due = rows.iter().enumerate().filter_map(|(index, row)| Some((index, row.peer.clone()?)));
    let due = due.filter(|(_, peer)| !matches!(peer.reference, Some(Reference::Mqtt(_))));
    let (mut waiting, mut running) = (Vec::from_iter(due).into_iter(), JoinSet::new());
    let last_start = Instant::now() + LAST_START;
    loop {
        let room = if Instant::now() < last_start { AT_ONCE - running.len() } else { 0 };
        for (index, peer) in waiting.by_ref().take(room) {
            let trust =
                if rows[index].source == Source::Discovered { Trust::Learnt } else { Trust::Typed };
            let probe = version(*peer, Arc::clone(connector), trust);
            running.spawn(async move { (index, probe.await) });
        }
        let Some(Ok((index, outcome))) = running.join_next().await else { return };
        rows[index].note(outcome);
    }
}

async fn version(
    peer: Peer,
    connector: Arc<Connector>,
    trust: Trust,
) -> Result<Version, CallError> {
    let pinned = peer.version;
    let mut dialer = Dialer::new(peer, &connector, trust);
    let card = timeout(PATIENCE, dialer.card(&standalone_allowance())).await.map_err(|_| {
        CallError::new(Cause::Timeout, format_args!("no card in {} s", PATIENCE.as_secs()))
    })??;
    let listed = card.view()?.choose_any(None, &[]).map(|(_, protocol)| protocol.version);
    pinned.or(listed).ok_or_else(|| CallError::new(Cause::CardInvalid, NO_INTERFACE))
}
