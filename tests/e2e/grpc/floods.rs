//! Frames that no library would send. `bench/run hostile` measures what more of them cost.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use super::{echoing, serving};
use crate::harness::{Mote, PATIENCE, assert_has, eventually, output, text};

const HEADERS: u8 = 1;
const RESET: u8 = 3;
const SETTINGS: u8 = 4;
const GOAWAY: u8 = 7;
const CONTINUATION: u8 = 9;
const WHOLE: u8 = 5;
/// `GET`, `http` and `/`, from HPACK's static table.
const GET: [u8; 3] = [0x82, 0x86, 0x84];

fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    let len = (payload.len() as u32).to_be_bytes();
    [&len[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

fn open(mote: &Mote, frames: &[u8]) -> TcpStream {
    let mut socket = TcpStream::connect(mote.address).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let opening = [b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", &*frame(SETTINGS, 0, 0, &[]), frames];
    socket.write_all(&opening.concat()).unwrap();
    socket
}

/// The error code and words with which mote ends the connection.
fn farewell(mote: &Mote, frames: &[u8]) -> (u8, String) {
    let mut socket = open(mote, frames);
    loop {
        let mut head = [0; 9];
        socket.read_exact(&mut head).unwrap();
        let mut payload = vec![0; u32::from_be_bytes([0, head[0], head[1], head[2]]) as usize];
        socket.read_exact(&mut payload).unwrap();
        if head[3] == GOAWAY {
            return (payload[7], String::from_utf8_lossy(&payload[8..]).into_owned());
        }
    }
}

#[test]
fn floods_of_resets_and_of_headers_end_their_connection_alone() {
    const ENHANCE_YOUR_CALM: u8 = 11;
    let mote = echoing();
    let reset =
        |stream| [frame(HEADERS, WHOLE, stream, &GET), frame(RESET, 0, stream, &[0, 0, 0, 8])];
    let resets = Vec::from_iter((1..4000).step_by(2).flat_map(reset).flatten());
    let endless = [frame(HEADERS, 0, 1, &GET), frame(CONTINUATION, 0, 1, &GET[..0]).repeat(1000)];
    for flood in [resets, endless.concat()] {
        assert_eq!(farewell(&mote, &flood).0, ENHANCE_YOUR_CALM);
    }
    assert_eq!(output(&mote.send(&text("still here"))), "still here");
}

#[test]
fn a_node_without_grpc_says_how_to_turn_it_on() {
    const HTTP_1_1_REQUIRED: u8 = 13;
    let mote = Mote::configured("agents.a.echo = true");
    let (code, words) = farewell(&mote, &[]);
    assert_eq!(code, HTTP_1_1_REQUIRED);
    assert_has(words, "server.grpc = true");
    let ran =
        mote.folder.call(&format!("send hi --endpoint http://{} --transport grpc", mote.address));
    assert_has(ran.stderr, "server.grpc = true");
}

#[test]
fn strangers_who_ignore_goaway_lose_their_seats_all_the_same() {
    let mote = serving("callers.me.token = 'me'\nlimits.connections = 1\nagents.a.echo = true");
    let (is_over, asked) = (AtomicBool::new(false), AtomicUsize::new(0));
    let pester = || {
        let mut socket = open(&mote, &[]);
        for stream in (1..).step_by(2).take_while(|_| !is_over.load(Relaxed)) {
            if socket.write_all(&frame(HEADERS, WHOLE, stream, &GET)).is_err() {
                return;
            }
            asked.fetch_add(1, Relaxed);
            std::thread::sleep(Duration::from_millis(20));
        }
    };
    std::thread::scope(|scope| {
        let _strangers = [(); 5].map(|()| scope.spawn(pester));
        eventually("every seat is taken", || asked.load(Relaxed) > 50);
        let task = scope.spawn(|| mote.with_token("me").send(&text("in"))).join();
        is_over.store(true, Relaxed);
        assert_eq!(output(&task.unwrap()), "in");
    });
}
