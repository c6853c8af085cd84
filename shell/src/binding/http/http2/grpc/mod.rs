//! One gRPC call's way to the hub's door, and back.

mod reply;
mod request;

use a2a_mote_core::model::{AgentId, Error, ErrorKind};
use a2a_mote_core::wire::grpc::{self, Method, Procedure};
use a2a_mote_core::wire::{Call, Refusal, Site, Version};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{HeaderMap, Request, StatusCode};
use reply::Replying;

use super::outflow::{Gone, Outflow};
use super::places::Line;
use crate::binding::http::body::Inflow;
use crate::binding::http::response::{Body, Response, deny, empty, refuse, refuse_saying, respond};
use crate::binding::http::service::{self, Exchange};
use crate::format::grpc::{MEDIA_TYPE, Status, Untranslated, shapes_of};
use crate::hub::{Denied, Directory, Served, Visitor};

const NO_SUCH_TENANT: Error = Error::new(
    ErrorKind::InvalidParams,
    "tenant: no agent here has it; use the one on the GRPC interface of the agent's card",
);
const NO_TENANT: Error = Error::new(
    ErrorKind::InvalidParams,
    "tenant: this node has several agents, so give the one on the GRPC interface of the agent's card; 0.3 has no tenant, and reaches only the agent that server.root names",
);
const UNTRANSLATABLE: Error = Error::new(ErrorKind::InvalidParams, "the message is not valid");

/// Why a call ends without its whole answer.
enum Stop {
    /// As it would be over REST.
    Refused(Box<Response>),
    Gone,
}

impl From<Response> for Stop {
    fn from(response: Response) -> Self {
        Self::Refused(Box::new(response))
    }
}

impl From<Box<Response>> for Stop {
    fn from(response: Box<Response>) -> Self {
        Self::Refused(response)
    }
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        refuse(&refusal).into()
    }
}

impl From<Gone> for Stop {
    fn from(Gone: Gone) -> Self {
        Self::Gone
    }
}

pub(super) async fn answer(request: Request<Inflow>, out: &Outflow) -> Result<(), Gone> {
    let Line { server, remote, entry, .. } = &*out.place.line;
    let (parts, body) = request.into_parts();
    let head = service::head(&parts);
    let visitor = service::visitor(server, remote, entry, &head).await;
    let exchange = Exchange { server, entry, visitor: &visitor, parts: &parts, head: &head };
    match call(&exchange, body, out).await {
        Ok(()) => out.trailers(trailers(&Status::default())),
        Err(Stop::Gone) => Err(Gone),
        Err(Stop::Refused(mut response)) => {
            exchange.challenge(&mut response);
            server.hub.refusals.note(response.status().as_u16());
            end_with(*response, out)
        }
    }
}

/// Gives a refusal as the call's status.
pub(super) fn end_with(refusal: Response, out: &Outflow) -> Result<(), Gone> {
    let (mut head, body) = refusal.into_parts();
    let status = trailers(&Status::of_refusal(body.start()));
    if out.has_begun() {
        return out.trailers(status);
    }
    head.status = StatusCode::OK;
    head.headers.insert(CONTENT_TYPE, MEDIA_TYPE);
    head.headers.insert("grpc-accept-encoding", HeaderValue::from_static("identity"));
    head.headers.extend(status);
    out.head(head, true)
}

fn trailers(status: &Status) -> HeaderMap {
    let mut trailers = HeaderMap::new();
    status.add_to(&mut trailers);
    trailers
}

async fn call(exchange: &Exchange<'_>, body: Inflow, out: &Outflow) -> Result<(), Stop> {
    let Exchange { visitor, head, server, .. } = *exchange;
    let (procedure, unaddressed) = route(exchange)?;
    let (asked, answered) = shapes_of(procedure);
    // It must outlast the admission.
    let call;
    let mut admission = exchange.admit(&unaddressed)?;
    let received = request::receive(asked, body, &admission, exchange).await;
    let (json, tenant) = received.map_err(|why| untranslated(&unaddressed, why))?;
    let agent = choose(visitor, &tenant);
    call = (agent.and_then(|agent| grpc::to(&unaddressed, agent, head, visitor)))
        .map_err(|error| unaddressed.refuse(error))?;
    let call = &call;
    admission.call = call;

    let mut response = empty(StatusCode::OK);
    response.headers_mut().insert(CONTENT_TYPE, MEDIA_TYPE);
    exchange.name_extensions(call, &mut response);
    let head = Some(response.into_parts().0);
    let mut replying = Replying { hub: &server.hub, call, shape: answered, head, out, task: None };
    if wants_public_card(procedure, call, &visitor.directory) {
        return replying.whole(&exchange.card(call.agent(), Version::V0_3, false)).await;
    }
    match admission.perform(json, |version| exchange.card(call.agent(), version, true))? {
        Served::Whole(head, json) if head.status() == 200 => replying.whole(&json).await,
        Served::Whole(head, json) => Err(respond(head, Body::whole(json)).into()),
        Served::Reading(_, reader) => replying.each_of(reader).await,
    }
}

fn route(exchange: &Exchange<'_>) -> Result<(Procedure, Call<'static>), Stop> {
    let (visitor, credentials) = (exchange.visitor, exchange.head.credentials());
    exchange.check_local_only().map_err(Refusal::unrouted)?;
    grpc::route(exchange.head, visitor).map_err(|refusal| {
        if let Err(Denied { error, retry_after }) = visitor.check_lockout(credentials) {
            return deny(&refusal.instead(error), retry_after).into();
        }
        visitor.note_refusal(credentials);
        visitor.explain_refusal(refusal).into()
    })
}

/// The agent that a tenant stands for.
fn choose(visitor: &Visitor<'_>, tenant: &str) -> Result<AgentId, Error> {
    if tenant.is_empty() {
        return visitor.agent(None).ok_or(NO_TENANT);
    }
    let named = visitor.agent(Some(tenant));
    named.or_else(|| visitor.directory.sole_agent_of(tenant)).ok_or(NO_SUCH_TENANT)
}

/// In 0.3 one method gives whichever card the caller may see.
fn wants_public_card(procedure: Procedure, call: &Call<'_>, directory: &Directory) -> bool {
    let has_extended = directory.profile(call.agent()).extended.is_some();
    procedure == Procedure { version: Version::V0_3, method: Method::ExtendedCard }
        && !directory.is_removed(call.agent())
        && !(has_extended && directory.caller(call.caller()).is_some())
}

fn untranslated(call: &Call<'_>, why: Untranslated) -> Stop {
    match why {
        Untranslated::Unheld(error) => call.refuse(error).into(),
        Untranslated::Faulty(fault) => {
            let field = (!fault.field.is_empty()).then_some(&fault.field as _);
            refuse_saying(&call.refuse(UNTRANSLATABLE), &fault, field).into()
        }
    }
}
