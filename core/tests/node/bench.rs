//! A node on a test bench: requests in as JSON, replies out as JSON, and a clock that is set by hand.

use std::time::Duration;

use a2a_mote_core::json::Value;
use a2a_mote_core::model::{AgentId, CallerId};
use a2a_mote_core::node::{AgentLimits, Limits, Node, Now, Progress, Reply, Stopped, Turn};
use a2a_mote_core::wire::{self, Credentials, Head, Refusal, Route, Site, Versions};
use serde_json::{Value as Json, json};

/// 2026-01-01T00:00:00Z
const EPOCH: Duration = Duration::from_secs(1_767_225_600);

/// Agents and callers are named by their numbers.
pub(crate) struct Numbered;

impl Site for Numbered {
    fn versions(&self) -> Versions {
        Versions::ALL
    }
    fn max_body(&self) -> usize {
        1 << 30
    }
    fn agent(&self, name: Option<&str>) -> Option<AgentId> {
        name?.parse().ok().map(AgentId)
    }
    fn authenticate(&self, credentials: Credentials<'_>) -> Option<CallerId> {
        credentials.bearer?.position(["0", "1"]).map(|number| CallerId(number as u16))
    }
    fn pushes(&self, _: AgentId) -> bool {
        true
    }
    fn permits(&self, _: CallerId, _: AgentId) -> bool {
        true
    }
    fn input_modes(&self, _: AgentId) -> impl Iterator<Item = &str> {
        ["*/*"].into_iter()
    }
}

/// An error reply: its HTTP status and its JSON-RPC code.
pub(crate) type Refused = (u16, i64);

pub(crate) const BUSY: Refused = (503, -32603);
pub(crate) const TOO_LARGE: Refused = (413, -32600);
pub(crate) const NOT_FOUND: Refused = (200, -32001);
pub(crate) const UNSUPPORTED: Refused = (200, -32004);

pub(crate) struct Bench {
    pub(crate) node: Node<Box<[u8]>>,
    pub(crate) uptime: Duration,
    /// What the wall clock said at boot.
    pub(crate) booted: Duration,
    /// Who makes the next requests, and of whom.
    pub(crate) caller: u16,
    pub(crate) agent: u16,
    messages_sent: u32,
}

impl Bench {
    pub(crate) fn new(bytes: usize, limits: Limits, agents: &[AgentLimits]) -> Self {
        // Not zeroed: a host may lend any memory.
        let node =
            Node::new(vec![0xa5; bytes].into_boxed_slice(), &limits, agents, [7; 16]).unwrap();
        Self { node, uptime: Duration::ZERO, booted: EPOCH, caller: 0, agent: 0, messages_sent: 0 }
    }

    pub(crate) fn roomy() -> Self {
        Self::new(1 << 20, Limits::new(200), &[AgentLimits::new(200)])
    }

    pub(crate) fn now(&self) -> Now {
        Now::new(self.uptime, Some(self.booted + self.uptime))
    }

    pub(crate) fn wait(&mut self, time: Duration) {
        self.uptime += time;
        self.node.expire(self.now());
    }

    pub(crate) fn http(
        &mut self,
        version: &str,
        verb: &str,
        path: &str,
        body: &str,
    ) -> Result<Reply, Refusal> {
        let (target, token) =
            (format!("/agents/{}/a2a{path}", self.agent), format!("Bearer {}", self.caller));
        let mut head = Head::new(verb, &target);
        head.header("A2A-Version", version.as_bytes());
        head.header("Authorization", token.as_bytes());
        head.header("Content-Type", b"application/json");
        let Route::Call(call) = wire::route(&head, &Numbered)? else {
            panic!("{target} is no call")
        };
        let request = call.read(body.as_bytes(), &Numbered)?;
        self.node.handle(&request, self.now()).map_err(|error| request.refuse(error))
    }

    /// A JSON-RPC call, in the version that `method` belongs to.
    pub(crate) fn open(&mut self, method: &str, params: Json) -> Result<Reply, Refused> {
        let body =
            json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string();
        self.http(if method.contains('/') { "0.3" } else { "1.0" }, "POST", "", &body).map_err(
            |refusal| {
                let mut body = Vec::new();
                refusal.write(&mut |bytes| body.extend(bytes));
                let body: Json =
                    serde_json::from_slice(body.strip_prefix(b"data: ").unwrap_or(&body)).unwrap();
                (refusal.head().status(), body["error"]["code"].as_i64().unwrap())
            },
        )
    }

