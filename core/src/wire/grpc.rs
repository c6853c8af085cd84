//! The rules of A2A over gRPC. Its messages come and go here as ProtoJSON, and the host translates.

use super::call::NOT_PERMITTED;
use super::client::RemoteError;
use super::framing::JSON;
pub use super::method::Method;
use super::read::{Member, pick};
use super::refusal::{A2A_KINDS, codes};
use super::rest::Resource;
use super::{
    Call, Carrier, Dialect, Framing, Head, Operation, Refusal, Site, Version, WebhookOperation,
    params,
};
use crate::json::{Text, Value};
use crate::model::{AgentId, Error, ErrorKind, Id, TaskId};

/// The names of the status codes, by number.
pub const CODES: [&str; 17] = [
    "OK",
    "CANCELLED",
    "UNKNOWN",
    "INVALID_ARGUMENT",
    "DEADLINE_EXCEEDED",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "INTERNAL",
    "UNAVAILABLE",
    "DATA_LOSS",
    "UNAUTHENTICATED",
];

const NO_PROCEDURE: Error = Error::new(
    ErrorKind::MethodNotFound,
    "no such method; the services are lf.a2a.v1.A2AService and a2a.v1.A2AService",
);
const UNKNOWN: Error = Error::new(
    ErrorKind::Unauthenticated,
    "valid credentials are required, as the card says; such as the metadata authorization: Bearer TOKEN",
);

/// One method of one version's service.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Procedure {
    pub version: Version,
    pub method: Method,
}

impl Procedure {
    fn at(path: &str) -> Option<Self> {
        let all = [Version::V1_0, Version::V0_3].into_iter();
        all.flat_map(|version| Method::all().map(move |method| Self { version, method })).find(
            |it| it.path().is_some_and(|[service, name]| path.strip_prefix(service) == Some(name)),
        )
    }

    /// Its path, in two pieces. None if the version lacks it.
    pub fn path(self) -> Option<[&'static str; 2]> {
        let name = self.method.rpc_name(Version::V1_0);
        if self.version == Version::V1_0 {
            return Some(["/lf.a2a.v1.A2AService/", name]);
        }
        let name = match self.method {
            Method::List => return None,
            Method::Subscribe => "TaskSubscription",
            Method::ListPush => "ListTaskPushNotificationConfig",
            Method::ExtendedCard => "GetAgentCard",
            _ => name,
        };
        Some(["/a2a.v1.A2AService/", name])
    }
}

/// Settles the version and checks the caller. Only the message names the agent, so the call must go
/// through [`to`] before it is read.
pub fn route(head: &Head<'_>, site: &impl Site) -> Result<(Procedure, Call<'static>), Refusal> {
    let procedure = Procedure::at(head.path).filter(|_| head.method == "POST");
    let procedure = procedure.ok_or(Refusal::unrouted(NO_PROCEDURE))?;
    let mut framing = Framing::new(Dialect::new(procedure.version, true), false, JSON);
    framing.carrier = Carrier::Grpc;
    // The service says which version is meant. Metadata can only ask for one that there is not.
    let (versions, asked) = (site.versions(), head.version());
    if !versions.contains(procedure.version) || versions.named(asked).is_none() {
        return Err(Refusal::new(framing, versions.unsupported()));
    }
    let Some(caller) = site.authenticate(head.credentials) else {
        return Err(Refusal::new(framing, UNKNOWN));
    };
    let (resource, max_body) = (Some(Resource::of(procedure.method)), site.max_body());
    let call =
        Call { caller, agent: AgentId(0), resource, framing, max_body, lacks_extension: false };
    Ok((procedure, call))
}

/// The call, made of `agent`.
pub fn to(
    call: &Call<'static>,
    agent: AgentId,
    head: &Head<'_>,
    site: &impl Site,
) -> Result<Call<'static>, Error> {
    if !site.permits(call.caller, agent) {
        return Err(NOT_PERMITTED);
    }
    let lacks_extension = site.required_extensions(agent).any(|uri| !head.asks_for(uri));
    Ok(Call { agent, lacks_extension, ..call.clone() })
}

