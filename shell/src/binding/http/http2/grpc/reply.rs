//! Sending a reply, or each event of a stream, as a message.
//!
//! A message starts with its length, and so does each message within it. So unlike JSON it cannot go
//! out a window at a time: it is held whole, in the caller's buffers.

use a2a_mote_core::model::{Error, ErrorKind};
use a2a_mote_core::node::Summary;
use a2a_mote_core::wire::Call;
use hyper::http::response::Parts;

use super::super::outflow::Outflow;
use super::Stop;
use crate::base::{Allowance, Buffer};
use crate::binding::http::response::refuse_saying;
use crate::format::grpc::{Shape, Untranslated, encode, room_to_encode};
use crate::hub::{Hub, Reader};

const TOO_LARGE: Error = Error::new(
    ErrorKind::TooLarge,
    "gRPC holds a reply whole, and this one is larger than the {} bytes that the caller may hold; read it over JSON-RPC or REST, or raise limits.buffers",
);
const NO_ROOM: Error = Error::new(
    ErrorKind::Busy,
    "this caller's other replies have filled its part of limits.buffers; read those, and ask again",
);
const UNSPEAKABLE: Error = Error::new(
    ErrorKind::Internal,
    "protobuf cannot carry the reply; read it over JSON-RPC or REST",
);

pub(super) struct Replying<'a> {
    pub(super) hub: &'a Hub,
    pub(super) call: &'a Call<'a>,
    pub(super) shape: Shape,
    /// Kept back until the first message, so that a refusal can take its place.
    pub(super) head: Option<Parts>,
    pub(super) out: &'a Outflow,
    /// For a refusal, since whoever sent the message may not have learnt its id yet.
    pub(super) task: Option<Summary>,
}

impl Replying<'_> {
    pub(super) async fn whole(&mut self, json: &[u8]) -> Result<(), Stop> {
        let held = self.room_for(json.len()).await.map(|mut buffer| {
            buffer.extend_reserved(json);
            buffer
        });
        self.send(held).await
    }

    pub(super) async fn each_of(&mut self, mut reader: Reader) -> Result<(), Stop> {
        self.task = reader.task();
        while let Some(first) = reader.next().await {
            let first = first.map_err(|error| self.call.refuse(error))?;
            if first.is_empty() {
                continue;
            }
            if reader.ends_event() {
                self.whole(&first).await?;
                continue;
            }
            let held = Box::pin(self.gather(&first, &mut reader)).await;
            self.send(held).await?;
        }
        self.begin()
    }

    /// Takes all its room at once, so that it never waits while holding some.
    async fn gather(&self, first: &[u8], reader: &mut Reader) -> Result<Buffer, Error> {
        let mut json = self.room_for(first.len() + reader.measure_rest().await).await?;
        json.extend_reserved(first);
        while !reader.ends_event()
            && let Some(more) = reader.next().await
        {
            json.extend(&more?, Buffer::GROWTH_PATIENCE).await?;
            tokio::task::coop::consume_budget().await;
        }
        Ok(json)
    }

    async fn room_for(&self, json_len: usize) -> Result<Buffer, Error> {
        let mut buffer = Buffer::new(&self.hub.buffers.budget, self.call.caller(), self.most());
        let reserved = buffer.reserve(room_to_encode(json_len), Allowance::PATIENCE).await;
        reserved.map(|()| buffer).map_err(|error| self.unheld(error))
    }

    fn most(&self) -> usize {
        self.hub.buffers.budget.most(self.call.caller())
    }

    fn unheld(&self, error: Error) -> Error {
        if error.kind() == ErrorKind::TooLarge {
            TOO_LARGE.with_number(self.most())
        } else {
            NO_ROOM
        }
    }

    async fn send(&mut self, json: Result<Buffer, Error>) -> Result<(), Stop> {
        let (error, detail) = match json {
            Err(error) => (error, String::new()),
            Ok(json) => match encode(self.shape, json).await {
                Ok(message) => {
                    self.begin()?;
                    return Ok(self.out.data(message, false).await?);
                }
                Err(Untranslated::Unheld(error)) => (self.unheld(error), String::new()),
                Err(Untranslated::Faulty(fault)) => (UNSPEAKABLE, format!(" ({fault})")),
            },
        };
        let task = self.task.map(|it| format!("; the task is {}", it.id())).unwrap_or_default();
        let words = format!("{error}{detail}{task}");
        Err(refuse_saying(&self.call.refuse(error), &words, None).into())
    }

    fn begin(&mut self) -> Result<(), Stop> {
        Ok(self.head.take().map_or(Ok(()), |head| self.out.head(head, false))?)
    }
}
