//! Lines of bounded length from stdin, and lines to stdout.

use std::io;
use std::time::Duration;

use tokio::io::{AsyncWriteExt, Stdin, Stdout};

use crate::base::{Allowance, Buffer, LineError, Lines};

pub(super) const MAX_LINE: usize = 1024 * 1024;
/// How long the host may leave a reply unread.
const WRITE_LIMIT: Duration = Duration::from_mins(5);

pub(super) enum Line {
    Whole(Buffer),
    /// It is skipped, up to its end.
    TooLong,
    End,
}

pub(super) struct Stdio {
    input: Lines<Stdin>,
    output: Stdout,
    room: Allowance,
}

impl Stdio {
    pub(super) fn new() -> Self {
        let limit = MAX_LINE + "\n".len();
        let room = Allowance::alone(limit, limit);
        Self {
            input: Lines::new(tokio::io::stdin(), Allowance::PATIENCE),
            output: tokio::io::stdout(),
            room,
        }
    }

    /// Dropping the future loses nothing.
    pub(super) async fn read(&mut self) -> io::Result<Line> {
        match self.input.next(|| self.room.buffer()).await {
            Err(LineError::NoRoom(_)) => Ok(Line::TooLong),
            Err(LineError::Io(fault)) => Err(fault),
            Ok(line) => Ok(line.map_or(Line::End, Line::Whole)),
        }
    }

    pub(super) async fn write(&mut self, mut line: String) -> io::Result<()> {
        line.push('\n');
        let write = async {
            self.output.write_all(line.as_bytes()).await?;
            self.output.flush().await
        };
        tokio::time::timeout(WRITE_LIMIT, write).await.map_err(|_| {
            io::Error::other(format!("the MCP host read nothing for {} s", WRITE_LIMIT.as_secs()))
        })?
    }
}
