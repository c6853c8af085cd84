//! Fetching a file that an agent has pointed to.

use hyper::HeaderMap;
use hyper::header::LOCATION;

use super::{CallError, Cause, Dialer, PATIENCE};
use crate::base::{Origin, Url};
use crate::net::{Outgoing, Response, Trust};

const MAX_REDIRECTS: usize = 5;

impl Dialer {
    pub(crate) async fn fetch_file(&self, url: &str) -> Result<Response, CallError> {
        let url: Url = url.parse().map_err(|why| CallError::new(Cause::Local, why))?;
        let fetch = || self.follow_to_file(url.clone());
        if self.gets_secrets(&url.origin) { self.signed_in(fetch).await } else { fetch().await }
    }

    /// Each address is checked as if the agent had named it.
    async fn follow_to_file(&self, mut url: Url) -> Result<Response, CallError> {
        for _ in 0..=MAX_REDIRECTS {
            let (trust, get) =
                (self.trust_in(&url, Trust::Learnt), Outgoing::get(HeaderMap::new()));
            let response = self.request(&url, trust, get, PATIENCE).await?;
            let bad = |why| CallError::new(Cause::Http, format_args!("a bad redirect: {why}"));
            match (response.status(), response.header(&LOCATION)) {
                (200, _) => return Ok(response),
                (301..=303 | 307 | 308, Some(location)) => url = url.join(location).map_err(bad)?,
                (status, _) => return Err(self.refusal_of_file(&url.origin, status)),
            }
        }
        let message = format_args!("it is behind more than {MAX_REDIRECTS} redirects");
        Err(CallError::new(Cause::Http, message))
    }

    fn refusal_of_file(&self, origin: &Origin, status: u16) -> CallError {
        let error = |cause| {
            CallError::new(cause, format_args!("{origin} answered HTTP {status}"))
                .with_status(status)
        };
        match status {
            401 | 403 if self.gets_secrets(origin) => error(Cause::CredentialsRejected),
            401 | 403 => error(Cause::CredentialsMissing)
                .with_hint("it was sent no credentials; they go only to the agent's own origin"),
            _ => error(Cause::Http),
        }
    }
}
