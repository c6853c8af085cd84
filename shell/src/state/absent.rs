//! What stands in for the database in a build without it.

use std::path::Path;
use std::sync::Arc;

use crate::config::SetupError;
use crate::hub::Hub;

pub(crate) const MEMORY: usize = 0;

pub(crate) struct Names {
    pub(crate) callers: Vec<String>,
    #[expect(dead_code, reason = "only the database reads it")]
    pub(crate) agents: Vec<String>,
}

pub(crate) enum State {}

impl State {
    pub(crate) fn open(_: &Path, _: &Arc<Hub>) -> Result<Self, SetupError> {
        Err(SetupError("server.state_dir: this build of mote lacks the `state` feature".to_owned()))
    }
}
