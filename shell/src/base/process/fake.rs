//! Commands that are futures, so that a simulation can run them in paused time.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::pin::Pin;
use std::process::ExitStatus;
use std::rc::Rc;
use std::sync::Mutex;
use std::task::{Context, Poll};

use rustix::process::Signal;
use tokio::io::{DuplexStream, duplex};
use tokio::process::Command;
use tokio::task::JoinHandle;

use crate::base::{BoxFuture, lock};

const PIPE: usize = 4096;

pub(crate) struct Pipes {
    pub(crate) stdin: DuplexStream,
    pub(crate) stdout: DuplexStream,
    pub(crate) stderr: DuplexStream,
}

/// What a command is started with.
pub(crate) struct Started {
    pub(crate) line: String,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) pipes: Pipes,
}

/// Gives whether it succeeded.
type Shell = Rc<dyn Fn(Started) -> BoxFuture<'static, bool>>;

thread_local! {
    static SHELL: RefCell<Option<Shell>> = const { RefCell::new(None) };
}

/// Has `shell` run every command that this thread starts.
pub(crate) fn install(shell: impl Fn(Started) -> BoxFuture<'static, bool> + 'static) {
    SHELL.set(Some(Rc::new(shell)));
}

pub(crate) struct Group(Mutex<JoinHandle<bool>>);

impl Group {
    pub(super) fn spawn(command: &mut Command) -> io::Result<(Self, Pipes)> {
        let shell = SHELL.with_borrow(Clone::clone).ok_or(io::ErrorKind::NotFound)?;
        let text = |word: &std::ffi::OsStr| word.to_string_lossy().into_owned();
        let line = command.as_std().get_args().last().map(text).unwrap_or_default();
        let env = command.as_std().get_envs();
        let env = env.filter_map(|(name, value)| Some((text(name), text(value?)))).collect();
        let [stdin, stdout, stderr] = [(); 3].map(|()| duplex(PIPE));
        let pipes = Pipes { stdin: stdin.0, stdout: stdout.0, stderr: stderr.0 };
        let running = tokio::spawn(shell(Started { line, env, pipes }));
        Ok((
            Self(Mutex::new(running)),
            Pipes { stdin: stdin.1, stdout: stdout.1, stderr: stderr.1 },
        ))
    }

    pub(super) fn poll_exit(&self, cx: &mut Context<'_>) -> Poll<Option<ExitStatus>> {
        let exit = Pin::new(&mut *lock(&self.0)).poll(cx);
        exit.map(|succeeded| {
            Some(ExitStatus::from_raw(i32::from(!succeeded.unwrap_or(false)) << 8))
        })
    }

    pub(super) fn signal(&self, _: Signal) -> bool {
        lock(&self.0).abort();
        self.exists()
    }

    pub(super) fn exists(&self) -> bool {
        !lock(&self.0).is_finished()
    }
}
