//! The guard on a node that has no callers: neither a web page nor a proxy may drive it.

use a2a_mote_core::model::{Error, ErrorKind};
use hyper::HeaderMap;
use hyper::header::HOST;
use hyper::http::uri::Authority;

use crate::net::is_loopback_host;

/// `own` is the listener's address, which is the host that most clients ask for.
pub(super) fn check(headers: &HeaderMap, own: &str) -> Result<(), Error> {
    let refuse = |message| Err(Error::new(ErrorKind::Forbidden, message));
    let is_local = |host: &[u8]| {
        host == own.as_bytes()
            || Authority::try_from(host).is_ok_and(|host| is_loopback_host(host.host()))
    };
    let is_same_origin = |origin: &[u8]| {
        headers
            .get(HOST)
            .is_some_and(|host| origin.strip_prefix(b"http://") == Some(host.as_bytes()))
    };
    for (name, value) in headers {
        match name.as_str() {
            "host" if !is_local(value.as_bytes()) => {
                return refuse(
                    "this node has no callers, so it answers only to localhost; configure a caller",
                );
            }
            "origin" if !is_same_origin(value.as_bytes()) => {
                return refuse(
                    "this node has no callers, so it refuses web pages; configure a caller",
                );
            }
            name if matches!(name, "forwarded" | "via" | "x-real-ip")
                || name.starts_with("x-forwarded-") =>
            {
                return refuse(
                    "this node has no callers, so it refuses forwarded requests; configure a caller",
                );
            }
            _ => {}
        }
    }
    Ok(())
}
