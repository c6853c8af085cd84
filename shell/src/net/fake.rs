//! A network made of pipes, so that a simulation can call out in paused time, and reach nothing real.

use std::cell::RefCell;
use std::net::{IpAddr, Ipv4Addr};
use std::rc::Rc;

use tokio::io::{DuplexStream, duplex};

use super::NetError;
use crate::base::Origin;

const SOCKET: usize = 4096;
/// Where every host is said to be.
pub(super) const ADDRESS: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

/// Is given a host's name, and its end of a connection. Returns whether it takes it.
type Hosts = Rc<dyn Fn(&str, DuplexStream) -> bool>;

thread_local! {
    static HOSTS: RefCell<Option<Hosts>> = const { RefCell::new(None) };
}

/// Has `hosts` take every connection that this thread opens.
pub(crate) fn install(hosts: impl Fn(&str, DuplexStream) -> bool + 'static) {
    HOSTS.set(Some(Rc::new(hosts)));
}

pub(super) fn dial(origin: &Origin) -> Option<Result<DuplexStream, NetError>> {
    let (hosts, (ours, theirs)) = (HOSTS.with_borrow(Clone::clone)?, duplex(SOCKET));
    let refused = || NetError::Unreachable(format!("cannot connect to {origin}"));
    Some(hosts(&origin.host, theirs).then_some(ours).ok_or_else(refused))
}
