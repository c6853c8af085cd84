//! Keeping requests in progress until the time is up.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

use super::job::Job;
use super::tally::Tally;
use crate::base::{Interrupt, lock};
use crate::cli::progress;

const REFRESH: Duration = Duration::from_millis(500);
/// So that an agent which is down is not dialled in a tight loop.
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(10);

/// Returns what happened, and in how long. Requests still in progress at the end are not counted.
pub(super) async fn run(
    job: Job,
    concurrency: u16,
    duration: Duration,
    interrupt: &mut Interrupt,
) -> io::Result<(Tally, Duration)> {
    let (job, tally) = (Arc::new(job), Arc::new(Mutex::new(Tally::new()?)));
    // The threads stop when this is dropped.
    let running = watch::Sender::new(());
    // One core is left for an agent on the same machine.
    let threads = std::thread::available_parallelism().map_or(1, |cores| (cores.get() - 1).max(1));
    let started = Instant::now();
    for thread in 0..threads.min(concurrency.into()) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        for _ in (thread..concurrency.into()).step_by(threads) {
            runtime.spawn(repeat(Arc::clone(&job), Arc::clone(&tally)));
        }
        let mut running = running.subscribe();
        std::thread::Builder::new().spawn(move || runtime.block_on(running.changed()))?;
    }
    tokio::select! {
        () = sleep_until(started + duration) => {}
        () = interrupt.arrived() => {}
        () = show_progress(&tally, started, duration) => {}
    }
    let outcome = (lock(&tally).clone(), started.elapsed());
    progress::draw("");
    Ok(outcome)
}

async fn repeat(job: Arc<Job>, tally: Arc<Mutex<Tally>>) {
    let mut connection = None;
    loop {
        let started = Instant::now();
        match job.perform(&mut connection).await {
            Ok(()) => lock(&tally).succeeded(started.elapsed()),
            Err(error) => {
                lock(&tally).failed(error.message());
                sleep(PAUSE_AFTER_ERROR).await;
            }
        }
    }
}

async fn show_progress(tally: &Mutex<Tally>, started: Instant, duration: Duration) {
    loop {
        sleep(REFRESH).await;
        let (replies, errors) = lock(tally).counts();
        let (now, end) = (started.elapsed().as_secs(), duration.as_secs());
        progress::draw(&format!("{now} of {end} s: {replies} replies, {errors} errors"));
    }
}
