//! What a command is told of its task. None of it is the caller's content.

use a2a_mote_core::model::AgentId;
use a2a_mote_core::node::Summary;

use super::Hub;
use crate::base::TRACEPARENT_ENV;
use crate::base::features::{OAUTH, TELEMETRY};

impl Hub {
    pub(crate) fn agent_env(&self, agent: AgentId) -> (&'static str, String) {
        ("MOTE_AGENT", self.directory().profile(agent).name.clone())
    }

    pub(crate) fn task_env(&self, task: &Summary) -> Vec<(&'static str, String)> {
        let directory = self.directory();
        // Empty for an anonymous caller, so that no inherited name stands in for it.
        let caller = directory.caller(task.caller).map(|caller| caller.name.clone());
        let mut env = vec![
            ("MOTE_CALLER", caller.unwrap_or_default()),
            self.agent_env(task.agent),
            ("MOTE_TASK_ID", task.id().to_string()),
        ];
        if OAUTH {
            let subject = Some(self.principal_of(task).subject).filter(|it| !it.is_none());
            env.push(("MOTE_SUBJECT", subject.map(|it| it.to_string()).unwrap_or_default()));
        }
        if TELEMETRY && let Some(trace) = self.traceparent(task) {
            env.push((TRACEPARENT_ENV, trace.to_string()));
        }
        env
    }
}
