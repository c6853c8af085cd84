//! One HTTP connection, as a state machine over a stream that never blocks.

use core::ops::Range;

use embedded_io::{Read, ReadReady, Write, WriteReady};

use super::body::{Body, MAX_LINE};
use super::request::{Client, Length, MAX_HEAD, Request};
use super::response::{Response, Source};
use super::{Agent, Server, Settings};
use crate::model::{Error, ErrorKind};
use crate::node::{Now, Progress, millis};
use crate::wire::{self, KEEP_ALIVE_AFTER, Refusal, Route};

// In milliseconds.
/// How long a connection may wait between requests.
const IDLE_LIMIT: u64 = 30_000;
/// How long a request may take, from its first byte to its last.
const REQUEST_LIMIT: u64 = 10_000;
/// How long a client may take none of a response.
const WRITE_LIMIT: u64 = 10_000;
/// How long the rest of a refused request is dropped, so that the client can read the refusal.
const LINGER: u64 = 2_000;

/// A poll ends after this many steps, so that one busy client cannot hold up the rest.
const STEPS_PER_POLL: usize = 16;
/// The most that is kept of requests sent before the last was answered.
const MAX_PIPELINED: usize = 512;
/// A smaller buffer cannot hold a head, or a response's window beside pipelined requests.
const MIN_BUFFER: usize = MAX_HEAD + MAX_LINE;

const CONTINUE: &[u8] = b"HTTP/1.1 100 Continue\r\n\r\n";

/// What the transport should do after a poll.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// Poll again.
    Open,
    /// Send what has been written, and close.
    Close,
    /// Drop the connection now.
    Abort,
}

/// The state of one connection. It can serve one stream after another.
pub struct Connection<'m> {
    /// Holds a request, and then each window of its response.
    buffer: &'m mut [u8],
    /// How much has been received: at the buffer's start, or during a response, at its end.
    filled: usize,
    state: State,
    /// When the current wait began. None before the first poll.
    since: Option<u64>,
}

#[expect(clippy::large_enum_variant, reason = "there is no heap to box a response on")]
enum State {
    Head,
    Body {
        body: Body,
        head_len: usize,
        owed: &'static [u8],
    },
    /// `unread` says that the request was refused before all of it had come.
    Responding {
        response: Response,
        unsent: Range<usize>,
        last: bool,
        unread: bool,
    },
    Lingering,
}

/// What one step came to.
enum Step {
    Again,
    /// Look at what has been received, before reading more.
    Examine,
    Stop(Flow),
}

const WAIT: Step = Step::Stop(Flow::Open);

impl<'m> Connection<'m> {
    /// The size of buffer that suits requests of up to `max_body` bytes.
    pub const fn buffer_len(max_body: usize) -> usize {
        MIN_BUFFER + max_body
    }

    /// With less than [`buffer_len`](Self::buffer_len), smaller bodies are refused as too large.
    /// With less than `buffer_len(0)`, every connection is aborted.
    pub fn new(buffer: &'m mut [u8]) -> Self {
        Self { buffer, filled: 0, state: State::Head, since: None }
    }

    /// Moves what bytes it can. After anything but [`Flow::Open`] it is ready for another stream.
    pub fn poll<A: Agent, S>(
        &mut self,
        server: &mut Server<'_, A>,
        stream: &mut S,
        now: Now,
    ) -> Flow
    where
        S: Read + ReadReady + Write + WriteReady,
    {
        for _ in 0..STEPS_PER_POLL {
            let mut step = self.step(server, stream, now).unwrap_or(Step::Stop(Flow::Abort));
            while matches!(step, Step::Examine) {
                step = self.examine(server, now);
            }
            match step {
                Step::Again | Step::Examine => {}
                Step::Stop(Flow::Open) => break,
                Step::Stop(ended) => {
                    self.reset(server);
                    return ended;
                }
            }
        }
        Flow::Open
    }

    /// Forgets a stream that has gone away. Its task goes on.
    pub fn reset<A: Agent>(&mut self, server: &mut Server<'_, A>) {
        self.enter(server, State::Head);
        (self.filled, self.since) = (0, None);
    }

