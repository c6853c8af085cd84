//! `/metrics`

use std::fmt::Write;

use a2a_mote_core::model::AgentId;
use bytes::Bytes;

use super::{long_pages, meters};
use crate::base::features::TELEMETRY;
use crate::base::{LogQueue, usage};
use crate::hub::{Document, ENDINGS, Hub, PageRequest};

const MEDIA_TYPE: &str = "text/plain; version=0.0.4";
const CROWDED: &str = "too many copies of this page are being read; try again shortly";

// Names need no escaping: the config allows only letters, digits, `-` and `_`.
pub(super) fn page(hub: &Hub, request: PageRequest<'_>) -> Document {
    let health = hub.with(|locked| locked.node.health());
    let gauges = [
        ("tasks", "Tasks in the store", Some(health.tasks as usize)),
        ("store_bytes", "How much of the store they take", Some(health.bytes)),
        ("turns", "Turns in progress", Some(health.turns as usize)),
        ("disk_failing", "1 while tasks cannot be saved", Some(health.disk_failing.into())),
        ("resident_bytes", "Memory in use", usage::resident()),
        ("ceiling_bytes", "The memory ceiling", Some(hub.ceiling.0)),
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
    for ((agent, ending), count) in hub.with(|locked| locked.journal.counts.clone()) {
        let agent = &hub.profile(AgentId(agent)).name;
        let _ = writeln!(
            page,
            r#"mote_tasks_finished_total{{agent="{agent}",state="{}"}} {count}"#,
            ENDINGS[ending]
        );
    }
    page += "# HELP mote_evictions_total Tasks dropped for their room\n# TYPE mote_evictions_total counter\n";
    for (agent, count) in super::evictions(hub) {
        let _ = writeln!(page, r#"mote_evictions_total{{agent="{agent}"}} {count}"#);
    }
    page +=
        "# HELP mote_in_use What callers hold of each shared budget\n# TYPE mote_in_use gauge\n";
    for (budget, held) in hub.in_use() {
        let _ = writeln!(page, r#"mote_in_use{{budget="{budget}"}} {held}"#);
    }
    page += "# HELP mote_log_lines_dropped_total Lines that the log had no room for\n# TYPE mote_log_lines_dropped_total counter\n";
    let _ = writeln!(page, "mote_log_lines_dropped_total {}", LogQueue::dropped());
    page += "# HELP mote_refusals_total Requests refused, by HTTP status\n# TYPE mote_refusals_total counter\n";
    for (status, count) in hub.refusals.counts() {
        let _ = writeln!(page, r#"mote_refusals_total{{status="{status}"}} {count}"#);
    }
    hub.parts.all().iter().for_each(|part| part.add_metrics(&mut page));
    let body = if TELEMETRY { with_meters(hub, request, page) } else { Some(page.into()) };
    let whole = |body| Document { status: 200, media_type: MEDIA_TYPE, body };
    body.map_or_else(|| Document::error(503, "UNAVAILABLE", CROWDED), whole)
}

fn with_meters(hub: &Hub, request: PageRequest<'_>, mut page: String) -> Option<Bytes> {
    let before = page.len();
    meters::add(hub, &mut page);
    let added = page.len() - before;
    long_pages::hold(hub, request.asker?.caller, page, added)
}
