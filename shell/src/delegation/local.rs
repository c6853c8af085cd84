//! A call from an agent to its own node, with no socket between them.

use std::sync::Arc;

use a2a_mote_core::model::{AgentId, Error, ErrorKind};
use a2a_mote_core::wire::client::{Ask, Binding, Protocol};
use a2a_mote_core::wire::{self, Head, Route, Site, Version};

use super::Mandate;
use crate::client::{Answer, CallError};
use crate::hub::{Allowance, Hub, Reader};

pub(crate) const PROTOCOL: Protocol =
    Protocol { version: Version::V1_0, binding: Binding::JsonRpc };

#[cfg_attr(not(feature = "chat"), expect(dead_code, reason = "only a model asks so"))]
impl Mandate {
    /// Asks `agent`, which is a delegate or the turn's own. The reply may have up to `limit` bytes.
    pub(crate) async fn ask(
        &self,
        hub: &Arc<Hub>,
        (agent, ask): (AgentId, &Ask<'_>),
        limit: usize,
    ) -> Result<Answer, CallError> {
        let allowance = hub.allowance(self.caller());
        let mut reader = {
            let request = allowance.written(|out| PROTOCOL.write_body(ask, None, out)).await?;
            hub.submit(&self.with_root(agent), &request, Some(self))?
        };
        hub.dispatch();
        let mut body = Allowance { limit, ..allowance }.buffer();
        while let Some(window) = reader.next().await {
            body.push(&window?).await.map_err(|error| CallError::unheld(error, limit))?;
        }
        Ok(Answer { body, protocol: PROTOCOL })
    }

    fn with_root(&self, agent: AgentId) -> Self {
        Self { root: Some(agent), ..self.clone() }
    }
}

impl Hub {
    /// Applies a request in [`PROTOCOL`] to the agent at the site's root.
    pub(crate) fn submit(
        self: &Arc<Self>,
        site: &impl Site,
        body: &[u8],
        mandate: Option<&Mandate>,
    ) -> Result<Reader, Error> {
        let mut head = Head::new("POST", "/");
        head.header("a2a-version", PROTOCOL.version.as_str().as_bytes());
        head.header("content-type", b"application/json");
        let Route::Call(call) = wire::route(&head, site).map_err(|refusal| *refusal.error())?
        else {
            return Err(Error::new(ErrorKind::Internal, "not a call"));
        };
        let request = call.read(body, site).map_err(|refusal| *refusal.error())?;
        Ok(Reader::new(self, self.apply(&request, call.agent(), mandate)?))
    }
}
