//! Bytes in flight, counted against the `buffers` limit.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use a2a_mote_core::json::Out;
use a2a_mote_core::model::{CallerId, Error, ErrorKind};
use memmap2::{MmapMut, MmapOptions};

use super::{Budget, Permit};

/// The most that is moved at a time, out of the store or through a pipe.
pub(crate) const WINDOW: usize = 16 * 1024;

/// Larger buffers are mapped. An allocator may keep freed megabytes, and pass the ceiling with them.
const LARGEST_ON_HEAP: usize = 64 * 1024;

const NO_ROOM: Error =
    Error::new(ErrorKind::Busy, "too many large bodies are in flight; try again shortly");

pub(crate) struct Buffer {
    storage: Storage,
    /// The most that it may come to hold.
    limit: usize,
    permit: Permit,
}

enum Storage {
    Heap(Vec<u8>),
    /// Mapped at the limit. Pages beyond the length are untouched, so cost nothing.
    Mapped(MmapMut, usize),
}

impl Buffer {
    /// Whoever grows a buffer holds room already, and may be what the others are waiting for.
    pub(crate) const GROWTH_PATIENCE: Duration = Duration::from_secs(5);

    /// An empty buffer, which holds no memory yet.
    pub(crate) fn new(budget: &Arc<Budget>, caller: CallerId, limit: usize) -> Self {
        Self { storage: Storage::Heap(Vec::new()), limit, permit: budget.permit(caller) }
    }

    /// Makes room for `total` bytes in all, waiting up to `patience` for the budget.
    pub(crate) async fn reserve(&mut self, total: usize, patience: Duration) -> Result<(), Error> {
        if total > self.limit {
            let message =
                "more than the limit of {} bytes in one piece; send less, or raise limits.request";
            return Err(Error::new(ErrorKind::TooLarge, message).with_number(self.limit));
        }
        if total <= self.permit.amount() {
            return Ok(());
        }
        let total = total.max((2 * self.permit.amount()).min(LARGEST_ON_HEAP).min(self.limit));
        if !self.permit.resize(total, patience).await {
            return Err(NO_ROOM);
        }
        match &mut self.storage {
            Storage::Heap(bytes) if total <= LARGEST_ON_HEAP => {
                bytes.reserve_exact(total - bytes.len())
            }
            Storage::Heap(bytes) => {
                let mut options = MmapOptions::new();
                // When all of it is paid for, one call is cheaper than a fault on each page.
                if total == self.limit {
                    options.populate();
                }
                let mut map = options.len(self.limit).map_anon().map_err(|_| NO_ROOM)?;
                map[..bytes.len()].copy_from_slice(bytes);
                self.storage = Storage::Mapped(map, bytes.len());
            }
            Storage::Mapped(..) => {}
        }
        Ok(())
    }

    pub(crate) async fn extend(&mut self, more: &[u8], patience: Duration) -> Result<(), Error> {
        self.reserve(self.len().saturating_add(more.len()), patience).await?;
        self.extend_reserved(more);
        Ok(())
    }

    /// Like [`extend`](Self::extend), for an agent's output or a reply.
    pub(crate) async fn push(&mut self, more: &[u8]) -> Result<(), Error> {
        self.extend(more, Self::GROWTH_PATIENCE).await
    }

    /// Adds what `write` writes. It is called twice: first to measure.
    pub(crate) async fn append(&mut self, write: impl Fn(Out<'_>)) -> Result<(), Error> {
        let mut total = self.len();
        write(&mut |bytes| total += bytes.len());
        let patience = if self.is_empty() { Allowance::PATIENCE } else { Self::GROWTH_PATIENCE };
        self.reserve(total, patience).await?;
        write(&mut |bytes| self.extend_reserved(bytes));
        Ok(())
    }

    /// Adds bytes that [`reserve`](Self::reserve) has made room for.
    pub(crate) fn extend_reserved(&mut self, more: &[u8]) {
        match &mut self.storage {
            Storage::Heap(bytes) => bytes.extend_from_slice(more),
            Storage::Mapped(map, len) => {
                map[*len..*len + more.len()].copy_from_slice(more);
                *len += more.len();
            }
        }
    }

    /// Empties it, and gives the memory back.
    pub(crate) fn clear(&mut self) {
        self.storage = Storage::Heap(Vec::new());
        self.permit.try_resize(0);
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.storage {
            Storage::Heap(bytes) => bytes,
            Storage::Mapped(map, len) => &map[..*len],
        }
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

/// Where one caller's buffers come from, for work that may wait for them.
#[derive(Clone)]
pub(crate) struct Allowance {
    pub(crate) budget: Arc<Budget>,
    pub(crate) caller: CallerId,
    /// The most for one buffer.
    pub(crate) limit: usize,
}

impl Allowance {
    /// How long such work waits for room.
    pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

    /// For a process that is no node, and so has one caller.
    pub(crate) fn alone(total: usize, limit: usize) -> Self {
        Self { budget: Budget::new(total, 1), caller: CallerId(0), limit }
    }

    pub(crate) fn with_limit(&self, limit: usize) -> Self {
        Self { limit, ..self.clone() }
    }

    pub(crate) fn buffer(&self) -> Buffer {
        Buffer::new(&self.budget, self.caller, self.limit)
    }

    /// Holds what `write` writes. It is called twice: first to measure.
    pub(crate) async fn written(&self, write: impl Fn(Out<'_>)) -> Result<Buffer, Error> {
        let mut buffer = self.buffer();
        buffer.append(write).await.map(|()| buffer)
    }
}

/// Lets `write!` fill an [`Out`]. It cannot fail, so it returns nothing.
pub(crate) struct Sink<'a>(pub(crate) Out<'a>);

impl Sink<'_> {
    pub(crate) fn write_fmt(&mut self, arguments: fmt::Arguments<'_>) {
        let _ = fmt::write(self, arguments);
    }
}

impl fmt::Write for Sink<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        (self.0)(text.as_bytes());
        Ok(())
    }
}
