//! A request's way from the broker to the hub's door.
//!
//! All of an agent's callers share one connection, so nothing here waits for room: a request that
//! finds none is refused, and those behind it go on.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};

use a2a_mote_core::model::{Error, ErrorKind};
use a2a_mote_core::wire::Refusal;
use a2a_mote_core::wire::mqtt::{Envelope, property};

use super::Settings;
use super::delivery::Delivery;
use super::responder::Responder;
use crate::base::{lock, step_aside};
use crate::client::CHUNKS_URI;
use crate::hub::{Visitor, stand_in};
use crate::net::NetError;
use crate::net::mqtt::{Inbox, Link, MAX_HEAD, Outgoing, Publication};

const CROWDED: Error = Error::new(
    ErrorKind::Busy,
    "too many replies are on their way (limits.connections); try again shortly",
);
const LONG_PROPERTIES: Error = Error::new(
    ErrorKind::BadHttp,
    "the request's topic and properties are larger than the limit of {} bytes",
);

static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);

enum Untaken {
    Refused(Refusal),
    Lost(NetError),
}

impl Responder {
    /// An error means that the session has ended.
    pub(super) async fn take(
        self: &Arc<Self>,
        request: &Publication,
        inbox: &mut Inbox,
        link: &Link,
        settings: &Settings,
    ) -> Result<(), NetError> {
        let (topic, correlation) =
            (&request.properties.response_topic, &request.properties.correlation_data);
        let envelope = Envelope::new(topic.as_deref(), correlation.as_deref(), request.is_retained);
        let (Some(mut envelope), Some(topic)) = (envelope, topic) else {
            log::debug!("a request has no Response Topic under $a2a/v1/reply/, and is dropped");
            return Ok(());
        };
        request.user_properties().for_each(|(name, value)| envelope.property(name, value));
        let to = Outgoing {
            topic: topic.clone(),
            correlation: correlation.clone(),
            ..Outgoing::default()
        };
        match self.perform(request, &envelope, inbox, &to, settings).await {
            Ok(()) => Ok(()),
            Err(Untaken::Lost(error)) => Err(error),
            Err(Untaken::Refused(refusal)) => {
                log::debug!("refused: {}", refusal.error());
                self.hub.refusals.note(refusal.head().status());
                link.publish_unheeded(&Outgoing {
                    payload: super::events::written(&refusal),
                    ..to
                })
                .await;
                Ok(())
            }
        }
    }

    async fn perform(
        self: &Arc<Self>,
        request: &Publication,
        envelope: &Envelope<'_>,
        inbox: &mut Inbox,
        to: &Outgoing,
        settings: &Settings,
    ) -> Result<(), Untaken> {
        // Wrong tokens are counted by address, and a requester has none but its reply topic.
        let address = stand_in(HASHER.hash_one(envelope.requester()));
        let mut visitor = Visitor::outsider(&self.hub, address, None);
        let refuse = |error| Untaken::Refused(envelope.refuse(error, &request.start));
        if request.is_cut {
            return Err(refuse(LONG_PROPERTIES.with_number(MAX_HEAD)));
        }
        let credentials = envelope.credentials();
        visitor.check_token_at_once(credentials);
        visitor.check_lockout(credentials).map_err(|denied| refuse(denied.error))?;
        let call = envelope.admit(self.agent, request.len, &visitor).map_err(|error| {
            visitor.note_refusal(credentials);
            refuse(visitor.explain(error))
        })?;
        let route = HASHER.hash_one((visitor.principal(call.caller()), &to.topic, &to.correlation));
        if request.property(property::HANG_UP).is_some() {
            let answering = lock(&self.answering);
            answering
                .values()
                .filter(|it| it.route == route)
                .for_each(|it| it.hung_up.notify_one());
            return Ok(());
        }
        // A second answer would put each event before the requester twice.
        let digest = HASHER.hash_one((route, &request.start));
        if lock(&self.answering).contains_key(&digest) {
            return Ok(());
        }
        let mut admission = visitor.admit(&call, credentials).map_err(|it| refuse(it.error))?;
        let place = self.places.try_one(call.caller()).ok_or_else(|| refuse(CROWDED))?;
        if envelope.asks_for(CHUNKS_URI) {
            admission.keep_live();
        }
        admission.trace = request.traceparent();
        let mut body = admission.buffer(request.len);
        body.try_reserve(request.len).map_err(refuse)?;
        inbox.read_payload(request, &mut body).await.map_err(Untaken::Lost)?;
        step_aside(body.len()).await;

        let extended = |_| self.with_cards(settings, |cards| cards.signed(&cards.unsigned(true)));
        let served = admission.perform(body, extended).map_err(Untaken::Refused)?;
        Delivery::start(self, to.clone(), served, call.caller(), (digest, route, place));
        Ok(())
    }
}
