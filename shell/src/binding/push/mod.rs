//! Posting push notifications. The node says what is due; this only carries it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use a2a_mote_core::model::Webhook;
use a2a_mote_core::node::{Delivery, Posted};
use bytes::Bytes;
use hyper::HeaderMap;
use hyper::header::{HeaderName, HeaderValue};
use tokio::task::{Id, JoinSet};
use tokio::time::{Instant, timeout, timeout_at};

use crate::base::{Allowance, Budget, Origin, Outcome, SetupError, Table, Url};
use crate::hub::{Ceiling, Hub, NodePart, Outline, Plug, Profile, Reader, RunLoop};
use crate::net::{Connector, Destination, Outgoing, Trust};

/// Posts in flight. Callers have shares of them, and no receiver can hold many.
const MAX_POSTS: usize = 16;
const MAX_PER_ORIGIN: usize = 4;
/// From the lookup to the receiver's answer.
const POST_LIMIT: Duration = Duration::from_secs(15);
/// A post younger than this is likely to end soon, so is worth waiting for.
const BRISK: Duration = Duration::from_millis(100);

pub(crate) const PLUG: Plug = Plug::Node { keys: &["agents.*.push"], read };

struct Push {
    /// The agents that have `push = false`.
    declining: Vec<String>,
}

fn read(file: &Table<'_>) -> Result<Box<dyn NodePart>, SetupError> {
    let mut declining = Vec::new();
    for (name, agent) in file.named("agents", "agent")? {
        if agent.get("push")? == Some(false) {
            declining.push(name.to_owned());
        }
    }
    Ok(Box::new(Push { declining }))
}

impl NodePart for Push {
    fn amend(&self, agent: &mut Profile) {
        agent.push = !self.declining.contains(&agent.name);
    }

    fn charge(&self, Outline { directory, .. }: &Outline<'_>, ceiling: &mut Ceiling) {
        if directory.published().any(|agent| directory.profile(agent).push) {
            ceiling.add_outgoing(MAX_POSTS);
        }
    }

    fn start(self: Box<Self>, hub: &Arc<Hub>) -> Result<RunLoop, SetupError> {
        let hub = Arc::clone(hub);
        Ok(Box::pin(async move { run(&hub).await }))
    }
}

struct Poster<'a> {
    hub: &'a Arc<Hub>,
    budget: Arc<Budget>,
    posts: JoinSet<()>,
    in_flight: Vec<(Id, Origin, Instant)>,
}

/// Posts whatever is due, for as long as it is polled.
async fn run(hub: &Arc<Hub>) {
    let mut poster =
        Poster { hub, budget: hub.shared(MAX_POSTS), posts: JoinSet::new(), in_flight: Vec::new() };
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
            [self.budget.permit(delivery.caller()), self.hub.outgoing.permit(delivery.caller())];
        while !(self.has_room_for(&url.origin)
            && permits.iter_mut().all(|permit| permit.try_resize(1)))
        {
            if !self.one_ends_soon().await {
                end(self.hub, delivery, Posted::Postponed);
                return;
            }
        }

        let (hub, connector, origin) =
            (Arc::clone(self.hub), Arc::clone(&self.hub.peers().connector), url.origin.clone());
        let headers = headers(&webhook, media_type);
        let delay = hub.delay_stop();
        let task = self.posts.spawn(async move {
            let _delay = delay;
            let allowance = hub.allowance(delivery.caller()).with_limit(hub.buffers.most());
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
) -> Outcome {
    let mut body = allowance.buffer();
    while let Some(bytes) = reader.next().await {
        body.push(&bytes?).await?;
    }
    let to = Destination { url, trust: Trust::Learnt, credentials: None, roots: None };
    let request = Outgoing::post(headers, Bytes::from_owner(body));
    match connector.request(to, request, POST_LIMIT).await?.status() {
        200..300 => Ok(()),
        status => Err(format!("it answered HTTP {status}").into()),
    }
}
