//! One request, made again of a device by the ordinary client.

use std::io;

use a2a_mote_core::model::{Error, ErrorKind, Event, MAX_ID, Message};
use a2a_mote_core::wire::client::{Ask, News, SendOptions, status_of};
use a2a_mote_core::wire::relay::{Asked, Replier};

use super::reply::Outlet;
use super::{address, tasks};
use crate::base::{Allowance, Buffer, Prepaid, step_aside};
use crate::client::mqtt::{Fleet, MqttUrl, Owner};
use crate::client::{Answer, CallError, Client, Seen};
use crate::hub::{FleetCall, Hub, STOPPING, StreamShape};

/// The device is not asked, so another caller's task cannot be told from none.
const NOT_FOUND: Error = Error::new(ErrorKind::TaskNotFound, "this caller has no task of that id");
const ENDED: Error =
    Error::new(ErrorKind::UnsupportedOperation, "the task has ended; get it instead");
const LONG_CONTEXT: Error = Error::new(
    ErrorKind::InvalidParams,
    "contextId: is longer than the gateway's limit of {} bytes",
);

const OUTSIZED: Error = Error::new(
    ErrorKind::TooLarge,
    "the gateway holds a request twice, so it takes {} bytes at most (limits.buffers)",
);
const NO_ROOM: Error =
    Error::new(ErrorKind::Busy, "too many large bodies are in flight; try again shortly");

/// A message comes back in its task, which is read, put together and written in the caller's dialect.
const COPIES: usize = 3;

pub(super) struct Relay<'a> {
    pub(super) client: Client,
    pub(super) owner: &'a Owner,
    pub(super) replier: Replier<'a>,
    pub(super) allowance: &'a Allowance,
    outlet: &'a mut Outlet,
    /// Whether the caller is to get each artifact once, and complete.
    is_whole: bool,
}

pub(super) async fn run(
    hub: &Hub,
    (org, mut fleet): (&MqttUrl, Fleet),
    FleetCall { device, principal, request, body, is_live, trace, place: _place }: FleetCall,
    mut outlet: Outlet,
) {
    let (directory, mut allowance) = (hub.directory(), hub.allowance(principal.caller));
    let known = directory.caller(principal.caller);
    let owner = &Owner::named(&principal.named(known.map_or("", |caller| &caller.name)));
    let is_whole = !is_live && known.is_some_and(|it| it.stream == Some(StreamShape::Whole));
    (fleet.owner, fleet.is_live, fleet.peer.trace) = (owner.clone(), is_live, trace);

    step_aside(body.len()).await;
    let request = match request.read(&body) {
        Ok(request) if request.message().is_some() && hub.draining.initialized() => {
            return outlet.refuse(&request.refuse(STOPPING));
        }
        Ok(request) => request,
        Err(refusal) => return outlet.refuse(&refusal),
    };
    let replier = Replier::new(&request, owner.prefix());
    let asked = match request.asked() {
        Ok(asked) => asked,
        Err(refusal) => return outlet.refuse(&refusal),
    };
    let _room = match take_room(&mut allowance, body.len()) {
        Ok(room) => room,
        Err(error) => return outlet.refuse(&request.refuse(error)),
    };
    let allowance = &allowance;
    let relayed = async {
        let client = fleet.client(address(org, &device)?, allowance.clone()).await?;
        Relay { client, owner, replier, allowance, outlet: &mut outlet, is_whole }
            .answer(asked)
            .await
    };
    if let Err(error) = Box::pin(relayed).await {
        outlet.fail(replier, &error);
    }
}

/// Calls that each held a body, and waited to copy it, would fill the buffers and wait for ever.
fn take_room(allowance: &mut Allowance, body: usize) -> Result<Prepaid, Error> {
    let spare = allowance.most().saturating_sub(body);
    if spare < body {
        return Err(OUTSIZED.with_number(allowance.most() / 2));
    }
    allowance.is_holding = true;
    allowance.prepay(spare.min(COPIES * body)).ok_or(NO_ROOM)
}

