//! One trigger's connection. Nothing waits here: a message that cannot run now is passed over.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use a2a_mote_core::model::{Error, ErrorKind};
use a2a_mote_core::wire::mqtt::RECONNECT;
use tokio::time::{Instant, sleep};

use super::filter::A2A;
use crate::base::{BoxFuture, Buffer, Failure, Printable, jittered, lock};
use crate::client::new_id;
use crate::hub::{Admission, Hub, Payload, Upload};
use crate::net::mqtt::{Inbox, Link, Publication, Retained};
use crate::triggers::set::Triggers;
use crate::triggers::trigger::{Cause, Trigger};

/// After a session that has lasted this long, the pauses start again from the shortest.
const STEADY: Duration = Duration::from_secs(5);

const RETAINED: Error = Error::new(
    ErrorKind::InvalidParams,
    "the message is retained, so it may be old; publish events without the retain flag",
);
const HUGE: Error = Error::new(
    ErrorKind::TooLarge,
    "the payload is larger than the limit of {} bytes; send less, or raise limits.request",
);
const CUT: Error = Error::new(ErrorKind::Busy, "the broker was lost in the middle of the payload");

pub(super) struct Listener {
    triggers: Arc<Triggers>,
    hub: Arc<Hub>,
    name: String,
    filter: String,
}

impl Listener {
    pub(super) fn new(triggers: &Arc<Triggers>, hub: &Arc<Hub>, name: &str, filter: &str) -> Self {
        let (name, filter) = (name.to_owned(), filter.to_owned());
        Self { triggers: Arc::clone(triggers), hub: Arc::clone(hub), name, filter }
    }

    pub(super) async fn run(self) {
        let (mut failures, mut last_fault) = (0_u32, String::new());
        self.note_subscribed(false);
        loop {
            let mut began = None;
            let Err(fault) = self.attend(&mut began).await;
            self.note_subscribed(false);
            let was_steady = began.is_some_and(|began| began.elapsed() >= STEADY);
            failures = if was_steady { 0 } else { failures.saturating_add(1) };
            let before = std::mem::replace(&mut last_fault, fault.to_string());
            let is_news = began.is_some() || before != last_fault;
            let level = if is_news { log::Level::Warn } else { log::Level::Debug };
            log::log!(level, "trigger `{}`: {last_fault}; trying again", self.name);
            sleep(jittered(RECONNECT, failures)).await;
        }
    }

    /// One session. `began` is set once it has subscribed.
    async fn attend(&self, began: &mut Option<Instant>) -> Result<Infallible, Failure> {
        let (link, mut inbox) = self.connect().await?;
        let subscribe = async {
            let (subscribed, filter) =
                (link.subscribe(&self.filter, Retained::Unwanted).await, Printable(&self.filter));
            subscribed.map_err(|why| format!("the subscription to {filter} {why}"))?;
            log::info!("trigger `{}` listens to {filter}", self.name);
            *began = Some(Instant::now());
            self.note_subscribed(true);
            std::future::pending().await
        };
        let listen = async {
            loop {
                let message = inbox.next().await?;
                let all = self.triggers.current();
                if let Some(trigger) = self.own(&all).filter(|_| !message.topic.starts_with(A2A)) {
                    self.take(trigger, Unread { message: &message, inbox: &mut inbox }).await;
                }
            }
        };
        tokio::select! {
            biased;
            lost = listen => lost,
            refused = subscribe => refused,
        }
    }

    async fn connect(&self) -> Result<(Link, Inbox), Failure> {
        let peers = self.hub.peers();
        let account = peers.own_broker.account()?.ok_or_else(|| "there is no [mqtt]".to_owned())?;
        let id = format!("{}/{}/mote-{}", account.org, account.unit, &new_id()?[..8]);
        Ok(account.broker.connect(&peers.connector, &id, None).await?)
    }

    async fn take(&self, trigger: &Trigger, unread: Unread<'_>) {
        let (message, limit) = (unread.message, self.hub.limits.request.0);
        if message.is_retained {
            trigger.skip(RETAINED);
        } else if message.len > limit {
            trigger.skip(HUGE.with_number(limit));
        // Before the door, so that a flood does not use up the caller's rate.
        } else if trigger.check_idle(&self.hub).is_ok() {
            let media_type = message.properties.content_type.as_deref().unwrap_or_default();
            let payload =
                Payload { media_type, trace: message.traceparent(), body: Box::new(unread) };
            if trigger.fire(&self.hub, Some(payload), Cause::Topic(&message.topic)).await.is_ok() {
                self.triggers.changed.notify_one();
            }
        }
    }

    fn own<'a>(&self, all: &'a [Trigger]) -> Option<&'a Trigger> {
        all.iter().find(|it| it.settings.name == self.name && it.settings.subscription().is_some())
    }

    fn note_subscribed(&self, is_subscribed: bool) {
        if let Some(trigger) = self.own(&self.triggers.current()) {
            lock(&trigger.record).is_subscribed = is_subscribed;
        }
    }
}

/// A payload that is still in the socket.
struct Unread<'a> {
    message: &'a Publication,
    inbox: &'a mut Inbox,
}

impl Upload for Unread<'_> {
    fn receive<'a>(
        self: Box<Self>,
        admission: &'a Admission<'a>,
    ) -> BoxFuture<'a, Result<Buffer, Error>>
    where
        Self: 'a,
    {
        Box::pin(async move {
            let mut body = admission.buffer(self.message.len);
            body.try_reserve(self.message.len)?;
            self.inbox.read_payload(self.message, &mut body).await.map_err(|_| CUT)?;
            Ok(body)
        })
    }
}
