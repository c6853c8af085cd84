//! What comes back to one request: each reply once, in order, or else an error.

use std::time::Duration;

use a2a_mote_core::model::{ErrorKind, Event};
use a2a_mote_core::wire::client::Ask;
use a2a_mote_core::wire::mqtt::{self, Fit, Order, PROTOCOL, ReplyError};
use tokio::time::timeout;

use super::hang_up::HangUp;
use super::switchboard::{Heard, Mailbox, Reply};
use super::transport::Mqtt;
use crate::base::{Allowance, BoxFuture, Buffer, Json, json, step_aside};
use crate::client::error::MAX_QUOTED;
use crate::client::http::Trace;
use crate::client::{Answer, Attempt, CallError, Cause, Events, Opened, Transport};

/// How often an agent that sends no keep-alives may be silent for [`mqtt::STREAM_IDLE`] in a row.
const MAX_SILENCES: u32 = 30;
/// How much of a refusal is searched for secrets.
const MAX_SEARCHED: usize = 16 * 1024;

pub(super) struct Replies {
    transport: Mqtt,
    mailbox: Mailbox,
    order: Order,
    task_id: Option<String>,
    allowance: Allowance,
    has_ended: bool,
    /// For as long as more may come.
    pub(super) hang_up: Option<HangUp>,
}

impl Drop for Replies {
    fn drop(&mut self) {
        self.hang_up.take().filter(|_| !self.has_ended).into_iter().for_each(HangUp::send);
    }
}

impl Replies {
    pub(super) fn new(
        transport: Mqtt,
        mailbox: Mailbox,
        task_id: Option<String>,
        allowance: &Allowance,
    ) -> Self {
        let (order, allowance) = (Order::default(), allowance.clone());
        Self { transport, mailbox, order, task_id, allowance, has_ended: false, hang_up: None }
    }

    /// Waits for the first. Some agents answer every request with the events of a stream.
    pub(super) async fn open(mut self, ask: &Ask<'_>) -> Result<Opened, CallError> {
        let body = self.receive(mqtt::FIRST_REPLY).await?;
        let hang_up = self.hang_up.take();
        let is_send = matches!(ask, Ask::Send(..) | Ask::Stream(..));
        let result = mqtt::result(&body).map_err(|error| self.refusal(&error, is_send))?;
        let event = PROTOCOL.event(result).ok();
        let is_update = matches!(event, Some(Event::Status(_) | Event::Artifact(_)));
        let waits = matches!(ask, Ask::Send(_, options) if !options.return_immediately);
        self.has_ended = event.is_none_or(|event| mqtt::ends_stream(&event, true));
        if ask.streams() || waits && is_update {
            self.hang_up = hang_up;
            let first = Answer { body, protocol: PROTOCOL };
            return Ok(Opened { first, rest: Some(Box::new(self)) });
        }
        let first = match result.get("statusUpdate") {
            Some(update) => {
                let task = json!({"task": {
                    "id": update.get("taskId"),
                    "contextId": update.get("contextId"),
                    "status": update.get("status"),
                }});
                Answer::written(&self.allowance, |out| task.write(out)).await?
            }
            None => Answer { body, protocol: PROTOCOL },
        };
        Ok(Opened { first, rest: None })
    }

    /// Each keep-alive starts the `limit` again.
    async fn receive(&mut self, limit: Duration) -> Result<Buffer, CallError> {
        let agent = self.transport.agent();
        let broken = |how| CallError::new(Cause::Broken, format_args!("{} {how}", agent.address()));
        loop {
            let heard = timeout(limit, self.mailbox.next()).await.map_err(|_| {
                let (address, seconds) = (agent.address(), limit.as_secs());
                CallError::new(
                    Cause::Silent,
                    format_args!("no reply from {address} in {seconds} s"),
                )
                .with_hint(format_args!(
                    "the broker's ACL must let it reply to {} (see mqtt.unit), and a bridged \
                     broker may drop what is too large",
                    self.mailbox.reply_topic()
                ))
            })?;
            let Reply { body, mark, is_keep_alive, responder } = match heard {
                Heard::Reply(reply) => reply,
                Heard::Changed { is_gone: true } => return Err(broken("has gone offline")),
                Heard::Changed { is_gone: false } => return Err(broken("has connected again")),
                Heard::Failed(error) => return Err(error),
                Heard::Card(_) => continue,
            };
            if let Some((task_id, responder)) = self.task_id.as_deref().zip(responder) {
                agent.note_handover(task_id, responder);
            }
            match self.order.take(mark) {
                Fit::Gap => return Err(broken("has sent a reply that the broker lost")),
                Fit::Next if !is_keep_alive => {
                    Trace::of(&agent.fleet.peer).inspect(|trace| trace.body('<', &body));
                    step_aside(body.len()).await;
                    return Ok(body);
                }
                Fit::Next | Fit::Repeat => {}
            }
        }
    }