impl Relay<'_> {
    async fn answer(mut self, asked: Asked<'_>) -> Result<(), CallError> {
        let (replier, allowance) = (self.replier, self.allowance);
        let body = match asked {
            Asked::Send(message, options) | Asked::Stream(message, options) => {
                message.task_id.map(|id| self.own(id)).transpose()?;
                let context = message.context_id.map(|id| self.own_context(id)).transpose()?;
                let mut message = message;
                message.context_id = context.as_deref().map(Into::into);
                if matches!(asked, Asked::Stream(..)) {
                    return self.stream(&message, &options).await;
                }
                let answer = self.client.send(&message, &options).await?;
                let event = answer.event()?;
                allowance.written(|out| replier.write_event(&event, out)).await?
            }
            Asked::Subscribe(id) => return self.subscribe(&self.own(id)?).await,
            Asked::List(listed) => tasks::page(&self, &listed).await?,
            Asked::Get(id, history) => {
                self.task(self.client.get(&self.own(id)?, history).await?).await?
            }
            Asked::Cancel(id) => {
                let id = self.own(id)?;
                self.task(self.client.call(&Ask::Cancel(&id)).await?).await?
            }
        };
        self.outlet.whole(replier.head(), body);
        Ok(())
    }

    async fn task(&self, answer: Answer) -> Result<Buffer, CallError> {
        let task = answer.task()?;
        Ok(self.allowance.written(|out| self.replier.write_task(&task, out)).await?)
    }

    async fn stream(
        &mut self,
        message: &Message<'_>,
        options: &SendOptions<'_>,
    ) -> Result<(), CallError> {
        let client = self.client.clone();
        if !self.is_whole {
            let begun = client.begin(message, options).await?;
            return begun.follow(&mut Seen::default(), &mut |news| self.tell(news)).await.map(drop);
        }
        let answer = client.send_watching(message, options, &mut |news| self.tell(news)).await?;
        self.tell_whole(&answer)
    }

    async fn subscribe(&mut self, id: &str) -> Result<(), CallError> {
        let client = self.client.clone();
        if client.get(id, Some(0)).await?.task()?.status.state.is_terminal() {
            return Err(CallError::refused(ENDED));
        }
        if !self.is_whole {
            return client.follow_task(id, &mut |news| self.tell(news)).await;
        }
        let answer = client.wait_for(id, true, None, &mut |news| self.tell(news)).await?;
        self.tell_whole(&answer)
    }

    fn tell(&mut self, news: &News<'_>) -> io::Result<()> {
        let mut event = news.event;
        match &mut event {
            _ if !self.is_whole => {}
            Event::Artifact(_) => return Ok(()),
            Event::Status(update) if update.status.state.is_settled() => return Ok(()),
            Event::Task(task) => task.artifacts = Default::default(),
            _ => {}
        }
        self.outlet.event(self.replier, &event, self.allowance).map_err(io::Error::other)
    }

    /// What [`tell`](Self::tell) has held back.
    fn tell_whole(&mut self, answer: &Answer) -> Result<(), CallError> {
        let Event::Task(task) = answer.event()? else { return Ok(()) };
        for artifact in task.artifacts.iter() {
            let mut event = Event::artifact(artifact);
            if let Event::Artifact(update) = &mut event {
                (update.task_id, update.context_id, update.last_chunk) =
                    (Some(task.id), task.context_id, true);
            }
            self.outlet.event(self.replier, &event, self.allowance)?;
        }
        Ok(self.outlet.event(self.replier, &Event::Status(status_of(&task)), self.allowance)?)
    }

    fn own(&self, task_id: impl ToString) -> Result<String, CallError> {
        let id = Some(task_id.to_string()).filter(|id| self.owner.owns(id));
        id.ok_or_else(|| CallError::refused(NOT_FOUND))
    }

    /// As the device knows it.
    pub(super) fn own_context(&self, id: impl std::fmt::Display) -> Result<String, CallError> {
        let (prefix, too_long) =
            (self.owner.prefix(), |most| CallError::refused(LONG_CONTEXT.with_number(most)));
        Some(format!("{prefix}{id}"))
            .filter(|id| id.len() <= MAX_ID)
            .ok_or_else(|| too_long(MAX_ID - prefix.len()))
    }
}
