//! Each agent's place in the hub: its runner, and what its turns take.

use std::sync::{Arc, Mutex, Weak};

use a2a_mote_core::model::{AgentId, CallerId};

use super::delegation::MAX_DEPTH;
use super::{Directory, Hub, Needs, ProcessUse, Roster, Runner};
use crate::base::{Budget, Permit};

/// An agent, as the hub is given it.
pub(crate) struct Crew {
    pub(crate) runner: Arc<dyn Runner>,
    pub(crate) needs: Needs,
    pub(crate) concurrency: u32,
}

/// One agent's place in the hub.
pub(super) struct Berth {
    pub(super) runner: Arc<dyn Runner>,
    pub(super) needs: Needs,
    pub(super) concurrency: usize,
    /// Its concurrency in the callers' shares. None if it has one caller.
    pub(super) places: Option<Arc<Budget>>,
    /// The most hops that can lie below one of its turns in a chain of delegations, and the most commands.
    pub(super) hops_below: usize,
    pub(super) commands_below: usize,
    /// The slot that was last taken for it. A lasting process serves later turns from the same one.
    pub(super) lasting_slot: Mutex<Weak<Permit>>,
}

pub(super) fn berths(crews: Vec<Crew>, directory: &Directory, roster: &Roster) -> Vec<Berth> {
    let ids = (0..=u16::MAX).map(AgentId).take(crews.len());
    let commands: Vec<_> =
        crews.iter().map(|it| usize::from(it.needs.process != ProcessUse::Never)).collect();
    let hops_below = longest_below(&vec![1; crews.len()], roster);
    let (commands_below, callers) = (longest_below(&commands, roster), directory.callers.len());
    let berth = |(id, Crew { runner, needs, concurrency }): (AgentId, Crew)| {
        let is_delegate = ids.clone().any(|other| roster.delegates(other).contains(&id));
        let all = (0..=u16::MAX).map(CallerId).take(callers);
        let users = all.filter(|&caller| is_delegate || directory.permits(caller, id)).count();
        let places = (users > 1).then(|| Budget::among(concurrency as usize, users, callers));
        let at = usize::from(id.0);
        Berth {
            runner,
            needs,
            concurrency: concurrency as usize,
            places,
            hops_below: hops_below[at],
            commands_below: commands_below[at],
            lasting_slot: Mutex::default(),
        }
    };
    ids.clone().zip(crews).map(berth).collect()
}

/// For each agent, the most that the `weights` of a chain of its delegates can add up to.
fn longest_below(weights: &[usize], roster: &Roster) -> Vec<usize> {
    let (mut below, in_all) = (vec![0; weights.len()], weights.iter().sum::<usize>());
    for _ in 0..MAX_DEPTH {
        let through =
            |&AgentId(next): &AgentId| weights[usize::from(next)] + below[usize::from(next)];
        let longest = |id| roster.delegates(AgentId(id)).iter().map(through).max().unwrap_or(0);
        // No agent is in a chain twice.
        below = (0..).zip(weights).map(|(id, own)| longest(id).min(in_all - own)).collect();
    }
    below
}

impl Hub {
    pub(super) fn berth(&self, id: AgentId) -> &Berth {
        &self.berths[usize::from(id.0)]
    }
}
