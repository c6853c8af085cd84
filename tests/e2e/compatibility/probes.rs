//! Finding out by use whether a feature works.

use serde_json::{Value as Json, json};

use super::Node;
use crate::harness::issuer::SigningKey;
use crate::harness::{Endpoint, Request, Response, old_text, text};

/// A method's names, in 1.0 and in 0.3.
type Method = [&'static str; 2];

const SEND: Method = ["SendMessage", "message/send"];
const STREAM: Method = ["SendStreamingMessage", "message/stream"];
const GET: Method = ["GetTask", "tasks/get"];
const LIST: Method = ["ListTasks", "tasks/list"];
const CANCEL: Method = ["CancelTask", "tasks/cancel"];
const SUBSCRIBE: Method = ["SubscribeToTask", "tasks/resubscribe"];
const WEBHOOKS: Method = ["ListTaskPushNotificationConfigs", "tasks/pushNotificationConfig/list"];
const EXTENDED: Method = ["GetExtendedAgentCard", "agent/getAuthenticatedExtendedCard"];

pub(super) fn works(node: &Node, version: &'static str, feature: &str) -> bool {
    let probe = Probe { node, version };
    let task = || json!({"id": probe.start()});
    match feature {
        "jsonrpc" => probe.gets_in(node.caller, probe.list()),
        "http_json" => {
            probe.rest(probe.pick(["GET /a2a/tasks", "GET /a2a/v1/tasks"])).status == 200
        }
        "grpc" => probe.card().contains("GRPC") && probe.sends_by_grpc(),
        "send_message" => probe.start().is_string(),
        "streaming" => probe.streams(STREAM, &probe.text("hi")),
        "get_task" => is_in(&probe.call(GET, &task()), "required"),
        "list_tasks" => probe
            .start()
            .as_str()
            .is_some_and(|id| probe.call(LIST, &json!({})).to_string().contains(id)),
        "cancel_task" => is_in(&probe.call(CANCEL, &task()), "canceled"),
        "subscribe" => probe.streams(SUBSCRIBE, &task()),
        "multi_turn" => probe.continues(),
        "extensions" => probe.activates(),
        "push_notifications" => {
            !probe.call(WEBHOOKS, &json!({probe.pick(["taskId", "id"]): probe.start()})).is_null()
        }
        "extended_card" => probe.call(EXTENDED, &json!({}))["description"] == "More",
        // A version that is not served is shown another version's card.
        "card_signatures" => probe.has_own_card() && probe.verifies(),
        "tenant" => probe.rest("GET /a2a/acme/tasks").status == 200,
        "bearer_auth" => probe.admits_only("Authorization", "Bearer token"),
        "api_key_auth" => probe.admits_only("X-API-Key", "key"),
        "tls" => probe.gets_in(node.mote.secured(None).with_token("token"), probe.list()),
        "mutual_tls" => {
            let gets_in = |identity| probe.gets_in(node.mote.secured(identity), probe.list());
            gets_in(Some("client")) && !gets_in(None)
        }
        // A client can learn of a flow only from the card.
        "oauth" => {
            let claims = json!({"iss": "https://id.example", "aud": "mote", "sub": "ann", "scope": "a", "exp": 1e11});
            let token = format!("Bearer {}", SigningKey(1).sign(&claims));
            probe.card().contains("openIdConnect") && probe.admits_only("Authorization", &token)
        }
        _ => panic!("there is no probe for {feature}"),
    }
}

fn is_in(task: &Json, state: &str) -> bool {
    task["status"]["state"].as_str().is_some_and(|actual| actual.to_lowercase().ends_with(state))
}

struct Probe<'a> {
    node: &'a Node,
    version: &'static str,
}

impl Probe<'_> {
    fn pick<T>(&self, [new, old]: [T; 2]) -> T {
        if self.version == "1.0" { new } else { old }
    }

    fn text(&self, words: &str) -> Json {
        self.pick([text, old_text])(words)
    }

    fn rpc(&self, method: Method, params: &Json) -> Request {
        Request::rpc(self.pick(method), params).with("A2A-Version", self.version)
    }

    fn list(&self) -> Request {
        self.rpc(LIST, &json!({}))
    }

    /// Null if it is refused.
    fn call(&self, method: Method, params: &Json) -> Json {
        self.node.caller.request(self.rpc(method, params)).json()["result"].take()
    }

    fn rest(&self, line: &str) -> Response {
        self.node.caller.request(Request::new(line, "").with("A2A-Version", self.version))
    }

    fn has_own_card(&self) -> bool {
        self.node.caller.request(Request::card(self.version)).header("a2a-version")
            == Some(self.version)
    }

    fn card(&self) -> String {
        self.node.caller.request(Request::card(self.version)).body
    }

    fn send(&self, params: &Json) -> Json {
        let result = self.call(SEND, params);
        self.pick([&result["task"], &result]).clone()
    }

    /// The id of a new task, which waits for input.
    fn start(&self) -> Json {
        self.send(&self.text("hi"))["id"].clone()
    }

    fn continues(&self) -> bool {
        let (id, mut params) = (self.start(), self.text("finish"));
        params["message"]["taskId"] = id.clone();
        let task = self.send(&params);
        task["id"] == id && is_in(&task, "completed")
    }

    fn streams(&self, method: Method, params: &Json) -> bool {
        let mut connection = self.node.caller.connect();
        connection.write(&self.node.caller.sign(self.rpc(method, params)).bytes());
        let head = connection.head();
        head.header("content-type") == Some("text/event-stream")
            && head.header("transfer-encoding").is_some()
            && connection.until("\n\n").contains("\"result\"")
    }

    fn activates(&self) -> bool {
        let header = self.pick(["A2A-Extensions", "X-A2A-Extensions"]);
        let response = self.node.caller.request(self.list().with(header, "urn:test:probe"));
        response.code().is_none() && response.header(header) == Some("urn:test:probe")
    }

    fn verifies(&self) -> bool {
        let folder = &self.node.mote.folder;
        std::fs::write(folder.path("card.json"), self.card()).unwrap();
        folder.call("card get -a ./card.json --verify card.pub").status == Some(0)
    }

    fn sends_by_grpc(&self) -> bool {
        let (mote, version) = (&self.node.mote, self.version);
        let line = format!(
            "send hi --endpoint https://localhost:{} --ca server.pem --bearer token --transport grpc --a2a-version {version}",
            mote.address.port()
        );
        mote.folder.call(&line).status == Some(0)
    }

    fn gets_in(&self, from: Endpoint, request: Request) -> bool {
        from.try_connect().is_ok_and(|mut open| open.send(&from.sign(request)).code().is_none())
    }

    fn admits_only(&self, header: &str, right: &str) -> bool {
        let from = Endpoint { token: None, ..self.node.caller };
        let gets_in = |value: &str| self.gets_in(from, self.list().with(header, value));
        gets_in(right) && !gets_in(&format!("{right}-not"))
    }
}