    /// How many milliseconds it has gone without a whole request, unless it is responding to one.
    #[cfg(feature = "smoltcp")]
    pub(super) fn unproductive(&self, now: Now) -> Option<u64> {
        self.since
            .filter(|_| !matches!(self.state, State::Responding { .. }))
            .map(|since| now.millis.saturating_sub(since))
    }

    fn enter<A: Agent>(&mut self, server: &mut Server<'_, A>, state: State) {
        if let State::Responding {
            response: Response { source: Source::Reply(reply), .. }, ..
        } = core::mem::replace(&mut self.state, state)
        {
            server.node.close(reply);
        }
    }

    fn step<A: Agent, S>(
        &mut self,
        server: &mut Server<'_, A>,
        stream: &mut S,
        now: Now,
    ) -> Result<Step, S::Error>
    where
        S: Read + ReadReady + Write + WriteReady,
    {
        let waited = now.millis.saturating_sub(*self.since.get_or_insert(now.millis));
        match &mut self.state {
            _ if self.buffer.len() < MIN_BUFFER => Ok(Step::Stop(Flow::Abort)),
            State::Responding { unsent, .. } if unsent.start < unsent.end => {
                if !stream.write_ready()? {
                    return Ok(if waited > WRITE_LIMIT { Step::Stop(Flow::Abort) } else { WAIT });
                }
                unsent.start += stream.write(&self.buffer[unsent.clone()])?;
                self.since = Some(now.millis);
                Ok(Step::Again)
            }
            State::Responding { .. } => self.respond(server, stream, waited, now),
            State::Lingering if waited > LINGER => Ok(Step::Stop(Flow::Close)),
            State::Lingering if !stream.read_ready()? => Ok(WAIT),
            State::Lingering => Ok(if stream.read(self.buffer)? == 0 {
                Step::Stop(Flow::Close)
            } else {
                Step::Again
            }),
            State::Body { owed, .. } if !owed.is_empty() && stream.write_ready()? => {
                *owed = &owed[stream.write(owed)?..];
                Ok(Step::Again)
            }
            State::Head if self.filled == 0 && waited > IDLE_LIMIT => Ok(Step::Stop(Flow::Close)),
            _ if self.filled > 0 && waited > REQUEST_LIMIT => {
                let error = Error::new(
                    ErrorKind::Timeout,
                    "the request took longer than the limit of {} ms",
                );
                Ok(self.refuse(
                    server,
                    Refusal::unrouted(error.with_number(REQUEST_LIMIT as usize)),
                    Client::UNKNOWN,
                ))
            }
            _ if !stream.read_ready()? => Ok(WAIT),
            _ => {
                if self.filled == 0 {
                    self.since = Some(now.millis);
                }
                let len = stream.read(&mut self.buffer[self.filled..])?;
                self.filled += len;
                Ok(if len == 0 { Step::Stop(Flow::Close) } else { Step::Examine })
            }
        }
    }

