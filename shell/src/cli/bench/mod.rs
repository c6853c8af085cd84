//! `mote bench`

mod job;
mod load;
mod own_node;
mod report;
mod tally;
mod template;

use std::time::Duration;

use bytesize::ByteSize;
use job::{Job, Operation};
use own_node::OwnNode;
use report::Report;

use super::target::Target;
use super::{CommandError, Invocation, Run};
use crate::base::Interrupt;
use crate::client::{Peer, Reference, standalone_allowance};

const MAX_CONCURRENCY: i64 = 1000;
const MAX_SIZE: ByteSize = ByteSize::mib(32);
const MAX_DURATION: Duration = Duration::from_hours(24);

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// What each request does
    #[arg(default_value = "send")]
    operation: Operation,

    /// The length of each message's text, such as 16KB
    #[arg(long, default_value = "200", value_parser = size)]
    size: usize,

    /// How many requests are in progress at once, each on its own connection
    #[arg(long, value_name = "COUNT", default_value = "32", value_parser = clap::value_parser!(u16).range(1..=MAX_CONCURRENCY))]
    concurrency: u16,

    /// How long to go on, such as 30s
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = duration)]
    duration: Duration,

    /// Count it as an error if an answer is not the text that was sent
    #[arg(long)]
    expect_echo: bool,

    #[command(flatten)]
    target: Target,
}

fn size(text: &str) -> Result<usize, String> {
    let size = text.parse().ok().filter(|size| (ByteSize(1)..=MAX_SIZE).contains(size));
    size.and_then(|size| size.0.try_into().ok())
        .ok_or_else(|| format!("expected a size from 1 byte to {MAX_SIZE}, such as 16KB"))
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let time = humantime::parse_duration(text).ok();
    time.filter(|time| !time.is_zero() && *time <= MAX_DURATION)
        .ok_or("expected a time of up to 24h with its unit, such as 30s")
}

impl Run for Args {
    fn target(&self) -> Option<&Target> {
        Some(&self.target)
    }

    async fn run(self, invocation: &Invocation<'_>) -> Result<(), CommandError> {
        let peers = &self.target.peers(&invocation.config)?;
        // Caught from here on, so that the node cannot be left behind.
        let mut interrupt = Interrupt::catch()?;
        let node = if self.target.is_named() { None } else { Some(OwnNode::start().await?) };
        let usual = node.as_ref().map_or(Ok(Peer::default()), |node| peers.find(node.url()))?;
        if let Some(Reference::Mqtt(_)) = self.target.peer_or(Peer::default(), peers)?.reference {
            return Err(CommandError::usage(
                "mote bench speaks only HTTP; name the agent's own URL, or a gateway's /fleet/UNIT/AGENT",
            ));
        }
        let prepare = async {
            let (client, http) = self
                .target
                .dialer_or(usual, peers)?
                .connect_by_http(standalone_allowance())
                .await?;
            let expect_echo = self.expect_echo || node.is_some();
            Job::new(client, http, self.operation, self.size, expect_echo).await
        };
        let job = tokio::select! {
            job = prepare => job?,
            () = interrupt.arrived() => return Ok(()),
        };

        let cpu_before = node.as_ref().and_then(OwnNode::cpu_time);
        let (tally, elapsed) =
            load::run(job, self.concurrency, self.duration, &mut interrupt).await?;
        let cpu = node.as_ref().and_then(|node| node.cpu_time()?.checked_sub(cpu_before?));
        let peak_rss = node.as_ref().and_then(OwnNode::peak_rss);
        Ok(Report { args: &self, tally, elapsed, cpu, peak_rss }.print()?)
    }
}
