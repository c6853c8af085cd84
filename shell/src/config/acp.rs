//! The keys of an `[agents.NAME]` that has `acp`.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use super::Exec;
use super::units::Span;

const IDLE: Duration = Duration::from_mins(5);

pub(crate) struct Acp {
    /// Its folder is absolute, as ACP wants of a session's.
    pub(crate) exec: Exec,
    pub(crate) permission: Permission,
    /// How long the process is kept with nothing to do.
    pub(crate) idle: Duration,
    /// How long a request for permission waits for the caller.
    pub(crate) patience: Duration,
    /// This program, for `mote mcp`. It is found now, because an upgrade would hide it.
    pub(crate) mote: Option<PathBuf>,
}

/// Who answers the agent's requests for permission.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Permission {
    #[default]
    Ask,
    Allow,
    Deny,
}

impl Acp {
    pub(super) fn new(
        mut exec: Exec,
        permission: Option<Permission>,
        idle: Option<Span>,
        patience: Duration,
    ) -> Result<Self, &'static str> {
        let is_text = |path: &PathBuf| path.to_str().is_some();
        exec.folder = (exec.folder.join(".").canonicalize().ok().filter(is_text))
            .ok_or("`acp` needs the config file in a folder whose path is UTF-8")?;
        Ok(Self {
            exec,
            permission: permission.unwrap_or_default(),
            idle: idle.map_or(IDLE, |span| span.0),
            patience,
            mote: std::env::current_exe().ok().filter(is_text),
        })
    }
}
