//! Where a task's updates are to be pushed.

use core::fmt;

use super::input::{Fields, text};
use super::{Body, Emit, Field};
use crate::json::Text;

/// A push notification config.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Webhook<'a> {
    /// Its id within the task. Left out, it is the task's own id.
    pub id: Option<Text<'a>>,
    /// Where updates are posted.
    pub url: Text<'a>,
    /// Sent with each, as `X-A2A-Notification-Token`.
    pub token: Option<Text<'a>>,
    /// The scheme of the `Authorization` header sent with each, such as `Bearer`.
    pub scheme: Option<Text<'a>>,
    /// The rest of that header.
    pub credentials: Option<Text<'a>>,
}

impl<'a> Webhook<'a> {
    /// A webhook that needs no credentials.
    pub const fn new(url: &'a str) -> Self {
        Self { id: None, url: Text::new(url), token: None, scheme: None, credentials: None }
    }

    /// Views what [`Node::open_delivery`](crate::node::Node::open_delivery) wrote.
    pub fn from_copy(copy: &'a [u8]) -> Self {
        let find = |wanted| {
            Fields(copy).find(|&(field, _)| field == wanted).and_then(|(_, body)| text(body))
        };
        Self {
            id: find(Field::HookId),
            url: find(Field::HookUrl).unwrap_or_default(),
            token: find(Field::HookToken),
            scheme: find(Field::HookScheme),
            credentials: find(Field::HookCredentials),
        }
    }

    /// The headers that each post carries, by their names in lower case.
    pub fn headers(&self, mut header: impl FnMut(&'static str, fmt::Arguments<'_>)) {
        if let Some(token) = self.token {
            header("x-a2a-notification-token", format_args!("{token}"));
        }
        if let Some((scheme, credentials)) = self.scheme.zip(self.credentials) {
            header("authorization", format_args!("{scheme} {credentials}"));
        }
    }

    pub(crate) fn fields(&self, emit: Emit<'_>) {
        match self.id {
            Some(id) => emit(Field::HookId, Body::Id(id)),
            None => Field::HookWithoutId.mark(emit),
        }
        emit(Field::HookUrl, Body::Text(self.url));
        Field::HookToken.text(self.token, emit);
        if self.scheme.is_some() {
            Field::HookScheme.text(self.scheme, emit);
            Field::HookCredentials.text(self.credentials, emit);
            Field::End.mark(emit);
        }
    }
}

// Its URL, token and credentials may all be secrets.
impl fmt::Debug for Webhook<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Webhook").field("id", &self.id).finish_non_exhaustive()
    }
}
