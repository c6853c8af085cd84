//! `GET /openapi.json`: the HTTP surface, as this node is configured.

use a2a_mote_core::wire::{CARD_PATHS, ListedIssuer, Version, Versions};

use super::challenge::METADATA_PATH;
use super::compatibility::{self, Enabled};
use super::{HttpServer, fleet};
use crate::base::{Entries, Items, Json, List, Verbatim, json};
use crate::hub::{Directory, PostRoute};

/// One operation: its HTTP method, and what the A2A specification calls it.
type Operation = (&'static str, &'static str);

/// A page: its path, its summary, and whether it needs credentials.
type Listed = (&'static str, &'static str, bool);

const FLEET: Listed =
    ("/fleet", "The broker's agents; each has an agent's paths under /fleet/UNIT/AGENT", true);

const METADATA: Listed = (METADATA_PATH, "Where to get a token (RFC 9728)", false);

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

pub(super) const PATH: &str = "/openapi.json";

pub(super) fn document(server: &HttpServer, directory: &Directory, host: Option<&str>) -> String {
    let (front, versions) = (&server.front, directory.access.versions);
    let enabled = front.enabled(directory, None);
    let schemes: [(bool, &str, &[_]); 3] = [
        // Whoever has an issuer's token already, as in the console, shows it in the same way.
        (enabled.bearer || enabled.oauth, "bearer", &[("type", "http"), ("scheme", "bearer")]),
        (enabled.api_key, "apiKey", &[("type", "apiKey"), ("in", "header"), ("name", "X-API-Key")]),
        (enabled.mutual_tls, "mtls", &[("type", "mutualTLS")]),
    ];
    let offered = schemes.iter().filter(|(offered, ..)| *offered);
    let Issued { schemes: of_issuers, requirements } = directory.issuers.listed(Issued::by);
    let way_in = |name: Option<_>| Entries(name.map(|name| (name, json!([])))).to_json();
    // An empty requirement stands for the anonymous caller.
    let ways_in = offered.clone().map(|&(_, name, _)| way_in(Some(name))).chain(requirements);
    let ways_in = ways_in.chain(directory.anonymous().map(|_| way_in(None)));
    let metadata = (!directory.issuers.is_empty()).then_some(METADATA);
    let agents =
        directory.published().map(|agent| json!({"url": front.url(directory, agent, host)}));
    let node = front.base_url(host);
    let fleet = fleet::find(&server.hub, FLEET.0).map(|_| FLEET);
    let of_parts = server
        .pages
        .iter()
        .filter_map(|it| Some((it.path, it.summary?, it.is_private)))
        .chain(fleet)
        .chain(metadata);
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "mote",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Each server is one agent. The bodies are those of the A2A specification.",
            "x-protocol_compatibility": compatibility::summary(versions, enabled),
        },
        "servers": List(agents),
        "security": List(ways_in.map(Verbatim)),
        "components": {
            "securitySchemes": {
                ..Entries(offered.map(|&(_, name, members)| (name, Entries(members.iter().copied())))),
                ..Entries(of_issuers.iter().map(|(name, scheme)| (name, Verbatim(scheme)))),
            },
        },
        "paths": {
            ..pages(of_parts, &node),
            ..posts(server.hub.parts.post_routes(), &node),
            ..calls(versions, &enabled),
        },
    })
    .to_json()
}

/// What the issuers that have a discovery document add, as JSON.
#[derive(Default)]
struct Issued {
    schemes: Vec<(String, String)>,
    requirements: Vec<String>,
}

