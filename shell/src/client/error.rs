//! Why a call failed.

use std::fmt;
use std::time::Duration;

use a2a_mote_core::model::{Error, ErrorKind};
use a2a_mote_core::wire::client::RemoteError;

use crate::base::{Printable, Secret, SetupError};
use crate::net::NetError;

/// How much of a remote's own words an error keeps.
pub(super) const MAX_QUOTED: usize = 500;

/// A failed call. It keeps the remote's A2A error or HTTP status, and its text is safe to print.
#[derive(Debug)]
pub struct CallError {
    pub(crate) cause: Cause,
    message: String,
    pub(crate) hint: Option<String>,
    pub(crate) code: Option<i64>,
    status: Option<u16>,
    pub(crate) retry_after: Option<Duration>,
    /// It was a kept connection that broke.
    pub(super) has_lapsed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// One of A2A's errors.
    Remote(ErrorKind),
    /// Any other refusal by the server.
    Http,
    Usage,
    CardNotFound,
    CardInvalid,
    /// Our own rules forbid the address.
    Forbidden,
    Unreachable,
    /// The request may have arrived.
    Broken,
    /// Likewise, but the connection only went quiet.
    Silent,
    /// A stream that ended, in good order, with nothing in it.
    NoEvents,
    CredentialsMissing,
    CredentialsRejected,
    Timeout,
    /// A reply that passes our own limit.
    TooLarge,
    Local,
    /// Whoever was reading our output has closed it.
    OutputClosed,
}

impl CallError {
    pub(crate) fn new(cause: Cause, message: impl fmt::Display) -> Self {
        Self {
            cause,
            message: Printable(message).to_string(),
            hint: None,
            code: None,
            status: None,
            retry_after: None,
            has_lapsed: false,
        }
    }

    pub(crate) fn with_hint(self, hint: impl fmt::Display) -> Self {
        Self { hint: Some(Printable(hint).to_string()), ..self }
    }

    /// Begins its message with what was being done.
    pub(crate) fn after(self, start: impl fmt::Display) -> Self {
        Self { message: format!("{}: {}", Printable(start), self.message), ..self }
    }

    /// For one that may quote the remote.
    pub(super) fn hiding(self, secrets: impl Iterator<Item = Secret>) -> Self {
        let telling = secrets.filter(Secret::is_telling);
        Self { message: telling.fold(self.message, |text, it| it.hide_in(text)), ..self }
    }

    pub(super) fn with_status(self, status: u16) -> Self {
        Self { status: Some(status), ..self }
    }

    pub(crate) fn with_retry_after(self, retry_after: Option<Duration>) -> Self {
        Self { retry_after, ..self }
    }

    pub(super) fn remote(status: u16, error: &RemoteError<'_>) -> Self {
        Self::remote_as(&format_args!("HTTP {status}"), status, error)
    }

    /// `name` is the status as its binding has it.
    pub(super) fn remote_as(name: &dyn fmt::Display, status: u16, error: &RemoteError<'_>) -> Self {
        let said = error.message.map(|message| {
            let mut chars = message.chars();
            let start = String::from_iter(chars.by_ref().take(MAX_QUOTED));
            start + chars.next().map_or("", |_| "…")
        });
        let by_http = matches!(status, 401 | 403 | 408 | 413 | 429 | 502..=504)
            && error.kind != Some(ErrorKind::InvalidAgentResponse);
        let (cause, message) = match (error.kind.filter(|_| !by_http), said) {
            (Some(kind), said) => {
                (Cause::Remote(kind), said.unwrap_or_else(|| format!("{kind:?}")))
            }
            (None, None) if status < 300 => {
                (Cause::Remote(ErrorKind::InvalidAgentResponse), "the reply is not A2A".to_owned())
            }
            (None, Some(said)) if status < 300 => (Cause::Http, said),
            (None, None) => (Cause::Http, format!("the agent answered {name}")),
            (None, Some(said)) => (Cause::Http, format!("the agent answered {name}: {said}")),
        };
        Self { code: error.code, status: Some(status), ..Self::new(cause, message) }
    }

