//! An answer that is a message and has no task. Some servers stream one in pieces.

use std::time::Duration;

use a2a_mote_core::model::{Event, TaskState};
use a2a_mote_core::wire::client::News;

use super::{Follower, JoinedParts};
use crate::base::{Json, json};
use crate::client::{Answer, CallError, Cause, Events};

/// How long a stream may stay open after a message, before that is taken to be all.
const NEXT_PIECE: Duration = Duration::from_secs(30);

pub(super) enum Heard {
    /// The listener has been told.
    Answer(Answer),
    /// The messages were remarks, and this is the first event of their task.
    Task(Answer),
}

impl Follower<'_> {
    pub(super) async fn hear_out(
        &mut self,
        first: Answer,
        rest: &mut Option<Box<dyn Events>>,
    ) -> Result<Heard, CallError> {
        // A reader would take the first piece for the answer, so none is told until the last.
        let mut pieces: Option<JoinedParts> = None;
        let mut after = None;
        while let Some(next) = self.next_piece(rest).await? {
            if pieces.is_none() {
                self.join(&first, pieces.insert(JoinedParts::new(&self.client.allowance)))?;
            }
            let (Event::Message(_), Some(pieces)) = (next.event()?, &mut pieces) else {
                after = Some(next);
                break;
            };
            self.join(&next, pieces)?;
        }
        let whole = match (pieces, first.event()?) {
            (Some(pieces), Event::Message(message)) => {
                let joined = json!({"message": {
                    "messageId"?: message.id,
                    "contextId"?: message.context_id,
                    "taskId"?: message.task_id,
                    "parts": pieces.json()?,
                    "metadata"?: message.metadata,
                }});
                Answer::written(&self.client.allowance, |out| joined.write(out)).await?
            }
            _ => first,
        };
        match (after, whole.event()?) {
            (Some(after), Event::Message(remark)) => {
                self.remarks.iter_mut().for_each(|remarks| remarks.extend(remark.parts.iter()));
                (self.listener)(&News::new(Event::status(TaskState::Working, Some(remark))))?;
                Ok(Heard::Task(after))
            }
            (_, event) => {
                (self.listener)(&News::new(event))?;
                Ok(Heard::Answer(whole))
            }
        }
    }

    async fn next_piece(
        &mut self,
        rest: &mut Option<Box<dyn Events>>,
    ) -> Result<Option<Answer>, CallError> {
        let Some(events) = rest.as_mut().filter(|_| !self.client.is_mote()) else {
            return Ok(None);
        };
        let next = tokio::time::timeout(NEXT_PIECE, events.next(2 * NEXT_PIECE)).await;
        let next = next.unwrap_or_else(|_| {
            let late = || CallError::new(Cause::Silent, "the reply stalled within an event");
            if events.was_within_event() { Err(late()) } else { Ok(None) }
        });
        let body = next.map_err(|error| {
            error.with_hint("the answer may be cut short, and has no task to get it from")
        })?;
        Ok(body.map(|body| Answer { body, protocol: self.client.protocol() }))
    }

    fn join(&mut self, piece: &Answer, pieces: &mut JoinedParts) -> Result<(), CallError> {
        let keep = &mut |news: &News<'_>| {
            pieces.extend(news.remark());
            Ok(())
        };
        self.seen.take(&piece.event()?, keep).map(drop)
    }
}
