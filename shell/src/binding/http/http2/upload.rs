//! A request's body.
//!
//! What h2 holds of one keeps whole read buffers alive, however little of each it is. So it is copied
//! out as it comes. The client's window opens only when the request takes it from there.

use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::Duration;

use a2a_mote_core::model::{CallerId, Error};
use bytes::Bytes;
use h2::RecvStream;
use tokio::time::{Instant, Interval, interval_at};

use super::places::{Place, STREAM_WINDOW};
use crate::base::lock;
use crate::binding::http::body::BROKEN;

/// How often a body that is late has its deadline looked at.
const TICK: Duration = Duration::from_secs(1);

pub(super) struct Intake {
    body: RecvStream,
    held: Vec<u8>,
    /// Whether it is whole, once no more will come.
    end: Option<bool>,
}

impl Intake {
    pub(super) fn new(body: RecvStream) -> Arc<Mutex<Self>> {
        Arc::new(Mutex::new(Self { body, held: Vec::new(), end: None }))
    }

    /// Must come before each poll of the request, as it is what leaves a waker.
    pub(super) fn gather(&mut self, cx: &mut Context<'_>) {
        while self.end.is_none()
            && let Poll::Ready(next) = self.body.poll_data(cx)
        {
            let Some(Ok(chunk)) = next else {
                self.end = Some(next.is_none());
                return;
            };
            if 2 * self.held.len() > STREAM_WINDOW {
                self.held.reserve_exact(STREAM_WINDOW.saturating_sub(self.held.len()));
            }
            self.held.extend_from_slice(&chunk);
        }
    }
}

pub(in crate::binding::http) struct Upload {
    intake: Arc<Mutex<Intake>>,
    place: Arc<Place>,
    declared_len: Option<u64>,
    ticks: Option<Interval>,
}

impl Upload {
    pub(super) fn new(intake: &Arc<Mutex<Intake>>, place: &Arc<Place>, len: Option<u64>) -> Self {
        Self {
            intake: Arc::clone(intake),
            place: Arc::clone(place),
            declared_len: len,
            ticks: None,
        }
    }

    /// Charges the stream to a caller who has been admitted.
    pub(in crate::binding::http) fn admit(&self, caller: CallerId) -> Result<(), Error> {
        self.place.take_for_call(caller)
    }

    pub(in crate::binding::http) fn declared_len(&self) -> Option<u64> {
        self.declared_len
    }

    /// None at the end.
    pub(in crate::binding::http) fn poll_chunk(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Option<Bytes>, Error>> {
        let Intake { body, held, end } = &mut *lock(&self.intake);
        if !held.is_empty() {
            body.flow_control().release_capacity(held.len()).map_err(|_| BROKEN)?;
            return Poll::Ready(Ok(Some(std::mem::take(held).into())));
        }
        if let Some(is_whole) = *end {
            return Poll::Ready(if is_whole { Ok(None) } else { Err(BROKEN) });
        }
        let ticks = self.ticks.get_or_insert_with(|| interval_at(Instant::now() + TICK, TICK));
        while ticks.poll_tick(cx).is_ready() {}
        Poll::Pending
    }
}
