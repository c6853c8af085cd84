//! Handing push notifications to the host: in order, one at a time for each webhook, until taken.

use core::time::Duration;

use super::reply::{Plan, Shape, Snapshot};
use super::{Memory, Node, Now, Reply, millis};
use crate::Backoff;
use crate::json::Out;
use crate::model::CallerId;
use crate::store::{Header, Index, Key, Kind, Mark, Pos, Queue, WebhookRecord};
use crate::wire::Framing;

const BACKOFF: Backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(60));
/// In milliseconds.
const POSTPONEMENT: u64 = 200;
/// About four minutes of trying.
const MAX_FAILURES: u8 = 10;

/// One notification to post. Its webhook gets no other until [`Node::end_delivery`] takes it back.
#[derive(Debug)]
#[must_use = "give it to `Node::end_delivery`"]
pub struct Delivery {
    key: Key,
    webhook: Pos,
    caller: CallerId,
    /// The event's record. None stands for the whole task.
    event: Option<Pos>,
    /// The task when this was due. What it has become since may not have been saved.
    snapshot: Snapshot,
    /// The webhook's place once this has been taken.
    after: (Pos, u32),
}

impl Delivery {
    /// Who set the webhook.
    pub const fn caller(&self) -> CallerId {
        self.caller
    }
}

/// How a [`Delivery`] went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Posted {
    /// The receiver answered 2xx.
    Taken,
    /// It is tried again after a pause that grows, ten times in all.
    Failed,
    /// The host had no room to try. It comes again shortly, and this counts as no failure.
    Postponed,
}

impl<M: Memory> Node<M> {
    /// The uptime by which [`poll_delivery`](Self::poll_delivery) should next be called.
    pub fn next_delivery(&self) -> Option<Duration> {
        Some(self.store.owing_due).filter(|&due| due != u64::MAX).map(Duration::from_millis)
    }

    /// The next notification that is due.
    pub fn poll_delivery(&mut self, now: Now) -> Option<Delivery> {
        if self.store.owing_due > now.millis {
            return None;
        }
        self.store.owing_due = u64::MAX;
        for _ in 0..self.store.queue_len(Queue::Owing) {
            let index = self.store.dequeue(Queue::Owing)?;
            let Some(index) = self.store.resolve(self.store.key(index)) else { continue };
            let owed = self.store.webhooks(index).filter_map(|at| self.owed(index, at));
            let Some((due, delivery)) = owed.min_by_key(|&(due, _)| due) else { continue };
            // Saving it brings it up again.
            let due = if self.store.slot(index).is(Mark::Held) { u64::MAX } else { due };
            self.store.note_owing(index, due);
            if due <= now.millis {
                self.store.patch(delivery.webhook, |record: &mut WebhookRecord| {
                    record.due = WebhookRecord::IN_FLIGHT
                });
                return Some(delivery);
            }
        }
        None
    }

    /// What the webhook at `at` is owed next, and when it may be tried.
    pub(super) fn owed(&self, index: Index, at: Pos) -> Option<(u64, Delivery)> {
        let (slot, record) = (self.store.slot(index), self.store.record::<WebhookRecord>(at));
        let (event, after) = if record.whole_task != 0 || record.missed != 0 {
            let changed = self.store.record::<Header>(slot.status).ordinal >= record.next_ordinal;
            (changed || record.missed != 0).then_some((None, (slot.tail, slot.records)))?
        } else {
            let mut next = record.next;
            let mut unsent = (record.next_ordinal..slot.records).map(|_| {
                let header: Header = self.store.record(next);
                (core::mem::replace(&mut next, header.end), header)
            });
            let (event, header) = unsent
                .find(|(_, header)| !matches!(header.kind(), Kind::Metadata | Kind::Webhook))?;
            (Some(event), (header.end, header.ordinal + 1))
        };
        Some((
            record.due,
            Delivery {
                key: self.store.key(index),
                webhook: at,
                caller: slot.scope().caller,
                event,
                snapshot: Snapshot::of(slot),
                after,
            },
        ))
    }

    /// Copies out the webhook, for [`Webhook::from_copy`](crate::model::Webhook::from_copy), and
    /// returns the body to post. None if the task has been evicted, or the webhook deleted.
    pub fn open_delivery(
        &mut self,
        delivery: &Delivery,
        webhook: Out<'_>,
        now: Now,
    ) -> Option<Reply> {
        let index = self.store.resolve(delivery.key)?;
        let record: WebhookRecord = self.store.record(delivery.webhook);
        if record.deleted != 0 {
            return None;
        }
        self.store.pass(&mut self.store.fields_of(delivery.webhook), record.len as usize, webhook);
        let shape = delivery.event.map_or(Shape::Sent { blocking: false }, Shape::Event);
        let plan = Plan {
            shape,
            snapshot: delivery.snapshot,
            to_caller: false,
            ..Plan::new(&self.store, index, None)
        };
        Some(self.open(plan, Framing::notification(record.whole_task != 0), now))
    }

    /// Returns false if the webhook has failed so often that what it is owed so far is dropped.
    pub fn end_delivery(&mut self, delivery: Delivery, posted: Posted, now: Now) -> bool {
        let Some(index) = self.store.resolve(delivery.key) else { return true };
        let (slot, mut record) =
            (self.store.slot(index), self.store.record::<WebhookRecord>(delivery.webhook));
        let gives_up = posted == Posted::Failed && record.failures + 1 >= MAX_FAILURES;
        let pause = match posted {
            Posted::Postponed => POSTPONEMENT,
            Posted::Failed if !gives_up => {
                record.failures += 1;
                // No noise: the host paces each receiver, and the schedule is a documented one.
                millis(BACKOFF.pause(u32::from(record.failures) - 1, 0))
            }
            Posted::Taken | Posted::Failed => {
                (record.next, record.next_ordinal) =
                    if gives_up { (slot.tail, slot.records) } else { delivery.after };
                (record.failures, record.missed) = (0, 0);
                0
            }
        };
        record.due = now.millis.saturating_add(pause);
        self.store.patch(delivery.webhook, |stored| *stored = record);
        self.store.note_owing(index, record.due);
        if self.store.slot(index).state().is_settled()
            && self.owed(index, delivery.webhook).is_none()
        {
            self.store.note_unsaved(index);
        }
        !gives_up
    }
}
