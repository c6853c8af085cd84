//! Strangers, descriptors, and clients that hang up.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};

use serde_json::json;

use super::CALLERS;
use crate::harness::{Folder, Mote, PATIENCE, Request, assert_has, eventually, output, text};

#[test]
fn sockets_without_a_whole_head_take_no_seat() {
    let mote =
        Mote::configured(&format!("{CALLERS}\nlimits.connections = 2\nagents.a.echo = true"));
    let (polite, send) = (mote.with_token("polite"), Request::rpc("SendMessage", &text("in")));
    let mut kept = polite.connect();
    assert_eq!(kept.send(&polite.sign(send.clone())).status, 200);
    let stall = |number: usize| {
        let mut stranger = mote.connect();
        stranger.write(&b"GET /agents HTTP/1.1\r\nHost: x\r\n"[..number % 30]);
        stranger
    };
    let _strangers: Vec<_> = (0..200).map(stall).collect();
    assert_eq!(output(&polite.send(&text("new"))), "new");
    assert_eq!(kept.send(&polite.sign(send)).status, 200);
}

#[test]
fn strangers_give_up_their_seats_before_a_caller_does() {
    let mote =
        Mote::configured(&format!("{CALLERS}\nlimits.connections = 8\nagents.a.echo = true"));
    let (polite, list) = (mote.with_token("polite"), Request::rpc("ListTasks", &json!({})));
    let mut oldest = polite.connect();
    assert_eq!(oldest.send(&polite.sign(list.clone())).status, 200);
    let read_card = |_| {
        let mut stranger = mote.connect();
        assert_eq!(stranger.send(&Request::card("1.0")).status, 200);
        stranger
    };
    let mut strangers: Vec<_> = (0..30).map(read_card).collect();
    assert!(strangers[0].is_closed());
    assert_eq!(oldest.send(&polite.sign(list)).status, 200);
}

#[test]
fn a_long_list_of_long_cards_is_whole() {
    let agent = |number| {
        format!("agents.a{number} = {{ echo = true, description = '{}' }}\n", "d".repeat(20_000))
    };
    let mote = Mote::configured(&String::from_iter((0..20).map(agent)));
    let cards = mote.request(Request::new("GET /agents", "")).json();
    let lengths =
        cards.as_array().unwrap().iter().map(|card| card["description"].as_str().unwrap().len());
    assert_eq!(Vec::from_iter(lengths), [20_000; 20]);
}

#[test]
fn too_few_descriptors_are_raised_or_named() {
    let folder = Folder::new().with("mote.toml", "agents.a.exec = 'ulimit -Sn'");
    let mote = folder.clone().start(folder.limited("ulimit -Sn 100"));
    assert!(output(&mote.send(&text(""))).trim().parse::<u32>().unwrap() > 700);

    let mote = folder.clone().start(folder.limited("ulimit -n 200"));
    assert_has(mote.log(), "limits.connections is cut to");
    let _silent: Vec<_> = (0..300).map(|_| mote.connect()).collect();
    assert_eq!(output(&mote.send(&text(""))), "200\n");

    let refused = folder.limited("ulimit -n 60").output().unwrap();
    assert_eq!(refused.status.code(), Some(2));
    let advice = String::from_utf8_lossy(&refused.stderr);
    let figures = advice.split_once("`ulimit -n` or LimitNOFILE: ").unwrap().1.split(' ');
    let figures = Vec::from_iter(figures.filter_map(|word| word.parse::<u32>().ok()));
    let limited = |limit: u32| folder.limited(&format!("ulimit -n {limit}"));
    assert_eq!(limited(figures[0] - 1).output().unwrap().status.code(), Some(2));
    let mote = folder.clone().start(limited(figures[0]));
    assert_eq!(output(&mote.send(&text(""))), format!("{}\n", figures[0]));
    assert!(!folder.clone().start(limited(figures[1])).log().contains("is cut to"));
}

#[test]
fn a_client_that_half_closes_gets_its_reply() {
    let mote = Mote::exec("sleep 0.3; cat");
    let exchange = |bytes: &[u8]| {
        let (mut socket, mut reply) = (TcpStream::connect(mote.address).unwrap(), String::new());
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.write_all(bytes).and_then(|()| socket.shutdown(Shutdown::Write)).unwrap();
        socket.read_to_string(&mut reply).unwrap();
        reply
    };
    for (method, words) in
        [("SendMessage", 1), ("SendStreamingMessage", 1), ("SendMessage", 200_000)]
    {
        let reply = exchange(&Request::rpc(method, &text(&"word ".repeat(words))).bytes());
        assert!(
            reply.starts_with("HTTP/1.1 200 OK\r\n") && reply.contains("TASK_STATE_COMPLETED"),
            "{reply:.300}"
        );
        assert!(reply.ends_with("}}}") || reply.ends_with("\r\n0\r\n\r\n"));
    }
    let request = Request::rpc("SendMessage", &text("cut")).bytes();
    assert!(exchange(&request[..request.len() - 5]).starts_with("HTTP/1.1 400 "));
}

#[test]
fn replies_that_fill_the_socket_go_on_whole_when_it_has_room() {
    let mote = Mote::configured("agents.a.echo = true");
    let long = String::from_iter((0..500_000).map(|number| format!("{number} ")));
    let get = Request::rpc("GetTask", &json!({"id": mote.send(&text(&long))["id"]}));
    let mut connection = mote.connect();
    connection.write(&get.bytes().repeat(3));
    for _ in 0..3 {
        // Its history has the text too, so each is more than the kernel holds.
        std::thread::sleep(std::time::Duration::from_millis(300));
        assert!(output(&connection.response().result()) == long);
    }
}

#[test]
#[ignore = "it reads for 40 s"]
fn a_slow_and_steady_client_is_not_taken_for_stalled() {
    let mote = Mote::configured("agents.a.echo = true");
    let task = mote.send(&text(&"word ".repeat(1_000_000)));
    let get = Request::rpc("GetTask", &json!({"id": task["id"]})).with("Connection", "close");
    let (mut socket, mut rest) = (TcpStream::connect(mote.address).unwrap(), Vec::new());
    socket.write_all(&get.bytes()).unwrap();
    for _ in 0..400 {
        socket.read_exact(&mut [0; 2_000]).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    socket.read_to_end(&mut rest).unwrap();
    assert!(rest.ends_with(b"}\r\n0\r\n\r\n"));
}

#[test]
fn a_client_that_has_gone_gives_up_its_place() {
    let mote = Mote::exec("sleep 600");
    let waiting = ["SendMessage", "SendStreamingMessage"].map(|method| {
        let mut connection = mote.connect();
        connection.write(&Request::rpc(method, &text("")).bytes());
        connection
    });
    let in_progress = || mote.metric(r#"mote_in_use{budget="requests"}"#);
    eventually("both have begun", || in_progress() == 2);
    drop(waiting);
    eventually("both have ended", || in_progress() == 0);
}
