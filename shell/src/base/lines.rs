//! Reading lines, each into a buffer that bounds it and counts it.

use std::time::Duration;
use std::{fmt, io};

use a2a_mote_core::model::Error;
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

use super::{Buffer, WINDOW};

#[derive(Debug)]
pub(crate) enum LineError {
    /// The line is skipped, and reading may go on.
    NoRoom(Error),
    Io(io::Error),
}

impl fmt::Display for LineError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoRoom(error) => error.fmt(f),
            Self::Io(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for LineError {}

pub(crate) struct Lines<R> {
    input: BufReader<R>,
    /// How long a line waits for room.
    patience: Duration,
    partial: Option<Buffer>,
    /// Set until the end of a line that was refused.
    skipping: bool,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub(crate) fn new(input: R, patience: Duration) -> Self {
        let input = BufReader::with_capacity(WINDOW, input);
        Self { input, patience, partial: None, skipping: false }
    }

    /// The next line, in a buffer from `new_buffer`, or none at the end of the input.
    ///
    /// Dropping the future loses nothing. It has no deadline, because silence is no fault.
    pub(crate) async fn next(
        &mut self,
        new_buffer: impl Fn() -> Buffer,
    ) -> Result<Option<Buffer>, LineError> {
        loop {
            let bytes = self.input.fill_buf().await.map_err(LineError::Io)?;
            let Some(piece) = bytes.split_inclusive(|&byte| byte == b'\n').next() else {
                return Ok(self.partial.take());
            };
            let (len, ends) = (piece.len(), piece.ends_with(b"\n"));
            if !self.skipping {
                let line = self.partial.get_or_insert_with(&new_buffer);
                if let Err(error) = line.extend(piece, self.patience).await {
                    (self.partial, self.skipping) = (None, true);
                    return Err(LineError::NoRoom(error));
                }
            }
            self.input.consume(len);
            if ends && !std::mem::take(&mut self.skipping) {
                return Ok(self.partial.take());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use a2a_mote_core::model::CallerId;

    use super::*;
    use crate::base::Budget;

    #[tokio::test]
    async fn a_long_line_is_refused_once_and_its_neighbours_are_whole() {
        let input = format!("one\n{}\ntwo", "x".repeat(3 * WINDOW));
        let mut lines = Lines::new(input.as_bytes(), Duration::ZERO);
        let budget = Budget::new(WINDOW, 1);
        let buffer = || Buffer::new(&budget, CallerId(0), WINDOW);
        assert_eq!(lines.next(buffer).await.unwrap().as_deref(), Some(&b"one\n"[..]));
        assert!(matches!(lines.next(buffer).await, Err(LineError::NoRoom(_))));
        assert_eq!(lines.next(buffer).await.unwrap().as_deref(), Some(&b"two"[..]));
        assert!(lines.next(buffer).await.unwrap().is_none());
    }
}
