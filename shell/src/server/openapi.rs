//! `GET /openapi.json`: the HTTP surface, as this node is configured.

use a2a_mote_core::json::Text;
use a2a_mote_core::wire::Version;

use super::Directory;
use super::compatibility::{self, Enabled};

/// One operation: its HTTP method, and what the A2A specification calls it.
type Operation = (&'static str, &'static str);

const HOOKS: &str = "/tasks/{id}/pushNotificationConfigs";
const HOOK: &str = "/tasks/{id}/pushNotificationConfigs/{configId}";

const REST: [(&str, &[Operation]); 8] = [
    ("/message:send", &[("post", "SendMessage")]),
    ("/message:stream", &[("post", "SendStreamingMessage")]),
    ("/tasks", &[("get", "ListTasks")]),
    ("/tasks/{id}", &[("get", "GetTask")]),
    ("/tasks/{id}:cancel", &[("post", "CancelTask")]),
    ("/tasks/{id}:subscribe", &[("get", "SubscribeToTask"), ("post", "SubscribeToTask")]),
    (
        HOOKS,
        &[("get", "ListTaskPushNotificationConfigs"), ("post", "CreateTaskPushNotificationConfig")],
    ),
    (
        HOOK,
        &[("get", "GetTaskPushNotificationConfig"), ("delete", "DeleteTaskPushNotificationConfig")],
    ),
];

/// Where each version's REST paths start, and where its extended card is.
const PREFIXES: [(Version, &str, &str); 2] =
    [(Version::V1_0, "/a2a", "/extendedAgentCard"), (Version::V0_3, "/a2a/v1", "/card")];

const LIST_FILTERS: [&str; 7] = [
    "contextId",
    "status",
    "pageSize",
    "pageToken",
    "historyLength",
    "statusTimestampAfter",
    "includeArtifacts",
];

fn joined(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(",")
}

pub(super) fn document(directory: &Directory, host: Option<&str>) -> String {
    let enabled = directory.enabled(None);
    let server = |url: &str| format!(r#"{{"url":{}}}"#, Text::new(url).quoted());
    let servers = joined(directory.published().map(|agent| server(&directory.url(agent, host))));
    let schemes = [
        (enabled.bearer, "bearer", r#"{"type":"http","scheme":"bearer"}"#),
        (enabled.api_key, "apiKey", r#"{"type":"apiKey","in":"header","name":"X-API-Key"}"#),
        (enabled.mutual_tls, "mtls", r#"{"type":"mutualTLS"}"#),
    ];
    let offered = || schemes.iter().filter(|(offered, ..)| *offered);
    let anonymous = directory.takes_anonymous().then(|| "{}".to_owned());
    let security =
        joined(offered().map(|(_, name, _)| format!(r#"{{"{name}":[]}}"#)).chain(anonymous));
    let schemes = joined(offered().map(|(_, name, scheme)| format!(r#""{name}":{scheme}"#)));
    let (paths, version) =
        (paths(directory, &enabled, &server(&directory.base_url(host))), env!("CARGO_PKG_VERSION"));
    let summary = compatibility::member(directory.server.versions, &enabled);
    format!(
        r#"{{"openapi":"3.1.0","info":{{"title":"mote","version":"{version}","description":"Each server is one agent. The bodies are those of the A2A specification.","x-{}}},"servers":[{servers}],"security":[{security}],"components":{{"securitySchemes":{{{schemes}}}}},"paths":{{{paths}}}}}"#,
        summary.trim_start_matches('"'),
    )
}

fn paths(directory: &Directory, enabled: &Enabled, node: &str) -> String {
    let served: Vec<_> = directory.server.versions.iter().collect();
    let open = |summary| {
        format!(
            r#""get":{{"summary":"{summary}","security":[],"responses":{{"200":{{"description":"{summary}"}}}}}}"#
        )
    };
    let guarded = |summary| open(summary).replace(r#""security":[],"#, "");
    let mut paths = vec![
        format!(r#""/openapi.json":{{"servers":[{node}],{}}}"#, open("This document")),
        format!(r#""/agents":{{"servers":[{node}],{}}}"#, open("Every published agent's card")),
        format!(r#""/.well-known/agent-card.json":{{{}}}"#, open("The agent's card")),
        format!(r#""/healthz":{{"servers":[{node}],{}}}"#, open("Whether the node can take work")),
        format!(r#""/metrics":{{"servers":[{node}],{}}}"#, guarded("Prometheus metrics")),
        format!(
            r#""/status":{{"servers":[{node}],{}}}"#,
            guarded("Agents, tasks, refusals and memory")
        ),
        item("/a2a", &[("post", "JSON-RPC")], &served),
    ];
    for (version, prefix, card) in
        PREFIXES.into_iter().filter(|(version, ..)| served.contains(version))
    {
        let extended =
            enabled.extended_card.then_some((card, &[("get", "GetExtendedAgentCard")][..]));
        let rest = REST
            .into_iter()
            .filter(|(path, _)| enabled.push || !path.starts_with(HOOKS))
            .chain(extended);
        paths.extend(
            rest.map(|(path, operations)| item(&format!("{prefix}{path}"), operations, &[version])),
        );
    }
    paths.join(",")
}

fn item(path: &str, operations: &[Operation], versions: &[Version]) -> String {
    let parameter = |name: &str, place| {
        let required = place == "path";
        format!(
            r#"{{"name":"{name}","in":"{place}","required":{required},"schema":{{"type":"string"}}}}"#
        )
    };
    let versions = joined(versions.iter().map(|version| format!("\"{version}\"")));
    let version = format!(
        r#"{{"name":"A2A-Version","in":"header","schema":{{"type":"string","enum":[{versions}]}}}}"#
    );
    let in_path = ["id", "configId"]
        .into_iter()
        .filter(|name| path.contains(&format!("{{{name}}}")))
        .map(|name| parameter(name, "path"));
    let common = joined(in_path.chain([version, parameter("A2A-Extensions", "header")]));
    let operations = joined(operations.iter().map(|&(verb, name)| {
        let query: &[&str] = match name {
            "ListTasks" => &LIST_FILTERS,
            "GetTask" => &["historyLength"],
            _ => &[],
        };
        let query = joined(query.iter().map(|name| parameter(name, "query")));
        let body = if verb == "post" { r#""requestBody":{"content":{"application/json":{"schema":{"type":"object"}}}},"# } else { "" };
        let content = match name {
            "JSON-RPC" => r#""application/json":{},"text/event-stream":{}"#,
            "SendStreamingMessage" | "SubscribeToTask" => r#""text/event-stream":{}"#,
            _ => r#""application/json":{}"#,
        };
        format!(
            r#""{verb}":{{"summary":"{name}","parameters":[{query}],{body}"responses":{{"200":{{"description":"The result","content":{{{content}}}}},"default":{{"description":"An error, in the shape of the version and binding"}}}}}}"#
        )
    }));
    format!(r#""{path}":{{"parameters":[{common}],{operations}}}"#)
}
