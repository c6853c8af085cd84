//! Errors, in each version's and binding's shape.

use core::fmt::Display;

use super::framing::{Extra, JSON};
use super::{Dialect, Framing, ResponseHead};
use crate::json::{Out, Writer};
use crate::model::{Error, ErrorKind};

/// An error response: small, and whole at once.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub(super) framing: Framing,
    pub(super) error: Error,
}

/// What each binding calls one kind of error.
pub(super) struct Codes {
    pub(super) rpc: i16,
    http: u16,
    /// The status in 0.3 REST, which that version's SDKs settled.
    http_0_3: u16,
    grpc: &'static str,
    pub(super) reason: &'static str,
    /// HTTP itself refuses, so even JSON-RPC answers with `http` instead of 200.
    transport: bool,
}

/// The kinds that have a JSON-RPC code of their own.
pub(super) const A2A_KINDS: [ErrorKind; 14] = [
    ErrorKind::Parse,
    ErrorKind::InvalidRequest,
    ErrorKind::MethodNotFound,
    ErrorKind::InvalidParams,
    ErrorKind::Internal,
    ErrorKind::TaskNotFound,
    ErrorKind::TaskNotCancelable,
    ErrorKind::PushNotSupported,
    ErrorKind::UnsupportedOperation,
    ErrorKind::ContentTypeNotSupported,
    ErrorKind::InvalidAgentResponse,
    ErrorKind::ExtendedCardNotConfigured,
    ErrorKind::ExtensionRequired,
    ErrorKind::VersionNotSupported,
];

pub(super) const fn codes(kind: ErrorKind) -> Codes {
    use ErrorKind as K;
    const ARGUMENT: &str = "INVALID_ARGUMENT";
    const PRECONDITION: &str = "FAILED_PRECONDITION";
    const fn a2a(
        rpc: i16,
        http: u16,
        http_0_3: u16,
        grpc: &'static str,
        reason: &'static str,
    ) -> Codes {
        Codes { rpc, http, http_0_3, grpc, reason, transport: false }
    }
    const fn http(rpc: i16, http: u16, grpc: &'static str, reason: &'static str) -> Codes {
        Codes { rpc, http, http_0_3: http, grpc, reason, transport: true }
    }
    match kind {
        K::Parse => a2a(-32700, 400, 400, ARGUMENT, "PARSE_ERROR"),
        K::InvalidRequest => a2a(-32600, 400, 400, ARGUMENT, "INVALID_REQUEST"),
        K::MethodNotFound => a2a(-32601, 404, 404, "UNIMPLEMENTED", "METHOD_NOT_FOUND"),
        K::InvalidParams => a2a(-32602, 400, 422, ARGUMENT, "INVALID_PARAMS"),
        K::Internal => a2a(-32603, 500, 500, "INTERNAL", "INTERNAL_ERROR"),
        K::TaskNotFound => a2a(-32001, 404, 404, "NOT_FOUND", "TASK_NOT_FOUND"),
        K::TaskNotCancelable => a2a(-32002, 400, 409, PRECONDITION, "TASK_NOT_CANCELABLE"),
        K::PushNotSupported => {
            a2a(-32003, 400, 501, PRECONDITION, "PUSH_NOTIFICATION_NOT_SUPPORTED")
        }
        K::UnsupportedOperation => a2a(-32004, 400, 501, PRECONDITION, "UNSUPPORTED_OPERATION"),
        K::ContentTypeNotSupported => a2a(-32005, 400, 415, ARGUMENT, "CONTENT_TYPE_NOT_SUPPORTED"),
        K::InvalidAgentResponse => a2a(-32006, 500, 502, "INTERNAL", "INVALID_AGENT_RESPONSE"),
        K::ExtendedCardNotConfigured => {
            a2a(-32007, 400, 404, PRECONDITION, "EXTENDED_AGENT_CARD_NOT_CONFIGURED")
        }
        K::ExtensionRequired => a2a(-32008, 400, 400, PRECONDITION, "EXTENSION_SUPPORT_REQUIRED"),
        K::VersionNotSupported => a2a(-32009, 400, 400, PRECONDITION, "VERSION_NOT_SUPPORTED"),
        K::BadHttp => http(-32600, 400, ARGUMENT, "INVALID_REQUEST"),
        K::Unauthenticated => http(-32000, 401, "UNAUTHENTICATED", "UNAUTHENTICATED"),
        K::Forbidden => http(-32000, 403, "PERMISSION_DENIED", "PERMISSION_DENIED"),
        K::NoRoute => http(-32601, 404, "NOT_FOUND", "ROUTE_NOT_FOUND"),
        K::WrongHttpMethod => http(-32600, 405, "UNIMPLEMENTED", "HTTP_METHOD_NOT_ALLOWED"),
        K::Timeout => http(-32600, 408, "DEADLINE_EXCEEDED", "REQUEST_TIMEOUT"),
        K::TooLarge => http(-32600, 413, "RESOURCE_EXHAUSTED", "REQUEST_TOO_LARGE"),
        K::NotJson => http(-32005, 415, ARGUMENT, "CONTENT_TYPE_NOT_SUPPORTED"),
        K::RateLimited => http(-32000, 429, "RESOURCE_EXHAUSTED", "RATE_LIMITED"),
        K::Busy => http(-32603, 503, "UNAVAILABLE", "BUSY"),
    }
}

