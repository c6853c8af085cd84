//! The OpenAPI document's paths, against the router.

use serde_json::Value as Json;

use super::{Node, names};
use crate::harness::Request;

/// These have no version to echo.
const OUTSIDE_A2A: [&str; 4] =
    ["/.well-known/oauth-protected-resource", "/healthz", "/metrics", "/status"];

/// A task that is absent is a 404 too, so the message must tell.
fn is_routed(node: &Node, verb: &str, path: &str, version: &str) -> bool {
    let target = path.replace("{id}", "absent").replace("{configId}", "absent");
    let line = format!("{} {target}", verb.to_uppercase());
    let request = Request::new(&line, if verb == "post" { "{}" } else { "" });
    let response = node.caller.request(request.with("A2A-Version", version));
    response.status != 405
        && (OUTSIDE_A2A.contains(&path) || response.header("a2a-version") == Some(version))
        && !["no such route", "not served here", "A2A-Version:"]
            .iter()
            .any(|refusal| response.status != 200 && response.body.contains(refusal))
}

pub(super) fn check(node: &Node, document: &Json, served: &[&str]) {
    let paths = document["paths"].as_object().unwrap();
    for (path, item) in paths {
        let mut parameters = item["parameters"].as_array().into_iter().flatten();
        let versions = match parameters.find(|parameter| parameter["name"] == "A2A-Version") {
            Some(parameter) => names(&parameter["schema"]["enum"]),
            None => [document["info"]["x-protocol_compatibility"]["default_protocol_version"]
                .as_str()
                .unwrap()]
            .into(),
        };
        assert!(!versions.is_empty(), "{path}");
        for version in versions {
            for verb in ["get", "post", "delete"] {
                let routed = is_routed(node, verb, path, version);
                assert_eq!(item.get(verb).is_some(), routed, "{verb} {path} in {version}");
            }
        }
    }
    assert!(!is_routed(node, "get", "/a2a/unlisted", served[0]));

    for (version, base, card) in [("1.0", "/a2a", "extendedAgentCard"), ("0.3", "/a2a/v1", "card")]
    {
        let claims = &document["info"]["x-protocol_compatibility"]["versions"][version];
        for (feature, path) in [
            ("send_message", "message:send"),
            ("streaming", "message:stream"),
            ("get_task", "tasks/{id}"),
            ("list_tasks", "tasks"),
            ("cancel_task", "tasks/{id}:cancel"),
            ("subscribe", "tasks/{id}:subscribe"),
            ("push_notifications", "tasks/{id}/pushNotificationConfigs"),
            ("push_notifications", "tasks/{id}/pushNotificationConfigs/{configId}"),
            ("extended_card", card),
        ] {
            let claimed = names(&claims["supported_features"]).contains(feature);
            assert_eq!(paths.contains_key(&format!("{base}/{path}")), claimed, "{base}/{path}");
        }
    }
}
