//! A mention as an A2A message, sent to the node from within.

use std::time::Duration;

use a2a_mote_core::model::{AgentId, CallerId, Error, ErrorKind, Message, Part, Role};
use a2a_mote_core::wire::client::{Ask, ListOptions, SendOptions};
use a2a_mote_core::wire::{Credentials, Site, Versions};

use super::Proxy;
use super::mention::{MAX_TEXT, Mention};
use super::reply::Posted;
use crate::client::{Answer, CallError};
use crate::delegation::local::PROTOCOL;

/// While the node is busy, a request is repeated this often, for ten minutes in all.
const BUSY_PAUSE: Duration = Duration::from_secs(2);
const MAX_TRIES: u32 = 300;

const LONG_MENTION: Error =
    Error::new(ErrorKind::TooLarge, "the message is longer than the limit of {} bytes");

/// What a mention follows on from.
#[derive(Default)]
pub(super) struct Sequel {
    /// The task that asked a question in its thread. Empty if there is none.
    pub(super) task: String,
    pub(super) posted: Posted,
}

impl Proxy {
    pub(super) async fn find_sequel(&self, mention: &Mention) -> Result<Sequel, String> {
        let (context, mut options) = (mention.context(), ListOptions::default());
        options.context_id = Some(&context);
        (options.page_size, options.history_length) = (Some(1), Some(0));
        let find = async {
            let latest = match self.ask(&Ask::List(&options)).await {
                // It would be as large at every try, and hold up the thread for good.
                Err(error) if error.kind() == ErrorKind::TooLarge => return Ok(Sequel::default()),
                latest => latest?,
            };
            let waiting =
                latest.page()?.tasks().flatten().find(|task| task.status.state.is_interrupted());
            let Some(task) = waiting.map(|task| task.id.to_string()) else {
                return Ok(Sequel::default());
            };
            // If it cannot be read, then neither could it be posted.
            let whole = self.ask(&Ask::Get(&task, Some(0))).await.ok();
            let posted = whole.and_then(|whole| Some(super::reply::posted(&whole.task().ok()?)));
            Ok(Sequel { task, posted: posted.unwrap_or_default() })
        };
        find.await.map_err(|error: CallError| format!("cannot read a thread's tasks: {error}"))
    }

    /// Waits for the end of the turn. The event's id is the message's, so a repeat is a retry.
    pub(super) async fn send(&self, mention: &Mention, sequel: &Sequel) -> Result<Answer, Error> {
        if mention.text.len() > MAX_TEXT {
            return Err(LONG_MENTION.with_number(MAX_TEXT));
        }
        let (parts, context) = ([Part::text(&mention.text)], mention.context());
        let (mut message, mut options) = (Message::new(Role::User, &parts), SendOptions::default());
        message.id = Some(mention.id.as_str().into());
        message.context_id = Some(context.as_str().into());
        options.history_length = Some(0);
        if !sequel.task.is_empty() {
            let mut answer = message;
            answer.task_id = Some(sequel.task.as_str().into());
            match self.ask(&Ask::Send(&answer, &options)).await {
                Err(error) if error.kind() == ErrorKind::TaskNotFound => {}
                sent => return sent,
            }
        }
        self.ask(&Ask::Send(&message, &options)).await
    }

    async fn ask(&self, ask: &Ask<'_>) -> Result<Answer, Error> {
        for _ in 1..MAX_TRIES {
            match self.ask_once(ask).await {
                Err(error) if error.kind() == ErrorKind::Busy => {
                    tokio::time::sleep(BUSY_PAUSE).await
                }
                answer => return answer,
            }
        }
        self.ask_once(ask).await
    }

    async fn ask_once(&self, ask: &Ask<'_>) -> Result<Answer, Error> {
        let allowance = self.hub.allowance(self.caller);
        let mut reader = {
            let request = allowance.written(|out| PROTOCOL.write_body(ask, None, out)).await?;
            self.hub.submit(self, &request, None)?
        };
        self.hub.dispatch();
        let mut body = allowance.buffer();
        while let Some(window) = reader.next().await {
            body.push(&window?).await?;
        }
        Ok(Answer { body, protocol: PROTOCOL })
    }
}

/// The node as a channel sees it: one agent, and one caller.
impl Site for Proxy {
    fn versions(&self) -> Versions {
        Versions::ALL
    }

    fn max_body(&self) -> usize {
        self.hub.max_body
    }

    fn agent(&self, _: Option<&str>) -> Option<AgentId> {
        Some(self.agent)
    }

    fn authenticate(&self, _: Credentials<'_>) -> Option<CallerId> {
        Some(self.caller)
    }

    fn permits(&self, _: CallerId, _: AgentId) -> bool {
        true
    }

    fn input_modes(&self, _: AgentId) -> impl Iterator<Item = &str> {
        self.profile().input_modes.iter().map(String::as_str)
    }
}
