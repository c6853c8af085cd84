//! Ending the commands when this process is killed, and so cannot end them itself.
//!
//! While any command runs, one `sh` is told of each group on a pipe. When the pipe closes, it kills
//! those that are left. Linux's parent-death signal would reach a command, but not its children.

use std::io::{self, PipeWriter, Write};
use std::process::Stdio;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use rustix::process::Pid;
use tokio::process::Command;

use crate::base::lock;

const SCRIPT: &str = r#"
trap '' HUP INT TERM
groups=' '
while read -r change group; do
    case $change in
    +) groups="$groups$group " ;;
    -) groups="${groups%% "$group" *} ${groups#* "$group" }" ;;
    esac
done
for group in $groups; do kill -s KILL -- "-$group"; done
"#;

/// It is kept this long without a command, so that a run of short ones starts it once.
const LINGER: Duration = Duration::from_millis(500);

static CURRENT: Mutex<Weak<Watchdog>> = Mutex::new(Weak::new());

pub(super) struct Watchdog(PipeWriter);

/// Its group is killed with this process, until it is dropped.
pub(super) struct Watch(Option<(Arc<Watchdog>, Pid)>);

impl Watchdog {
    pub(super) fn running() -> io::Result<Arc<Self>> {
        let mut current = lock(&CURRENT);
        // An empty line changes nothing, and shows that it still reads.
        if let Some(watchdog) = current.upgrade().filter(|it| (&it.0).write(b"\n").is_ok()) {
            return Ok(watchdog);
        }
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&writer, true)?;
        let mut command = Command::new("sh");
        command.args(["-c", SCRIPT, "mote-watchdog"]).current_dir("/").process_group(0);
        command.stdin(reader).stdout(Stdio::null()).stderr(Stdio::null());
        let (mut child, watchdog) = (command.spawn()?, Arc::new(Self(writer)));
        *current = Arc::downgrade(&watchdog);
        let kept = Arc::clone(&watchdog);
        tokio::spawn(async move {
            while Arc::strong_count(&kept) > 1 {
                tokio::time::sleep(LINGER).await;
            }
            drop(kept);
            child.wait().await
        });
        Ok(watchdog)
    }

    pub(super) fn watch(self: Arc<Self>, group: Pid) -> Watch {
        Watch(self.tell('+', group).then_some((self, group)))
    }

    /// A line this short is written whole, or not at all.
    fn tell(&self, change: char, group: Pid) -> bool {
        (&self.0).write(format!("{change} {}\n", group.as_raw_nonzero()).as_bytes()).is_ok()
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        if let Some((watchdog, group)) = &self.0 {
            watchdog.tell('-', *group);
        }
    }
}
