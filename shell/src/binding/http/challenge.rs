//! How a client learns where to get a token: `WWW-Authenticate`, and RFC 9728's metadata.

use a2a_mote_core::model::ErrorKind;
use hyper::StatusCode;
use hyper::header::WWW_AUTHENTICATE;
use hyper::http::uri::Authority;

use super::response::{Response, document};
use super::service::Exchange;
use crate::hub::Document;

pub(super) const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";
/// A longer path is not repeated.
const MAX_PATH: usize = 512;

impl Exchange<'_> {
    /// The metadata, if that is what is asked for. Its path ends with the resource's own.
    pub(super) fn resource_metadata(&self) -> Option<Response> {
        let issuers = Some(&self.visitor.directory.issuers).filter(|it| !it.is_empty())?;
        let path = self.parts.uri.path().strip_prefix(METADATA_PATH).filter(|it| is_plain(it))?;
        let resource = self.base_url() + if path == "/" { "" } else { path };
        Some(document(Document::json(200, issuers.resource_metadata(&resource))))
    }

    /// Has a refusal of credentials say why, as RFC 6750 words it, and lead to the metadata.
    pub(super) fn challenge(&self, response: &mut Response) {
        if self.visitor.directory.issuers.is_empty() {
            return;
        }
        let fault = self.visitor.token_fault().map(|error| error.kind());
        let error = match response.status() {
            StatusCode::UNAUTHORIZED if self.head.credentials().bearer.is_none() => "",
            StatusCode::UNAUTHORIZED => r#"error="invalid_token", "#,
            StatusCode::FORBIDDEN if fault == Some(ErrorKind::Forbidden) => {
                r#"error="insufficient_scope", "#
            }
            _ => return,
        };
        let path = Some(self.parts.uri.path()).filter(|&path| path != "/" && is_plain(path));
        let url = format!("{}{METADATA_PATH}{}", self.base_url(), path.unwrap_or_default());
        if let Ok(value) = format!(r#"Bearer {error}resource_metadata="{url}""#).try_into() {
            response.headers_mut().insert(WWW_AUTHENTICATE, value);
        }
    }

    fn base_url(&self) -> String {
        self.server.front.base_url(self.host().as_ref().map(Authority::as_str))
    }
}

/// Whether it is a path or nothing, and can stand between a header's quotes.
fn is_plain(path: &str) -> bool {
    path.len() <= MAX_PATH
        && path.bytes().next().is_none_or(|first| first == b'/')
        && path.bytes().all(|byte| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\'))
}
