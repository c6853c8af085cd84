//! One prompt, from its request to its response.

use std::sync::Arc;
use std::time::Duration;

use a2a_mote_core::json::{Out, Text};
use a2a_mote_core::model::Parts;

use super::config::Permission;
use super::link::{Call, Hold};
use super::permission::{self, Question, Reply};
use super::report::{Report, refusal};
use super::sessions::{Lease, Session};
use crate::base::{Allowance, Failure, Outcome, Sink};
use crate::format::acp::content::Block;
use crate::format::acp::schema::{AGENT_METHOD_NAMES as METHODS, CancelNotification, SessionId};
use crate::format::acp::{Id, Message};
use crate::hub::Turn;

/// How long the agent has to end a prompt that was cancelled.
const CANCEL_LIMIT: Duration = Duration::from_secs(10);

/// If it is dropped before the agent has ended it, it is cancelled.
pub(super) struct Prompt {
    session: Arc<Session>,
    report: Report,
    /// None once it has ended.
    pending: Option<Pending>,
}

struct Pending {
    // The route goes before the lease, so that a session never has two.
    call: Call,
    lease: Lease,
    link: Hold,
    id: SessionId,
    /// The request for permission that is being dealt with. Any others wait in the backlog.
    unanswered: Option<Id>,
}

impl Prompt {
    pub(super) async fn send(
        lease: Lease,
        link: Hold,
        id: SessionId,
        parts: Parts<'_>,
        allowance: &Allowance,
    ) -> Result<Self, Failure> {
        let block = |part: &_| Block::of(part, link.offer().accepts);
        if let Some(refused) = parts.iter().find(|part| block(part).is_none()) {
            let media_type = refused.media_type_or_default();
            return Err(
                format!("the agent takes no {media_type} files; send text or a link").into()
            );
        }
        let call = link.expect(Some(id.clone()));
        let line = allowance.written(|out: Out<'_>| {
            let (request, method) = (call.request, METHODS.session_prompt);
            write!(Sink(out), r#"{{"jsonrpc":"2.0","id":{request},"method":"{method}","params":"#);
            write!(Sink(out), r#"{{"sessionId":{},"prompt":["#, Text::new(&id.0).quoted());
            for (index, part) in parts.iter().enumerate() {
                out(if index == 0 { b"" } else { b"," });
                block(&part).into_iter().for_each(|block| block.write(&part, out));
            }
            out(b"]}}\n");
        });
        link.outbox.send_buffer(line.await?);
        let (session, report) = (Arc::clone(&lease.session), Report::default());
        Ok(Self {
            session,
            report,
            pending: Some(Pending { call, lease, link, id, unanswered: None }),
        })
    }

    pub(super) fn session(&self) -> &Session {
        &self.session
    }

    /// Reports what the agent does, until it ends the prompt or the caller must be asked.
    pub(super) async fn follow(
        &mut self,
        turn: &Turn,
        permission: Permission,
    ) -> Result<Option<Question>, Failure> {
        while let Some(pending) = &mut self.pending {
            let line = pending.call.next().await?;
            match Message::parse(&line) {
                Ok(Message::Notification { params: Some(params), .. }) => {
                    self.report.update(turn, params).await?;
                }
                Ok(Message::Request { id, params: Some(request), .. }) => {
                    pending.unanswered = Some(id);
                    match permission {
                        Permission::Allow => pending.answer(permission::allow(request)),
                        Permission::Deny => pending.answer(permission::deny(request)),
                        Permission::Ask => {
                            let title = self.report.title(request.get("toolCall"));
                            return Ok(Some(Question { title, line }));
                        }
                    }
                }
                Ok(Message::Response { outcome, .. }) => {
                    self.pending = None;
                    self.report.end(turn, outcome.map_err(refusal)?)?;
                }
                _ => {}
            }
        }
        Ok(None)
    }

    pub(super) fn answer(&mut self, reply: Reply) {
        if let Some(pending) = &mut self.pending {
            pending.answer(reply);
        }
    }
}

/// The session stays busy until the agent has ended the prompt, so that its last words cannot be
/// taken for the next one's first.
impl Drop for Prompt {
    fn drop(&mut self) {
        let (Some(mut pending), Ok(runtime)) =
            (self.pending.take(), tokio::runtime::Handle::try_current())
        else {
            return;
        };
        runtime.spawn(async move {
            let ended = tokio::time::timeout(CANCEL_LIMIT, pending.wind_down()).await;
            if !matches!(ended, Ok(Ok(()))) && !pending.link.has_ended() {
                pending.lease.session.forget();
                pending.link.suspect();
            }
        });
    }
}

impl Pending {
    fn answer(&mut self, reply: Reply) {
        if let Some(id) = self.unanswered.take() {
            self.link.outbox.respond(&id, reply);
        }
    }

    async fn wind_down(&mut self) -> Outcome {
        self.link.outbox.notify(METHODS.session_cancel, CancelNotification::new(self.id.clone()));
        loop {
            self.answer(permission::cancelled());
            match Message::parse(&self.call.next().await?) {
                Ok(Message::Request { id, .. }) => self.unanswered = Some(id),
                Ok(Message::Response { .. }) => return Ok(()),
                _ => {}
            }
        }
    }
}
