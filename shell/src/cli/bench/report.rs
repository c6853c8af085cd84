//! The figures of a run, as text or JSON.

use std::io::{self, Write};
use std::time::Duration;

use super::Args;
use super::tally::Tally;
use crate::base::{Entries, Rounded, Size, json};
use crate::cli::output::line;

const PERCENTILES: [(&str, f64); 5] =
    [("p50", 50.0), ("p90", 90.0), ("p99", 99.0), ("p99.9", 99.9), ("max", 100.0)];

pub(super) struct Report<'a> {
    pub(super) args: &'a Args,
    pub(super) tally: Tally,
    pub(super) elapsed: Duration,
    /// These two are the echo node's, if the run had its own.
    pub(super) cpu: Option<Duration>,
    pub(super) peak_rss: Option<usize>,
}

impl Report<'_> {
    pub(super) fn print(&self) -> io::Result<()> {
        if self.args.target.is_json() { self.json() } else { self.text(&mut io::stdout().lock()) }
    }

    fn per_second(&self) -> f64 {
        self.tally.counts().0 as f64 / self.elapsed.as_secs_f64()
    }

    fn cpu_microseconds_each(&self) -> Option<f64> {
        let (replies, _) = self.tally.counts();
        self.cpu.filter(|_| replies > 0).map(|cpu| cpu.as_secs_f64() * 1e6 / replies as f64)
    }

    /// Each percentile's name and milliseconds, if any reply was right.
    fn latencies(&self) -> impl Iterator<Item = (&'static str, f64)> + Clone {
        let latencies = &self.tally.latencies;
        (PERCENTILES.into_iter().filter(|_| !latencies.is_empty()))
            .map(|(name, rank)| (name, latencies.value_at_percentile(rank) as f64 / 1000.0))
    }

    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let Args { operation, size, concurrency, .. } = self.args;
        let ((replies, errors), seconds) = (self.tally.counts(), self.elapsed.as_secs_f64());
        let operation = operation.name();
        writeln!(out, "load: {operation}, {size} bytes, {concurrency} at once, {seconds:.1} s")?;
        writeln!(out, "replies: {replies} ({:.1} a second)", self.per_second())?;
        let latencies: Vec<_> =
            self.latencies().map(|(name, time)| format!("{name} {time:.2}")).collect();
        if !latencies.is_empty() {
            writeln!(out, "latency in ms: {}", latencies.join(", "))?;
        }
        writeln!(out, "errors: {errors}")?;
        for (why, count) in &self.tally.errors {
            writeln!(out, "  {count}: {why}")?;
        }
        if let Some(cpu) = self.cpu_microseconds_each() {
            writeln!(out, "node's CPU: {cpu:.1} µs a request")?;
        }
        self.peak_rss.iter().try_for_each(|&rss| writeln!(out, "node's peak RSS: {}", Size(rss)))
    }

    fn json(&self) -> io::Result<()> {
        let (replies, errors) = self.tally.counts();
        line(&json!({
            "operation": self.args.operation.name(),
            "size": self.args.size,
            "concurrency": self.args.concurrency,
            "seconds": Rounded(self.elapsed.as_secs_f64(), 3),
            "replies": replies,
            "repliesPerSecond": Rounded(self.per_second(), 1),
            "latencyMs": Entries(self.latencies().map(|(name, time)| (name, Rounded(time, 3)))),
            "errors": errors,
            "errorKinds": Entries(&self.tally.errors),
            "cpuMicrosecondsPerRequest"?: self.cpu_microseconds_each().map(|cpu| Rounded(cpu, 1)),
            "peakRssBytes"?: self.peak_rss,
        }))
    }
}
