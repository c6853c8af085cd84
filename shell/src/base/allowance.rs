//! Where one caller's buffers come from, for work that may wait for them.
//!
//! Two pieces of work that each hold room and wait for more would wait for ever. So work that knows
//! its size takes all of it first, as [`Prepaid`], and work that does not [gathers](Gathering).

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use a2a_mote_core::json::Out;
use a2a_mote_core::model::{CallerId, Error};

use super::account::RoomWaiters;
use super::features::MQTT;
use super::gathering::Growth;
use super::{Account, Budget, Buffer, Gathering, Permit, Purpose, lock};

/// `limits.buffers`
#[derive(Clone)]
pub(crate) struct Buffers {
    pub(crate) budget: Arc<Budget>,
    pub(crate) waiters: Arc<RoomWaiters>,
    growth: Arc<Growth>,
}

impl Buffers {
    pub(crate) fn new(total: usize, callers: usize) -> Self {
        let budget = Budget::new(total, callers);
        Self { growth: Arc::new(Growth::new(&budget, total)), budget, waiters: Arc::default() }
    }

    /// The part of the budget that is held by work which may wait for more. It has only the shares.
    pub(crate) fn waiting(&self) -> &Arc<Budget> {
        &self.growth.followers
    }

    /// So little that it hardly stands in anyone's way.
    pub(crate) fn negligible(&self) -> usize {
        self.growth.negligible
    }

    /// Whose answer is growing into what is common.
    pub(crate) fn leader(&self) -> Option<Arc<Account>> {
        self.growth.leader()
    }

    /// It has an account of its own. `limit` is the most for one buffer.
    pub(crate) fn allowance(&self, caller: CallerId, limit: usize, purpose: Purpose) -> Allowance {
        let account = self.waiters.open(caller, purpose);
        Allowance {
            buffers: self.clone(),
            caller,
            account,
            limit,
            prepaid: Weak::new(),
            is_holding: false,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Allowance {
    buffers: Buffers,
    pub(crate) caller: CallerId,
    pub(crate) account: Arc<Account>,
    /// The most for one buffer.
    pub(crate) limit: usize,
    prepaid: Weak<Mutex<Permit>>,
    /// Whether its work holds room, and is no turn, so that nothing would see it at a standstill.
    pub(crate) is_holding: bool,
}

/// Room that is kept for one allowance's buffers, until the last clone is dropped.
#[derive(Clone)]
pub(crate) struct Prepaid {
    _unused: Arc<Mutex<Permit>>,
}

impl Allowance {
    /// How long such work waits for room.
    pub(crate) const PATIENCE: Duration = Duration::from_secs(60);
    const PATIENCE_WHILE_HOLDING: Duration = Duration::from_secs(2);

    /// For a process that is no node, and so has one caller.
    pub(crate) fn alone(total: usize, limit: usize) -> Self {
        Buffers::new(total, 1).allowance(CallerId(0), limit, Purpose::default())
    }

    pub(crate) fn with_limit(&self, limit: usize) -> Self {
        Self { limit, ..self.clone() }
    }

    /// Draws first on what was prepaid for `other`, which is the same caller's.
    pub(crate) fn drawing_on(self, other: &Self) -> Self {
        Self { prepaid: other.prepaid.clone(), ..self }
    }

    /// The most that the caller can hold at once.
    pub(crate) fn most(&self) -> usize {
        self.buffers.budget.most(self.caller)
    }

    /// How much of what was prepaid no buffer has drawn.
    pub(crate) fn unspent(&self) -> usize {
        self.prepaid.upgrade().map_or(0, |unused| lock(&unused).amount())
    }

    /// How much more it could gather now, without waiting.
    pub(crate) fn room(&self) -> usize {
        let Buffers { budget, growth, .. } = &self.buffers;
        self.unspent() + budget.room(self.caller).min(growth.followers.room(self.caller))
    }

    /// Takes `amount` if there is room now, for this allowance and its later clones to draw on.
    pub(crate) fn prepay(&mut self, amount: usize) -> Option<Prepaid> {
        let mut permit = self.buffers.budget.permit_on(&self.account);
        permit.try_resize(amount).then_some(())?;
        let unused = Arc::new(Mutex::new(permit));
        self.prepaid = Arc::downgrade(&unused);
        Some(Prepaid { _unused: unused })
    }

    pub(crate) fn buffer(&self) -> Buffer {
        let permit = self.buffers.budget.permit_on(&self.account);
        Buffer::drawing_on(self.prepaid.clone(), permit, self.limit)
    }

    /// For bytes whose number is not known until the last has come.
    pub(crate) fn gather(&self) -> Gathering {
        Gathering::new(self)
    }

    pub(crate) fn patience(&self) -> Duration {
        if MQTT && self.is_holding { Self::PATIENCE_WHILE_HOLDING } else { Self::PATIENCE }
    }

    pub(super) fn growth(&self) -> &Arc<Growth> {
        &self.buffers.growth
    }

    /// Holds what `write` writes. It is called twice: first to measure.
    pub(crate) async fn written(&self, write: impl Fn(Out<'_>)) -> Result<Buffer, Error> {
        let mut buffer = self.buffer();
        if MQTT && self.is_holding {
            let mut len = 0;
            write(&mut |bytes| len += bytes.len());
            buffer.reserve(len, self.patience()).await?;
        }
        buffer.append(write).await.map(|()| buffer)
    }
}
