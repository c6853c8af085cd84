//! The operations and the task state machine.
//!
//! A [`Node`] does nothing by itself. Requests, agents' updates and the time go in; replies, turns
//! for agents to run and the next deadline come out. After any call that changes it, a host:
//!
//! 1. starts each turn from [`Node::poll_turn`];
//! 2. wakes whoever waits on each task from [`Node::poll_changed`];
//! 3. posts each notification from [`Node::poll_delivery`], if it offers push;
//! 4. saves each place from [`Node::poll_save`], if it keeps tasks on disk;
//! 5. calls [`Node::expire`] by [`Node::next_deadline`].

mod adopt;
#[cfg(feature = "boxed")]
mod boxed;
mod config;
mod deadline;
mod delivery;
mod durable;
mod lineage;
mod note;
mod oversee;
mod prepare;
mod query;
mod random;
mod reply;
mod restore;
mod send;
mod settled;
mod turn;
mod update;
mod watch;
mod webhooks;

#[cfg(feature = "boxed")]
pub use boxed::compile_boxed;
use config::AgentRow;
pub(crate) use config::millis;
pub use config::{AgentLimits, Limits, Now, TooSmall};
pub use delivery::{Delivery, Posted};
pub use durable::{Save, Saved};
pub use lineage::{Origin, Relative, TraceBytes, Tree};
pub use prepare::Preparer;
use random::Random;
pub use reply::{Changes, Gather, Measure, Progress, Reply};
pub use restore::Restoring;
pub use turn::{Stopped, Turn};
pub use watch::{Health, Summary};

use crate::PUSH;
use crate::model::{Error, ErrorKind};
pub use crate::store::Memory;
use crate::store::{Index, Owner, Queue, Scope, Shape, Store, Table};
use crate::wire::{Operation, Request};

/// Ties a change to the [`Reply`] or [`Turn`] that waits for it. A later task may reuse it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Topic(Index);

/// Every task of every agent, and the rules that govern them.
pub struct Node<M> {
    store: Store<M>,
    agents: Table<AgentRow>,
    random: Random,
    /// In milliseconds.
    keep_finished: u64,
}

impl<M: Memory> Node<M> {
    /// A node that lives in `memory`, and will never use more.
    ///
    /// Task ids derive from `seed`, so it must be secret and differ at each start.
    pub fn new(
        memory: M,
        limits: &Limits,
        agents: &[AgentLimits],
        seed: [u8; 16],
    ) -> Result<Self, TooSmall> {
        let serving = agents.len().try_into().unwrap_or(u16::MAX);
        let shape = Shape {
            tasks: limits.tasks.max(1),
            callers: limits.callers.max(1).saturating_add(limits.spare_callers),
            sharing: limits.callers.max(1),
            agents: serving.saturating_add(limits.spare_agents),
            serving,
            keep_parked: millis(limits.keep_parked),
            durable: limits.durable,
            #[cfg(feature = "mqtt")]
            id_key: Random::new(seed).hash("ids".into()),
        };
        let mut taken = 0;
        let rows = Table::carve(&mut taken, shape.agents.into());
        let mut store = Store::new(memory, taken, shape).map_err(|needed| TooSmall { needed })?;
        for (agent, limits) in store.agents().zip(agents) {
            *store.row_mut(rows, agent.0.into()) = AgentRow::new(limits);
        }
        let keep_finished = millis(limits.keep_finished);
        Ok(Self { store, agents: rows, random: Random::new(seed), keep_finished })
    }

    /// Gives the agents these limits from now on, and adds those that are new. Any beyond
    /// [`Limits::spare_agents`] are left out, so requests to them fail.
    #[doc(hidden)]
    pub fn set_agents(&mut self, agents: &[AgentLimits]) {
        self.store.serve(agents.len().try_into().unwrap_or(u16::MAX));
        for (agent, limits) in self.store.agents().zip(agents) {
            let row = self.agent_mut(agent);
            let AgentRow { active, queued, last_caller, .. } = *row;
            *row = AgentRow { active, queued, last_caller, ..AgentRow::new(limits) };
        }
    }

    /// Applies a request. Give the reply to [`read`](Self::read), and then to [`close`](Self::close).
    #[cfg_attr(feature = "boxed", inline(never))]
    pub fn handle(&mut self, request: &Request<'_>, now: Now) -> Result<Reply, Error> {
        let scope = Scope { caller: request.caller, agent: request.agent };
        if !self.store.knows(scope) {
            return Err(Error::new(
                ErrorKind::Internal,
                "the node was not set up for this caller or agent",
            ));
        }
        if self.store.disk_failing && request.operation.changes_tasks() {
            return Err(durable::CANNOT_SAVE);
        }
        let owner = Owner { scope, subject: request.subject };
        let plan = match &request.operation {
            Operation::Send(send) => self.send(owner, send, request.framing.carrier, now)?,
            Operation::Get { id, history } => self.get(owner, *id, *history)?,
            Operation::List(filter) => self.list(owner, filter),
            Operation::Cancel(id) => self.cancel(owner, *id, now)?,
            Operation::Subscribe(id) => self.subscribe(owner, *id)?,
            Operation::Webhook(id, operation) if PUSH => {
                self.webhook_operation(owner, *id, operation, now)?
            }
            Operation::Webhook(..) => return Err(Error::NO_PUSH),
            Operation::ExtendedCard => return Err(request.framing.no_extended_card()),
        };
        Ok(self.open(plan, request.framing.clone(), now))
    }

    /// An id that nobody can guess, for a message that the host sends.
    #[cfg(feature = "embassy-client")]
    pub(crate) fn new_id(&mut self) -> crate::model::TaskId {
        self.random.id()
    }

    /// The next task that has changed since it was last returned here.
    #[cfg_attr(feature = "boxed", inline(never))]
    pub fn poll_changed(&mut self) -> Option<Topic> {
        self.store.dequeue(Queue::Changed).map(Topic)
    }
}
