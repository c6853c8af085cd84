//! `mqtt.gateway`: every agent of the org at `/fleet/UNIT/AGENT`.
//!
//! It keeps nothing of a device or a task, so its memory does not grow with the fleet, and a
//! restart loses nothing. The devices see one caller. The gateway keeps its own callers apart by the
//! ids that it chooses for them (`client/mqtt/names.rs`).

mod card;
mod list;
mod relay;
mod reply;
mod tasks;

use std::sync::Arc;

use a2a_mote_core::model::{CallerId, Error, ErrorKind};
use a2a_mote_core::wire::mqtt::Address;
use bytes::Bytes;
use tokio::sync::{Semaphore, mpsc, oneshot};

use crate::base::{Allowance, BoxFuture, Budget, movable};
use crate::client::mqtt::{Fleet, MqttUrl};
use crate::client::{CallError, SEEN_MEMORY};
use crate::hub::{Device, FleetCall, FleetGateway, Hub, Limits, Piece, Relayed};

pub(super) const MAX_LISTS: usize = 2;
/// A call's task and its queue, besides what it knows of the artifacts.
const PER_CALL: usize = 48 * 1024;
/// How many cards strangers may be waiting for, and the room for them.
const MAX_STRANGERS: usize = 16;
const STRANGERS_ROOM: usize = 1024 * 1024;

const CROWDED: Error = Error::new(
    ErrorKind::Busy,
    "the gateway has as many requests in progress as it takes (half of limits.connections); try again shortly",
);
const NO_BROKER: Error = Error::new(ErrorKind::Busy, "the gateway has no broker just now");
const BAD_NAME: Error = Error::new(
    ErrorKind::NoRoute,
    "a unit or an agent is letters, digits, `_`, `.` or `-`; GET /fleet lists them",
);

fn most_calls(limits: &Limits) -> usize {
    limits.connections.div_ceil(2)
}

pub(super) fn memory(limits: &Limits) -> usize {
    most_calls(limits) * (PER_CALL + SEEN_MEMORY) + STRANGERS_ROOM + MAX_STRANGERS * PER_CALL
}

pub(super) struct Gateway {
    places: Arc<Budget>,
    lists: Arc<Budget>,
    /// Anyone may ask for a card, so those who show no credentials draw on nothing of the callers'.
    strangers: Semaphore,
    strangers_room: Allowance,
}

impl Gateway {
    pub(super) fn new(hub: &Hub) -> Self {
        Self {
            places: hub.shared(most_calls(&hub.limits)),
            lists: hub.shared(MAX_LISTS),
            strangers: Semaphore::new(MAX_STRANGERS),
            strangers_room: Allowance::alone(STRANGERS_ROOM, STRANGERS_ROOM / 4),
        }
    }
}

/// The pattern for the whole org, and the way to it.
fn own_fleet(hub: &Hub) -> Result<(MqttUrl, Fleet), Error> {
    let own = Fleet::own(&hub.peers()).inspect_err(|error: &CallError| log::warn!("{error}"));
    own.ok().flatten().ok_or(NO_BROKER)
}

fn address<'a>(org: &'a MqttUrl, device: &'a Device) -> Result<Address<'a>, Error> {
    Address::new(org.address().org(), &device.unit, &device.agent).ok_or(BAD_NAME)
}

impl FleetGateway for Gateway {
    fn card<'a>(
        &'a self,
        hub: &'a Hub,
        device: &'a Device,
        caller: Option<CallerId>,
        front: &'a [u8],
    ) -> BoxFuture<'a, Result<Bytes, Error>> {
        Box::pin(async move {
            let (_as_caller, _as_stranger, allowance) = match caller {
                Some(id) => {
                    (Some(self.places.try_one(id).ok_or(CROWDED)?), None, hub.allowance(id))
                }
                // They wait, since most clients show no credentials for a card.
                None => (None, self.strangers.acquire().await.ok(), self.strangers_room.clone()),
            };
            let (org, fleet) = own_fleet(hub)?;
            card::fetch(&fleet, address(&org, device)?, front, &allowance).await
        })
    }

    fn call(&self, hub: &Arc<Hub>, call: FleetCall) -> BoxFuture<'static, Result<Relayed, Error>> {
        let (hub, place) = (Arc::clone(hub), self.places.try_one(call.principal.caller));
        Box::pin(async move {
            let (place, (org, fleet)) = (place.ok_or(CROWDED)?, own_fleet(&hub)?);
            address(&org, &call.device)?;
            let ((start, started), (pieces, rest)) =
                (oneshot::channel(), mpsc::channel(reply::MAX_UNREAD));
            tokio::spawn(movable(Box::pin(async move {
                let (_place, reader_gone) = (place, pieces.clone());
                tokio::select! {
                    () = reader_gone.closed() => {}
                    () = relay::run(&hub, (&org, fleet), call, reply::Outlet::new(start, pieces)) => {}
                }
            })));
            let (head, first) = started.await.map_err(|_| NO_BROKER)?;
            Ok(Relayed { head, first, rest })
        })
    }

    fn list(&self, hub: &Arc<Hub>, caller: CallerId) -> Result<mpsc::Receiver<Piece>, Error> {
        let place = self.lists.try_one(caller).ok_or(list::CROWDED)?;
        let (hub, (org, fleet), (pieces, rest)) =
            (Arc::clone(hub), own_fleet(hub)?, mpsc::channel(1));
        tokio::spawn(async move {
            list::write(&hub, &fleet, org.address(), caller, &pieces).await;
            drop(place);
        });
        Ok(rest)
    }
}
