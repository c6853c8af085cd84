//! A2A over MQTT, as a client's transport.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use a2a_mote_core::model::ErrorKind;
use a2a_mote_core::wire::client::Ask;
use a2a_mote_core::wire::mqtt::{self, Address, PROTOCOL, Presence, property};
use bytes::Bytes;
use tokio::time::timeout;

use super::hang_up::HangUp;
use super::replies::Replies;
use super::switchboard::Watch;
use super::{Fleet, MqttUrl};
use crate::base::{BoxFuture, TRACEPARENT, jittered, lock};
use crate::client::http::Trace;
use crate::client::{Attempt, CallError, Cause, Opened, Transport};
use crate::net::mqtt::{Delivered, Outgoing, Undelivered};

/// How often a request is tried again while a broker or an agent comes back, or is busy.
const RETRIES: u32 = 5;
/// For how many tasks it is remembered that another agent has taken them over.
const MAX_HANDOVERS: usize = 16;

/// One agent on a broker.
#[derive(Clone)]
pub(super) struct Mqtt(Arc<Agent>);

pub(super) struct Agent {
    pub(super) fleet: Fleet,
    url: MqttUrl,
    pub(super) is_mote: bool,
    tenant: Option<String>,
    /// With commas between them.
    extensions: String,
    /// It is kept between calls, so that each need not ask whether the agent is there.
    watch: Mutex<Arc<Watch>>,
    /// Each task, and the agent that has it now. The latest is last.
    handovers: Mutex<Vec<(String, String)>>,
}

impl Transport for Mqtt {
    fn exchange<'a>(&'a self, attempt: Attempt<'a>) -> BoxFuture<'a, Result<Opened, CallError>> {
        Box::pin(async move {
            let seconds = attempt.patience.as_secs();
            let late = |_| CallError::new(Cause::Timeout, format_args!("no answer in {seconds} s"));
            timeout(attempt.patience, self.ask(attempt)).await.map_err(late)?
        })
    }

    fn place(&self) -> String {
        self.0.address().to_string()
    }

    fn pause(&self, retries: u32, error: &CallError) -> Option<Duration> {
        let most = if error.cause == Cause::Silent { mqtt::ATTEMPTS - 1 } else { RETRIES };
        (retries < most).then(|| jittered(mqtt::RETRY, retries))
    }
}

impl Mqtt {
    pub(super) fn new(
        fleet: Fleet,
        url: MqttUrl,
        watch: Arc<Watch>,
        (is_mote, tenant): (bool, Option<String>),
        extensions: &[String],
    ) -> Self {
        let (extensions, watch, handovers) = (extensions.join(","), watch.into(), Mutex::default());
        Self(Arc::new(Agent { fleet, url, is_mote, tenant, extensions, watch, handovers }))
    }

    pub(super) fn agent(&self) -> &Agent {
        &self.0
    }

    async fn ask(&self, attempt: Attempt<'_>) -> Result<Opened, CallError> {
        let (agent, Attempt { ask, allowance, .. }) = (&self.0, attempt);
        let watch = agent.find().await?;
        let (mut request, task_id) = agent.write(attempt).await?;
        if let Some(trace) = Trace::of(&agent.fleet.peer) {
            log::debug!("> {}", request.topic);
            trace.body('>', &request.payload);
        }
        let mailbox = watch.mailbox(allowance, agent.is_mote);
        request.response_topic = Some(watch.line.reply_topic.clone());
        request.correlation = Some(mailbox.correlation());
        let mut replies = Replies::new(self.clone(), mailbox, task_id, allowance);
        replies.hang_up = agent.is_mote.then(|| HangUp::of(&request, &watch.line.link));
        let delivered = async { watch.line.link.publish(&request).await?.await };
        if delivered.await.map_err(undelivered)? == Delivered::ToNobody {
            return Err(agent.absent("is not listening"));
        }
        drop(request);
        replies.open(ask).await
    }
}

impl Agent {
    pub(super) fn address(&self) -> Address<'_> {
        self.url.address()
    }

    /// Fails at once unless the agent's card says that it may be there.
    async fn find(&self) -> Result<Arc<Watch>, CallError> {
        let mut watch = Arc::clone(&lock(&self.watch));
        if watch.line.link.has_ended() {
            watch = Watch::new(self.fleet.line().await?, self.address());
            watch.fetch(None).await?;
            *lock(&self.watch) = Arc::clone(&watch);
        }
        match watch.presence() {
            Some(Presence::Online | Presence::Unknown) => Ok(watch),
            Some(Presence::Offline) => Err(self.absent("is offline")),
            None => Err(self.absent("has no card on the broker")),
        }
    }

    fn absent(&self, how: &str) -> CallError {
        CallError::new(Cause::Unreachable, format_args!("{} {how}", self.address()))
    }

    /// The request, but for where its replies go, and the task that it is about.
    async fn write(&self, attempt: Attempt<'_>) -> Result<(Outgoing, Option<String>), CallError> {
        let mut request = Outgoing { expiry: Some(mqtt::REQUEST_EXPIRY), ..Outgoing::default() };
        let (ids, mut named);
        let (ask, task_id) = match *attempt.ask {
            Ask::Send(message, options) | Ask::Stream(message, options) => {
                named = *message;
                if message.task_id.is_some() {
                    request.add(property::CONTINUES, true);
                } else {
                    ids = self.fleet.owner.ids_for(message);
                    named.task_id = Some(ids.0.as_str().into());
                    named.context_id = message.context_id.or(Some(ids.1.as_str().into()));
                }
                let kind = if attempt.ask.streams() { Ask::Stream } else { Ask::Send };
                (kind(&named, options), named.task_id.map(|id| id.to_string()))
            }
            ask @ (Ask::Get(id, _) | Ask::Cancel(id) | Ask::Subscribe(id)) => {
                (ask, Some(id.into()))
            }
            ask => (ask, None),
        };
        let body =
            attempt.allowance.written(|out| PROTOCOL.write_body(&ask, self.tenant.as_deref(), out));
        (request.payload, request.topic) =
            (Bytes::from_owner(body.await?), self.topic(task_id.as_deref()));
        if let Some(token) = self.fleet.peer.bearer() {
            request.add(property::AUTHORIZATION, format_args!("Bearer {}", token.expose()));
        }
        if !self.extensions.is_empty() {
            request.add(property::EXTENSIONS, &self.extensions);
        }
        if let Some(trace) = attempt.trace {
            request.add(TRACEPARENT, trace);
        }
        Ok((request, task_id))
    }

    fn topic(&self, task_id: Option<&str>) -> String {
        let (own, handovers) = (self.address(), lock(&self.handovers));
        let taker = handovers.iter().rev().find(|(task, _)| Some(&**task) == task_id);
        let taker = taker.and_then(|(_, agent)| Address::new(own.org(), own.unit(), agent));
        taker.unwrap_or(own).request_topic().to_string()
    }

    pub(super) fn note_handover(&self, task_id: &str, agent: String) {
        let mut handovers = lock(&self.handovers);
        handovers.retain(|(task, _)| task != task_id);
        if handovers.len() == MAX_HANDOVERS {
            handovers.remove(0);
        }
        handovers.extend(mqtt::is_id(&agent).then(|| (task_id.to_owned(), agent)));
    }
}

fn undelivered(why: Undelivered) -> CallError {
    let cause = match why {
        Undelivered::Lost => Cause::Broken,
        Undelivered::TooLarge(_) => Cause::Remote(ErrorKind::TooLarge),
        Undelivered::Refused(_) => Cause::CredentialsRejected,
    };
    CallError::new(cause, format_args!("the request {why}"))
}
