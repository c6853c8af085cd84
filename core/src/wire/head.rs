//! The parts of an HTTP request's head that the protocol cares about.

use subtle::ConstantTimeEq;

use super::Version;

pub(super) const API_KEY_HEADER: &str = "X-API-Key";
const MAX_EXTENSION_HEADERS: usize = 4;

/// A request's method, target and headers, borrowed from whichever HTTP server read them.
#[derive(Clone, Copy, Default)]
pub struct Head<'h> {
    pub(super) method: &'h str,
    pub(super) path: &'h str,
    pub(super) query: &'h str,
    version: Option<&'h [u8]>,
    pub(super) content_type: Option<&'h [u8]>,
    pub(super) content_length: Option<&'h [u8]>,
    if_none_match: Option<&'h [u8]>,
    /// Each header is a list, and there may be several.
    extensions: [&'h [u8]; MAX_EXTENSION_HEADERS],
    pub(super) credentials: Credentials<'h>,
}

impl<'h> Head<'h> {
    /// `target` is the path and query.
    pub fn new(method: &'h str, target: &'h str) -> Self {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        Self { method, path, query, ..Self::default() }
    }

    /// Notes one header. Pass them all: those that do not matter are ignored.
    pub fn header(&mut self, name: &str, value: &'h [u8]) {
        let is = |wanted: &str| name.eq_ignore_ascii_case(wanted);
        if is("a2a-version") {
            self.version = Some(value);
        } else if is("content-type") {
            self.content_type = value.split(|&byte| byte == b';').next().map(<[u8]>::trim_ascii);
        } else if is("content-length") {
            self.content_length = Some(value);
        } else if is("if-none-match") {
            self.if_none_match = Some(value);
        } else if is(Version::V1_0.extensions_header()) || is(Version::V0_3.extensions_header()) {
            self.extensions.rotate_right(1);
            self.extensions[0] = value;
        } else if is(API_KEY_HEADER) {
            self.credentials.api_key = Some(Credential(value.trim_ascii()));
        } else if is("authorization")
            && let Some((scheme, token)) = value.split_at_checked("bearer ".len())
            && scheme.eq_ignore_ascii_case(b"bearer ")
        {
            self.credentials.bearer = Some(Credential(token.trim_ascii()));
        }
    }

    /// Whether the request names this extension.
    pub fn asks_for(&self, uri: &str) -> bool {
        let mut named = self.extensions.iter().flat_map(|list| list.split(|&byte| byte == b','));
        named.any(|named| named.trim_ascii() == uri.as_bytes())
    }

    /// What the request presents.
    pub const fn credentials(&self) -> Credentials<'h> {
        self.credentials
    }

    /// Whether the request presents a secret, right or wrong.
    pub const fn has_credentials(&self) -> bool {
        self.credentials.bearer.is_some() || self.credentials.api_key.is_some()
    }

    /// Whether the client already holds the document with this entity tag.
    pub fn has_cached(&self, etag: &str) -> bool {
        let opaque = |tag: &'_ [u8]| tag.iter().position(|&byte| byte == b'"').unwrap_or(0);
        let ours = &etag.as_bytes()[opaque(etag.as_bytes())..];
        let mut tags = self
            .if_none_match
            .unwrap_or_default()
            .split(|&byte| byte == b',')
            .map(<[u8]>::trim_ascii);
        tags.any(|tag| tag == b"*" || &tag[opaque(tag)..] == ours)
    }

    /// The version as the request names it: in the header, else in the query.
    pub(super) fn version(&self) -> Option<&'h [u8]> {
        let in_query =
            || query_pairs(self.query).find(|(key, _)| key.eq_ignore_ascii_case("a2a-version"));
        self.version.or_else(|| in_query().map(|(_, value)| value.as_bytes()))
    }

    pub(super) fn is_type(&self, media_type: &str) -> bool {
        let wanted = media_type.as_bytes();
        self.content_type.is_some_and(|sent| sent == wanted || sent.eq_ignore_ascii_case(wanted))
    }
}

pub(super) fn query_pairs(query: &str) -> impl Iterator<Item = (&str, &str)> {
    query.split('&').filter_map(|pair| pair.split_once('='))
}

/// What a request presents.
#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub struct Credentials<'h> {
    /// From `Authorization: Bearer`.
    pub bearer: Option<Credential<'h>>,
    /// From `X-API-Key`.
    pub api_key: Option<Credential<'h>>,
}

/// A secret that a caller presented. It can be compared, and not read or printed.
#[derive(Clone, Copy)]
pub struct Credential<'h>(&'h [u8]);

/// For a host that must know a wrong secret again. Give it a keyed hasher.
impl core::hash::Hash for Credential<'_> {
    fn hash<H: core::hash::Hasher>(&self, hasher: &mut H) {
        self.0.hash(hasher);
    }
}

impl<'h> Credential<'h> {
    /// For a host that must read a signed token to check it.
    #[doc(hidden)]
    pub const fn expose(self) -> &'h [u8] {
        self.0
    }

    /// Which of `tokens` it is. All are compared, in a time that depends only on their lengths.
    /// An empty one matches nothing.
    pub fn position<'t>(&self, tokens: impl IntoIterator<Item = &'t str>) -> Option<usize> {
        let matches = tokens
            .into_iter()
            .map(|token| !token.is_empty() && bool::from(self.0.ct_eq(token.as_bytes())));
        matches
            .enumerate()
            .fold(None, |found, (number, matched)| if matched { Some(number) } else { found })
    }
}
