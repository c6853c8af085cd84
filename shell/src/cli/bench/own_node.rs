//! An echo node to load. It is a process of its own, so that its costs are not the load's.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::base::usage;

const START_LIMIT: Duration = Duration::from_secs(30);

/// It is killed on drop.
pub(super) struct OwnNode {
    child: Child,
    url: String,
}

impl OwnNode {
    pub(super) async fn start() -> io::Result<Self> {
        let mut child = Command::new(std::env::current_exe()?)
            .args(["serve", "--echo", "--listen", "127.0.0.1:0", "--config", "/dev/null"])
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()?;
        let mut banner = String::new();
        if let Some(stdout) = child.stdout.take() {
            tokio::time::timeout(START_LIMIT, BufReader::new(stdout).read_line(&mut banner))
                .await??;
        }
        let url = banner.strip_prefix("card: ").map(|url| url.trim_end().to_owned());
        let failed = "the echo node did not start; `mote serve --echo` will say why";
        Ok(Self { child, url: url.ok_or_else(|| io::Error::other(failed))? })
    }

    pub(super) fn url(&self) -> &str {
        &self.url
    }

    pub(super) fn cpu_time(&self) -> Option<Duration> {
        usage::cpu_time(self.child.id()?)
    }

    pub(super) fn peak_rss(&self) -> Option<usize> {
        usage::peak_resident(self.child.id()?)
    }
}