    /// Acts on what has been received. Routing borrows the head, so is done afresh each time.
    fn examine<A: Agent>(&mut self, server: &mut Server<'_, A>, now: Now) -> Step {
        let mut gathered = Ok(());
        if let State::Body { body, head_len, .. } = &mut self.state {
            gathered = body
                .gather(&mut self.buffer[*head_len..self.filled])
                .map(|len| self.filled = *head_len + len);
        }
        let request = match Request::parse(&self.buffer[..self.filled]) {
            Ok(Some(request)) => request,
            Ok(None) => return Step::Again,
            Err(error) => return self.refuse(server, Refusal::unrouted(error), Client::UNKNOWN),
        };
        let Request { head_len, client, length, .. } = request;
        let site = Settings {
            max_body: server.settings.max_body.min(self.buffer.len() - MIN_BUFFER),
            ..server.settings
        };
        let (source, body_len) = match (wire::route(&request.head, &site), &self.state) {
            (Ok(Route::Call(call)), State::Body { body, .. }) => {
                if let Err(error) = gathered.and(call.check_length(body.known_len() as u64)) {
                    return self.refuse(server, call.refuse(error), client);
                } else if !body.is_whole() {
                    return Step::Again;
                }
                let reply = server.handle(&call, &self.buffer[head_len..][..body.len], now);
                (reply.map_or_else(Source::Refusal, Source::Reply), Some(body.len))
            }
            (Ok(Route::Call(_)), _) => {
                let owed = if request.expects_continue && self.filled == head_len {
                    CONTINUE
                } else {
                    b""
                };
                self.state = State::Body { body: Body::new(length), head_len, owed };
                return Step::Examine;
            }
            (Ok(Route::Card(_, version)), _) => {
                (Source::card(server, &request.head, request.host, version, false), None)
            }
            (Ok(Route::Cards(version)), _) => {
                (Source::card(server, &request.head, request.host, version, true), None)
            }
            (Err(refusal), _) => (Source::Refusal(refusal), None),
        };
        let body_len = body_len.or((length == Length::Exactly(0)).then_some(0));
        self.begin_response(server, source, client, body_len.map(|len| head_len + len));
        server.poll(now);
        Step::Again
    }

    fn refuse<A: Agent>(
        &mut self,
        server: &mut Server<'_, A>,
        refusal: Refusal,
        client: Client,
    ) -> Step {
        self.begin_response(server, Source::Refusal(refusal), client, None);
        Step::Again
    }

    /// `request_len` is where the request ends, if all of it has been read.
    fn begin_response<A: Agent>(
        &mut self,
        server: &mut Server<'_, A>,
        source: Source,
        mut client: Client,
        request_len: Option<usize>,
    ) {
        let next =
            request_len.map(|len| len..self.filled).filter(|next| next.len() <= MAX_PIPELINED);
        let unread = next.is_none();
        client.keeps_alive &= !unread;
        let next = next.unwrap_or_default();
        (self.filled, self.since) = (next.len(), None);
        self.buffer.copy_within(next, self.buffer.len() - self.filled);
        self.enter(
            server,
            State::Responding {
                response: Response::new(source, client),
                unsent: 0..0,
                last: false,
                unread,
            },
        );
    }

    /// Lays out the next window, or moves on after the last.
    fn respond<A: Agent, S>(
        &mut self,
        server: &mut Server<'_, A>,
        stream: &mut S,
        waited: u64,
        now: Now,
    ) -> Result<Step, S::Error>
    where
        S: Read + ReadReady + Write,
    {
        let State::Responding { response, unsent, last, unread } = &mut self.state else {
            return Ok(WAIT);
        };
        let next_request = self.buffer.len() - self.filled;
        if *last {
            let next = match (*unread, response.client.keeps_alive) {
                (true, _) => State::Lingering,
                (false, true) => State::Head,
                (false, false) => return Ok(Step::Stop(Flow::Close)),
            };
            self.buffer.copy_within(next_request.., 0);
            self.enter(server, next);
            return Ok(if self.filled > 0 { Step::Examine } else { Step::Again });
        }
        let (ready, progress) = response.next(
            server,
            &mut self.buffer[..next_request],
            waited >= millis(KEEP_ALIVE_AFTER),
            now,
        );
        if progress == Progress::Cut {
            return Ok(Step::Stop(Flow::Abort));
        }
        if !ready.is_empty() || progress == Progress::Done {
            (*unsent, *last, self.since) = (ready, progress == Progress::Done, None);
            return Ok(Step::Again);
        }
        // Only reading shows that a waiting client has left. Anything that it sent instead is kept.
        if self.filled < MAX_PIPELINED && stream.read_ready()? {
            let mut byte = [0];
            if stream.read(&mut byte)? == 0 {
                return Ok(Step::Stop(Flow::Abort));
            }
            self.buffer[next_request - 1] = byte[0];
            self.buffer[next_request - 1..].rotate_left(1);
            self.filled += 1;
        }
        Ok(WAIT)
    }
}
