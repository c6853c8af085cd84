//! A child in a process group of its own, which cannot outlive its owner.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::{Mutex, OnceCell};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::agents::Outcome;
use crate::config::Exec;
use crate::printable::Printable;

/// How long a group has between SIGTERM and SIGKILL.
const TERM_GRACE: Duration = Duration::from_secs(2);
const GROUP_POLL: Duration = Duration::from_millis(20);
/// How long after the command has exited a pipe is waited on, while a child of its holds it open.
const ORPHAN_GRACE: Duration = Duration::from_millis(500);

const MAX_LOG_LINE: usize = 1024;
/// How much of one run's stderr reaches the log.
const MAX_LOGGED: usize = 64 * 1024;

pub(crate) struct Pipes {
    pub(crate) stdin: ChildStdin,
    pub(crate) stdout: ChildStdout,
    pub(crate) stderr: ChildStderr,
}

pub(crate) struct Process {
    child: Mutex<Child>,
    exit: OnceCell<(Option<ExitStatus>, Instant)>,
    group: Pid,
    /// Set once the group is gone. Its number may then be another's.
    ended: OnceCell<()>,
}

impl Process {
    pub(crate) fn spawn(
        exec: &Exec,
        more_env: impl IntoIterator<Item = (&'static str, String)>,
    ) -> io::Result<(Self, Pipes)> {
        let mut command = Command::new("sh");
        command.arg("-c").arg(&exec.command).current_dir(&exec.folder).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        for name in &exec.hidden_env {
            command.env_remove(name);
        }
        let spawned = command.envs(&exec.env).envs(more_env).spawn();
        let mut child = spawned
            .map_err(|error| io::Error::other(format!("the command could not start: {error}")))?;
        let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let (Some(group), Some(stdin), Some(stdout), Some(stderr)) =
            (group, child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::Error::other("the command started without its pipes"));
        };
        let process =
            Self { child: Mutex::new(child), exit: OnceCell::new(), group, ended: OnceCell::new() };
        Ok((process, Pipes { stdin, stdout, stderr }))
    }

    /// How and when the command exited.
    async fn exit(&self) -> (Option<ExitStatus>, Instant) {
        *self
            .exit
            .get_or_init(async || (self.child.lock().await.wait().await.ok(), Instant::now()))
            .await
    }

    /// Waits for the command to exit.
    pub(crate) async fn succeeded(&self) -> Outcome {
        match self.exit().await.0 {
            Some(status) if status.success() => Ok(()),
            Some(status) => Err(format!("the command failed ({status})").into()),
            None => Err("the command's exit status was lost".into()),
        }
    }

    /// Reads one of the command's pipes. Returns 0 at its end.
    pub(crate) async fn read(
        &self,
        pipe: &mut (impl AsyncRead + Unpin),
        buffer: &mut [u8],
    ) -> io::Result<usize> {
        let abandoned = async { sleep_until(self.exit().await.1 + ORPHAN_GRACE).await };
        tokio::select! {
            biased;
            read = pipe.read(buffer) => read,
            () = abandoned => Ok(0),
        }
    }

    /// Ends whatever is left of the group: by SIGTERM, and then by SIGKILL.
    pub(crate) async fn end(&self) {
        if kill_process_group(self.group, Signal::TERM).is_ok() {
            let emptied = async {
                self.exit().await;
                while test_kill_process_group(self.group).is_ok() {
                    sleep(GROUP_POLL).await;
                }
            };
            if timeout(TERM_GRACE, emptied).await.is_err() {
                self.kill();
            }
        }
        let _ = self.ended.set(());
    }

    fn kill(&self) {
        // The only failure is that the group has gone already.
        let _ = kill_process_group(self.group, Signal::KILL);
    }

    /// Copies stderr to the log, a line at a time.
    pub(crate) async fn log(&self, mut stderr: ChildStderr, agent: &str) {
        let show = |line: &[u8]| {
            log::info!(
                "{agent}: stderr: {}",
                Printable(String::from_utf8_lossy(line.trim_ascii_end()))
            )
        };
        let (mut line, mut len, mut total) = (vec![0; MAX_LOG_LINE], 0, 0);
        while let Ok(read @ 1..) = self.read(&mut stderr, &mut line[len..]).await {
            if total >= MAX_LOGGED {
                // Only a process that left the group can still be writing.
                if self.ended.initialized() {
                    break;
                }
                continue;
            }
            (len, total) = (len + read, total + read);
            let last_break = line[..len].iter().rposition(|&byte| byte == b'\n').map(|at| at + 1);
            let whole = last_break.unwrap_or(if len == MAX_LOG_LINE { len } else { 0 });
            line[..whole].split_inclusive(|&byte| byte == b'\n').for_each(show);
            line.copy_within(whole..len, 0);
            len -= whole;
            if total >= MAX_LOGGED {
                log::warn!(
                    "{agent}: stderr passed {MAX_LOGGED} bytes in one run; the rest is dropped"
                );
                len = 0;
            }
        }
        if len > 0 {
            show(&line[..len]);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if !self.ended.initialized() {
            self.kill();
        }
    }
}
