//! Running a client command.

use std::fs::File;

use serde_json::Value as Json;

use super::{Folder, PATIENCE};

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Folder {
    /// `line` is split at spaces. The file `stdin`, if the folder has one, is the input.
    pub(crate) fn call(&self, line: &str) -> Ran {
        let mut command = self.command(&line.split(' ').collect::<Vec<_>>());
        command.env_clear().envs(std::env::vars_os().filter(|(name, _)| {
            !name
                .to_str()
                .is_some_and(|name| name.starts_with("A2ACLI_") || name.starts_with("MOTE_"))
        }));
        command.env("A2ACLI_TIMEOUT", format!("{}s", PATIENCE.as_secs()));
        if let Ok(input) = File::open(self.path("stdin")) {
            command.stdin(input);
        }
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { status: output.status.code(), stdout, stderr }
    }
}

impl Ran {
    /// Its stdout, if it succeeded.
    #[track_caller]
    pub(crate) fn text(&self) -> &str {
        assert_eq!(self.status, Some(0), "{self:?}");
        &self.stdout
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Json {
        serde_json::from_str(self.text()).unwrap()
    }

    #[track_caller]
    pub(crate) fn events(&self) -> Vec<Json> {
        self.text().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Checks the exit status and the envelope's code, and returns what the envelope holds.
    #[track_caller]
    pub(crate) fn failed(&self, status: i32, code: &str) -> Json {
        let mut last: Json =
            serde_json::from_str(self.stdout.lines().last().unwrap_or("null")).unwrap();
        let error = last["error"].take();
        assert_eq!((self.status, error["code"].as_str()), (Some(status), Some(code)), "{self:?}");
        error
    }
}
