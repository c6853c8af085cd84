//! Bytes in flight, counted against the `buffers` limit.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use a2a_mote_core::json::Out;
use a2a_mote_core::model::{CallerId, Error, ErrorKind};
use memmap2::{MmapMut, MmapOptions};

use super::{Allowance, Budget, Permit, lock, step_aside};

/// The most that is moved at a time, out of the store or through a pipe.
pub(crate) const WINDOW: usize = 16 * 1024;

/// Larger buffers are mapped. An allocator may keep freed megabytes, and pass the ceiling with them.
pub(super) const LARGEST_ON_HEAP: usize = 64 * 1024;

/// The most by which a prepaid buffer grows ahead of need.
const PREPAID_STEP: usize = 1024;

const NO_ROOM: Error =
    Error::new(ErrorKind::Busy, "too many large bodies are in flight; try again shortly");
const OVER_LIMIT: Error = Error::new(
    ErrorKind::TooLarge,
    "more than the limit of {} bytes in one piece; send less, or raise limits.request",
);

pub(crate) struct Buffer {
    storage: Storage,
    /// The most that it may come to hold.
    limit: usize,
    permit: Permit,
    /// Room that was taken ahead of time, which it draws on first and gives back to.
    prepaid: Weak<Mutex<Permit>>,
    drawn: usize,
}

enum Storage {
    Heap(Vec<u8>),
    /// Mapped at the limit. Pages beyond the length are untouched, so cost nothing.
    Mapped(MmapMut, usize),
}

impl Buffer {
    /// For one that holds room already, and may be what the others are waiting for.
    pub(crate) const GROWTH_PATIENCE: Duration = Duration::from_secs(5);

    /// An empty buffer, which holds no memory yet.
    pub(crate) fn new(budget: &Arc<Budget>, caller: CallerId, limit: usize) -> Self {
        Self::drawing_on(Weak::new(), budget.permit(caller), limit)
    }

    pub(super) fn drawing_on(prepaid: Weak<Mutex<Permit>>, permit: Permit, limit: usize) -> Self {
        Self { storage: Storage::Heap(Vec::new()), limit, permit, prepaid, drawn: 0 }
    }

    /// Draws what it can for `total` bytes in all, and returns how many of them the budget must find.
    pub(super) fn draw_for(&mut self, total: usize) -> Result<usize, Error> {
        if total > self.limit {
            return Err(OVER_LIMIT.with_number(self.limit));
        }
        if let Some(prepaid) = self.prepaid.upgrade() {
            let short = total.saturating_sub(self.permit.amount());
            self.drawn += self.permit.take_from(&mut lock(&prepaid), short);
        }
        Ok(total.saturating_sub(self.drawn))
    }

    /// Makes room for `total` bytes in all, waiting up to `patience` for the budget.
    pub(crate) async fn reserve(&mut self, total: usize, patience: Duration) -> Result<(), Error> {
        if total <= self.capacity() {
            return Ok(());
        }
        let total = self.room_for(total);
        self.draw_for(total)?;
        if total > self.permit.amount() && !self.permit.resize(total, patience).await {
            return Err(NO_ROOM);
        }
        self.grow(total)
    }

    /// Makes room for `total` bytes, and in the same wait takes `beside` for `other`. Both are empty,
    /// and one caller's.
    pub(crate) async fn reserve_with(
        &mut self,
        total: usize,
        other: &mut Self,
        beside: usize,
        patience: Duration,
    ) -> Result<(), Error> {
        self.draw_for(total)?;
        other.draw_for(beside)?;
        let short = beside.saturating_sub(other.permit.amount());
        if !self.permit.resize(total + short, patience).await {
            return Err(NO_ROOM);
        }
        other.permit.take_from(&mut self.permit, short);
        self.grow(total)
    }

    /// Like [`reserve`](Self::reserve), without waiting.
    pub(crate) fn try_reserve(&mut self, total: usize) -> Result<(), Error> {
        self.draw_for(total)?;
        if total > self.permit.amount() && !self.permit.try_resize(total) {
            return Err(NO_ROOM);
        }
        self.grow(total)
    }

    /// What it would hold with `total` bytes in all. A small one doubles, so that it is seldom copied.
    pub(super) fn room_for(&self, total: usize) -> usize {
        if total <= self.capacity() {
            return self.capacity();
        }
        let doubled = (2 * self.capacity()).min(LARGEST_ON_HEAP).min(self.limit);
        // What was prepaid is for its owner's other buffers too.
        if self.prepaid.strong_count() > 0 {
            total.max(doubled.min(total + PREPAID_STEP))
        } else {
            total.max(doubled)
        }
    }

    fn capacity(&self) -> usize {
        match &self.storage {
            Storage::Heap(bytes) => bytes.capacity(),
            Storage::Mapped(..) => self.permit.amount(),
        }
    }

    fn grow(&mut self, total: usize) -> Result<(), Error> {
        match &mut self.storage {
            Storage::Heap(bytes) if total <= LARGEST_ON_HEAP => {
                bytes.reserve_exact(total.saturating_sub(bytes.len()))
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

    /// Adds what `write` writes. It is called twice: first to measure.
    pub(crate) async fn append(&mut self, write: impl Fn(Out<'_>)) -> Result<(), Error> {
        let mut total = self.len();
        write(&mut |bytes| total += bytes.len());
        let patience = if self.is_empty() { Allowance::PATIENCE } else { Self::GROWTH_PATIENCE };
        self.reserve(total, patience).await?;
        step_aside(total - self.len()).await;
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

    /// Sets the length, within the room that has been made. What it gains is of no set value.
    pub(crate) fn resize_reserved(&mut self, new_len: usize) {
        match &mut self.storage {
            Storage::Heap(bytes) => bytes.resize(new_len, 0),
            Storage::Mapped(_, len) => *len = new_len,
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // The memory goes first, because its room may be taken at once by another thread.
        self.storage = Storage::Heap(Vec::new());
        if let Some(prepaid) = self.prepaid.upgrade() {
            lock(&prepaid).take_from(&mut self.permit, self.drawn);
        }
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

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        match &mut self.storage {
            Storage::Heap(bytes) => bytes,
            Storage::Mapped(map, len) => &mut map[..*len],
        }
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        self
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
