//! Reading lines, each into a buffer that bounds it and counts it.

use std::io;

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

use crate::hub::{Allowance, Buffer, WINDOW};

pub(crate) struct Lines<R> {
    input: BufReader<R>,
    partial: Option<Buffer>,
    /// Set until the end of a line that was refused.
    skipping: bool,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub(crate) fn new(input: R) -> Self {
        Self { input: BufReader::with_capacity(WINDOW, input), partial: None, skipping: false }
    }

    /// The next line, in a buffer from `new_buffer`, or none at the end of the input.
    ///
    /// A line that does not fit is an `InvalidData` error, after which reading may go on. Dropping
    /// the future loses nothing. It has no deadline, because silence is no fault.
    pub(crate) async fn next(
        &mut self,
        new_buffer: impl Fn() -> Buffer,
    ) -> io::Result<Option<Buffer>> {
        loop {
            let bytes = self.input.fill_buf().await?;
            let Some(piece) = bytes.split_inclusive(|&byte| byte == b'\n').next() else {
                return Ok(self.partial.take());
            };
            let (len, ends) = (piece.len(), piece.ends_with(b"\n"));
            if !self.skipping {
                let line = self.partial.get_or_insert_with(&new_buffer);
                if let Err(error) = line.extend(piece, Allowance::PATIENCE).await {
                    (self.partial, self.skipping) = (None, true);
                    return Err(io::Error::new(io::ErrorKind::InvalidData, error.to_string()));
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
    use crate::hub::Budget;

    #[tokio::test]
    async fn a_long_line_is_refused_once_and_its_neighbours_are_whole() {
        let input = format!("one\n{}\ntwo", "x".repeat(3 * WINDOW));
        let (mut lines, budget) = (Lines::new(input.as_bytes()), Budget::new(WINDOW, 1));
        let buffer = || Buffer::new(&budget, CallerId(0), WINDOW);
        assert_eq!(lines.next(buffer).await.unwrap().as_deref(), Some(&b"one\n"[..]));
        assert_eq!(lines.next(buffer).await.err().unwrap().kind(), io::ErrorKind::InvalidData);
        assert_eq!(lines.next(buffer).await.unwrap().as_deref(), Some(&b"two"[..]));
        assert!(lines.next(buffer).await.unwrap().is_none());
    }
}
