//! Which notifications are posted now, and which wait. While nothing can be posted, it sleeps.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use a2a_mote_core::node::{Delivery, Now, Posted};
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::post::{NotTaken, Post};
use crate::base::{Budget, Origin, Permit};
use crate::hub::{Hub, StopDelay};

/// Posts in flight. Callers have shares of them, and no receiver can hold many of one caller's.
pub(super) const MAX_POSTS: usize = 12;
const MAX_PER_LANE: usize = 4;
/// Notifications that start as soon as there is room. Any more are looked at again after a pause.
const MAX_WAITING: usize = 1024;
const OVERFLOW_PAUSE: Duration = Duration::from_secs(10);
pub(super) const WAITING_MEMORY: usize = MAX_WAITING * size_of::<Waiting>();

/// After a failure to connect, the lane's other notifications fail untried for this long.
const STILL_UNREACHABLE: Duration = Duration::from_secs(1);
const MAX_UNREACHABLE: usize = 64;
/// Retries fall due on these ticks, because finding the next means looking at all that are owed.
const TICK_MILLIS: u128 = 500;

/// A keyed hash of a caller and an origin.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Lane(u64);

struct Waiting {
    lane: Lane,
    delivery: Delivery,
    _place: Permit,
}

struct Ended {
    lane: Lane,
    origin: Origin,
    delivery: Delivery,
    outcome: Result<(), NotTaken>,
    _delay: StopDelay,
}

pub(super) struct Poster {
    hub: Arc<Hub>,
    hasher: RandomState,
    connections: Arc<Budget>,
    posts: JoinSet<Ended>,
    /// One for each of those.
    busy: Vec<Lane>,
    places: Arc<Budget>,
    waiting: VecDeque<Waiting>,
    /// The latest first, each with when it was found so.
    unreachable: VecDeque<(Lane, Instant)>,
}

impl Poster {
    pub(super) fn new(hub: &Arc<Hub>) -> Self {
        Self {
            hub: Arc::clone(hub),
            hasher: RandomState::new(),
            connections: hub.shared(MAX_POSTS.min(hub.limits.connections)),
            posts: JoinSet::new(),
            busy: Vec::new(),
            places: hub.shared(MAX_WAITING),
            waiting: VecDeque::new(),
            unreachable: VecDeque::new(),
        }
    }

    /// Posts whatever is due, for as long as it is polled.
    pub(super) async fn run(mut self) {
        loop {
            tokio::select! {
                biased;
                Some(Ok(ended)) = self.posts.join_next() => self.finish(ended),
                delivery = self.hub.next_delivery() => self.offer(delivery),
            }
            tokio::task::coop::consume_budget().await;
        }
    }

    fn offer(&mut self, delivery: Delivery) {
        let Some(post) = Post::open(&self.hub, &delivery) else {
            self.end(delivery, Posted::Failed);
            return;
        };
        let (caller, origin) = (delivery.caller(), post.url.origin.clone());
        let lane = Lane(self.hasher.hash_one((caller, origin.tls, &origin.host, origin.port)));
        if self.unreachable.iter().any(|(it, at)| *it == lane && at.elapsed() < STILL_UNREACHABLE) {
            self.fail(delivery, &origin, &"it cannot be reached");
        } else if let Some(connection) = self.connection_for(lane, &delivery) {
            let (connector, allowance) =
                (Arc::clone(&self.hub.peers().connector), self.hub.allowance(caller));
            let _delay = self.hub.delay_stop();
            self.busy.push(lane);
            self.posts.spawn(async move {
                let outcome = post.send(&connector, &allowance).await;
                drop(connection);
                Ended { lane, origin, delivery, outcome, _delay }
            });
        } else if let Some(_place) = self.places.try_one(caller) {
            self.waiting.push_back(Waiting { lane, delivery, _place });
        } else {
            self.end(delivery, Posted::Postponed);
        }
    }

    fn connection_for(&self, lane: Lane, delivery: &Delivery) -> Option<Permit> {
        let has_room = self.busy.iter().filter(|&&busy| busy == lane).count() < MAX_PER_LANE;
        has_room.then(|| self.connections.try_one(delivery.caller()))?
    }

    fn finish(&mut self, Ended { lane, origin, delivery, outcome, _delay }: Ended) {
        if let Some(at) = self.busy.iter().position(|&busy| busy == lane) {
            self.busy.swap_remove(at);
        }
        if let Err(NotTaken::Unreachable(_)) = outcome {
            self.unreachable.truncate(MAX_UNREACHABLE - 1);
            self.unreachable.push_front((lane, Instant::now()));
        }
        match outcome {
            Ok(()) => _ = self.end(delivery, Posted::Taken),
            Err(why) => self.fail(delivery, &origin, &why),
        }
        let mut from = 0;
        while let Some(at) = (from..self.waiting.len()).find(|&at| {
            let Waiting { lane, delivery, .. } = &self.waiting[at];
            self.connection_for(*lane, delivery).is_some()
        }) {
            let next = self.waiting.remove(at).map(|waiting| waiting.delivery);
            next.into_iter().for_each(|delivery| self.offer(delivery));
            from = at;
        }
    }

    fn fail(&self, delivery: Delivery, origin: &Origin, why: &dyn std::fmt::Display) {
        log::debug!("a push to {origin} failed: {why}");
        if !self.end(delivery, Posted::Failed) {
            log::warn!("gave up pushing to {origin}: {why}");
        }
    }

    /// False if the webhook has failed too often.
    fn end(&self, delivery: Delivery, posted: Posted) -> bool {
        self.hub.with(|locked| {
            let from = match posted {
                Posted::Failed => next_tick(locked.now.uptime()),
                Posted::Postponed => next_tick(locked.now.uptime() + OVERFLOW_PAUSE),
                _ => locked.now,
            };
            locked.node.end_delivery(delivery, posted, from)
        })
    }
}

fn next_tick(uptime: Duration) -> Now {
    let millis = uptime.as_millis().next_multiple_of(TICK_MILLIS);
    Now::new(Duration::from_millis(millis.try_into().unwrap_or(u64::MAX)), None)
}
