//! `mote mcp`: A2A agents as tools, for any Model Context Protocol host, on stdio.
//!
//! One loop reads, starts calls and writes. It reads nothing while it writes, so a host that does
//! not take its replies cannot make them pile up.

mod agent;
mod calls;
mod excerpt;
mod protocol;
mod report;
mod running;
mod stdio;
mod tools;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use self::calls::Calls;
use self::protocol::{Incoming, Reply};
use self::running::Running;
use self::stdio::{Line, Stdio};
use self::tools::Request;
use crate::base::{Allowance, Bucket, Rate};
use crate::client::Peers;

/// How long calls may go on once the host has closed stdin.
const FAREWELL: Duration = Duration::from_secs(5);
/// So that a model in a loop cannot flood an agent.
const CALLS: Rate = Rate { count: 30, period: Duration::from_secs(30) };
const TOO_MANY_CALLS: &str = "too many calls: wait 1 s and try again; to wait for a task, give get_task wait_seconds instead of polling";

/// A tool's text. An error is for the model too, and names the cause and the fix.
type Outcome = Result<String, String>;

struct Session {
    read_only: bool,
    calls: Arc<Calls>,
    rate: Bucket,
    running: Running,
}

pub(crate) async fn run(peers: Peers, allowance: Allowance, read_only: bool) -> io::Result<()> {
    let (calls, rate) =
        (Arc::new(Calls::new(peers, allowance)), Bucket::whole(Instant::now().into_std()));
    let mut session = Session { read_only, calls, rate, running: Running::default() };
    let mut stdio = Stdio::new();
    loop {
        let reply = tokio::select! {
            biased;
            Some(reply) = session.running.next() => Some(reply),
            line = stdio.read() => match line? {
                Line::Whole(line) => session.handle(&line),
                Line::TooLong => Some(protocol::too_long(stdio::MAX_LINE)),
                Line::End => break,
            },
        };
        if let Some(reply) = reply {
            stdio.write(reply).await?;
        }
    }
    let deadline = Instant::now() + FAREWELL;
    while let Ok(Some(reply)) = timeout_at(deadline, session.running.next()).await {
        stdio.write(reply).await?;
    }
    Ok(())
}

impl Session {
    /// Returns the reply, if one is due at once.
    fn handle(&mut self, line: &[u8]) -> Option<String> {
        match protocol::read(line, self.read_only) {
            Incoming::Ignored => None,
            Incoming::Answered(reply) => Some(reply),
            Incoming::Cancel(id) => {
                self.running.cancel(id);
                None
            }
            Incoming::Call(reply, request) => {
                let started = request.and_then(|request| self.start(&reply, request));
                started.err().map(|refusal| reply.outcome(&Err(refusal)))
            }
        }
    }

    fn start(&mut self, reply: &Reply, request: Request) -> Result<(), String> {
        self.rate.admit(CALLS, Instant::now().into_std()).map_err(|_| TOO_MANY_CALLS)?;
        let calls = Arc::clone(&self.calls);
        self.running.start(reply.clone(), async move { calls.run(request).await })
    }
}
