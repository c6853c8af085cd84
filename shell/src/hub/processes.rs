//! `limits.processes`: how many commands run at once, across all agents.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use a2a_mote_core::model::CallerId;
use tokio::sync::Notify;

use super::provisions::ProcessSlot;
use super::{Hub, Turn};
use crate::base::{Budget, Failure};

const NO_SLOT: &str = "no place can come free for the command: those that wait for it have them all; raise limits.processes";

pub(super) struct Processes {
    pub(super) slots: Arc<Budget>,
    /// Whether a queued task found no slot, when turns were last started.
    is_short: AtomicBool,
    wanted: Notify,
}

impl Processes {
    pub(super) fn new(slots: Arc<Budget>) -> Self {
        Self { slots, is_short: AtomicBool::new(false), wanted: Notify::new() }
    }

    /// If not, idle processes are asked to stop.
    pub(super) fn has_room(&self, caller: CallerId, count: usize, asker: &Arc<Notify>) -> bool {
        let has_room = self.slots.has_room(caller, count, asker);
        if !has_room {
            self.is_short.store(true, Relaxed);
            self.wanted.notify_waiters();
        }
        has_room
    }

    /// Every task that still lacks a slot is about to try again.
    pub(super) fn forget_shortage(&self) {
        self.is_short.store(false, Relaxed);
    }
}

impl Hub {
    /// Waits until some task is waiting for a slot.
    pub(crate) async fn slot_wanted(&self) {
        let wanted = self.processes.wanted.notified();
        if !self.processes.is_short.load(Relaxed) {
            wanted.await;
        }
    }
}

impl Turn {
    /// A process that outlasts the turn must keep this.
    pub(crate) fn process_slot(&self) -> Result<ProcessSlot, Failure> {
        self.provisions.slot.clone().ok_or_else(|| NO_SLOT.into())
    }
}