    pub(crate) fn call(&mut self, method: &str, params: Json) -> Result<Json, Refused> {
        self.open(method, params).map(|reply| self.finish(reply)["result"].take())
    }

    /// All that the reply has now. The window is small and odd, so that pieces straddle it.
    pub(crate) fn drain(&mut self, reply: &mut Reply) -> (String, Progress) {
        let (mut all, mut window) = (Vec::new(), [0; 61]);
        loop {
            let (len, progress) = self.node.read(reply, &mut window, self.now());
            all.extend(&window[..len]);
            if progress != Progress::More {
                return (String::from_utf8(all).unwrap(), progress);
            }
        }
    }

    pub(crate) fn text(&mut self, mut reply: Reply) -> String {
        let (text, progress) = self.drain(&mut reply);
        assert_eq!(progress, Progress::Done);
        self.node.close(reply);
        text
    }

    pub(crate) fn finish(&mut self, reply: Reply) -> Json {
        let text = self.text(reply);
        serde_json::from_str(&text).unwrap_or_else(|error| panic!("{error}: {text}"))
    }

    pub(crate) fn message(&mut self, text: &str) -> Json {
        self.messages_sent += 1;
        json!({"messageId": format!("m{}", self.messages_sent), "role": "ROLE_USER", "parts": [{"text": text}]})
    }

    /// Sends without waiting, and returns the task's id.
    pub(crate) fn submit(&mut self, message: &Json) -> Result<String, Refused> {
        let sent = self.call(
            "SendMessage",
            json!({"message": message, "configuration": {"returnImmediately": true}}),
        )?;
        Ok(sent["task"]["id"].as_str().unwrap().to_owned())
    }

    pub(crate) fn turn(&mut self) -> Turn {
        self.node.poll_turn(self.now()).unwrap()
    }

    pub(crate) fn start(&mut self, text: &str) -> Result<(String, Turn), Refused> {
        let message = self.message(text);
        self.submit(&message).map(|id| (id, self.turn()))
    }

    pub(crate) fn end(&mut self, turn: Turn) {
        self.node.end_turn(turn, Ok(()), self.now());
    }

    pub(crate) fn completed(&mut self, text: &str) -> String {
        let (id, turn) = self.start(text).unwrap();
        self.end(turn);
        id
    }

    pub(crate) fn parked(&mut self, text: &str) -> Result<String, Refused> {
        let (id, turn) = self.start(text)?;
        self.update(&turn, status("INPUT_REQUIRED", Some("which?"))).unwrap();
        self.end(turn);
        Ok(id)
    }

    pub(crate) fn update(&mut self, turn: &Turn, event: Json) -> Result<(), Stopped> {
        let line = event.to_string();
        self.node.update(
            turn,
            &wire::read_event(Value::parse(line.as_bytes()).unwrap()).unwrap(),
            self.now(),
        )
    }

    pub(crate) fn get(&mut self, id: &str) -> Result<Json, Refused> {
        self.call("GetTask", json!({"id": id}))
    }

    pub(crate) fn state(&mut self, id: &str) -> String {
        self.get(id).unwrap()["status"]["state"].as_str().unwrap().replace("TASK_STATE_", "")
    }
}

pub(crate) fn status(state: &str, text: Option<&str>) -> Json {
    let message = text.map(|text| json!({"parts": [{"text": text}]}));
    json!({"statusUpdate": {"status": {"state": format!("TASK_STATE_{state}"), "message": message}}})
}

pub(crate) fn chunk(id: &str, parts: Json, append: bool) -> Json {
    json!({"artifactUpdate": {"artifact": {"artifactId": id, "parts": parts}, "append": append}})
}

/// The results in a JSON-RPC stream.
pub(crate) fn events(stream: &str) -> Vec<Json> {
    let result = |event: &str| {
        assert!(!event.contains('\n'), "an event is one line");
        serde_json::from_str::<Json>(event.strip_prefix("data: ").unwrap()).unwrap()["result"]
            .take()
    };
    stream.split_terminator("\n\n").map(result).collect()
}