    /// A refusal by this very node.
    pub(crate) fn refused(error: Error) -> Self {
        Self::new(Cause::Remote(error.kind()), error)
    }

    /// A reply that is JSON but not what the operation returns.
    pub(crate) fn invalid(error: impl fmt::Display) -> Self {
        Self::new(
            Cause::Remote(ErrorKind::InvalidAgentResponse),
            format_args!("the agent's reply is not valid: {error}"),
        )
    }

    pub(super) fn too_large(limit: usize) -> Self {
        Self::new(
            Cause::TooLarge,
            format_args!("the reply is larger than the limit of {limit} bytes"),
        )
    }

    /// A reply that there is no room for.
    pub(crate) fn unheld(error: Error, limit: usize) -> Self {
        if error.kind() == ErrorKind::TooLarge {
            return Self::too_large(limit);
        }
        Self::new(Cause::Local, format_args!("the reply cannot be held: {error}"))
    }

    /// Which of A2A's errors the remote gave, if it gave one.
    pub fn kind(&self) -> Option<ErrorKind> {
        if let Cause::Remote(kind) = self.cause { Some(kind) } else { None }
    }

    /// The HTTP status of the remote's refusal, if it refused.
    pub fn status(&self) -> Option<u16> {
        self.status
    }

    /// Whether the agent was reached, but took too long. The request may have been acted on.
    pub fn is_timeout(&self) -> bool {
        matches!(self.cause, Cause::Timeout | Cause::Silent)
    }

    /// Whether no connection could be made: the name has no address, or nothing answers there.
    pub fn is_unreachable(&self) -> bool {
        self.cause == Cause::Unreachable
    }

    pub(crate) fn message(&self) -> &str {
        &self.message
    }

    pub(super) fn may_have_arrived(&self) -> bool {
        matches!(self.cause, Cause::Broken | Cause::Silent)
    }

    /// A send's last try must not hide that an `earlier` one may have been taken, or its sender
    /// would have it run twice. A gateway says so only in the words of its first refusal.
    pub(super) fn of_send(mut self, earlier: Option<Self>) -> Self {
        let earlier = earlier.filter(|_| self.is_temporary());
        if self.may_have_arrived() || earlier.as_ref().is_some_and(Self::may_have_arrived) {
            self.message.push_str("; the message may have arrived, and may yet run");
            if self.cause == Cause::Unreachable {
                self.cause = Cause::Broken;
            }
        } else if let Some(earlier) = earlier.filter(|it| it.message != self.message) {
            self.message = format!("{}; at first, {}", self.message, earlier.message);
        }
        self
    }

    /// Whether the same request might succeed soon.
    pub(super) fn is_temporary(&self) -> bool {
        matches!(self.cause, Cause::Broken | Cause::Silent | Cause::Unreachable)
            || (self.cause == Cause::Http && matches!(self.status, Some(429 | 502..=504)))
    }
}

impl From<NetError> for CallError {
    fn from(error: NetError) -> Self {
        let cause = match error {
            NetError::Refused(_) => Cause::Forbidden,
            NetError::Unreachable(_) => Cause::Unreachable,
            NetError::Broken(_) | NetError::Lapsed(_) => Cause::Broken,
            NetError::Silent(_) => Cause::Silent,
        };
        Self { has_lapsed: matches!(error, NetError::Lapsed(_)), ..Self::new(cause, error) }
    }
}

impl From<std::io::Error> for CallError {
    fn from(error: std::io::Error) -> Self {
        // A socket's errors come as `NetError`, so this pipe is stdout.
        let is_closed = error.kind() == std::io::ErrorKind::BrokenPipe;
        Self::new(if is_closed { Cause::OutputClosed } else { Cause::Local }, error)
    }
}

impl From<SetupError> for CallError {
    fn from(error: SetupError) -> Self {
        Self::new(Cause::Usage, error)
    }
}

/// One of our own limits.
impl From<Error> for CallError {
    fn from(error: Error) -> Self {
        Self::new(Cause::Local, error)
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}

impl std::error::Error for CallError {}
