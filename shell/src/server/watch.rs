//! `/healthz`, `/metrics` and `/status`.

use std::fmt::Write;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use a2a_mote_core::model::{CallerId, Error, ErrorKind};
use a2a_mote_core::node::Health;
use a2a_mote_core::wire::{Head, Refusal, Site};
use hyper::StatusCode;
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderValue};

use super::Shared;
use super::directory::Visitor;
use super::response::{Body, Response, refuse};
use crate::hub::{ENDINGS, Locked, Noted};
use crate::usage;

/// The most running tasks, and the most recent ones, on the status page.
const MAX_SHOWN: usize = 20;

const REFUSALS: [u16; 7] = [401, 403, 408, 413, 415, 429, 503];

const NEEDS_CALLER: Error =
    Error::new(ErrorKind::Unauthenticated, "this needs a configured caller's credentials");

/// How many requests HTTP itself has refused, by status.
#[derive(Default)]
pub(super) struct Refusals([AtomicU64; REFUSALS.len()]);

impl Refusals {
    pub(super) fn note(&self, status: StatusCode) {
        if let Some(which) = REFUSALS.iter().position(|&refusal| status == refusal) {
            self.0[which].fetch_add(1, Relaxed);
        }
    }

    fn counts(&self) -> impl Iterator<Item = (u16, u64)> {
        REFUSALS.into_iter().zip(self.0.iter().map(|count| count.load(Relaxed)))
    }
}

/// None for any other path.
pub(super) fn page(
    shared: &Shared,
    site: &Visitor<'_>,
    path: &str,
    head: &Head<'_>,
) -> Option<Response> {
    let health = || shared.hub.with(|locked| locked.node.health());
    // Where anyone at all may call, being let in says nothing.
    let is_known = |&caller: &CallerId| {
        shared.directory.is_local_only() || shared.directory.caller(caller).is_some()
    };
    let (status, media_type, body) =
        match (path, site.authenticate(head.credentials()).filter(is_known)) {
            ("/healthz", _) if health().disk_failing => {
                (StatusCode::SERVICE_UNAVAILABLE, "text/plain", "cannot save tasks\n".to_owned())
            }
            ("/healthz", _) if shared.draining.load(Relaxed) => {
                (StatusCode::SERVICE_UNAVAILABLE, "text/plain", "stopping\n".to_owned())
            }
            ("/healthz", _) => (StatusCode::OK, "text/plain", "ok\n".to_owned()),
            ("/metrics", Some(_)) => {
                (StatusCode::OK, "text/plain; version=0.0.4", metrics(shared, health()))
            }
            ("/status", Some(caller)) => {
                (StatusCode::OK, "application/json", status(shared, site, caller, health()))
            }
            ("/metrics" | "/status", None) => {
                return Some(refuse(&Refusal::unrouted(NEEDS_CALLER)));
            }
            _ => return None,
        };
    let mut response = Response::new(Body::whole(body));
    *response.status_mut() = status;
    response.headers_mut().extend([
        (CONTENT_TYPE, HeaderValue::from_static(media_type)),
        (CACHE_CONTROL, HeaderValue::from_static("no-store")),
    ]);
    Some(response)
}

// Names need no escaping here or in JSON: the config allows only letters, digits, `-` and `_`.
fn metrics(shared: &Shared, health: Health) -> String {
    let gauges = [
        ("tasks", "Tasks in the store", Some(health.tasks as usize)),
        ("store_bytes", "How much of the store they take", Some(health.bytes)),
        ("turns", "Turns in progress", Some(health.turns as usize)),
        ("disk_failing", "1 while tasks cannot be saved", Some(health.disk_failing.into())),
        ("resident_bytes", "Memory in use", usage::resident()),
        ("ceiling_bytes", "The memory ceiling", Some(shared.ceiling)),
    ];
    // Writing to a string cannot fail.
    let mut page = String::new();
    for (name, help, value) in
        gauges.into_iter().filter_map(|(name, help, value)| Some((name, help, value?)))
    {
        let _ = writeln!(
            page,
            "# HELP mote_{name} {help}\n# TYPE mote_{name} gauge\nmote_{name} {value}"
        );
    }
    page += "# HELP mote_tasks_finished_total Tasks that have ended\n# TYPE mote_tasks_finished_total counter\n";
    for ((agent, ending), count) in shared.hub.with(|locked| locked.journal.counts.clone()) {
        let agent = &shared.directory.profile(a2a_mote_core::model::AgentId(agent)).name;
        let _ = writeln!(
            page,
            r#"mote_tasks_finished_total{{agent="{agent}",state="{}"}} {count}"#,
            ENDINGS[ending]
        );
    }
    page += "# HELP mote_refusals_total Requests refused, by HTTP status\n# TYPE mote_refusals_total counter\n";
    for (status, count) in shared.refusals.counts() {
        let _ = writeln!(page, r#"mote_refusals_total{{status="{status}"}} {count}"#);
    }
    page
}

fn status(shared: &Shared, site: &Visitor<'_>, asker: CallerId, health: Health) -> String {
    let directory = &shared.directory;
    let sees_all = directory.caller(asker).is_none_or(|caller| caller.operator);
    let visible = |noted: &Noted| sees_all || noted.task.caller == asker;
    let lists: [Vec<_>; 2] = shared.hub.with(|Locked { node, ledger, journal, now, .. }| {
        let active = node.active(*now).map(|task| Noted { task, asker: ledger.asker(&task) });
        [
            active.filter(visible).take(MAX_SHOWN).collect(),
            journal.recent.iter().filter(|noted| visible(noted)).take(MAX_SHOWN).cloned().collect(),
        ]
    });
    let show = |Noted { task, asker }: &Noted| {
        let asker = asker.as_ref().map(|name| format!(r#","asker":"{name}""#)).unwrap_or_default();
        let (caller, agent) =
            (directory.caller_name(task.caller), &directory.profile(task.agent).name);
        format!(
            r#"{{"id":"{}","caller":"{caller}"{asker},"agent":"{agent}","state":"{}","ms":{}}}"#,
            task.id(),
            task.state,
            task.age.as_millis()
        )
    };
    let [running, recent] = lists.map(|tasks| tasks.iter().map(show).collect::<Vec<_>>().join(","));
    let usable = directory.published().filter(|&agent| sees_all || site.permits(asker, agent));
    let agents: Vec<_> =
        usable.map(|agent| format!("\"{}\"", directory.profile(agent).name)).collect();
    let refusals: Vec<_> = shared
        .refusals
        .counts()
        .filter(|&(_, count)| count > 0)
        .map(|(status, count)| format!(r#""{status}":{count}"#))
        .collect();
    let (agents, refusals, ceiling) = (agents.join(","), refusals.join(","), shared.ceiling);
    let (resident, Health { tasks, bytes, disk_failing, .. }) =
        (usage::resident().map_or("null".to_owned(), |bytes| bytes.to_string()), health);
    format!(
        r#"{{"agents":[{agents}],"running":[{running}],"recent":[{recent}],"refusals":{{{refusals}}},"tasks":{tasks},"storeBytes":{bytes},"residentBytes":{resident},"ceilingBytes":{ceiling},"diskFailing":{disk_failing}}}"#
    )
}
