//! gRPC and HTTP/2. The official SDKs' side of it is in `tests/interop`.

mod calls;
mod channel;
mod client;
mod floods;
mod http2;

use crate::harness::Mote;

fn serving(more: &str) -> Mote {
    Mote::configured(&format!("server.grpc = true\n{more}"))
}

fn echoing() -> Mote {
    serving("agents.a.echo = true")
}
