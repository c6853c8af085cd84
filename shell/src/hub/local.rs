//! A client of one of this node's own agents, with no socket between them.

use std::sync::Arc;
use std::time::Duration;

use a2a_mote_core::model::{AgentId, CallerId, Error, ErrorKind};
use a2a_mote_core::wire::client::{Binding, Protocol};
use a2a_mote_core::wire::{Call, Credentials, Refusal, Version};
use bytes::Bytes;

use super::door::Identity;
use super::{Denied, Hub, Mandate, Principal, Reader, Served, Visitor};
use crate::base::{Allowance, BoxFuture, Buffer};
use crate::client::{
    Answer, Attempt, CallError, Cause, Client, Delivery, Events, Opened, Terms, Transport,
};

const PROTOCOL: Protocol = Protocol { version: Version::V1_0, binding: Binding::JsonRpc };

impl Hub {
    /// Calls `agent` for a running turn: one of its delegates, or its own.
    pub(crate) fn client_of_turn(self: &Arc<Self>, mandate: &Mandate, agent: AgentId) -> Client {
        self.client(Identity::Turn(mandate.clone()), mandate.caller(), agent)
    }

    /// Calls `agent` as a configured caller would, from outside.
    #[cfg(test)]
    pub(crate) fn client_of_outsider(self: &Arc<Self>, caller: CallerId, agent: AgentId) -> Client {
        let identity =
            Identity::Outsider { address: [127, 0, 0, 1].into(), certified: Some(caller) };
        self.client(identity, caller, agent)
    }

    /// Calls `agent` as the process that was given `token` would, at the gateway.
    #[cfg(test)]
    pub(crate) fn client_of_child(self: &Arc<Self>, token: &str, agent: &str) -> Option<Client> {
        let mandate = self.loans.lent_as(token)?;
        let (caller, agent) = (mandate.caller(), self.roster().delegate(&mandate.crew, agent)?);
        Some(self.client(Identity::Child(mandate), caller, agent))
    }

    /// Calls `agent` as a part's own caller, or for whoever has a task.
    pub(crate) fn client_of_part(
        self: &Arc<Self>,
        who: impl Into<Principal>,
        agent: AgentId,
    ) -> Client {
        let principal = who.into();
        self.client(Identity::Part(principal), principal.caller, agent)
    }

    fn client(self: &Arc<Self>, identity: Identity, caller: CallerId, agent: AgentId) -> Client {
        let terms = Terms {
            protocol: PROTOCOL,
            is_pinned: true,
            delivery: Delivery::Streamed,
            is_mote: true,
            extensions: Vec::new(),
            card: None,
        };
        let allowance =
            identity.mandate().map_or_else(|| self.allowance(caller), |it| it.allowance(self));
        let transport = Local { hub: Arc::clone(self), identity, caller, agent };
        Client::new(Arc::new(transport), terms, allowance)
    }
}

struct Local {
    hub: Arc<Hub>,
    identity: Identity,
    caller: CallerId,
    agent: AgentId,
}

impl Transport for Local {
    fn exchange<'a>(&'a self, attempt: Attempt<'a>) -> BoxFuture<'a, Result<Opened, CallError>> {
        Box::pin(async move {
            let reader = match self.submit(attempt).await? {
                Served::Reading(_, reader) => reader,
                Served::Whole(_, json) => {
                    let body = attempt.allowance.written(|out| out(&json)).await;
                    let body = body.map_err(CallError::refused)?;
                    return Ok(Opened { first: Answer { body, protocol: PROTOCOL }, rest: None });
                }
            };
            let mut events = Responses { reader, allowance: attempt.allowance.clone() };
            let body = events.read().await?.unwrap_or_else(|| attempt.allowance.buffer());
            let rest = attempt.ask.streams().then(|| Box::new(events) as Box<dyn Events>);
            Ok(Opened { first: Answer { body, protocol: PROTOCOL }, rest })
        })
    }

    fn place(&self) -> String {
        self.hub.profile(self.agent).name.clone()
    }
}

impl Local {
    async fn submit(&self, attempt: Attempt<'_>) -> Result<Served, CallError> {
        let refused = |refusal: Refusal| CallError::refused(*refusal.error());
        let denied =
            |Denied { error, retry_after }| CallError::refused(error).with_retry_after(retry_after);
        let visitor = Visitor::new(&self.hub, self.identity.clone());
        let call =
            Call::new(self.caller, self.agent, PROTOCOL.version, &[], &visitor).map_err(refused)?;
        let mut admission = visitor.admit(&call, Credentials::default()).map_err(denied)?;
        admission.keep_live();
        admission.trace = attempt.trace;
        let allowance = attempt.allowance.with_limit(self.hub.limits.request.0);
        let body = allowance.written(|out| PROTOCOL.write_body(attempt.ask, None, out)).await;
        admission.perform(body.map_err(CallError::refused)?, |_| Bytes::new()).map_err(refused)
    }
}

/// The one response to a call, or each event of its stream.
struct Responses {
    reader: Reader,
    allowance: Allowance,
}

impl Responses {
    async fn read(&mut self) -> Result<Option<Buffer>, CallError> {
        let unheld = |error: Error| match error.kind() {
            ErrorKind::TooLarge => CallError::new(
                Cause::TooLarge,
                format_args!(
                    "the answer is larger than {} bytes (limits.request)",
                    self.allowance.limit
                ),
            ),
            _ => CallError::refused(error),
        };
        let mut body = self.allowance.gather();
        while let Some(window) = self.reader.next().await {
            body.push(&window.map_err(CallError::refused)?).await.map_err(unheld)?;
            if self.reader.ends_event() {
                return Ok(Some(body.finish().await));
            }
        }
        Ok(None)
    }
}

impl Events for Responses {
    /// No link can die here, and the agent's own timeout bounds its silence.
    fn next(&mut self, _: Duration) -> BoxFuture<'_, Result<Option<Buffer>, CallError>> {
        Box::pin(self.read())
    }
}
