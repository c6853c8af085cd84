//! The card, the OpenAPI document, the manual and what mote does must all tell the same matrix.

mod manual;
mod openapi;
mod probes;

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use crate::harness::issuer::SigningKey;
use crate::harness::{Endpoint, Folder, Mote, Request};

const URI: &str = "urn:a2a-mote:extension:protocol-compatibility:v1";
const VERSIONS: [&str; 2] = ["1.0", "0.3"];

/// Waits for input, until it is told to finish.
const AGENT: &str = r#"
case $(cat) in *'"finish"'*) state=COMPLETED ;; *) state=INPUT_REQUIRED ;; esac
echo '{"statusUpdate":{"status":{"state":"TASK_STATE_'$state'"}}}'
"#;

/// What the probes of the features that are always on need.
const COMMON: &str = r#"
agents.a.exec = "sh agent.sh"
agents.a.io = "json"
agents.a.extensions = [{ uri = "urn:test:probe" }]
"#;

const MINIMAL: &str = "agents.a.push = false";

const FULL: &str = r#"
server.tls = { cert = "server.pem", key = "server.key" }
server.grpc = true
server.signing.key = "card.key"
callers.prober = { token = "token", api_key = "key", cert = "client.pem" }
callers.staff.jwt = { issuer = "https://id.example", audience = "mote", scopes = ["a"], keys_file = "keys.json" }
agents.a.tenant = "acme"
agents.a.extended.description = "More"
"#;

/// A running node, and the way in for a caller that it knows.
struct Node {
    mote: Mote,
    caller: Endpoint,
    is_full: bool,
}

impl Node {
    fn start(is_full: bool, served: &[&str]) -> Self {
        let own = if is_full { FULL } else { MINIMAL };
        let mote = Folder::new()
            .with_certificate("server")
            .with_certificate("client")
            .with_key("card", &rcgen::PKCS_ED25519)
            .with("keys.json", SigningKey(1).jwk().to_string())
            .with("agent.sh", AGENT)
            .with("mote.toml", format!("server.versions = {served:?}{COMMON}{own}"))
            .serve(&[], &[]);
        let caller = if is_full { mote.secured(None).with_token("token") } else { *mote };
        Self { mote, caller, is_full }
    }

    fn summary_on_card(&self, version: &str) -> Json {
        let card = self.caller.request(Request::card(version)).json();
        let mut extensions = card["capabilities"]["extensions"].as_array().unwrap().iter();
        let ours = extensions.find(|extension| extension["uri"] == URI).unwrap();
        assert_ne!(ours["required"], true);
        ours["params"]["protocol_compatibility"].clone()
    }
}

fn names(list: &Json) -> BTreeSet<&str> {
    list.as_array().unwrap().iter().map(|name| name.as_str().unwrap()).collect()
}

fn check_version(node: &Node, version: &'static str, is_served: bool, claims: &Json) {
    let (supported, gaps) = (names(&claims["supported_features"]), names(&claims["known_gaps"]));
    assert_eq!(claims["status"], if is_served { "supported" } else { "disabled" });
    assert!(supported.is_disjoint(&gaps));

    let column = manual::column(version);
    assert_eq!(&supported | &gaps, column.keys().copied().collect(), "the rows for {version}");
    for (feature, support) in column {
        let claimed = supported.contains(feature);
        let documented = is_served && support.holds(node.is_full);
        assert_eq!(claimed, documented, "card and manual, on {feature} in {version}");
        let works = probes::works(node, version, feature);
        assert_eq!(claimed, works, "card and behaviour, on {feature} in {version}");
    }
}

/// `served` has the newest first.
fn check(is_full: bool, served: &[&str]) {
    let node = Node::start(is_full, served);
    let unversioned = |request: Request| node.caller.request(request.without("A2A-Version"));
    let document = unversioned(Request::new("GET /openapi.json", "")).json();
    let summary = &document["info"]["x-protocol_compatibility"];
    served.iter().for_each(|version| assert_eq!(&node.summary_on_card(version), summary));

    assert_eq!(summary["supported_protocol_versions"], json!(served));
    let used = unversioned(Request::card("1.0"));
    assert_eq!(summary["default_protocol_version"], used.header("a2a-version").unwrap());
    assert_eq!(summary["versions"].as_object().unwrap().len(), VERSIONS.len());
    for version in VERSIONS {
        check_version(&node, version, served.contains(&version), &summary["versions"][version]);
    }
    openapi::check(&node, &document, served);
}

#[test]
fn with_everything_off() {
    check(false, &VERSIONS);
}

#[test]
fn with_everything_on() {
    check(true, &VERSIONS);
}

#[test]
fn with_one_version() {
    VERSIONS.into_iter().for_each(|version| check(true, &[version]));
}
