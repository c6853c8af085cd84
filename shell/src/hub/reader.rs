//! Reading a reply out of the node, and waiting when it has no more yet.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use a2a_mote_core::model::Error;
use a2a_mote_core::node::{Measure, Progress, Reply, Summary};
use a2a_mote_core::wire::Refusal;
use bytes::Bytes;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::time::{Instant, Sleep, sleep_until};

use super::waiters::Ticket;
use super::{Hub, Locked};
use crate::base::Permit;

/// Owns a reply, and closes it at the end or on drop.
pub(crate) struct Reader {
    hub: Arc<Hub>,
    /// Boxed, because a reader is moved many times on its way to a socket.
    reply: Option<Box<Reply>>,
    ticket: Ticket,
    /// For a stream that holds a chunk back.
    timer: Option<Pin<Box<Sleep>>>,
    /// Its place among the requests in progress.
    _permit: Option<Permit>,
}

impl Reader {
    pub(crate) fn new(hub: &Arc<Hub>, reply: impl Into<Box<Reply>>) -> Self {
        Self {
            hub: Arc::clone(hub),
            reply: Some(reply.into()),
            ticket: Ticket::default(),
            timer: None,
            _permit: None,
        }
    }

    pub(super) fn holding(mut self, permit: Option<Permit>) -> Self {
        self._permit = permit;
        self
    }

    /// Whether the last bytes ended a response, or one event of a stream that has no SSE.
    pub(crate) fn ends_event(&self) -> bool {
        self.reply.as_deref().is_none_or(Reply::ends_event)
    }

    /// The task of a send, until its reply has been read.
    pub(crate) fn task(&self) -> Option<Summary> {
        let topic = self.reply.as_ref()?.topic();
        self.hub.locked(|locked| locked.node.task(topic, locked.now))
    }

    /// What would answer in its place. None once it has been read.
    pub(crate) fn refusal(&self, error: Error) -> Option<Refusal> {
        self.reply.as_ref().map(|reply| reply.refuse(error))
    }

    /// A whole response which says only that its task is under way. Empty if it is not.
    pub(crate) fn standing(&self) -> Vec<u8> {
        let mut json = Vec::new();
        if let Some(reply) = &self.reply {
            self.hub
                .locked(|it| it.node.write_standing(reply, &mut |it| json.extend_from_slice(it)));
        }
        json
    }

    /// How many bytes are left of the response or event that is being read.
    pub(crate) async fn measure_rest(&mut self) -> usize {
        let mut rest = Measure::default();
        while let Some(reply) = &self.reply
            && self.hub.locked(|it| it.node.measure(reply, &mut rest, it.window.room()))
        {
            tokio::task::coop::consume_budget().await;
        }
        rest.len
    }

    pub(crate) fn is_done(&self) -> bool {
        self.reply.is_none()
    }

    /// The next bytes, or None after the last.
    pub(crate) fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<Bytes, Error>>> {
        let Self { hub, reply: open, ticket, timer, .. } = self;
        hub.with(|Locked { node, now, window, waiters, .. }| {
            let Some(reply) = open else { return Poll::Ready(None) };
            let (len, progress) = node.read(reply, window.room(), *now);
            if len == 0 && progress == Progress::Waiting {
                waiters.wait(ticket, reply.topic(), cx.waker());
                if let Some(due) = reply.due() {
                    wake_at(Instant::now() + due.saturating_sub(now.uptime()), timer, cx);
                }
                return Poll::Pending;
            }
            let next = match progress {
                Progress::Cut => Err(node.why_reply_cut(reply)),
                _ => Ok(window.first(len)),
            };
            if let Some(reply) =
                open.take_if(|_| matches!(progress, Progress::Done | Progress::Cut))
            {
                node.close(*reply);
            }
            Poll::Ready(Some(next))
        })
    }

    pub(crate) async fn next(&mut self) -> Option<Result<Bytes, Error>> {
        poll_fn(|cx| self.poll_next(cx)).await
    }

    /// Writes it all to a command, and a newline. A command is free to stop reading, so a failed
    /// write is no error.
    pub(crate) async fn feed_line(
        mut self,
        mut stdin: impl AsyncWrite + Unpin,
    ) -> Result<(), Error> {
        while let Some(bytes) = self.next().await {
            if stdin.write_all(&bytes?).await.is_err() {
                return Ok(());
            }
        }
        let _ = stdin.write_all(b"\n").await;
        Ok(())
    }
}

fn wake_at(deadline: Instant, timer: &mut Option<Pin<Box<Sleep>>>, cx: &mut Context<'_>) {
    let timer = timer.get_or_insert_with(|| Box::pin(sleep_until(deadline)));
    timer.as_mut().reset(deadline);
    if timer.as_mut().poll(cx).is_ready() {
        cx.waker().wake_by_ref();
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        if self.reply.is_some() || self.ticket.is_used() {
            self.hub.locked(|Locked { node, waiters, .. }| {
                waiters.leave(&mut self.ticket);
                self.reply.take().into_iter().for_each(|reply| node.close(*reply));
            });
        }
    }
}
