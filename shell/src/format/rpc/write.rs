//! Writing one line, within a time limit.

use std::io;
use std::time::Duration;

use tokio::io::{AsyncWrite, AsyncWriteExt};

/// How long the other side may take to read one line.
pub(crate) const WRITE_LIMIT: Duration = Duration::from_mins(5);

pub(crate) enum WriteError {
    /// [`WRITE_LIMIT`] has passed.
    Unread,
    Io(io::Error),
}

impl From<WriteError> for io::Error {
    fn from(error: WriteError) -> Self {
        match error {
            WriteError::Unread => {
                Self::other(format!("a line went unread for {} s", WRITE_LIMIT.as_secs()))
            }
            WriteError::Io(error) => error,
        }
    }
}

/// After an error, or if the future is dropped, half of the line may have been written.
pub(crate) async fn write_line(
    output: &mut (impl AsyncWrite + Unpin),
    line: &[u8],
) -> Result<(), WriteError> {
    let write = async {
        output.write_all(line).await?;
        output.flush().await
    };
    let written = tokio::time::timeout(WRITE_LIMIT, write).await;
    written.map_err(|_| WriteError::Unread)?.map_err(WriteError::Io)
}
