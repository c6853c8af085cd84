//! Making room: which task goes, and when none may.

use super::room::Usage;
use super::{Full, Index, List, Memory, Queue, Scope, Store};
use crate::model::{AgentId, CallerId};

/// A reader that has taken nothing for this many milliseconds no longer protects its task.
const STALL: u64 = 5_000;

/// A class of tasks that may be evicted.
#[derive(Clone, Copy)]
struct Class {
    parked: bool,
    readers: Readers,
}

#[derive(Clone, Copy)]
enum Readers {
    None,
    Stalled,
    /// Any, if the task's caller holds more than its share, and the claimant will not.
    Displaced,
}

/// Running and queued tasks are in no class.
const ORDER: [Class; 5] = [
    Class { parked: false, readers: Readers::None },
    Class { parked: true, readers: Readers::None },
    Class { parked: false, readers: Readers::Stalled },
    Class { parked: true, readers: Readers::Stalled },
    Class { parked: false, readers: Readers::Displaced },
];

/// Room that a caller wants.
#[derive(Clone, Copy)]
pub(super) struct Claim {
    pub(super) caller: CallerId,
    pub(super) usage: Usage,
    /// The task that wants it, which must not be the one to go.
    pub(super) task: Index,
    pub(super) now: u64,
}

impl<M: Memory> Store<M> {
    /// Evicts until the claim fits. No finished task is evicted for a claim that then fails.
    pub(super) fn make_room(&mut self, claim: Claim) -> Result<(), Full> {
        if self.restoring {
            return if self.shortfall(claim) == Usage::NONE { Ok(()) } else { Err(Full) };
        }
        while !self.leaves_shares(claim.caller, claim.usage) {
            // Only an unfinished task frees a share, and only one that is the claimant's or beyond its own.
            let helps = |caller| caller == claim.caller || self.beyond_share(caller) != Usage::NONE;
            let mut parked = ORDER.into_iter().filter(|class| class.parked);
            let victim = parked.find_map(|class| self.victim(class, claim, helps)).ok_or(Full)?;
            self.evict(victim);
        }
        if !self.can_free(claim) {
            return Err(Full);
        }
        while self.shortfall(claim) != Usage::NONE {
            let victim = ORDER
                .into_iter()
                .find_map(|class| self.victim(class, claim, |_| true))
                .ok_or(Full)?;
            self.evict(victim);
        }
        Ok(())
    }

    fn evict(&mut self, index: Index) {
        self.holding_mut(self.slot(index).scope()).evicted += 1;
        self.remove(index);
    }

    pub(crate) fn evictions(&self, agent: AgentId) -> u64 {
        self.callers().map(|caller| self.holding(Scope { caller, agent }).evicted).sum()
    }

    fn shortfall(&self, claim: Claim) -> Usage {
        self.held.plus(claim.usage).beyond(self.capacity())
    }

    fn can_free(&self, claim: Claim) -> bool {
        let mut short = self.shortfall(claim);
        let mut frees = |index| {
            short = short.beyond(Usage::of(self.slot(index)));
            short == Usage::NONE
        };
        if self.shortfall(claim) == Usage::NONE {
            return true;
        }
        ORDER.iter().any(|&class| {
            self.holders().any(|caller| {
                self.scopes_of(caller)
                    .any(|scope| self.evictable(class, scope, claim).any(&mut frees))
            })
        })
    }

    /// The oldest task in `class` of the caller who holds the most of what is short, with the
    /// agent that holds the most of that caller's.
    fn victim(
        &self,
        class: Class,
        claim: Claim,
        eligible: impl Fn(CallerId) -> bool,
    ) -> Option<Index> {
        let by_tasks = self.shortfall(claim).tasks > 0;
        let weigh = |held: Usage| if by_tasks { held.tasks } else { held.blocks };
        let (mut victim, mut most) = (None, (0, 0));
        for caller in self.holders().filter(|&caller| eligible(caller)) {
            for scope in self.scopes_of(caller) {
                let weight = (weigh(self.account(caller).held), weigh(self.holding(scope).held));
                if weight >= most
                    && let Some(oldest) = self.evictable(class, scope, claim).next()
                {
                    (victim, most) = (Some(oldest), weight);
                }
            }
        }
        victim
    }

    fn evictable(&self, class: Class, scope: Scope, claim: Claim) -> impl Iterator<Item = Index> {
        let (list, keep) = if class.parked {
            (List::Parked(scope), self.shape.keep_parked)
        } else {
            (List::Finished(scope), 0)
        };
        self.oldest_first(list)
            .take_while(move |&index| claim.now.saturating_sub(self.slot(index).since) >= keep)
            .filter(move |&index| {
                let slot = self.slot(index);
                let being_read = slot.pins > 0 || self.is_queued(Queue::Owing, index);
                let stalled = claim.now.saturating_sub(slot.read_at) >= STALL;
                index != claim.task
                    && match class.readers {
                        Readers::None => !being_read,
                        Readers::Stalled => being_read && stalled,
                        Readers::Displaced => {
                            being_read
                                && !stalled
                                && self.is_within_share(claim.caller, claim.usage)
                                && !self.is_within_share(scope.caller, Usage::NONE)
                        }
                    }
            })
    }
}
