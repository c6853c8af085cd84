//! The parts of an HTTP request's head that the protocol cares about.

use subtle::ConstantTimeEq;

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
    pub(super) credential: Option<Credential<'h>>,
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
        } else if is("authorization")
            && let Some((scheme, token)) = value.split_at_checked("bearer ".len())
            && scheme.eq_ignore_ascii_case(b"bearer ")
        {
            self.credential = Some(Credential(token.trim_ascii()));
        }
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
        self.content_type.is_some_and(|sent| sent.eq_ignore_ascii_case(media_type.as_bytes()))
    }
}

pub(super) fn query_pairs(query: &str) -> impl Iterator<Item = (&str, &str)> {
    query.split('&').filter_map(|pair| pair.split_once('='))
}

/// A secret that a caller presented. It can be compared, and not read or printed.
#[derive(Clone, Copy)]
pub struct Credential<'h>(&'h [u8]);

impl Credential<'_> {
    /// Which of `tokens` it is. All are compared, in a time that depends only on their lengths.
    pub fn position<'t>(&self, tokens: impl IntoIterator<Item = &'t str>) -> Option<usize> {
        let matches = tokens.into_iter().map(|token| bool::from(self.0.ct_eq(token.as_bytes())));
        matches
            .enumerate()
            .fold(None, |found, (number, matched)| if matched { Some(number) } else { found })
    }
}
