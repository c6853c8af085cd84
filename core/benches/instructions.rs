//! The core's operations with no I/O around them, for `bench/run instructions` to count.
//!
//! With no arguments it lists its cases. With `CASE REPEATS` it runs one.

#![expect(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

use std::hint::black_box;
use std::time::Duration;

use a2a_mote_core::json::Value;
use a2a_mote_core::model::{AgentId, Artifact, CallerId, Event, Input, Part};
use a2a_mote_core::node::{AgentLimits, Limits, Node, Now, Progress, Reply};
use a2a_mote_core::wire::{self, Credentials, Head, Route, Site, Versions};

const STORE_BYTES: usize = 8 << 20;
const TASKS: u16 = 1000;
const WINDOW: usize = 16 * 1024;
const FILLER: &str = "A small node says back whatever it has been told. ";

/// Sets a case up, and returns the step that is repeated.
type Case = fn(Bench) -> Box<dyn FnMut()>;

const CASES: [(&str, Case); 8] = [
    ("Validate 1 MB of text", |_| validate(format!("\"{}\"", FILLER.repeat(20_000)))),
    ("Validate 1 MB of numbers", |_| validate(format!("[{}0]", "0,".repeat(500_000)))),
    ("Send 200 B", |bench| send(bench, FILLER.repeat(4))),
    ("Send 16 KB", |bench| send(bench, FILLER.repeat(320))),
    ("Send 1 MB", |bench| send(bench, FILLER.repeat(20_000))),
    ("Get", |mut bench| {
        let id = bench.echo(&mut request("SendMessage", &message(&FILLER.repeat(4))));
        call(bench, request("GetTask", &format!(r#"{{"id":"{id}"}}"#)))
    }),
    ("List 50", |bench| call(bench, request("ListTasks", r#"{"pageSize":50}"#))),
    ("Stream 1,000 chunks", stream),
];

fn main() {
    let arguments: Vec<_> = std::env::args().collect();
    let [_, name, repeats] = &arguments[..] else {
        return CASES.iter().for_each(|(name, _)| println!("{name}"));
    };
    let (_, case) = CASES.iter().find(|(known, _)| known == name).unwrap();
    let mut step = case(Bench::full());
    (0..repeats.parse().unwrap()).for_each(|_: u32| step());
}

fn now() -> Now {
    Now::new(Duration::from_secs(1), Some(Duration::from_secs(1_767_225_600)))
}

fn validate(json: String) -> Box<dyn FnMut()> {
    Box::new(move || assert!(Value::parse(black_box(json.as_bytes())).is_ok()))
}

fn send(mut bench: Bench, text: String) -> Box<dyn FnMut()> {
    let mut body = request("SendMessage", &message(&text));
    Box::new(move || drop(bench.echo(&mut body)))
}

fn call(mut bench: Bench, body: Vec<u8>) -> Box<dyn FnMut()> {
    Box::new(move || {
        let reply = bench.open(&body);
        bench.finish(reply);
    })
}

fn stream(mut bench: Bench) -> Box<dyn FnMut()> {
    let mut body = request("SendStreamingMessage", &message("go"));
    Box::new(move || {
        let mut reply = bench.open_anew(&mut body);
        let turn = bench.node.poll_turn(now()).unwrap();
        for _ in 0..1000 {
            let parts = [Part::text("A few more words. ")];
            bench.node.update(&turn, &Event::append(Artifact::new(&parts)), now()).unwrap();
            assert_eq!(bench.drain(&mut reply), Progress::Waiting);
        }
        bench.node.end_turn(turn, Ok(()), now());
        bench.finish(reply);
    })
}

fn message(text: &str) -> String {
    format!(
        r#"{{"message":{{"role":"ROLE_USER","parts":[{{"text":"{text}"}}],"messageId":"0000000000"}}}}"#
    )
}

fn request(method: &str, params: &str) -> Vec<u8> {
    format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{params}}}"#).into()
}

struct Bench {
    node: Node<Box<[u8]>>,
    sent: u32,
    input: Vec<u8>,
    window: Vec<u8>,
}

impl Bench {
    /// So that each send also evicts.
    fn full() -> Self {
        let (memory, limits) = (vec![0; STORE_BYTES].into(), Limits::new(TASKS.into()));
        let node = Node::new(memory, &limits, &[AgentLimits::new(1)], [7; 16]).unwrap();
        let mut bench = Self { node, sent: 0, input: Vec::new(), window: vec![0; WINDOW] };
        let mut body = request("SendMessage", &message(&FILLER.repeat(4)));
        (0..TASKS).for_each(|_| drop(bench.echo(&mut body)));
        bench
    }

    fn open(&mut self, body: &[u8]) -> Reply {
        let mut head = Head::new("POST", "/a2a");
        head.header("a2a-version", b"1.0");
        head.header("content-type", b"application/json");
        let Ok(Route::Call(call)) = wire::route(&head, &Open) else { unreachable!() };
        self.node.handle(&call.read(body, &Open).unwrap(), now()).unwrap()
    }

    /// Gives the message a new id first, or the send would be a retry.
    fn open_anew(&mut self, body: &mut [u8]) -> Reply {
        self.sent += 1;
        let (id, end) = (self.sent.to_string(), body.len() - r#""}}}"#.len());
        body[end - id.len()..end].copy_from_slice(id.as_bytes());
        self.open(body)
    }

    /// Returns the task's id.
    fn echo(&mut self, body: &mut [u8]) -> String {
        let reply = self.open_anew(body);
        let turn = self.node.poll_turn(now()).unwrap();
        self.input.clear();
        self.node.copy_input(&turn, &mut |bytes| self.input.extend_from_slice(bytes)).unwrap();
        let message = Input::new(&self.input).message;
        self.node.update(&turn, &Event::artifact(Artifact::new(message.parts)), now()).unwrap();
        let id = message.task_id.unwrap().to_string();
        self.node.end_turn(turn, Ok(()), now());
        self.finish(reply);
        id
    }

    fn drain(&mut self, reply: &mut Reply) -> Progress {
        loop {
            match self.node.read(reply, black_box(&mut self.window), now()) {
                (_, Progress::More) => {}
                (_, progress) => return progress,
            }
        }
    }

    fn finish(&mut self, mut reply: Reply) {
        assert_eq!(self.drain(&mut reply), Progress::Done);
        self.node.close(reply);
    }
}

/// One agent, which anyone may call.
struct Open;

impl Site for Open {
    fn versions(&self) -> Versions {
        Versions::ALL
    }
    fn max_body(&self) -> usize {
        STORE_BYTES
    }
    fn agent(&self, _: Option<&str>) -> Option<AgentId> {
        Some(AgentId(0))
    }
    fn authenticate(&self, _: Credentials<'_>) -> Option<CallerId> {
        Some(CallerId(0))
    }
    fn permits(&self, _: CallerId, _: AgentId) -> bool {
        true
    }
    fn input_modes(&self, _: AgentId) -> impl Iterator<Item = &str> {
        ["*/*"].into_iter()
    }
}