impl Issued {
    fn by(issuers: &[ListedIssuer<'_>]) -> Self {
        let mut issued = Self::default();
        for &ListedIssuer { name, discovery_url, scopes } in issuers {
            let Some(url) = discovery_url else { continue };
            let scheme = json!({"type": "openIdConnect", "openIdConnectUrl": url});
            issued.schemes.push((name.to_owned(), scheme.to_json()));
            issued.requirements.extend(scopes.iter().map(|&it| json!({name: List(it)}).to_json()));
        }
        issued
    }
}

/// What there is to `GET`. All but the card belong to the `node`, and not to an agent.
fn pages(of_parts: impl Iterator<Item = Listed> + Clone, node: &str) -> impl Items {
    let own = [(PATH, "This document", false), ("/agents", "Every published agent's card", false)];
    let of_node = own.into_iter().chain(of_parts);
    let get = |summary, is_private: bool| {
        json!({
            "summary": summary,
            "security"?: (!is_private).then_some(json!([])),
            "responses": {"200": {"description": summary}},
        })
    };
    let of_node = of_node.map(move |(path, summary, is_private)| {
        (path, json!({"servers": [{"url": node}], "get": get(summary, is_private)}))
    });
    json!({..Entries(of_node), (CARD_PATHS[0]): {"get": get("The agent's card", false)}})
}

/// What parts take by `POST`. The document is public, so it lists no names.
fn posts(routes: Vec<PostRoute>, node: &str) -> impl Items {
    Entries(routes.into_iter().map(move |PostRoute { prefix, summary }| {
        let post = json!({
            "summary": summary,
            "parameters": [parameter("name", "path", None)],
            "requestBody": {"content": {"*/*": {}}},
            "responses": {
                "202": {"description": "The task, as in A2A 1.0", "content": {"application/json": {}}},
                "default": {"description": "An error, as in A2A 1.0 over REST"},
            },
        });
        (format!("{prefix}{{name}}"), json!({"servers": [{"url": node}], "post": post}))
    }))
}

fn calls(served: Versions, enabled: &Enabled) -> impl Items {
    let mut paths = vec![("/a2a".to_owned(), &[("post", "JSON-RPC")][..], served)];
    for (version, prefix, card) in PREFIXES.into_iter().filter(|(it, ..)| served.contains(*it)) {
        let extended =
            enabled.extended_card.then_some((card, &[("get", "GetExtendedAgentCard")][..]));
        let rest = REST.into_iter().filter(|(path, _)| enabled.push || !path.starts_with(HOOKS));
        paths.extend(rest.chain(extended).map(|(path, operations)| {
            (format!("{prefix}{path}"), operations, Versions::only(version))
        }));
    }
    Entries(paths.into_iter().map(|(path, operations, versions)| {
        let in_path =
            ["id", "configId"].map(|name| path.contains(&format!("{{{name}}}")).then_some(name));
        let in_path = in_path.into_iter().flatten().map(|name| parameter(name, "path", None));
        let headers = [("A2A-Version", Some(versions)), ("A2A-Extensions", None)];
        let headers = headers.into_iter().map(|(name, one_of)| parameter(name, "header", one_of));
        let operations = operations.iter().map(|&(verb, name)| (verb, operation(verb, name)));
        (path, json!({"parameters": List(in_path.chain(headers)), ..Entries(operations)}))
    }))
}

fn parameter(name: &'static str, place: &'static str, one_of: Option<Versions>) -> impl Json {
    let values = one_of.map(|versions| List(versions.iter().map(Version::as_str)));
    json!({
        "name": name,
        "in": place,
        "required": place == "path",
        "schema": {"type": "string", "enum"?: values},
    })
}

fn operation(verb: &str, name: &'static str) -> impl Json + use<> {
    const JSON: &str = "application/json";
    const EVENTS: &str = "text/event-stream";
    let (query, media_types): (&[&str], &[&str]) = match name {
        "JSON-RPC" => (&[], &[JSON, EVENTS]),
        "SendStreamingMessage" | "SubscribeToTask" => (&[], &[EVENTS]),
        "ListTasks" => (&LIST_FILTERS, &[JSON]),
        "GetTask" => (&["historyLength"], &[JSON]),
        _ => (&[], &[JSON]),
    };
    json!({
        "summary": name,
        "parameters": List(query.iter().map(|name| parameter(name, "query", None))),
        "requestBody"?: (verb == "post").then_some(json!({"content": {JSON: {"schema": {"type": "object"}}}})),
        "responses": {
            "200": {
                "description": "The result",
                "content": Entries(media_types.iter().map(|media_type| (media_type, json!({})))),
            },
            "default": {"description": "An error, in the shape of the version and binding"},
        },
    })
}
