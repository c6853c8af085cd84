//! A trigger's task that asks its caller, who is not there to hear it.

use a2a_mote_core::model::TaskState;
use a2a_mote_core::node::Summary;

use super::config::Settings;
use crate::base::features::TERMINAL;
use crate::base::shell_word;
use crate::hub::Hub;

/// Tells the log how to answer. A task that nobody can reach is cancelled, or it would wait for ever.
pub(super) fn report(settings: &Settings, task: &Summary, state: TaskState, hub: &Hub) {
    let (directory, id) = (hub.directory(), task.id().to_string());
    let (trigger, profile) = (&settings.name, directory.profile(task.agent));
    let agent = &profile.name;
    if !profile.publish {
        hub.abandon(hub.principal_of(task), task.agent, &id);
        return log::warn!(
            "trigger `{trigger}`: task {id} is {state}, and is cancelled: nobody can answer an \
             agent that is not published; take `publish = false` out of agents.{agent}"
        );
    }
    let caller = directory.caller(task.caller).map(|it| format!(" --caller {}", it.name));
    let config = settings.file.as_ref().map(|path| format!(" --config {}", shell_word(path)));
    let flags = format!("{} -a {agent}{}", config.unwrap_or_default(), caller.unwrap_or_default());
    let (command, reply) = if TERMINAL { ("chat", "") } else { ("send", " 'REPLY'") };
    log::warn!(
        "trigger `{trigger}`: its task is {state}; answer with: mote {command}{flags} --task-id {id}{reply}"
    );
}
