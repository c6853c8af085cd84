//! Lines of bounded length from stdin, and lines to stdout.

use std::io;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Stdin, Stdout};

pub(super) const MAX_LINE: usize = 1024 * 1024;
/// How long the host may leave a reply unread.
const WRITE_LIMIT: Duration = Duration::from_mins(5);

pub(super) enum Line {
    Whole(Vec<u8>),
    /// It has been skipped, up to its end.
    TooLong,
    End,
}

pub(super) struct Stdio {
    input: BufReader<Stdin>,
    output: Stdout,
    /// The line so far. None once it is too long.
    partial: Option<Vec<u8>>,
}

impl Stdio {
    pub(super) fn new() -> Self {
        let (input, output) = (BufReader::new(tokio::io::stdin()), tokio::io::stdout());
        Self { input, output, partial: Some(Vec::new()) }
    }

    /// Dropping the future loses nothing. It has no deadline, because a host may idle for days.
    pub(super) async fn read(&mut self) -> io::Result<Line> {
        loop {
            let bytes = self.input.fill_buf().await?;
            if bytes.is_empty() && self.partial.as_ref().is_some_and(Vec::is_empty) {
                return Ok(Line::End);
            }
            let newline = bytes.iter().position(|&byte| byte == b'\n');
            let (len, ended) = newline.map_or((bytes.len(), bytes.is_empty()), |at| (at, true));
            match &mut self.partial {
                Some(line) if line.len() + len <= MAX_LINE => line.extend(&bytes[..len]),
                partial => *partial = None,
            }
            self.input.consume(len + usize::from(newline.is_some()));
            if ended {
                return Ok(self.partial.replace(Vec::new()).map_or(Line::TooLong, Line::Whole));
            }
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
