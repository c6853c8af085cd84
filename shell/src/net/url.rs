//! HTTP and HTTPS URLs.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use hyper::Uri;

use crate::printable::Printable;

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
    pub(super) authority: String,
    path: String,
    /// With its `?`, or empty.
    query: String,
}

impl FromStr for Url {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let uri: Uri = text.trim().parse().map_err(|error| format!("not a URL ({error})"))?;
        let (Some(scheme @ ("http" | "https")), Some(authority)) =
            (uri.scheme_str(), uri.authority())
        else {
            return Err("a URL must start with http:// or https://".to_owned());
        };
        if authority.as_str().contains('@') {
            return Err("a URL must not hold a user or password".to_owned());
        }
        let (tls, host) = (scheme == "https", authority.host());
        let port = match authority.as_str().strip_prefix(host) {
            Some("") if !host.is_empty() => Some(if tls { 443 } else { 80 }),
            _ => authority.port_u16().filter(|_| !host.is_empty()),
        };
        let origin = Origin {
            tls,
            host: canonical_host(host),
            port: port.ok_or("the URL's host or port is not valid")?,
        };
        let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        Ok(Self { origin, authority: authority.to_string(), path: uri.path().to_owned(), query })
    }
}

pub(super) fn canonical_host(host: &str) -> String {
    let host = host.trim_matches(['[', ']']);
    host.parse::<IpAddr>().map_or_else(|_| host.to_ascii_lowercase(), |address| address.to_string())
}

impl Url {
    pub(crate) fn path(&self) -> &str {
        &self.path
    }

    /// The path and query.
    pub(crate) fn target(&self) -> String {
        format!("{}{}", self.path, self.query)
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

    /// Resolves a reference that may be relative to this.
    pub(crate) fn join(&self, reference: &str) -> Result<Self, String> {
        let (scheme, authority) =
            (if self.origin.tls { "https:" } else { "http:" }, &self.authority);
        let folder = self.path.rsplit_once('/').map_or("", |(folder, _)| folder);
        let has_scheme =
            reference.split(['/', '?']).next().is_some_and(|first| first.contains(':'));
        match reference.as_bytes() {
            _ if has_scheme => reference.parse(),
            [b'/', b'/', ..] => format!("{scheme}{reference}").parse(),
            [b'/', ..] => format!("{scheme}//{authority}{reference}").parse(),
            _ => format!("{scheme}//{authority}{folder}/{reference}").parse(),
        }
    }
}
