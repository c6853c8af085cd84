//! A child in a process group of its own, which cannot outlive its owner.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::io;
use std::path::PathBuf;
use std::pin::{Pin, pin};
use std::process::{ExitStatus, Stdio};
use std::sync::{Mutex, OnceLock};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, ReadBuf};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::{Instant, Sleep, sleep, sleep_until, timeout};

use super::{Outcome, Printable, SetupError, Table, lock};

/// How long a group has between SIGTERM and SIGKILL.
const TERM_GRACE: Duration = Duration::from_secs(2);
const GROUP_POLL: Duration = Duration::from_millis(20);
/// How long after the command has exited a pipe is waited on, while a child of its holds it open.
const ORPHAN_GRACE: Duration = Duration::from_millis(500);

const MAX_LOG_LINE: usize = 1024;
/// How much of one run's stderr reaches the log.
const MAX_LOGGED: usize = 64 * 1024;

/// What `sh -c` is to run, and where.
pub(crate) struct ShellCommand {
    /// For the log. The command itself may hold a secret.
    pub(crate) name: String,
    line: String,
    pub(crate) folder: PathBuf,
    env: BTreeMap<String, String>,
    /// The hidden variables that it may see all the same.
    pass_env: Vec<String>,
}

impl ShellCommand {
    /// The command at `key`, if there is one, with the table's `env` and `pass_env`.
    pub(crate) fn read(
        table: &Table<'_>,
        key: &str,
        name: &str,
    ) -> Result<Option<Self>, SetupError> {
        let Some(line) = table.get::<String>(key)? else { return Ok(None) };
        if line.trim().is_empty() {
            return Err(table.error("the command is empty"));
        }
        Ok(Some(Self {
            name: name.to_owned(),
            line,
            folder: table.folder().to_owned(),
            env: table.get_or_default("env")?,
            pass_env: table.get_or_default("pass_env")?,
        }))
    }
}

pub(crate) struct Pipes {
    pub(crate) stdin: ChildStdin,
    pub(crate) stdout: ChildStdout,
    pub(crate) stderr: ChildStderr,
}

/// Any number of futures may wait for it, as long as one task polls them all.
pub(crate) struct Process {
    child: Mutex<Child>,
    exit: OnceLock<(Option<ExitStatus>, Instant)>,
    group: Pid,
    /// Set once the group is gone. Its number may then be another's.
    ended: OnceLock<()>,
}

impl Process {
    pub(crate) fn spawn(
        ShellCommand { line, folder, env, pass_env, .. }: &ShellCommand,
        hidden_env: &[String],
        more_env: impl IntoIterator<Item = (&'static str, String)>,
    ) -> io::Result<(Self, Pipes)> {
        let mut command = Command::new("sh");
        command.arg("-c").arg(line).current_dir(folder).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        for name in hidden_env.iter().filter(|name| !pass_env.contains(name)) {
            command.env_remove(name);
        }
        let spawned = command.envs(env).envs(more_env).spawn();
        let mut child = spawned
            .map_err(|error| io::Error::other(format!("the command could not start: {error}")))?;
        let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let (Some(group), Some(stdin), Some(stdout), Some(stderr)) =
            (group, child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::Error::other("the command started without its pipes"));
        };
        let process =
            Self { child: Mutex::new(child), exit: OnceLock::new(), group, ended: OnceLock::new() };
        Ok((process, Pipes { stdin, stdout, stderr }))
    }

    /// How and when the command exited.
    fn poll_exit(&self, cx: &mut Context<'_>) -> Poll<(Option<ExitStatus>, Instant)> {
        if let Some(&exit) = self.exit.get() {
            return Poll::Ready(exit);
        }
        let status = ready!(pin!(lock(&self.child).wait()).poll(cx));
        // The others may have looked a moment too soon, and the child will wake nobody now.
        cx.waker().wake_by_ref();
        Poll::Ready(*self.exit.get_or_init(|| (status.ok(), Instant::now())))
    }

    async fn exit(&self) -> Option<ExitStatus> {
        poll_fn(|cx| self.poll_exit(cx)).await.0
    }

    /// Waits for the command to exit.
    pub(crate) async fn succeeded(&self) -> Outcome {
        match self.exit().await {
            Some(status) if status.success() => Ok(()),
            Some(status) => Err(format!("the command failed ({status})").into()),
            None => Err("the command's exit status was lost".into()),
        }
    }

    /// One of the command's pipes, which ends soon after the command even if it is held open.
    pub(crate) fn output<R>(&self, pipe: R) -> Output<'_, R> {
        Output { process: self, pipe, grace: None }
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
    pub(crate) async fn log(&self, stderr: ChildStderr, agent: &str) {
        let show = |line: &[u8]| {
            log::info!(
                "{agent}: stderr: {}",
                Printable(String::from_utf8_lossy(line.trim_ascii_end()))
            )
        };
        let (mut line, mut len, mut total) = (vec![0; MAX_LOG_LINE], 0, 0);
        let mut stderr = self.output(stderr);
        while let Ok(read @ 1..) = stderr.read(&mut line[len..]).await {
            if total >= MAX_LOGGED {
                // Only a process that left the group can still be writing.
                if self.ended.get().is_some() {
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
        if self.ended.get().is_none() {
            self.kill();
        }
    }
}

pub(crate) struct Output<'a, R> {
    process: &'a Process,
    pipe: R,
    /// Set once the command has exited.
    grace: Option<Pin<Box<Sleep>>>,
}

impl<R: AsyncRead + Unpin> AsyncRead for Output<'_, R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if let Poll::Ready(read) = Pin::new(&mut self.pipe).poll_read(cx, buffer) {
            return Poll::Ready(read);
        }
        let (_, exited) = ready!(self.process.poll_exit(cx));
        let grace = self.grace.get_or_insert_with(|| Box::pin(sleep_until(exited + ORPHAN_GRACE)));
        grace.as_mut().poll(cx).map(Ok)
    }
}
