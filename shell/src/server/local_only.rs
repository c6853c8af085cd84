//! The guard on a node that has no callers: neither a web page nor a proxy may drive it.

use std::net::IpAddr;

use a2a_mote_core::model::{Error, ErrorKind};
use hyper::HeaderMap;
use hyper::header::{HOST, ORIGIN};
use hyper::http::uri::Authority;

pub(super) fn check(headers: &HeaderMap) -> Result<(), Error> {
    let refuse = |message| Err(Error::new(ErrorKind::Forbidden, message));
    let mut host = None;
    for (name, value) in headers {
        if name == HOST {
            host = Some(value.as_bytes());
            if !Authority::try_from(value.as_bytes())
                .is_ok_and(|authority| is_loopback_host(authority.host()))
            {
                return refuse(
                    "this node has no callers, so it answers only to localhost; configure a caller",
                );
            }
        } else if matches!(name.as_str(), "forwarded" | "via" | "x-real-ip")
            || name.as_str().starts_with("x-forwarded-")
        {
            return refuse(
                "this node has no callers, so it refuses forwarded requests; configure a caller",
            );
        }
    }
    let is_own = |origin: &[u8]| host.is_some() && origin.strip_prefix(b"http://") == host;
    if headers.get_all(ORIGIN).iter().all(|origin| is_own(origin.as_bytes())) {
        return Ok(());
    }
    refuse("this node has no callers, so it refuses requests from web pages; configure a caller")
}

/// `host` is as a URL has it, so IPv6 is in brackets.
pub(super) fn is_loopback_host(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    address.map_or(host.eq_ignore_ascii_case("localhost"), |address| {
        address.to_canonical().is_loopback()
    })
}
