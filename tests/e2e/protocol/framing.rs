//! HTTP itself.

use crate::harness::{Endpoint, Request, assert_has, output, text};

fn echo(server: &Endpoint, words: &str) -> Request {
    server.sign(Request::rpc("SendMessage", &text(words)))
}

pub(super) fn chunked_requests(server: &Endpoint) {
    for size in [1, 26, 5000] {
        let response = server.request(echo(server, "in pieces").in_chunks(size));
        assert_eq!(output(&response.result()["task"]), "in pieces");
    }
}

pub(super) fn keep_alive_and_pipelining(server: &Endpoint) {
    let mut connection = server.connect();
    assert_eq!(
        connection.send(&server.sign(Request::new("POST /a2a", "oops"))).json()["error"]["code"],
        -32700
    );
    connection.write(&[echo(server, "one").bytes(), echo(server, "two").bytes()].concat());
    for words in ["one", "two"] {
        assert_eq!(output(&connection.response().result()["task"]), words);
    }
    connection.write(&Request::new("HEAD /.well-known/agent-card.json", "").bytes());
    assert_eq!(connection.head().status, 200);
    assert_eq!(connection.send(&echo(server, "last").with("Connection", "close")).status, 200);
    assert!(connection.is_closed());
}

pub(super) fn expect_continue(server: &Endpoint) {
    let (mut connection, request) =
        (server.connect(), echo(server, "go on").with("Expect", "100-continue"));
    connection.write(&request.head());
    assert_eq!(connection.head().status, 100);
    connection.write(request.body());
    assert_eq!(output(&connection.response().result()["task"]), "go on");
}

pub(super) fn too_large(server: &Endpoint) {
    let sized = |len: usize| {
        let body = echo(server, "fits").body().to_vec();
        Request::new("POST /a2a", [vec![b' '; len - body.len()], body].concat())
    };
    for request in [sized(2049), sized(2049).in_chunks(700), sized(9000)] {
        let refused = server.request(request);
        assert_eq!(refused.status, 413);
        assert_has(refused.body, "limit of 2048 bytes");
    }
    for request in [sized(2048), sized(2048).in_chunks(700)] {
        assert_eq!(output(&server.request(request).result()["task"]), "fits");
    }
}

pub(super) fn not_http(server: &Endpoint) {
    let head = String::from_utf8(echo(server, "x").head()).unwrap();
    let two_lengths = head.replace("Host:", "Content-Length: 1\r\nHost:");
    let bad_chunk = [echo(server, "x").in_chunks(9).head(), b"zz\r\n".to_vec()].concat();
    for bytes in [b"\x16\x03\x01 hello\r\n\r\n".to_vec(), two_lengths.into_bytes(), bad_chunk] {
        let mut connection = server.connect();
        connection.write(&bytes);
        assert_eq!(connection.response().status, 400);
    }
}