/// The errors of A2A over MQTT. A2A has other meanings for their numbers, so the name tells which is meant.
pub(super) const fn profile_error(kind: ErrorKind) -> Option<(i16, &'static str)> {
    match kind {
        ErrorKind::Timeout => Some((-32003, "request_expired")),
        ErrorKind::Busy | ErrorKind::RateLimited => Some((-32004, "responder_unavailable")),
        ErrorKind::BadHttp => Some((-32005, "transport_protocol_error")),
        _ => None,
    }
}

impl Refusal {
    pub(crate) const fn new(mut framing: Framing, error: Error) -> Self {
        // The 0.3 SDK reads a streaming call's error only from an event.
        framing.stream &=
            matches!(framing.dialect, Dialect::Rpc03) && !codes(error.kind()).transport;
        Self { framing, error }
    }

    /// Refuses a request that was never routed, so has no version or binding.
    pub const fn unrouted(error: Error) -> Self {
        let mut framing = Framing::new(Dialect::V1, false, JSON);
        framing.settled = false;
        Self { framing, error }
    }

    /// The same request, refused for another reason.
    pub fn instead(&self, error: Error) -> Self {
        Self::new(self.framing.clone(), error)
    }

    /// Why the request is refused.
    pub const fn error(&self) -> &Error {
        &self.error
    }

    /// The status and headers.
    pub fn head(&self) -> ResponseHead {
        let codes = codes(self.error.kind());
        let mut head = self.framing.head();
        head.status = match self.framing.dialect {
            _ if self.framing.is_rpc && !codes.transport => 200,
            Dialect::V1 => codes.http,
            Dialect::Rpc03 | Dialect::Rest03 => codes.http_0_3,
        };
        head.extra = match self.error.kind() {
            ErrorKind::Unauthenticated => Extra::One("www-authenticate", "Bearer"),
            ErrorKind::WrongHttpMethod => Extra::One("allow", self.error.message()),
            ErrorKind::Busy | ErrorKind::RateLimited => Extra::One("retry-after", "1"),
            _ => head.extra,
        };
        head
    }

    /// Writes the body.
    pub fn write(&self, out: Out<'_>) {
        self.write_saying(&self.error, self.error.path().map(|it| it as &dyn Display), out);
    }

    /// Writes the body with other words than the error's, which can hold nothing of a request.
    #[doc(hidden)]
    pub fn write_saying(&self, words: &dyn Display, field: Option<&dyn Display>, out: Out<'_>) {
        let is_rpc = self.framing.is_rpc;
        let is_1_0 = self.framing.dialect == Dialect::V1 || self.framing.carrier.is_grpc();
        let mut codes = codes(self.error.kind());
        let of_profile =
            profile_error(self.error.kind()).filter(|_| self.framing.carrier.is_mqtt());
        codes.rpc = of_profile.map_or(codes.rpc, |(code, _)| code);
        if is_rpc {
            self.framing.open_as("error", out);
        } else if is_1_0 {
            out(br#"{"error":"#);
        }
        Writer::new(out).object(|error| {
            if is_1_0 && !is_rpc {
                error.key("code").number(codes.http.into());
                error.member("status", codes.grpc);
            } else {
                error.key("code").number(codes.rpc.into());
            }
            error.key("message").display(words);
            if let Some((_, name)) = of_profile {
                error.key("data").object(|data| data.member("a2a_error", name));
            } else if is_1_0 {
                error
                    .key(if is_rpc { "data" } else { "details" })
                    .array(|list| Self::details(&codes, words, field, list));
            }
        });
        if is_rpc {
            self.framing.close(out);
        } else if is_1_0 {
            out(b"}");
        }
    }

    fn details(
        codes: &Codes,
        words: &dyn Display,
        field: Option<&dyn Display>,
        list: &mut Writer<'_>,
    ) {
        list.object(|info| {
            info.member("@type", "type.googleapis.com/google.rpc.ErrorInfo");
            info.member("reason", codes.reason);
            info.member("domain", "a2a-protocol.org");
        });
        let Some(field) = field else { return };
        list.object(|bad_request| {
            bad_request.member("@type", "type.googleapis.com/google.rpc.BadRequest");
            bad_request.key("fieldViolations").array(|violations| {
                violations.object(|violation| {
                    violation.key("field").display(field);
                    violation.key("description").display(words);
                });
            });
        });
    }
}
