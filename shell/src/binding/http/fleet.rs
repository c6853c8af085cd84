//! `/fleet`: the routes of a gateway. Under `/fleet/UNIT/AGENT` are those of an agent at the root.

use std::sync::Arc;

use a2a_mote_core::model::{AgentId, CallerId, Card, Error, ErrorKind};
use a2a_mote_core::wire::relay::Onward;
use a2a_mote_core::wire::{
    self, Call, Credentials, Listing, Refusal, ResponseHead, Route, Site, Version, Versions,
};

use super::body::{self, Inflow};
use super::response::{Body, Response, deny, refuse, respond, uncached};
use super::service::{Exchange, NEEDS_CALLER, NO_ROUTE, head_at};
use crate::base::features::MQTT;
use crate::base::lock;
use crate::client::CHUNKS_URI;
use crate::hub::{Denied, Device, FLEET, FleetCall, FleetGateway, Hub, Relayed, Visitor};

/// The gateway and what follows `/fleet`, if the path is one of its own.
pub(super) fn find<'p>(hub: &Hub, path: &'p str) -> Option<(Arc<dyn FleetGateway>, &'p str)> {
    let rest = path.strip_prefix('/')?.strip_prefix(FLEET).filter(|_| MQTT)?;
    lock(&hub.fleet).clone().zip(Some(rest).filter(|it| it.is_empty() || it.starts_with('/')))
}

/// The node as routing sees it, with one device in place of its agents.
struct AtDevice<'a>(&'a Visitor<'a>, &'a Device);

impl Site for AtDevice<'_> {
    fn versions(&self) -> Versions {
        self.0.versions()
    }

    fn max_body(&self) -> usize {
        self.0.max_body()
    }

    // The call never reaches this node's own agents, so the number means nothing.
    fn agent(&self, name: Option<&str>) -> Option<AgentId> {
        name.is_none().then_some(AgentId(u16::MAX))
    }

    fn authenticate(&self, credentials: Credentials<'_>) -> Option<CallerId> {
        self.0.authenticate(credentials)
    }

    fn permits(&self, caller: CallerId, _: AgentId) -> bool {
        self.0.directory.permits_device(caller, &self.1.unit, &self.1.agent)
    }

    fn input_modes(&self, _: AgentId) -> impl Iterator<Item = &str> {
        std::iter::empty()
    }
}

impl Exchange<'_> {
    pub(super) async fn at_fleet(
        &self,
        gateway: &dyn FleetGateway,
        path: &str,
        body: Inflow,
    ) -> Response {
        let credentials = self.head.credentials();
        if let Err(Denied { error, retry_after }) = self.visitor.check_lockout(credentials) {
            return deny(&Refusal::unrouted(error), retry_after);
        }
        self.visitor.note_refusal(credentials);
        let caller =
            self.visitor.known_caller(credentials).inspect(|&it| self.entry.note_caller(it));
        let mut levels = path.splitn(4, '/').skip(1).filter(|level| !level.is_empty());
        let (device, rest) = match [(); 3].map(|()| levels.next()) {
            [None, ..] => return self.list(gateway, caller).await.unwrap_or_else(unrouted),
            [Some(unit), Some(agent), rest] => {
                (Device { unit: unit.into(), agent: agent.into() }, rest)
            }
            _ => return unrouted(NO_ROUTE),
        };
        let target =
            format!("/{}?{}", rest.unwrap_or_default(), self.parts.uri.query().unwrap_or_default());
        let head = head_at(self.parts, &target);
        match wire::route(&head, &AtDevice(self.visitor, &device)) {
            Ok(Route::Call(call)) => self.relay(gateway, device, &call, body).await,
            Ok(Route::Card(_, version)) => {
                let front = self.front_of(&device, version);
                self.entry.awaits_card.set(true);
                let card = gateway.card(&self.server.hub, &device, caller, &front).await;
                self.entry.awaits_card.set(false);
                card.map_or_else(unrouted, |card| {
                    respond(ResponseHead::card(version), Body::whole(card))
                })
            }
            Ok(_) => unrouted(NO_ROUTE),
            Err(refusal) => refuse(&self.visitor.explain_refusal(refusal)),
        }
    }

    async fn relay(
        &self,
        gateway: &dyn FleetGateway,
        device: Device,
        call: &Call<'_>,
        body: Inflow,
    ) -> Response {
        let admission = match self.admit(call) {
            Ok(admission) => admission,
            Err(refusal) => return *refusal,
        };
        let (hub, refused) = (&self.server.hub, |error| call.refuse(error));
        let relayed = async {
            let request = Onward::new(call, self.visitor.versions())?;
            let body = body::receive(body, &admission, hub, self.entry).await.map_err(refused)?;
            let principal = self.visitor.principal(call.caller());
            let (is_live, place) = (self.head.asks_for(CHUNKS_URI), admission.into_place());
            let trace = self.traceparent();
            gateway
                .call(hub, FleetCall { device, principal, request, body, is_live, trace, place })
                .await
                .map_err(refused)
        };
        match relayed.await {
            Ok(Relayed { head, first, rest }) if head.is_stream() => {
                respond(head, Body::relayed(first, rest, true))
            }
            Ok(Relayed { head, first, .. }) => respond(head, Body::whole(first)),
            Err(refusal) => refuse(&refusal),
        }
    }

    async fn list(
        &self,
        gateway: &dyn FleetGateway,
        caller: Option<CallerId>,
    ) -> Result<Response, Error> {
        if !self.parts.method.is_safe() {
            return Err(Error::new(ErrorKind::WrongHttpMethod, "GET"));
        }
        let caller = caller.or_else(|| self.visitor.authenticate(self.head.credentials()));
        let caller = caller.ok_or_else(|| self.visitor.explain(NEEDS_CALLER))?;
        let mut rest = gateway.list(&self.server.hub, caller)?;
        let first = rest.recv().await.transpose()?.unwrap_or_default();
        Ok(uncached(200, "application/json", Body::relayed(first, rest, false)))
    }

    /// A card that has only the device's address at this node, and this node's security.
    fn front_of(&self, Device { unit, agent }: &Device, version: Version) -> Vec<u8> {
        let (front, directory, host) = (&self.server.front, &self.visitor.directory, self.host());
        let base = front.base_url(host.as_ref().map(|host| host.as_str()));
        let (card, url) = (Card::new(agent, agent), format!("{base}/{FLEET}/{unit}/{agent}"));
        let (mut listing, enabled, mut json) =
            (Listing::new(&card, &url), front.enabled(directory, None), Vec::new());
        listing.versions = directory.access.versions;
        (listing.bearer, listing.api_key, listing.mutual_tls) =
            (enabled.bearer, enabled.api_key, enabled.mutual_tls);
        directory.issuers.listed(|issuers| {
            listing
                .with_issuers(issuers)
                .write(version, &mut |bytes| json.extend_from_slice(bytes));
        });
        json
    }
}

fn unrouted(error: Error) -> Response {
    refuse(&Refusal::unrouted(error))
}