    /// An agent that is silent while it works, and keeps no tasks, has only this stream to answer
    /// on. So it is not given up for silence alone.
    async fn receive_patiently(&mut self) -> Result<Buffer, CallError> {
        let mut silences = 0;
        loop {
            let error = match self.receive(mqtt::STREAM_IDLE).await {
                Err(error) if error.cause == Cause::Silent => error,
                received => return received,
            };
            silences += 1;
            if self.transport.agent().is_mote || silences == MAX_SILENCES {
                return Err(error);
            }
            if let Some(settled) = self.look_at_task().await {
                return Ok(settled);
            }
        }
    }

    /// The task, if its turn is over.
    async fn look_at_task(&self) -> Option<Buffer> {
        let (ask, allowance) = (&Ask::Get(self.task_id.as_deref()?, None), &self.allowance);
        let attempt = Attempt {
            ask,
            protocol: PROTOCOL,
            allowance,
            patience: mqtt::FIRST_REPLY,
            trace: None,
        };
        let stored = self.transport.exchange(attempt).await.ok()?.first;
        let is_whole = stored.protocol == PROTOCOL;
        (is_whole && stored.task().ok()?.status.state.is_settled()).then_some(stored.body)
    }

    fn refusal(&self, error: &ReplyError<'_>, is_send: bool) -> CallError {
        let peer = &self.transport.agent().fleet.peer;
        // Secrets go before the cut, which could otherwise split one.
        let said = error.message.map(|said| String::from_iter(said.chars().take(MAX_SEARCHED)));
        let said = peer.without_secrets(said.unwrap_or_else(|| "the reply is not A2A".to_owned()));
        let said = String::from_iter(said.chars().take(MAX_QUOTED));
        let mut refusal = match error.kind {
            Some(ErrorKind::Busy | ErrorKind::Timeout) => {
                CallError::new(Cause::Http, said).with_status(503)
            }
            // That is what has a token renewed.
            Some(ErrorKind::Unauthenticated) if peer.oauth.is_some() => {
                CallError::new(Cause::CredentialsRejected, said).with_status(401)
            }
            Some(ErrorKind::Unauthenticated | ErrorKind::Forbidden) if peer.shows_bearer() => {
                CallError::new(Cause::CredentialsRejected, said)
            }
            Some(ErrorKind::Unauthenticated | ErrorKind::Forbidden) => {
                CallError::new(Cause::CredentialsMissing, said)
                    .with_hint("pass --bearer, or set a token on the peer or under [mqtt]")
            }
            // An agent that takes every request for a send finds no task id in any other.
            Some(ErrorKind::BadHttp) if !is_send => {
                CallError::new(Cause::Remote(ErrorKind::UnsupportedOperation), said)
            }
            Some(ErrorKind::BadHttp) => {
                CallError::new(Cause::Remote(ErrorKind::InvalidParams), said)
            }
            Some(kind) => CallError::new(Cause::Remote(kind), said),
            None if error.code.is_none() => {
                CallError::new(Cause::Remote(ErrorKind::InvalidAgentResponse), said)
            }
            None => CallError::new(Cause::Http, said),
        };
        refusal.code = error.code;
        refusal
    }
}

impl Events for Replies {
    /// The profile sets how long a stream may be silent.
    fn next(&mut self, _: Duration) -> BoxFuture<'_, Result<Option<Buffer>, CallError>> {
        Box::pin(async move {
            if self.has_ended {
                return Ok(None);
            }
            let body = self.receive_patiently().await?;
            let result = mqtt::result(&body).map_err(|error| self.refusal(&error, true))?;
            self.has_ended = PROTOCOL.event(result).is_ok_and(|it| mqtt::ends_stream(&it, false));
            Ok(Some(body))
        })
    }
}
