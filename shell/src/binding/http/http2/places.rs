//! What a stream must hold in order to wait, or to have more than a few bytes on their way out.
//!
//! A call holds a place from its caller's share. Anything else holds its connection's own, or else a
//! spare one. A place is free again only when the last of its bytes has been written.

use std::sync::{Arc, Mutex, OnceLock};

use a2a_mote_core::model::{CallerId, Error, ErrorKind};
use tokio::time::Instant;

use crate::base::{Budget, Permit, WINDOW, lock};
use crate::binding::http::HttpServer;
use crate::binding::http::connections::SPARE;
use crate::binding::http::entry::{Entry, Flag};
use crate::binding::http::service::Remote;
use crate::hub::{Ceiling, Hub};
use crate::net::http2::{HEADS_PER_TURN, MAX_HEAD};

/// On one connection: the least that RFC 9113 recommends.
pub(super) const MAX_STREAMS: usize = 100;
/// How much of a body may come before it is wanted. A client may assume this much in any case.
pub(super) const STREAM_WINDOW: usize = 64 * 1024;
/// How much of a response may wait in h2.
pub(super) const UNWRITTEN: usize = 2 * WINDOW;
/// A response of this length needs no place.
pub(super) const SHORT: usize = 512;

const SPARE_PLACES: usize = 32;

/// What a head can come to, if each of its bytes repeats an empty header from HPACK's table.
const LARGEST_HEAD: usize = MAX_HEAD as usize / 32 * 144;
/// h2's state for a stream, and a short response.
const PER_STREAM: usize = 1024 + SHORT;
/// Beyond what a seat has for HTTP/1: a head that is still arriving, and every stream.
const PER_SEAT: usize = LARGEST_HEAD + MAX_STREAMS * PER_STREAM;
/// A head, a window each way, and the request's own state.
const PER_PLACE: usize = MAX_HEAD as usize + STREAM_WINDOW + UNWRITTEN + 16 * 1024;

pub(super) const CROWDED: Error = Error::new(
    ErrorKind::Busy,
    "too many HTTP/2 streams are in progress (limits.connections); try again shortly",
);

/// `page` is the longest card or page.
pub(in crate::binding::http) fn charge(connections: usize, page: usize, ceiling: &mut Ceiling) {
    ceiling.add("HTTP/2", connections + SPARE, PER_SEAT);
    ceiling.add("HTTP/2", connections, PER_PLACE);
    ceiling.add("HTTP/2", SPARE_PLACES, PER_PLACE + page);
    // One connection at a time has heads that it has yet to hand over.
    ceiling.add("HTTP/2", HEADS_PER_TURN + 1, LARGEST_HEAD);
}

#[derive(Clone)]
pub(in crate::binding::http) struct Places {
    for_calls: Arc<Budget>,
    /// Strangers share it as one more caller, the first.
    spare: Arc<Budget>,
}

impl Places {
    pub(in crate::binding::http) fn new(hub: &Hub) -> Option<Self> {
        let spare = Budget::new(SPARE_PLACES, hub.directory().callers.len() + 1);
        Some(Self { for_calls: hub.shared(hub.limits.connections), spare })
    }
}

/// What the streams of one connection share.
pub(super) struct Line {
    pub(super) server: Arc<HttpServer>,
    pub(super) entry: Arc<Entry>,
    pub(super) remote: Remote,
    /// When the client was told to go.
    pub(super) left: OnceLock<Instant>,
    places: Places,
    own_is_taken: Flag,
    /// With none the connection counts as idle, so that only calls can keep a seat.
    calls: Mutex<usize>,
}

impl Line {
    pub(super) fn new(
        server: &Arc<HttpServer>,
        entry: &Arc<Entry>,
        remote: Remote,
    ) -> Option<Arc<Self>> {
        Some(Arc::new(Self {
            places: server.streams.clone()?,
            server: Arc::clone(server),
            entry: Arc::clone(entry),
            remote,
            left: OnceLock::new(),
            own_is_taken: Flag::default(),
            calls: Mutex::new(0),
        }))
    }
}

/// What one stream holds. h2 drops it under its own lock, so it must hold nothing of h2's.
pub(super) struct Place {
    pub(super) line: Arc<Line>,
    of_call: OnceLock<Permit>,
    other: OnceLock<Other>,
}

enum Other {
    Own,
    Spare { _permit: Permit },
}

impl Place {
    pub(super) fn new(line: Arc<Line>) -> Arc<Self> {
        Arc::new(Self { line, of_call: OnceLock::new(), other: OnceLock::new() })
    }

    pub(super) fn take_for_call(&self, caller: CallerId) -> Result<(), Error> {
        let permit = self.line.places.for_calls.try_one(caller).ok_or(CROWDED)?;
        if self.of_call.set(permit).is_ok() {
            let mut calls = lock(&self.line.calls);
            *calls += 1;
            self.line.entry.idle.set(false);
        }
        Ok(())
    }

    /// Takes one if it has none, and says whether it now has.
    pub(super) fn secure(&self) -> bool {
        if self.of_call.get().is_some() || self.other.get().is_some() {
            return true;
        }
        let Line { own_is_taken, places, entry, .. } = &*self.line;
        let spare = || {
            let holder = entry.caller().map_or(0, |caller| caller + 1);
            let _permit = places.spare.try_one(CallerId(holder.try_into().ok()?))?;
            Some(Other::Spare { _permit })
        };
        let other = if own_is_taken.raise() { Some(Other::Own) } else { spare() };
        other.is_some_and(|other| self.other.set(other).is_ok())
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let Line { own_is_taken, entry, calls, left, .. } = &*self.line;
        if matches!(self.other.get(), Some(Other::Own)) {
            own_is_taken.set(false);
        }
        let mut calls = lock(calls);
        *calls -= usize::from(self.of_call.get().is_some());
        entry.was_answered.set(true);
        match left.get() {
            _ if *calls > 0 => {}
            None => entry.idle.restart(),
            // Asking on must not keep a seat that it has been told to give up.
            Some(_) => entry.idle.set(true),
        }
    }
}
