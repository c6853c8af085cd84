//! Posting push notifications. The node says what is due; this only carries it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use a2a_mote_core::model::{Error, ErrorKind, Webhook};
use a2a_mote_core::node::{Delivery, Posted};
use bytes::Bytes;
use hyper::HeaderMap;
use hyper::header::{HeaderName, HeaderValue};
use tokio::task::{Id, JoinSet};
use tokio::time::{Instant, timeout, timeout_at};

use crate::hub::{Allowance, Budget, Hub, Reader};
use crate::net::{Connector, Destination, Origin, Trust, Url};

/// Posts in flight. Callers have shares of them, and no receiver can hold many.
pub(super) const MAX_POSTS: usize = 16;
const MAX_PER_ORIGIN: usize = 4;
/// From the lookup to the receiver's answer.
const POST_LIMIT: Duration = Duration::from_secs(15);
/// A post younger than this is likely to end soon, so is worth waiting for.
const BRISK: Duration = Duration::from_millis(100);

/// Refuses a webhook that could never be posted to. Its name is resolved and checked at each post.
pub(super) fn check(webhook: &Webhook<'_>, connector: &Connector) -> Result<(), Error> {
    let refuse = |message| Error::new(ErrorKind::InvalidParams, message);
    let url: Url = webhook
        .url
        .to_string()
        .parse()
        .map_err(|_| refuse("url: must be an http or https URL, with no user or password"))?;
    connector.policy.check_name(&url.origin, Trust::Learnt).map_err(|why| {
        log::debug!("a webhook was {why}");
        refuse("url: must be HTTPS and public, unless the node's outbound.allow names it")
    })
}

struct Poster<'a> {
    hub: &'a Arc<Hub>,
    budget: Arc<Budget>,
    posts: JoinSet<()>,
    in_flight: Vec<(Id, Origin, Instant)>,
}

/// Posts whatever is due, for as long as it is polled.
pub(super) async fn run(hub: &Arc<Hub>, callers: usize) {
    let mut poster = Poster {
        hub,
        budget: Budget::new(MAX_POSTS, callers),
        posts: JoinSet::new(),
        in_flight: Vec::new(),
    };
    loop {
        poster.start(hub.next_delivery().await).await;
        tokio::task::coop::consume_budget().await;
    }
}

impl Poster<'_> {
    async fn start(&mut self, delivery: Delivery) {
        let mut copy = Vec::new();
        let reply = self.hub.with(|locked| {
            locked.node.open_delivery(
                &delivery,
                &mut |bytes| copy.extend_from_slice(bytes),
                locked.now,
            )
        });
        let body = reply.map(|reply| (reply.head().media_type(), Reader::new(self.hub, reply)));
        let webhook = Webhook::from_copy(&copy);
        let (Some((media_type, body)), Ok(url)) = (body, webhook.url.to_string().parse::<Url>())
        else {
            end(self.hub, delivery, Posted::Failed);
            return;
        };
        let mut permits =
            [self.budget.permit(delivery.caller()), self.hub.requests.permit(delivery.caller())];
        while !(self.has_room_for(&url.origin)
            && permits.iter_mut().all(|permit| permit.try_resize(1)))
        {
            if !self.one_ends_soon().await {
                end(self.hub, delivery, Posted::Postponed);
                return;
            }
        }

        let (hub, connector, origin) =
            (Arc::clone(self.hub), Arc::clone(&self.hub.outbound().connector), url.origin.clone());
        let headers = headers(&webhook, media_type);
        let errand = hub.errand();
        let task = self.posts.spawn(async move {
            let _errand = errand;
            let allowance =
                Allowance { limit: hub.buffers.most(), ..hub.allowance(delivery.caller()) };
            let posted =
                timeout(POST_LIMIT, post(&connector, &url, headers, body, &allowance)).await;
            drop(permits);
            let Err(why) = posted.unwrap_or_else(|_| Err("it took too long".into())) else {
                end(&hub, delivery, Posted::Taken);
                return;
            };
            log::debug!("a push to {} failed: {why}", url.origin);
            if !end(&hub, delivery, Posted::Failed) {
                log::warn!("gave up pushing to {}: {why}", url.origin);
            }
        });
        self.in_flight.push((task.id(), origin, Instant::now()));
    }

    fn has_room_for(&mut self, origin: &Origin) -> bool {
        while let Some(ended) = self.posts.try_join_next_with_id() {
            self.forget(ended.map_or_else(|error| error.id(), |(id, ())| id));
        }
        self.in_flight.iter().filter(|(_, other, _)| other == origin).count() < MAX_PER_ORIGIN
    }

    async fn one_ends_soon(&mut self) -> bool {
        let Some(deadline) = self
            .in_flight
            .last()
            .map(|(.., started)| *started + BRISK)
            .filter(|&deadline| deadline > Instant::now())
        else {
            return false;
        };
        let Ok(Some(ended)) = timeout_at(deadline, self.posts.join_next_with_id()).await else {
            return false;
        };
        self.forget(ended.map_or_else(|error| error.id(), |(id, ())| id));
        true
    }

    fn forget(&mut self, ended: Id) {
        self.in_flight.retain(|(id, ..)| *id != ended);
    }
}

fn end(hub: &Hub, delivery: Delivery, posted: Posted) -> bool {
    hub.with(|locked| locked.node.end_delivery(delivery, posted, locked.now))
}

/// The node has checked that each setting is fit for a header.
fn headers(webhook: &Webhook<'_>, media_type: &str) -> HeaderMap {
    let mut headers = HeaderMap::new();
    let mut add = |name, value: fmt::Arguments<'_>| {
        let value = HeaderValue::try_from(value.to_string()).ok();
        headers.extend(value.map(|value| (HeaderName::from_static(name), value)));
    };
    add("content-type", format_args!("{media_type}"));
    webhook.headers(add);
    headers
}

async fn post(
    connector: &Connector,
    url: &Url,
    headers: HeaderMap,
    mut reader: Reader,
    allowance: &Allowance,
) -> Result<(), String> {
    let mut body = allowance.buffer();
    while let Some(bytes) = reader.next().await {
        body.push(&bytes.map_err(|error| error.to_string())?)
            .await
            .map_err(|error| error.to_string())?;
    }
    let to = Destination { url, trust: Trust::Learnt, credentials: None, roots: None };
    let response =
        connector.request(to, ("POST", headers, Bytes::from_owner(body)), POST_LIMIT).await;
    match response.map_err(|error| error.to_string())?.status() {
        200..300 => Ok(()),
        status => Err(format!("it answered HTTP {status}")),
    }
}
