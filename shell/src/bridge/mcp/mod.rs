//! `mote mcp`: A2A agents as tools, for any Model Context Protocol host, on stdio.
//!
//! One loop reads, starts calls and writes. It reads nothing while it writes, so a host that does
//! not take its replies cannot make them pile up.
//!
//! | File | Job |
//! |---|---|
//! | `stdio`, `protocol` | The host's lines, and what each means |
//! | `tools` | The tools' schemas, and the checks on their arguments |
//! | `toolbox`, `running` | What each tool does, and the calls that are under way |
//! | `agent` | The agent that a call names |
//! | `report`, `excerpt` | Its answer as text, cut to size |

mod agent;
mod excerpt;
mod protocol;
mod report;
mod running;
mod stdio;
mod toolbox;
mod tools;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use self::protocol::{Incoming, Responder, Response};
use self::running::Running;
use self::stdio::{Input, Stdio};
use self::toolbox::Toolbox;
use self::tools::{ToolCall, ToolError};
use crate::base::{Allowance, Bucket, Rate};
use crate::client::Peers;

/// How long calls may go on once the host has closed stdin.
const FAREWELL: Duration = Duration::from_secs(5);
/// So that a model in a loop cannot flood an agent.
const CALLS: Rate = Rate { count: 30, period: Duration::from_secs(30) };
const TOO_MANY_CALLS: &str = "too many calls: wait 1 s and try again; to wait for a task, give get_task wait_seconds instead of polling";

struct Server {
    read_only: bool,
    toolbox: Arc<Toolbox>,
    rate: Bucket,
    running: Running,
}

pub(crate) async fn run(peers: Peers, allowance: Allowance, read_only: bool) -> io::Result<()> {
    let (toolbox, rate) = (Arc::new(Toolbox::new(peers, allowance)), Bucket::whole(Instant::now()));
    let mut server = Server { read_only, toolbox, rate, running: Running::default() };
    let mut stdio = Stdio::new();
    loop {
        let response = tokio::select! {
            biased;
            Some(response) = server.running.next() => Some(response),
            line = stdio.read() => match line? {
                Input::Line(line) => server.handle(&line),
                Input::TooLong => Some(protocol::too_long(stdio::MAX_LINE)),
                Input::End => break,
            },
        };
        if let Some(response) = response {
            stdio.write(&response).await?;
        }
    }
    let deadline = Instant::now() + FAREWELL;
    while let Ok(Some(response)) = timeout_at(deadline, server.running.next()).await {
        stdio.write(&response).await?;
    }
    Ok(())
}

impl Server {
    /// Returns the response, if one is due at once.
    fn handle(&mut self, line: &[u8]) -> Option<Response> {
        match protocol::read(line, self.read_only) {
            Incoming::Ignored => None,
            Incoming::Answered(response) => Some(response),
            Incoming::Cancel(id) => {
                self.running.cancel(id);
                None
            }
            Incoming::Call(responder, call) => {
                let started = call.and_then(|call| self.start(&responder, call));
                started.err().map(|refusal| responder.tool_result(&Err(refusal)))
            }
        }
    }

    fn start(&mut self, responder: &Responder, call: ToolCall) -> Result<(), ToolError> {
        let admitted = self.rate.admit(CALLS, Instant::now());
        admitted.map_err(|_| ToolError(TOO_MANY_CALLS.to_owned()))?;
        let toolbox = Arc::clone(&self.toolbox);
        self.running.start(responder.clone(), async move { toolbox.run(call).await })
    }
}
