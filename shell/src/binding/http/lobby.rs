//! A connection's time without a seat: before its first head, and after its last reply.

use std::io;
use std::time::Duration;

use rustix::net::{RecvFlags, recv};
use tokio::io::Interest;
use tokio::net::TcpStream;

use super::connection::HYPER_BUFFER;

/// How long the rest of a refused body is read and dropped. Closing on unread bytes would reset
/// the connection, and the client might never see why it was refused.
const LINGER: Duration = Duration::from_secs(10);

/// As many as hyper takes.
pub(super) const MAX_HEADERS: usize = 100;
const TLS_HANDSHAKE: u8 = 22;
/// As much of HTTP/2's preface as shows that it is no request in HTTP/1.
const PREFACE: &[u8] = b"PRI * HTTP/2";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Opening {
    Http2,
    Other,
}

/// Waits until the kernel holds all that the server must read first. Fails if nothing will come.
pub(super) async fn first_head(socket: &TcpStream, is_tls: bool) -> io::Result<Opening> {
    loop {
        let has_ended = socket.ready(Interest::READABLE).await?.is_read_closed();
        let look = || {
            let mut bytes = [0; HYPER_BUFFER];
            match recv(socket, &mut bytes, RecvFlags::PEEK)?.0 {
                0 => Err(io::ErrorKind::UnexpectedEof.into()),
                len if has_ended || len == bytes.len() || is_enough(&bytes[..len], is_tls) => {
                    Ok(if bytes.starts_with(PREFACE) { Opening::Http2 } else { Opening::Other })
                }
                // So tokio waits for more.
                _ => Err(io::ErrorKind::WouldBlock.into()),
            }
        };
        match socket.try_io(Interest::READABLE, look) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            outcome => return outcome,
        }
    }
}

/// Enough to answer, or to refuse.
fn is_enough(bytes: &[u8], is_tls: bool) -> bool {
    match *bytes {
        [TLS_HANDSHAKE, _, _, high, low, ref record @ ..] if is_tls => {
            record.len() >= u16::from_be_bytes([high, low]).into()
        }
        [first, ..] if is_tls => first != TLS_HANDSHAKE,
        _ => {
            let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
            httparse::Request::new(&mut headers).parse(bytes) != Ok(httparse::Status::Partial)
        }
    }
}

pub(super) async fn linger(socket: &TcpStream) {
    let drain = async {
        while socket.readable().await.is_ok() {
            // Read apart, so that the bytes are no part of this future.
            let read = socket.try_read(&mut [0; HYPER_BUFFER]);
            match read {
                Ok(1..) => tokio::task::coop::consume_budget().await,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                _ => return,
            }
        }
    };
    let _ = tokio::time::timeout(LINGER, drain).await;
}
