//! A request whose body is still to come.

use super::framing::JSON;
use super::method::Method;
use super::rest::Resource;
use super::{
    Carrier, Dialect, Framing, Operation, Refusal, Request, Site, Version, grpc, params, rpc,
};
use crate::json::{Text, Value};
use crate::model::{AgentId, CallerId, Error, ErrorKind, Message, Subject};

/// The deepest nesting in a request. It leaves room for a reply to wrap what was sent.
const MAX_NESTING: u32 = 64;

/// No registered media type is longer, less its parameters.
const MAX_MEDIA_TYPE: usize = 128;

pub(super) const NOT_PERMITTED: Error =
    Error::new(ErrorKind::Forbidden, "this caller may not use this agent");

/// An operation that has been let in, by [`route`](super::route) or [`Call::new`]. Read its body next.
#[derive(Clone, Debug)]
pub struct Call<'h> {
    pub(super) caller: CallerId,
    pub(super) agent: AgentId,
    /// None for JSON-RPC.
    pub(super) resource: Option<Resource<'h>>,
    pub(super) framing: Framing,
    pub(super) max_body: usize,
    pub(super) lacks_extension: bool,
}

impl Call<'_> {
    /// A call that has no HTTP head: the host knows by other means who calls whom, and which
    /// `extensions` they ask for.
    ///
    /// Its body is a JSON-RPC request. Its reply is one JSON-RPC response, or for a stream one for
    /// each event, without SSE; see [`Reply::ends_event`](crate::node::Reply::ends_event).
    pub fn new(
        caller: CallerId,
        agent: AgentId,
        version: Version,
        extensions: &[&str],
        site: &impl Site,
    ) -> Result<Self, Refusal> {
        let mut framing = Framing::new(Dialect::new(version, false), true, JSON);
        (framing.settled, framing.carrier) = (site.versions().contains(version), Carrier::Bare);
        if !site.permits(caller, agent) {
            return Err(Refusal::new(framing, NOT_PERMITTED));
        }
        let lacks_extension = site.required_extensions(agent).any(|uri| !extensions.contains(&uri));
        let max_body = site.max_body();
        Ok(Self { caller, agent, resource: None, framing, max_body, lacks_extension })
    }

    /// Who is calling.
    pub const fn caller(&self) -> CallerId {
        self.caller
    }

    /// Whom they call.
    pub const fn agent(&self) -> AgentId {
        self.agent
    }

    /// The header in which the reply should name the extensions that the request asked for and got.
    pub const fn extensions_header(&self) -> &'static str {
        self.framing.dialect.version().extensions_header()
    }

    /// Checks a body's length so far, for a body that did not declare one.
    pub fn check_length(&self, length: u64) -> Result<(), Error> {
        if length <= self.max_body as u64 {
            return Ok(());
        }
        let message =
            "the request is larger than the limit of {} bytes; send less, or pass a file by URL";
        Err(Error::new(ErrorKind::TooLarge, message).with_number(self.max_body))
    }

    /// Answers with `error`, in the call's own version and binding.
    pub fn refuse(&self, error: Error) -> Refusal {
        Refusal::new(self.framing.clone(), error)
    }

    /// Checks the whole body. This touches no node, so a host can do it outside its lock.
    pub fn read<'b>(&self, body: &'b [u8], site: &impl Site) -> Result<Request<'b>, Refusal> {
        let mut framing = self.framing.clone();
        let mut operation = self.operation(body, &mut framing, site);
        if !framing.settled {
            operation = Err(site.versions().unsupported());
        }
        match operation {
            Ok(operation) => {
                let (caller, subject) = (self.caller, Subject::NONE);
                Ok(Request { caller, subject, agent: self.agent, framing, operation })
            }
            Err(error) => Err(Refusal::new(framing, error)),
        }
    }

    fn operation<'b>(
        &self,
        body: &'b [u8],
        framing: &mut Framing,
        site: &impl Site,
    ) -> Result<Operation<'b>, Error> {
        framing.stream = self.resource.is_some_and(|resource| resource.method.streams());
        let is_grpc = framing.carrier.is_grpc();
        let (method, params) = match self.resource {
            None => rpc::read(parse(body)?, framing, site.versions())?,
            Some(resource) => (
                resource.method,
                if resource.has_body() || is_grpc { parse(body)? } else { Value::EMPTY_OBJECT },
            ),
        };
        if method.is_push() && !site.pushes(self.agent) {
            return Err(Error::NO_PUSH);
        }
        if self.lacks_extension && method != Method::ExtendedCard {
            let message = "the agent requires an extension; name those that its card marks required in A2A-Extensions";
            return Err(Error::new(ErrorKind::ExtensionRequired, message));
        }
        // In gRPC the tenant has chosen the agent.
        params::check_tenant(params, site.tenant(self.agent).filter(|_| !is_grpc))?;
        let operation = match self.resource {
            _ if is_grpc => grpc::operation(method, params, framing.dialect)?,
            Some(resource) if !resource.has_body() => resource.read_url(framing.dialect)?,
            Some(resource) if method.is_push() => {
                params::create_webhook(params, Some(resource.task), framing.dialect)?
            }
            _ => params::operation(method, params, framing.dialect)?,
        };
        if let Operation::Send(send) = &operation {
            if send.webhook.is_some() && !site.pushes(self.agent) {
                return Err(Error::NO_PUSH);
            }
            check_media_types(&send.message, || site.input_modes(self.agent))?;
        }
        Ok(operation)
    }
}

fn parse(body: &[u8]) -> Result<Value<'_>, Error> {
    Value::parse_within(body, MAX_NESTING).map_err(|error| {
        if error.is_too_deep() {
            let message = "the JSON is nested deeper than the limit of {} levels";
            Error::new(ErrorKind::InvalidRequest, message).with_number(MAX_NESTING as usize)
        } else {
            Error::new(ErrorKind::Parse, error.fault.message()).with_number(error.offset)
        }
    })
}

fn check_media_types<'s, I: Iterator<Item = &'s str>>(
    message: &Message<'_>,
    modes: impl Fn() -> I,
) -> Result<(), Error> {
    if modes().any(|mode| mode == "*/*") {
        return Ok(());
    }
    let refused = message
        .parts
        .iter()
        .position(|part| !modes().any(|mode| covers(mode, part.media_type_or_default())));
    refused.map_or(Ok(()), |index| {
        let message = "the agent does not take this media type; its card lists those it takes";
        Err(Error::new(ErrorKind::ContentTypeNotSupported, message)
            .within("message")
            .in_part(index))
    })
}

/// Whether an agent with this input mode takes the part.
#[doc(hidden)]
pub fn takes_media_type(mode: &str, part: &crate::model::Part<'_>) -> bool {
    mode == "*/*" || covers(mode, part.media_type_or_default())
}

/// Whether `mode`, which may end in `/*`, covers `media_type`.
fn covers(mode: &str, mut media_type: Text<'_>) -> bool {
    fn essence(text: &[u8]) -> &[u8] {
        text.split(|&byte| byte == b';').next().unwrap_or_default().trim_ascii()
    }
    let mut buffer = [0; MAX_MEDIA_TYPE];
    let len = media_type.read(&mut buffer);
    let (mode, sent) = (essence(mode.as_bytes()), essence(&buffer[..len]));
    match mode.strip_suffix(b"*") {
        Some(family) => {
            sent.get(..family.len()).is_some_and(|start| start.eq_ignore_ascii_case(family))
        }
        None => sent.eq_ignore_ascii_case(mode),
    }
}
