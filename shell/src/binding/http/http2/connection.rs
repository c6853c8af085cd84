//! One HTTP/2 connection, from its preface to its end.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use h2::server::{Builder, Connection};
use h2::{Ping, PingPong, Reason};
use tokio::task::JoinSet;
use tokio::time::{Instant, interval_at};

use super::outflow::Tails;
use super::places::{Line, MAX_STREAMS, STREAM_WINDOW};
use super::socket::Socket;
use super::stream;
use crate::base::movable;
use crate::binding::http::HttpServer;
use crate::binding::http::connection::Entrance;
use crate::binding::http::entry::Entry;
use crate::binding::http::service::Remote;
use crate::net::Duplex;
use crate::net::http2::{MAX_HEAD, Pace, Paced};

/// A busy connection is pinged this often, which keeps NAT open and finds a client that has gone.
/// One that has been idle as long is told to go, before the sweep would close it without a word.
const BEAT: Duration = Duration::from_secs(25);

/// How long requests are still taken after a GOAWAY. h2 would wait for the client to agree.
const LAST_CALL: Duration = Duration::from_millis(500);

/// h2 counts up to 256 bytes for each small frame that it holds, and a few turns' may all be small.
const SMALL_FRAMES: usize = 128 * 1024;
const PREFACE_LEN: usize = 24;

pub(in crate::binding::http) async fn serve(
    server: &Arc<HttpServer>,
    entry: &Arc<Entry>,
    remote: Remote,
    stream: &mut dyn Duplex,
) {
    let Some(line) = Line::new(server, entry, remote) else { return };
    let mut builder = Builder::new();
    builder.max_concurrent_streams(MAX_STREAMS as u32).max_header_list_size(MAX_HEAD);
    // So a stream that waits for a buffer holds up no other.
    builder.initial_connection_window_size((MAX_STREAMS * STREAM_WINDOW) as u32);
    builder.max_concurrent_reset_streams(MAX_STREAMS);
    builder.data_frame_budget(SMALL_FRAMES);
    let (socket, pace) = Paced::new(Box::new(Socket { stream, entry }), PREFACE_LEN);
    let served = async {
        let mut connection = builder.handshake(socket).await?;
        let pings = connection.ping_pong();
        let (streams, tails, stillborn) = Default::default();
        Serving { connection, pace, pings, line, streams, tails, stillborn }.run().await
    };
    if let Err(error) = served.await {
        log::debug!("an HTTP/2 connection ended: {error}");
    }
}

struct Serving<'a> {
    connection: Connection<Paced<'a>, Bytes>,
    pace: Arc<Pace>,
    pings: Option<PingPong>,
    line: Arc<Line>,
    /// Those that had to wait. They end with the connection.
    streams: JoinSet<()>,
    tails: Tails,
    /// How many more streams have lately been reset as they opened than have not.
    stillborn: usize,
}

impl Serving<'_> {
    async fn run(mut self) -> Result<(), h2::Error> {
        let mut beats = pin!(interval_at(Instant::now() + BEAT, BEAT));
        poll_fn(|cx| {
            while self.streams.try_join_next().is_some() {}
            while beats.poll_tick(cx).is_ready() {
                self.beat(cx);
            }
            let turn = self.poll_turn(cx);
            self.tails.forget_written();
            turn
        })
        .await
    }

    fn beat(&mut self, cx: &mut Context<'_>) {
        self.tails.reset_overdue();
        if self.line.entry.idle.until(std::time::Instant::now()) >= BEAT {
            self.leave();
        } else if let Some(pings) = &mut self.pings {
            // Either fails only while the last ping is unanswered, and TCP is then trying.
            let _ = pings.poll_pong(cx);
            let _ = pings.send_ping(Ping::opaque());
        }
    }

    fn leave(&mut self) {
        self.line.left.get_or_init(Instant::now);
        self.connection.graceful_shutdown();
    }

    /// Reads once, starts every request that came, and writes. Ready when the connection has ended.
    fn poll_turn(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), h2::Error>> {
        self.pace.begin_turn();
        loop {
            let Some((request, mut reply)) = ready!(self.connection.poll_accept(cx)).transpose()?
            else {
                return Poll::Ready(Ok(()));
            };
            if reply.poll_reset(cx).is_ready() {
                self.stillborn += 1;
                if self.stillborn > MAX_STREAMS {
                    self.connection.abrupt_shutdown(Reason::ENHANCE_YOUR_CALM);
                }
                continue;
            }
            self.stillborn = self.stillborn.saturating_sub(1);
            if self.line.left.get().is_some_and(|left| left.elapsed() > LAST_CALL) {
                reply.send_reset(Reason::REFUSED_STREAM);
                continue;
            }
            let work = Box::pin(stream::answer(
                Arc::clone(&self.line),
                request,
                reply,
                self.tails.clone(),
            ));
            // Most end at once, and need no task.
            let mut work = Box::pin(movable(work));
            let has_ended = work.as_mut().poll(cx).is_ready();
            if !has_ended {
                self.streams.spawn(work);
            }
            let Line { server, entry, .. } = &*self.line;
            if server.connections(Entrance::Public).should_give_way(entry, has_ended) {
                self.leave();
            }
        }
    }
}
