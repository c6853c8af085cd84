//! The thread of mdns-sd, as something that can be awaited and dropped.

use std::time::Duration;

use mdns_sd::{Error, ServiceDaemon};
use tokio::time::sleep;

/// The thread's channels cannot wake a task, so they are looked at this often.
pub(super) const POLL: Duration = Duration::from_millis(10);
/// How many times the thread is waited for.
const MAX_POLLS: usize = 200;
/// How long stopping waits for the goodbyes to go out.
const GOODBYE: Duration = Duration::from_secs(1);

/// Dropping it withdraws what it announced, and ends the thread, which would otherwise run on.
pub(super) struct Daemon(ServiceDaemon);

/// What the thread has kept of the packets that it heard.
pub(super) struct Held {
    pub(super) records: i64,
    pub(super) timers: i64,
}

impl Daemon {
    pub(super) fn start() -> Result<Self, Error> {
        ServiceDaemon::new().map(Self)
    }

    /// Gives a command, waiting for room in the thread's short queue.
    pub(super) async fn tell<T>(
        &self,
        command: impl Fn(&ServiceDaemon) -> Result<T, Error>,
    ) -> Result<T, Error> {
        for _ in 0..MAX_POLLS {
            match command(&self.0) {
                Err(Error::Again) => sleep(POLL).await,
                done => return done,
            }
        }
        Err(Error::Again)
    }

    /// None if the thread does not answer.
    pub(super) async fn held(&self) -> Option<Held> {
        let answer = self.tell(ServiceDaemon::get_metrics).await.ok()?;
        let metrics = self.tell(|_| answer.try_recv().map_err(|_| Error::Again)).await.ok()?;
        let sum = |prefix| {
            metrics.iter().filter(|(name, _)| name.starts_with(prefix)).map(|(_, n)| n).sum()
        };
        Some(Held { records: sum("cached-"), timers: sum("timer") })
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // Without a goodbye the records still expire, so a failure here needs no report.
        for _ in 0..MAX_POLLS {
            match self.0.shutdown() {
                Err(Error::Again) => std::thread::sleep(POLL),
                Err(_) => return,
                Ok(stopped) => return drop(stopped.recv_timeout(GOODBYE)),
            }
        }
    }
}
