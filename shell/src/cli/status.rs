//! `mote status`

use std::io;
use std::time::Duration;

use a2a_mote_core::json::Value;

use super::output::{Output, line};
use super::target::Target;
use super::{CommandError, Invocation, Run, local};
use crate::base::Size;
use crate::client::{CallError, Cause, Peers, standalone_allowance};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    target: Target,
}

impl Run for Args {
    fn target(&self) -> Option<&Target> {
        Some(&self.target)
    }

    async fn run(self, invocation: &Invocation<'_>) -> Result<(), CommandError> {
        let (peers, own_node) = invocation.config.read(|file| {
            let peers = Peers::read(file, &invocation.config.allow)?;
            Ok((peers, local::own_node(file, self.target.caller.as_deref())?))
        })?;
        let page = self
            .target
            .dialer_or(own_node, &peers)?
            .page("/status", &standalone_allowance())
            .await?;
        let status = Value::parse(&page).ok().filter(|status| status.get("ceilingBytes").is_some());
        let status =
            status.ok_or_else(|| CallError::new(Cause::Http, "that server is not a mote"))?;
        let mut output = self.target.output();
        Ok(if output.is_json() { line(&status) } else { show(status, &mut output) }?)
    }
}

fn show(status: Value<'_>, output: &mut Output) -> io::Result<()> {
    let number =
        |json: Value<'_>, key| json.get(key).and_then(Value::as_i64).map(i64::unsigned_abs);
    let size = |key| {
        number(status, key).map_or("unknown".to_owned(), |bytes| Size(bytes as usize).to_string())
    };
    let items = |key| status.get(key).into_iter().flat_map(Value::elements);
    let text = &mut output.text;
    items("agents").try_for_each(|name| text.optional("Agent", name.as_text()))?;
    text.field("Memory", format_args!("{} of {}", size("residentBytes"), size("ceilingBytes")))?;
    let counted = |tasks| format!("{tasks} {}", if tasks == 1 { "task" } else { "tasks" });
    let tasks = counted(number(status, "tasks").unwrap_or(0));
    // An older node does not give its limits.
    let limits = number(status, "taskLimit")
        .map(|tasks| format!("; the limits are {tasks} and {}", size("storeLimitBytes")))
        .unwrap_or_default();
    text.field("Stored", format_args!("{tasks} in {}{limits}", size("storeBytes")))?;
    let evicted = number(status, "evicted").filter(|&count| count > 0);
    text.optional("Evicted", evicted.map(|count| format!("{}, to make room", counted(count))))?;
    text.optional(
        "Disk",
        status
            .get("diskFailing")
            .and_then(Value::as_bool)
            .filter(|&failing| failing)
            .map(|_| "failing; see the log"),
    )?;
    for (label, key) in [("Running", "running"), ("Waiting", "waiting"), ("Recent", "recent")] {
        for task in items(key) {
            let [id, caller, agent, state] = ["id", "caller", "agent", "state"]
                .map(|key| task.get(key).and_then(Value::as_text).unwrap_or_default());
            let took =
                number(task, "ms").map(Duration::from_millis).map(humantime::format_duration);
            let took = took.map(|took| format!(" {took}")).unwrap_or_default();
            let asker = task.get("asker").and_then(Value::as_text);
            let asker = asker.map(|name| format!(" -> {name}")).unwrap_or_default();
            // The route has always listed these among the running ones.
            let label = if state == "SUBMITTED" { "Queued" } else { label };
            text.field(label, format_args!("{id} {caller}{asker} -> {agent} {state}{took}"))?;
        }
    }
    let link = |of: Value<'_>| {
        let is_connected = of.get("connected")?.as_bool()?;
        Some(if is_connected { "connected" } else { "not connected" })
    };
    for agent in items("mqtt") {
        let name = agent.get("agent").and_then(Value::as_text).unwrap_or_default();
        text.optional("Broker", link(agent).map(|link| format!("{name} is {link}")))?;
    }
    for trigger in items("triggers") {
        let word = |key| trigger.get(key).and_then(Value::as_text);
        let [name, agent] = ["name", "agent"].map(|key| word(key).unwrap_or_default());
        let [runs, skipped, refused] =
            ["runs", "skipped", "refused"].map(|key| number(trigger, key).unwrap_or(0));
        let [last, next] = ["last", "next"]
            .map(|key| word(key).map(|time| format!("; {key} {time}")).unwrap_or_default());
        let counts = format_args!("{runs} runs, {skipped} skipped, {refused} refused");
        let link = link(trigger).map(|link| format!("; {link}")).unwrap_or_default();
        text.field("Trigger", format_args!("{name} -> {agent} {counts}{last}{next}{link}"))?;
    }
    let mut refusals = status.get("refusals").into_iter().flat_map(Value::members);
    refusals.try_for_each(|(code, count)| {
        text.field("Refused", format_args!("{} with HTTP {code}", count.as_json()))
    })
}
