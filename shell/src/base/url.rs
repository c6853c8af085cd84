//! HTTP and HTTPS URLs.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use hyper::Uri;
use oxiri::{Iri, IriRef};

use super::{Printable, SetupError};

/// A scheme, host and port.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub(crate) tls: bool,
    /// In lower case, without brackets.
    pub(crate) host: String,
    pub(crate) port: u16,
}

impl Origin {
    /// Whether both name one host and port. The names of loopback count as one.
    pub(crate) fn is_at(&self, host: &str, port: u16) -> bool {
        let plain = |host| if matches!(host, "127.0.0.1" | "::1") { "localhost" } else { host };
        self.port == port && plain(&self.host) == plain(host)
    }

    /// `0.0.0.0` or `::`, where a server listens but no client can go.
    pub(crate) fn is_unspecified(&self) -> bool {
        self.host.parse().is_ok_and(|address: IpAddr| address.is_unspecified())
    }

    /// As `outbound.allow` takes it.
    pub(crate) fn host_and_port(&self) -> String {
        if self.host.contains(':') {
            format!("[{}]:{}", self.host, self.port)
        } else {
            format!("{}:{}", self.host, self.port)
        }
    }
}

impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        self.tls == other.tls && self.is_at(&other.host, other.port)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}://{}",
            if self.tls { "https" } else { "http" },
            Printable(self.host_and_port())
        )
    }
}

/// It has no `Display`: a path or query may hold a secret, so messages show only the origin.
#[derive(Clone)]
pub(crate) struct Url {
    pub(crate) origin: Origin,
    /// The `Host` header.
    pub(crate) authority: String,
    path: String,
    /// With its `?`, or empty.
    query: String,
}

/// Why a text is no [`Url`]. It never quotes the text.
#[derive(Debug)]
pub(crate) struct BadUrl(&'static str);

const MALFORMED: BadUrl = BadUrl("not a URL; percent-encode any space or special character in it");

impl fmt::Display for BadUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl From<BadUrl> for SetupError {
    fn from(error: BadUrl) -> Self {
        Self::new(error)
    }
}

impl FromStr for Url {
    type Err = BadUrl;

    fn from_str(text: &str) -> Result<Self, BadUrl> {
        let uri: Uri = text.trim().parse().map_err(|_| MALFORMED)?;
        let (Some(scheme @ ("http" | "https")), Some(authority)) =
            (uri.scheme_str(), uri.authority())
        else {
            return Err(BadUrl("a URL must start with http:// or https://"));
        };
        if authority.as_str().contains('@') {
            return Err(BadUrl("a URL must not hold a user or password"));
        }
        let (tls, host) = (scheme == "https", authority.host());
        let port = match authority.as_str().strip_prefix(host) {
            Some("") if !host.is_empty() => Some(if tls { 443 } else { 80 }),
            _ => authority.port_u16().filter(|_| !host.is_empty()),
        };
        let origin = Origin {
            tls,
            host: canonical_host(host),
            port: port.ok_or(BadUrl("the URL's host or port is not valid"))?,
        };
        let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        Ok(Self { origin, authority: authority.to_string(), path: uri.path().to_owned(), query })
    }
}

pub(crate) fn canonical_host(host: &str) -> String {
    let host = host.trim_matches(['[', ']']);
    host.parse::<IpAddr>().map_or_else(|_| host.to_ascii_lowercase(), |address| address.to_string())
}

impl Url {
    pub(crate) fn path(&self) -> &str {
        &self.path
    }

    pub(crate) fn query(&self) -> &str {
        &self.query
    }

    /// The path and query.
    pub(crate) fn target(&self) -> String {
        format!("{}{}", self.path, self.query)
    }

    /// For a request, and never for a message.
    pub(crate) fn whole(&self) -> String {
        let scheme = if self.origin.tls { "https" } else { "http" };
        format!("{scheme}://{}{}", self.authority, self.target())
    }

    pub(crate) fn with_path(&self, path: String) -> Self {
        Self { path, ..self.clone() }
    }

    /// The same origin, with this path and no query.
    pub(crate) fn at(&self, path: String) -> Self {
        Self { path, query: String::new(), ..self.clone() }
    }

    /// Adds to the path, and to the query if `more` has one.
    pub(crate) fn extended(&self, more: &str) -> Self {
        let (path, query) = more.split_once('?').unwrap_or((more, ""));
        let mut url = self.clone();
        if !path.is_empty() {
            url.path = format!("{}{path}", self.path.trim_end_matches('/'));
        }
        if !query.is_empty() {
            url.query += if self.query.is_empty() { "?" } else { "&" };
            url.query += query;
        }
        url
    }

    /// Resolves a reference that may be relative to this, by RFC 3986.
    pub(crate) fn join(&self, reference: &str) -> Result<Self, BadUrl> {
        // Which characters a URL may hold is for the one parser above to say.
        let reference = IriRef::parse_unchecked(reference.trim());
        Iri::parse_unchecked(self.whole()).resolve_unchecked(&reference).as_str().parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_resolve_as_rfc_3986_says() {
        let base: Url = "http://a:81/x/y/q.json?old".parse().unwrap();
        for (reference, expected) in [
            ("?v=2", "http://a:81/x/y/q.json?v=2"),
            ("", "http://a:81/x/y/q.json?old"),
            ("#top", "http://a:81/x/y/q.json?old"),
            ("../card.json", "http://a:81/x/card.json"),
            ("../../../card.json", "http://a:81/card.json"),
            ("./a/./b/../c?x=../y", "http://a:81/x/y/a/c?x=../y"),
            ("..", "http://a:81/x/"),
            ("/./a/../b", "http://a:81/b"),
            ("a/b:c", "http://a:81/x/y/a/b:c"),
            ("rpc?keys[0]={é}", "http://a:81/x/y/rpc?keys[0]={é}"),
            ("//b/c/../d", "http://b:80/d"),
            ("HTTPS://b/c/../d", "https://b:443/d"),
        ] {
            let url = base.join(reference).unwrap();
            assert_eq!(format!("{}{}", url.origin, url.target()), expected, "{reference}");
        }
        for refused in ["file:///etc", "//me@b/", "//[", "a b", "http:"] {
            assert!(base.join(refused).is_err(), "{refused}");
        }
    }

    #[test]
    fn no_reference_panics_and_a_relative_one_keeps_the_origin() {
        const PIECES: [&str; 12] = ["/", "//", ".", "..", ":", "?", "#", "é", "a", "[", "%", "@"];
        let (base, mut random) =
            ("http://a/b/c?d".parse::<Url>().unwrap(), fastrand::Rng::with_seed(1));
        for _ in 0..20_000 {
            let reference: String =
                (0..random.usize(..7)).map(|_| PIECES[random.usize(..12)]).collect();
            let moved = base.join(&reference).is_ok_and(|url| url.origin != base.origin);
            assert!(!moved || reference.starts_with("//"), "{reference}");
        }
    }
}
