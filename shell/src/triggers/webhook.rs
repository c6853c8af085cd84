//! The source that is `POST /hooks/NAME`.

use std::sync::Arc;

use a2a_mote_core::json::Value;
use a2a_mote_core::model::{Error, ErrorKind};

use super::config::Source;
use super::set::Triggers;
use super::trigger::{Cause, Fired, NO_TASK};
use crate::hub::{Denied, Document, Hub, Post, PostRoute};

pub(super) const ROUTE: PostRoute = PostRoute {
    prefix: "/hooks/",
    summary: "Runs a webhook trigger, with the body as its payload",
};

const NO_HOOK: Error = Error::new(
    ErrorKind::NoRoute,
    "no trigger of this name has `webhook = true`; `mote check` lists the triggers",
);
const ANONYMOUS: Error =
    Error::new(ErrorKind::Unauthenticated, "this needs the credentials of the trigger's `caller`");
const NOT_OWNER: Error = Error::new(
    ErrorKind::Forbidden,
    "only the trigger's own `caller` may post to it; give this caller a trigger of its own",
);

pub(super) async fn answer(
    triggers: &Triggers,
    hub: &Arc<Hub>,
    Post { name, poster, payload }: Post<'_>,
) -> Result<Document, Denied> {
    let all = triggers.current();
    let mut hooks = all.iter().filter(|it| it.settings.source == Source::Webhook);
    let trigger = hooks.find(|it| it.settings.name == name).ok_or(NO_HOOK)?;
    // Anyone else would act in the owner's name, on its shares, and could keep it from running.
    let (directory, caller) = (hub.directory(), poster.caller);
    if trigger.settings.owner(&directory) != Some(caller) {
        return Err(directory.caller(caller).map_or(ANONYMOUS, |_| NOT_OWNER).into());
    }
    let mut reader = match trigger.fire(hub, Some(payload), Cause::Post(poster.subject)).await? {
        Fired::Task(reader) => reader,
        Fired::BadCall(fault) => return Ok(Document::error(400, "INVALID_ARGUMENT", &fault)),
    };
    triggers.changed.notify_one();
    // This waits until the task is saved. As it was submitted, and with no history, it fits a window.
    let reply = reader.next().await.ok_or(NO_TASK)??;
    let task = Value::parse(&reply).ok().and_then(|it| it.get("result")?.get("task"));
    let body = task.ok_or(NO_TASK)?.as_json().to_owned();
    Ok(Document::json(202, body))
}
