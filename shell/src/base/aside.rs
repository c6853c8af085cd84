//! Keeping long steps off the serving thread.
//!
//! Reading megabytes of JSON cannot pause half way, and what it gives borrows from its buffer, so it
//! cannot be handed to another thread and back. Instead the whole future moves: from
//! [`step_aside`] to its next wait, it is polled by one other thread, which the kernel slices.

use std::cell::Cell;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{LazyLock, mpsc};
use std::task::{Context, Poll, Waker};

use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::BoxFuture;

/// At its densest, this much JSON takes a few milliseconds.
const LARGE: usize = 128 * 1024;

type Work = BoxFuture<'static, ()>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    /// Outside any [`movable`] future, as in a command that serves nobody else.
    Fixed,
    Serving,
    WantsToMove,
    Aside,
}

thread_local! {
    /// Where the future that is being polled is.
    static PLACE: Cell<Place> = const { Cell::new(Place::Fixed) };
}

/// One poll of a future. It is sent back unless it has ended.
struct Step {
    work: Work,
    runtime: Handle,
    back: oneshot::Sender<Work>,
}

/// Its queue has each movable future once at most. None if the thread could not start.
static THREAD: LazyLock<Option<mpsc::Sender<Step>>> = LazyLock::new(|| {
    let (sender, steps) = mpsc::channel();
    let thread = std::thread::Builder::new().name("mote-aside".to_owned());
    thread.spawn(move || steps.into_iter().for_each(Step::take)).ok().map(|_| sender)
});

impl Step {
    fn take(self) {
        let Self { mut work, runtime, back } = self;
        let _entered = runtime.enter();
        // It is polled again when it is back, and leaves its own waker then.
        let poll = || poll_at(Place::Aside, &mut work, &mut Context::from_waker(Waker::noop())).0;
        if catch_unwind(AssertUnwindSafe(poll)).is_ok_and(|poll| poll.is_pending()) {
            let _ = back.send(work);
        } else {
            // Whoever waits for its end may count on what it held being free.
            drop(work);
        }
    }
}

fn poll_at(place: Place, work: &mut Work, cx: &mut Context<'_>) -> (Poll<()>, Place) {
    let outer = PLACE.replace(place);
    let poll = work.as_mut().poll(cx);
    (poll, PLACE.replace(outer))
}

/// Runs `work`, within which [`step_aside`] has its effect.
pub(crate) async fn movable(mut work: Work) {
    loop {
        let wants_to_move = poll_fn(|cx| match poll_at(Place::Serving, &mut work, cx) {
            (Poll::Pending, Place::WantsToMove) => Poll::Ready(true),
            (poll, _) => poll.map(|()| false),
        });
        if !wants_to_move.await {
            return;
        }
        let (back, returned) = oneshot::channel();
        let step = Step { work, runtime: Handle::current(), back };
        match &*THREAD {
            Some(thread) => _ = thread.send(step),
            None => step.take(),
        }
        let Ok(unfinished) = returned.await else { return };
        work = unfinished;
    }
}

/// Comes before work on `len` bytes. It also lets other futures run, so a loop may rely on it for that.
pub(crate) async fn step_aside(len: usize) {
    // Each step goes to the back of the other thread's queue.
    let mut has_left = false;
    poll_fn(|_| match PLACE.get() {
        Place::Aside if !std::mem::replace(&mut has_left, true) => Poll::Pending,
        Place::Serving | Place::WantsToMove if len >= LARGE => {
            has_left = true;
            PLACE.set(Place::WantsToMove);
            Poll::Pending
        }
        _ => Poll::Ready(()),
    })
    .await;
    if len < LARGE {
        tokio::task::coop::consume_budget().await;
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[tokio::test]
    async fn only_large_steps_leave_the_thread_and_waits_still_end() {
        let (home, (seen, mut places)) =
            (thread::current().id(), tokio::sync::mpsc::unbounded_channel());
        movable(Box::pin(async move {
            for len in [0, LARGE, LARGE, 0, LARGE] {
                step_aside(len).await;
                seen.send(thread::current().id() == home).unwrap();
            }
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        }))
        .await;
        let at_home: Vec<_> = std::iter::from_fn(|| places.try_recv().ok()).collect();
        assert_eq!(at_home, [true, false, false, true, false]);
    }
}
