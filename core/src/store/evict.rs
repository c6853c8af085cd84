//! Making room: which task goes, and when none may.

use super::room::Usage;
use super::{Full, Index, List, Memory, Queue, Store};
use crate::model::CallerId;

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
            self.remove(victim);
        }
        if !self.can_free(claim) {
            return Err(Full);
        }
        while self.shortfall(claim) != Usage::NONE {
            let victim = ORDER
                .into_iter()
                .find_map(|class| self.victim(class, claim, |_| true))
                .ok_or(Full)?;
            self.remove(victim);
        }
        Ok(())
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
        self.shortfall(claim) == Usage::NONE
            || ORDER.iter().any(|&class| {
                self.callers().any(|caller| self.evictable(class, caller, claim).any(&mut frees))
            })
    }

    /// The oldest task in `class` of the caller who holds the most of what is short.
    fn victim(
        &self,
        class: Class,
        claim: Claim,
        eligible: impl Fn(CallerId) -> bool,
    ) -> Option<Index> {
        let by_tasks = self.shortfall(claim).tasks > 0;
        let holding = |caller| {
            let held = self.account(caller).held;
            if by_tasks { held.tasks } else { held.blocks }
        };
        let oldest = |caller| Some((holding(caller), self.evictable(class, caller, claim).next()?));
        // Most rows are kept for callers that a host may add, and hold nothing.
        let holders = self.callers().filter(|&caller| holding(caller) > 0 && eligible(caller));
        let candidates = holders.filter_map(oldest);
        candidates.max_by_key(|&(holding, _)| holding).map(|(_, index)| index)
    }

    fn evictable(
        &self,
        class: Class,
        caller: CallerId,
        claim: Claim,
    ) -> impl Iterator<Item = Index> {
        let (list, keep) = if class.parked {
            (List::Parked(caller), self.shape.keep_parked)
        } else {
            (List::Finished(caller), 0)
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
                                && !self.is_within_share(caller, Usage::NONE)
                        }
                    }
            })
    }
}
