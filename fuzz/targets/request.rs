//! Requests and agents' events, against a node with a small store. Whatever it answers is JSON.
//!
//! Each line is `VERSION METHOD TARGET BODY`, or `!EVENT` from the agent, or `.` to end its turn.
//! `@@` stands for the id of the agent's latest task.

#![no_main]

use std::time::Duration;

use a2a_mote_core::json::Value;
use a2a_mote_core::model::{AgentId, CallerId, Input};
use a2a_mote_core::node::{AgentLimits, Limits, Node, Now, Progress, Reply, Turn};
use a2a_mote_core::wire::{self, Credentials, Head, Refusal, Route, Site, Versions};

fn now() -> Now {
    Now::new(Duration::ZERO, Some(Duration::from_secs(1_767_225_600)))
}

struct Open;

impl Site for Open {
    fn versions(&self) -> Versions {
        Versions::ALL
    }
    fn max_body(&self) -> usize {
        4096
    }
    fn agent(&self, _: Option<&str>) -> Option<AgentId> {
        Some(AgentId(0))
    }
    fn authenticate(&self, _: Credentials<'_>) -> Option<CallerId> {
        Some(CallerId(0))
    }
    fn pushes(&self, _: AgentId) -> bool {
        true
    }
    fn permits(&self, _: CallerId, _: AgentId) -> bool {
        true
    }
    fn input_modes(&self, _: AgentId) -> impl Iterator<Item = &str> {
        ["text/*", "application/*"].into_iter()
    }
}

struct Session {
    node: Node<Box<[u8]>>,
    turn: Option<Turn>,
    task_id: String,
    /// Each with what has been read of it.
    replies: Vec<(Reply, Vec<u8>)>,
}

impl Session {
    fn play(&mut self, line: &str) {
        if line == "." {
            self.turn.take().into_iter().for_each(|turn| self.node.end_turn(turn, Ok(()), now()));
        } else if let Some(event) = line.strip_prefix('!') {
            let event = Value::parse(event.as_bytes()).map(wire::read_event);
            if let (Some(turn), Ok(Ok(event))) = (&self.turn, event) {
                let _ = self.node.update(turn, &event, now());
            }
        } else if let Err(refusal) = self.request(line) {
            let mut body = Vec::new();
            refusal.write(&mut |bytes| body.extend_from_slice(bytes));
            assert_json(&body);
        }
        self.start_turn();
        self.read_replies();
    }

    fn request(&mut self, line: &str) -> Result<(), Refusal> {
        let mut words = line.splitn(4, ' ');
        let [version, method, target, body] = [(); 4].map(|()| words.next().unwrap_or_default());
        let mut head = Head::new(method, target);
        head.header("A2A-Version", version.as_bytes());
        head.header("Content-Type", b"application/json");
        let Route::Call(call) = wire::route(&head, &Open)? else { return Ok(()) };
        let request = call.read(body.as_bytes(), &Open)?;
        let reply = self.node.handle(&request, now()).map_err(|error| request.refuse(error))?;
        self.replies.push((reply, Vec::new()));
        Ok(())
    }

    fn start_turn(&mut self) {
        let Some(turn) = self.node.poll_turn(now()) else { return };
        let mut input = Vec::new();
        if self.node.copy_input(&turn, &mut |bytes| input.extend_from_slice(bytes)).is_ok() {
            self.task_id = Input::new(&input).message.task_id.unwrap().to_string();
        }
        self.turn = Some(turn);
    }

    fn read_replies(&mut self) {
        for (mut reply, mut body) in std::mem::take(&mut self.replies) {
            let (mut window, mut progress) = ([0; 61], Progress::More);
            while progress == Progress::More {
                let len;
                (len, progress) = self.node.read(&mut reply, &mut window, now());
                body.extend_from_slice(&window[..len]);
            }
            if progress == Progress::Done {
                assert_json(&body);
                self.node.close(reply);
            } else {
                self.replies.push((reply, body));
            }
        }
    }
}

/// One document, or a stream of them.
fn assert_json(body: &[u8]) {
    let body = str::from_utf8(body).unwrap();
    for line in body.lines().filter(|line| !line.is_empty() && !line.starts_with("event: ")) {
        let json = line.strip_prefix("data: ").unwrap_or(line);
        assert!(serde_json::from_str::<&serde_json::value::RawValue>(json).is_ok(), "{body}");
    }
}

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    let memory = vec![0xa5; 8 * 1024].into();
    let node = Node::new(memory, &Limits::new(4), &[AgentLimits::new(1)], [7; 16]).unwrap();
    let mut session = Session { node, turn: None, task_id: String::new(), replies: Vec::new() };
    for line in String::from_utf8_lossy(script).lines() {
        session.play(&line.replace("@@", &session.task_id));
    }
});