/// Reads a request. In 0.3 it has a resource name where the other bindings have ids.
pub(super) fn operation(
    method: Method,
    request: Value<'_>,
    dialect: Dialect,
) -> Result<Operation<'_>, Error> {
    if dialect == Dialect::V1
        || matches!(method, Method::Send | Method::Stream | Method::ExtendedCard)
    {
        return params::operation(method, request, dialect);
    }
    let [name, parent, history] = &pick(request, &["name", "parent", "historyLength"]);
    let name = if matches!(method, Method::CreatePush | Method::ListPush) { parent } else { name };
    let (task, config) = ids_in(name)?;
    let id = TaskId::parse(Text::escaped(task)).ok_or(Error::TASK_NOT_FOUND)?;
    let no_config = name.invalid("must be like tasks/ID/pushNotificationConfigs/ID");
    let config = config.map(|id| Id::new(Text::escaped(id)).ok_or(no_config)).transpose()?;
    Ok(match method {
        Method::Get => Operation::Get { id, history: params::history_length(history, dialect)? },
        Method::Cancel => Operation::Cancel(id),
        Method::Subscribe => Operation::Subscribe(id),
        Method::CreatePush => params::create_webhook(request, Some(task), dialect)?,
        Method::GetPush => Operation::Webhook(id, WebhookOperation::Get(config)),
        Method::DeletePush => {
            Operation::Webhook(id, WebhookOperation::Delete(config.ok_or(no_config)?))
        }
        _ => Operation::Webhook(id, WebhookOperation::List),
    })
}

/// The ids of a task and perhaps of its webhook, still escaped.
fn ids_in<'a>(name: &Member<'a>) -> Result<(&'a str, Option<&'a str>), Error> {
    let ids = name.text()?.and_then(|name| name.source().strip_prefix("tasks/"));
    let ids = ids.ok_or(name.invalid("must be like tasks/ID"))?;
    let (task, rest) = ids.split_at(ids.find('/').unwrap_or(ids.len()));
    Ok((task, rest.strip_prefix("/pushNotificationConfigs/").filter(|id| !id.is_empty())))
}

/// A server's refusal, and the HTTP status that would have said the same. `reason` is its `ErrorInfo`'s.
pub fn remote_error<'a>(code: &str, reason: &str, message: &'a str) -> (u16, RemoteError<'a>) {
    // The Python SDK's 0.3 servers name an error only before its message: `TaskNotFoundError: `.
    let named = message.split_once("Error: ").map(|(name, _)| Text::new(name));
    let is_it = |&kind: &ErrorKind| {
        let own = codes(kind).reason;
        reason == own || named.is_some_and(|name| name.reads_as(own))
    };
    let (status, implied) = match code {
        "INVALID_ARGUMENT" => (400, Some(ErrorKind::InvalidParams)),
        "FAILED_PRECONDITION" => (400, None),
        "UNAUTHENTICATED" => (401, None),
        "PERMISSION_DENIED" => (403, None),
        "NOT_FOUND" => (404, reason.is_empty().then_some(ErrorKind::TaskNotFound)),
        "DEADLINE_EXCEEDED" => (408, None),
        "RESOURCE_EXHAUSTED" if reason == codes(ErrorKind::RateLimited).reason => (429, None),
        "RESOURCE_EXHAUSTED" => (413, None),
        "UNIMPLEMENTED" => (501, Some(ErrorKind::MethodNotFound)),
        "UNAVAILABLE" => (503, None),
        _ => (500, None),
    };
    let kind = A2A_KINDS.into_iter().find(is_it).or(implied);
    let message = (!message.is_empty()).then_some(Text::new(message));
    (status, RemoteError { kind, code: kind.map(|kind| codes(kind).rpc.into()), message })
}
