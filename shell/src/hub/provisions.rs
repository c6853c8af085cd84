//! What a turn is given before it starts: a place among its agent's turns, a slot for its command,
//! and room in the buffers.
//!
//! It takes all three or none. A task that cannot have them stays in its queue, where it holds
//! nothing and its timeout has not begun.
//!
//! A turn that delegates does hold while it waits. So it starts only if that leaves enough for the
//! longest chain below it, and its delegates ask for no more than it left. The newest chain can
//! then always end, and after it the one before.

use std::sync::{Arc, Mutex};

use a2a_mote_core::node::Summary;

use super::berth::Berth;
use super::{BufferUse, Hub, ProcessUse, Tasks};
use crate::base::{Allowance, Permit, Prepaid, WINDOW, lock};

/// What a message may gain by being put in another form: an envelope, ids and a chain.
pub(super) const ENVELOPE: usize = 2 * 1024;

/// What a chain of delegations is sure to get, beyond what it holds. None where it holds nothing yet.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Spare {
    slots: Option<usize>,
    bytes: Option<usize>,
}

impl Spare {
    /// With this, a turn does not wait for room before it starts.
    pub(super) fn without_bytes(self) -> Self {
        Self { bytes: Some(0), ..self }
    }
}

/// The right to run one command, until the last clone is dropped.
pub(crate) type ProcessSlot = Arc<Permit>;

#[derive(Default)]
pub(super) struct Provisions {
    _place: Option<Permit>,
    /// None also if its chain holds every slot that it could have. It starts all the same, to say so.
    pub(super) slot: Option<ProcessSlot>,
    pub(super) room: Option<Box<Room>>,
    pub(super) spare: Spare,
}

pub(super) struct Room {
    pub(super) allowance: Allowance,
    /// The turn's input may take it away, to give it up sooner.
    pub(super) prepaid: Mutex<Option<Prepaid>>,
}

/// How much a turn takes of something, and how much more it must leave free.
#[derive(Clone, Copy)]
struct Claim {
    own: usize,
    to_leave: usize,
}

impl Hub {
    /// `spare` is that of the turn that delegated the task. One that is `unplaced` takes no place.
    pub(super) fn provide(
        &self,
        node: &Tasks,
        task: &Summary,
        spare: Spare,
        unplaced: bool,
    ) -> Option<Provisions> {
        let (berth, caller) = (self.berth(task.agent), task.caller);
        let _place = match berth.places.as_ref().filter(|_| !unplaced) {
            Some(places) => Some(places.try_one(caller)?),
            None => None,
        };
        let kept_slot = (berth.needs.process == ProcessUse::Lasting)
            .then(|| lock(&berth.lasting_slot).upgrade())
            .flatten();
        let slots = self.claim_slots(berth, task, spare, kept_slot.is_some());
        let bytes = self.claim_bytes(berth, task, spare, node.queued_input_len(task));
        // Taking one and giving it back for lack of the other would wake this again, for ever.
        if slots.is_some_and(|it| {
            !self.processes.has_room(caller, it.own + it.to_leave, &self.startable)
        }) || bytes.is_some_and(|it| !self.has_bytes(task, it))
        {
            return None;
        }
        let room = match bytes {
            Some(Claim { own, .. }) => Some(self.take_room(task, own)?),
            None => None,
        };
        let slot = match slots {
            Some(_) => Some(kept_slot.or_else(|| self.take_slot(berth, task))?),
            None => kept_slot,
        };
        let left = |claim: Option<Claim>| claim.map(|claim| claim.to_leave);
        let spare =
            Spare { slots: left(slots).or(spare.slots), bytes: left(bytes).or(spare.bytes) };
        Some(Provisions { _place, slot, room, spare })
    }

    fn claim_slots(
        &self,
        berth: &Berth,
        task: &Summary,
        spare: Spare,
        has_one: bool,
    ) -> Option<Claim> {
        (berth.needs.process != ProcessUse::Never).then_some(())?;
        let others =
            spare.slots.unwrap_or(self.processes.slots.most(task.caller)).checked_sub(1)?;
        Some(Claim { own: usize::from(!has_one), to_leave: berth.commands_below.min(others) })
    }

    fn take_slot(&self, berth: &Berth, task: &Summary) -> Option<ProcessSlot> {
        let slot = Arc::new(self.processes.slots.try_one(task.caller)?);
        *lock(&berth.lasting_slot) = Arc::downgrade(&slot);
        Some(slot)
    }

    /// None if the turn is to find its room as it goes.
    fn claim_bytes(
        &self,
        berth: &Berth,
        task: &Summary,
        spare: Spare,
        len: usize,
    ) -> Option<Claim> {
        let (budget, hops) = (&self.buffers.budget, berth.hops_below);
        let (share, most, twice) =
            (budget.share_of(task.caller), budget.most(task.caller), 2 * (len + ENVELOPE));
        let (needed, wanted) = match berth.needs.buffers {
            BufferUse::None => return None,
            BufferUse::Message if hops == 0 && len <= WINDOW.min(share / 64) => return None,
            BufferUse::Message => (len, len),
            BufferUse::MessageAndOutput | BufferUse::MessageAndCopy => (twice, twice),
            BufferUse::Conversation(more) => (2 * twice, 2 * (twice + more)),
        };
        // A delegate may pass the message on in its turn.
        let (needed, per_hop) = (needed.min(most), wanted.max(2 * twice));
        let in_full = Claim { own: wanted, to_leave: per_hop.saturating_mul(hops) };
        if self.has_bytes(task, in_full) {
            return Some(in_full);
        }
        // A root waits for no more than its caller's share, unless its message calls for more.
        // It seldom waits for all that it could have, which any other request would put off.
        let for_message = needed.saturating_add((2 * twice).saturating_mul(hops)).min(most / 4 * 3);
        let sure = spare.bytes.unwrap_or(share.max(for_message).max(needed));
        let own = needed.max(wanted.min(sure / (1 + hops)));
        Some(Claim { own, to_leave: in_full.to_leave.min(sure.checked_sub(own)?) })
    }

    fn has_bytes(&self, task: &Summary, Claim { own, to_leave }: Claim) -> bool {
        self.buffers.budget.has_room(task.caller, own.saturating_add(to_leave), &self.startable)
    }

    fn take_room(&self, task: &Summary, amount: usize) -> Option<Box<Room>> {
        let mut allowance = self.allowance(task.caller);
        // Another thread may have taken it since it was seen.
        let prepaid = allowance.prepay(amount).or_else(|| {
            self.note_startable();
            None
        })?;
        Some(Box::new(Room { allowance, prepaid: Mutex::new(Some(prepaid)) }))
    }
}
