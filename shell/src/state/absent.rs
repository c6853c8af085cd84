//! What stands in for the database in a build without it.

use std::path::Path;
use std::sync::Arc;

use crate::config::SetupError;
use crate::hub::Hub;

pub(crate) const MEMORY: usize = 0;

#[expect(dead_code, reason = "only the database reads them")]
pub(crate) struct Names {
    pub(crate) callers: Vec<String>,
    pub(crate) agents: Vec<String>,
}

pub(crate) enum State {}

impl State {
    pub(crate) fn open(_: &Path, _: &Arc<Hub>, _: Names) -> Result<Self, SetupError> {
        Err(SetupError("server.state_dir: this build of mote lacks the `state` feature".to_owned()))
    }
}
