//! Lines of bounded length from stdin, and lines to stdout.

use std::io;

use tokio::io::{Stdin, Stdout};

use crate::base::{Allowance, Buffer, LineError, Lines};
use crate::format::rpc::{WRITE_LIMIT, WriteError, write_line};

pub(super) const MAX_LINE: usize = 1024 * 1024;

pub(super) enum Input {
    Line(Buffer),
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
        Self { input: Lines::new(tokio::io::stdin()), output: tokio::io::stdout(), room }
    }

    /// Dropping the future loses nothing.
    pub(super) async fn read(&mut self) -> io::Result<Input> {
        match self.input.next(|| self.room.gather()).await {
            Err(LineError::NoRoom(_)) => Ok(Input::TooLong),
            Err(LineError::Io(fault)) => Err(fault),
            Ok(line) => Ok(line.map_or(Input::End, Input::Line)),
        }
    }

    pub(super) async fn write(&mut self, line: &[u8]) -> io::Result<()> {
        write_line(&mut self.output, line).await.map_err(|error| match error {
            WriteError::Unread => io::Error::other(format!(
                "the MCP host read nothing for {} s",
                WRITE_LIMIT.as_secs()
            )),
            WriteError::Io(fault) => fault,
        })
    }
}
