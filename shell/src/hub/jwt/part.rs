//! What OAuth adds to a node: its memory, and the loops that fetch keys.

use std::sync::Arc;

use tokio::sync::Notify;
use tokio::task::JoinSet;

use super::Rules;
use super::source::Place;
use crate::base::{Printable, SetupError, Table, movable};
use crate::client::oauth::{MAX_DOCUMENT, Tokens};
use crate::hub::{Ceiling, Change, Directory, Hub, NodePart, Outline, Plug, RunLoop, RunningPart};

pub(crate) const PLUG: Plug = Plug::Node { keys: &[], read };

/// A document as it grows, and three sets of keys, none larger than their document by half: those in
/// use, those being read, and those from before a reload.
const PER_KEY_RING: usize = 7 * MAX_DOCUMENT;

struct OAuth {
    /// How many get their tokens from an issuer.
    peers: usize,
    forecast: Vec<String>,
}

/// Tells the run loop of each reload.
#[derive(Default)]
struct Reloaded(Notify);

impl RunningPart for Reloaded {}

fn read(file: &Table<'_>) -> Result<Box<dyn NodePart>, SetupError> {
    let (mut peers, mut forecast) = (0, Vec::new());
    for (name, caller) in file.named("callers", "caller")? {
        let line = |rules: Rules| format!("caller {name}: {}", Printable(describe(&rules)));
        forecast.extend(Rules::read(&caller)?.map(line));
    }
    for (name, peer) in file.named("peers", "peer")? {
        if let Some(tokens) = Tokens::read(&peer)? {
            peers += 1;
            forecast.push(format!("peer {name}: {}", Printable(tokens.describe())));
        }
    }
    Ok(Box::new(OAuth { peers, forecast }))
}

fn describe(Rules { issuer, audiences, source, .. }: &Rules) -> String {
    let keys = match &source.place {
        Place::Discovered(_) => "by discovery".to_owned(),
        Place::Url(_) => "from keys_url".to_owned(),
        Place::File(path) => format!("from {}", path.display()),
    };
    format!("tokens of {issuer} for {}, with keys {keys}", audiences.join(" or "))
}

impl NodePart for OAuth {
    fn forecast(&self) -> Vec<String> {
        self.forecast.clone()
    }

    fn charge(&self, Outline { limits, directory }: &Outline<'_>, ceiling: &mut Ceiling) {
        let issuers = &directory.issuers;
        if issuers.is_empty() && self.peers == 0 {
            return;
        }
        ceiling.add_outgoing(issuers.rings.len() + self.peers);
        ceiling.add("oauth", issuers.rings.len(), PER_KEY_RING);
        ceiling.add("oauth", self.peers, Tokens::MEMORY);
        // In each connection's page, and in the copies of each card on a broker.
        ceiling.add("oauth", limits.connections + 3 * directory.agents.len(), issuers.listed_len());
    }

    fn start(self: Box<Self>, hub: &Arc<Hub>) -> Result<RunLoop, SetupError> {
        let (hub, reloaded) = (Arc::clone(hub), Arc::<Reloaded>::default());
        hub.parts.add(reloaded.clone());
        Ok(Box::pin(async move {
            loop {
                let _fetching = keep_keys_fresh(&hub);
                reloaded.0.notified().await;
            }
        }))
    }

    fn reload(self: Box<Self>, hub: &Arc<Hub>, _: &Directory) -> Result<Change, SetupError> {
        let running = hub.parts.find::<Reloaded>();
        Ok(Box::new(move || running.iter().for_each(|it| it.0.notify_one())))
    }
}

/// Until the result is dropped.
fn keep_keys_fresh(hub: &Hub) -> Option<JoinSet<()>> {
    let directory = Some(hub.directory()).filter(|directory| !directory.issuers.is_empty())?;
    let mut loops = JoinSet::new();
    for ring in &directory.issuers.rings {
        let connector = Arc::clone(&hub.peers().connector);
        loops.spawn(movable(Box::pin(Arc::clone(ring).keep_fresh(connector))));
    }
    Some(loops)
}
