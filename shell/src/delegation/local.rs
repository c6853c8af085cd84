//! A call from an agent to its own node, with no socket between them.

use std::sync::Arc;

use a2a_mote_core::model::{AgentId, Error, ErrorKind};
use a2a_mote_core::wire::client::{Ask, Binding, Protocol};
use a2a_mote_core::wire::{self, Head, Route, Version};

use super::Mandate;
use crate::client::{Answer, CallError};
use crate::hub::{Allowance, Hub, Reader};

const PROTOCOL: Protocol = Protocol { version: Version::V1_0, binding: Binding::JsonRpc };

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
            self.submit(hub, agent, &request)?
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

    fn submit(&self, hub: &Arc<Hub>, agent: AgentId, body: &[u8]) -> Result<Reader, Error> {
        let (mut head, site) = (Head::new("POST", "/"), self.with_root(agent));
        head.header("a2a-version", PROTOCOL.version.as_str().as_bytes());
        head.header("content-type", b"application/json");
        let Route::Call(call) = wire::route(&head, &site).map_err(|refusal| *refusal.error())?
        else {
            return Err(Error::new(ErrorKind::Internal, "not a call"));
        };
        let request = call.read(body, &site).map_err(|refusal| *refusal.error())?;
        Ok(Reader::new(hub, hub.apply(&request, agent, Some(self))?))
    }
}
