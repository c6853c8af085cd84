//! HTTP/2, and gRPC over it.
//!
//! | File | Job |
//! |---|---|
//! | `connection`, `socket` | One connection: its limits, its pings and its end |
//! | `places` | What a stream must hold to go on, and its charge on the ceiling |
//! | `stream`, `upload`, `outflow` | One request, its body and its response |
//! | `grpc/` | A call's way to the hub's door, translated there and back |

mod connection;
mod grpc;
mod outflow;
mod places;
mod socket;
mod stream;
mod upload;

pub(super) use connection::serve;
pub(super) use places::{Places, charge};
pub(super) use upload::Upload;
