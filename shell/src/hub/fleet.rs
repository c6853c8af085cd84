//! What the HTTP listener asks of a gateway, which passes calls on to the agents of other machines.

use std::sync::Arc;

use a2a_mote_core::model::{CallerId, Error};
use a2a_mote_core::wire::ResponseHead;
use a2a_mote_core::wire::relay::Onward;
use bytes::Bytes;
use tokio::sync::mpsc;

use super::{Directory, Hub, Principal};
use crate::base::{BoxFuture, Buffer, Permit, TraceParent};

/// Starts the name of such an agent in a caller's `agents`, and its path.
pub(crate) const FLEET: &str = "fleet";

pub(crate) trait FleetGateway: Send + Sync {
    /// The agent's card, with the addresses and the security of `front`, which is a card too.
    fn card<'a>(
        &'a self,
        hub: &'a Hub,
        device: &'a Device,
        caller: Option<CallerId>,
        front: &'a [u8],
    ) -> BoxFuture<'a, Result<Bytes, Error>>;

    /// The work goes on for as long as its reply is kept.
    fn call(&self, hub: &Arc<Hub>, call: FleetCall) -> BoxFuture<'static, Result<Relayed, Error>>;

    /// A JSON array of the agents that `caller` may use.
    fn list(&self, hub: &Arc<Hub>, caller: CallerId) -> Result<mpsc::Receiver<Piece>, Error>;
}

/// An agent of another machine.
#[derive(Clone)]
pub(crate) struct Device {
    pub(crate) unit: String,
    pub(crate) agent: String,
}

/// A request that has been admitted, and read.
pub(crate) struct FleetCall {
    pub(crate) device: Device,
    pub(crate) principal: Principal,
    pub(crate) request: Onward,
    pub(crate) body: Buffer,
    /// Whether it has asked for chunks by the extension.
    pub(crate) is_live: bool,
    /// The gateway has no task of its own, so it passes this on as it came.
    pub(crate) trace: Option<TraceParent>,
    /// Its place among the requests in progress.
    pub(crate) place: Option<Permit>,
}

/// Some of a body. An error breaks the body off.
pub(crate) type Piece = Result<Bytes, Error>;

pub(crate) struct Relayed {
    pub(crate) head: ResponseHead,
    pub(crate) first: Bytes,
    /// Only a stream has any.
    pub(crate) rest: mpsc::Receiver<Piece>,
}

impl Directory {
    /// A caller's `agents` names such an agent as `fleet/UNIT/AGENT`, where either may be `+`.
    pub(crate) fn permits_device(&self, caller: CallerId, unit: &str, agent: &str) -> bool {
        let covers = |name: &String| {
            let mut levels = name.split('/');
            let mut next_is = |wanted| levels.next().is_some_and(|it| it == wanted || it == "+");
            is_of_fleet(name) && next_is(FLEET) && next_is(unit) && next_is(agent)
        };
        let allowed = self.caller(caller).and_then(|caller| caller.agents.as_ref());
        allowed.is_none_or(|names| names.iter().any(covers))
    }
}

pub(super) fn is_of_fleet(name: &str) -> bool {
    name.split('/').count() == 3 && name.split('/').next() == Some(FLEET)
}
