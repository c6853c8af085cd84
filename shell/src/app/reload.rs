//! Taking a new config into a node that is serving.

use std::sync::{Arc, Mutex};

use super::Config;
use super::changes::{Changes, Digests};
use crate::base::{SetupError, lock};
use crate::binding::http::HttpServer;
use crate::hub::{Ceiling, Directory, Hub, Lineup, NodePart, Outline};

pub(crate) struct Reloader {
    pub(super) hub: Arc<Hub>,
    pub(super) http: Arc<HttpServer>,
    /// The part of the ceiling that no reload changes.
    pub(super) fixed: Ceiling,
    /// Of the config that is in force.
    pub(super) digests: Mutex<Digests>,
}

impl Reloader {
    /// After an error nothing has changed.
    pub(crate) fn reload(&self, mut config: Config) -> Result<Changes, SetupError> {
        let Self { hub, http, .. } = self;
        self.check_unchangeable(&config)?;
        let lineup = Lineup::after(hub, config.take_agents(usize::MAX)?)?;
        let Config { access, limits, callers, mut peers, parts, digests, .. } = config;
        let digests = digests.unwrap_or_default();
        let mut changes = lock(&self.digests).changes_to(&digests);

        let directory = hub.directory().reloaded(access, callers, &lineup, limits.rate)?;
        changes.kept_root = directory.kept_root().map(str::to_owned);
        changes.unguarded = unguarded(&hub.directory(), &directory);
        reloadable(&parts).try_for_each(|part| part.check(&directory))?;
        let ceiling = self.check_room(&lineup, &directory, &parts, &changes)?;
        config.http.grpc = http.front.has_grpc;
        let tls = config.http.acceptor(&directory)?;
        let of_parts = parts.into_iter().map(|part| part.reload(hub, &directory));
        let of_parts = of_parts.collect::<Result<Vec<_>, _>>()?;
        http.open_gateway_for(&directory)?;

        // Work that is running may need a peer which has gone from the config.
        let before = hub.peers();
        for (name, peer) in lineup.peers().filter_map(|name| before.named.get_key_value(name)) {
            peers.named.entry(name.clone()).or_insert_with(|| peer.clone());
        }
        for (name, peer) in &peers.named {
            before.named.get(name).inspect(|before| peer.carry_on_from(before));
        }
        before.connector.pool.set_room(ceiling.outgoing);
        Arc::make_mut(&mut peers.connector).pool = Arc::clone(&before.connector.pool);
        hub.reload(lineup, directory, peers);
        of_parts.into_iter().for_each(|apply| apply());
        http.replace_tls(tls);
        lock(&self.digests).advance_to(digests);
        Ok(changes)
    }

    fn check_unchangeable(&self, config: &Config) -> Result<(), SetupError> {
        if config.secret_env.iter().any(|name| !self.hub.hidden_env.contains(name)) {
            return Err(SetupError::new(
                "a secret in another environment variable needs a restart, to hide it from commands; or keep it in a file",
            ));
        }
        if config.http.tls.is_some() != self.http.front.listening.tls {
            return Err(SetupError::new("turning TLS on or off needs a restart"));
        }
        Ok(())
    }

    fn check_room(
        &self,
        lineup: &Lineup,
        directory: &Directory,
        parts: &[Box<dyn NodePart>],
        changes: &Changes,
    ) -> Result<Ceiling, SetupError> {
        let outline = Outline { limits: &self.hub.limits, directory };
        let mut ceiling = with_reloadable(&self.fixed, &outline, lineup, parts);
        let descriptors = self.http.make_room_for(directory, &mut ceiling);
        let (needed, printed) = (ceiling.total(), self.hub.ceiling);
        if needed.0 <= printed.0 {
            return descriptors.map(|()| ceiling);
        }
        let (growth, over) = (changes.growth(), (needed.0 - printed.0).div_ceil(1024));
        let waiting = if lineup.has_old_work() {
            "reload when the work that runs under old settings has ended, "
        } else {
            ""
        };
        Err(SetupError::new(format_args!(
            "{growth} would pass the memory ceiling of {printed} by {over} KiB; \
             {waiting}lower an agent's `concurrency`, or restart (limits.reload is the room kept for reloads)"
        )))
    }
}

fn unguarded(before: &Directory, after: &Directory) -> Vec<String> {
    let kept = before.present().filter(|&(id, _)| !after.is_removed(id));
    let loosened = kept.filter(|&(id, old)| {
        let new = after.profile(id);
        old.needs_approval && !new.needs_approval || !old.publish && new.publish
    });
    loosened.map(|(_, old)| old.name.clone()).collect()
}

fn reloadable(parts: &[Box<dyn NodePart>]) -> impl Iterator<Item = &dyn NodePart> {
    parts.iter().map(Box::as_ref).filter(|part| !part.is_fixed())
}

/// Adds the agents and the parts that a reload can change to the rest.
pub(super) fn with_reloadable(
    fixed: &Ceiling,
    outline: &Outline<'_>,
    lineup: &Lineup,
    parts: &[Box<dyn NodePart>],
) -> Ceiling {
    let mut ceiling = fixed.clone();
    lineup.charge(&mut ceiling);
    reloadable(parts).for_each(|part| part.charge(outline, &mut ceiling));
    ceiling
}
