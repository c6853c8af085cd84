//! A part's `POST` route: the guards that every call has, and then the part's answer.

use a2a_mote_core::model::{CallerId, Error, ErrorKind};
use a2a_mote_core::wire::{Refusal, Site};
use hyper::Method;
use hyper::header::{CONTENT_TYPE, ORIGIN};

use super::body::{self, Inflow};
use super::entry::Entry;
use super::response::{Response, deny, document};
use super::service::Exchange;
use crate::base::{BoxFuture, Buffer};
use crate::hub::{Admission, Denied, Hub, Payload, Post, RunningPart, Upload};

const ONLY_POST: Error = Error::new(ErrorKind::WrongHttpMethod, "POST");
const UNKNOWN: Error = Error::new(
    ErrorKind::Unauthenticated,
    "valid credentials are required; such as the header Authorization: Bearer TOKEN",
);
const FROM_A_PAGE: Error = Error::new(
    ErrorKind::Forbidden,
    "a web page may post here only with a token or an API key, or as application/json",
);

impl Exchange<'_> {
    pub(super) async fn post(&self, part: &dyn RunningPart, name: &str, body: Inflow) -> Response {
        let hub = &self.server.hub;
        let answer = async {
            let caller = self.poster()?;
            self.entry.note_caller(caller);
            let body = Box::new(Unread { body, hub, entry: self.entry });
            let payload =
                Payload { media_type: self.media_type(), trace: self.traceparent(), body };
            part.post(hub, Post { name, poster: self.visitor.principal(caller), payload }).await
        };
        match answer.await {
            Ok(answer) => document(answer),
            Err(Denied { error, retry_after }) => deny(&Refusal::unrouted(error), retry_after),
        }
    }

    fn poster(&self) -> Result<CallerId, Denied> {
        let credentials = self.head.credentials();
        self.visitor.check_lockout(credentials)?;
        if self.parts.method != Method::POST {
            return Err(ONLY_POST.into());
        }
        if self.may_be_a_form() {
            return Err(FROM_A_PAGE.into());
        }
        self.visitor.authenticate(credentials).ok_or_else(|| {
            self.visitor.note_refusal(credentials);
            self.visitor.explain(UNKNOWN).into()
        })
    }

    /// Any page can make a browser post a form, anonymously or with its client certificate. Other
    /// calls keep those out by taking only JSON; here it is the `Origin` that gives them away.
    fn may_be_a_form(&self) -> bool {
        let essence = self.media_type().split(';').next().unwrap_or_default().trim();
        self.parts.headers.get(ORIGIN).is_some_and(|origin| !self.server.front.origins.has(origin))
            && !self.head.has_credentials()
            && !essence.eq_ignore_ascii_case("application/json")
    }

    fn media_type(&self) -> &str {
        self.parts.headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok()).unwrap_or_default()
    }
}

struct Unread<'a> {
    body: Inflow,
    hub: &'a Hub,
    entry: &'a Entry,
}

impl Upload for Unread<'_> {
    fn receive<'a>(
        self: Box<Self>,
        admission: &'a Admission<'a>,
    ) -> BoxFuture<'a, Result<Buffer, Error>>
    where
        Self: 'a,
    {
        Box::pin(async move {
            admission.call.check_length(self.body.declared_len().unwrap_or(0))?;
            body::receive(self.body, admission, self.hub, self.entry).await
        })
    }
}
