//! The operating system's side of a command: its process group and its pipes.

use std::io;
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::sync::Mutex;
use std::task::{Context, Poll};

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

use super::watchdog::{Watch, Watchdog};
use crate::base::lock;

pub(crate) struct Pipes {
    pub(crate) stdin: ChildStdin,
    pub(crate) stdout: ChildStdout,
    pub(crate) stderr: ChildStderr,
}

pub(crate) struct Group {
    leader: Mutex<Child>,
    id: Pid,
    _watch: Watch,
}

impl Group {
    pub(super) fn spawn(command: &mut Command) -> io::Result<(Self, Pipes)> {
        let watchdog = Watchdog::running()?;
        command
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn()?;
        let id = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let (Some(id), Some(stdin), Some(stdout), Some(stderr)) =
            (id, child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::Error::other("it has no pipes"));
        };
        let group = Self { leader: Mutex::new(child), id, _watch: watchdog.watch(id) };
        Ok((group, Pipes { stdin, stdout, stderr }))
    }

    pub(super) fn poll_exit(&self, cx: &mut Context<'_>) -> Poll<Option<ExitStatus>> {
        pin!(lock(&self.leader).wait()).poll(cx).map(Result::ok)
    }

    /// False if the group has gone.
    pub(super) fn signal(&self, signal: Signal) -> bool {
        kill_process_group(self.id, signal).is_ok()
    }

    pub(super) fn exists(&self) -> bool {
        test_kill_process_group(self.id).is_ok()
    }
}
