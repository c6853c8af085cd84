//! Which session each caller's context has. It may outlast the process that it began in.

use std::cmp::Reverse;
use std::sync::{Arc, Mutex, Weak};

use a2a_mote_core::model::{CallerId, MAX_ID, Subject};
use tokio::sync::OwnedMutexGuard;

use super::config::Settings;
use super::protocol::Link;
use crate::base::{Failure, Outcome, Printable, lock};
use crate::format::acp::schema::{
    AGENT_METHOD_NAMES as METHODS, CloseSessionRequest, EnvVariable, LoadSessionRequest, McpServer,
    McpServerStdio, NewSessionRequest, ResumeSessionRequest, SessionId,
};
use crate::format::acp::{self, Serialized};
use crate::hub::{Credential, Loan, Principal, Turn};

pub(super) const MAX_SESSIONS: usize = 64;

/// The least recently used comes first.
#[derive(Default)]
pub(super) struct Sessions(Mutex<Vec<Arc<AgentSession>>>);

pub(super) struct AgentSession {
    pub(super) caller: CallerId,
    subject: Subject,
    context: String,
    credential: Option<Credential>,
    /// Its id, and the run of the process that has it open.
    opened: Mutex<Option<(SessionId, Weak<Link>)>>,
    prompting: Arc<tokio::sync::Mutex<()>>,
}

/// The sole use of a session, until it is dropped.
pub(super) struct Lease {
    pub(super) session: Arc<AgentSession>,
    _guard: OwnedMutexGuard<()>,
}

impl Sessions {
    pub(super) fn of(&self, turn: &Turn, context: String) -> Result<Arc<AgentSession>, Failure> {
        let (mut all, Principal { caller, subject }) = (lock(&self.0), turn.principal());
        let is_it = |it: &AgentSession| {
            (it.caller, it.subject) == (caller, subject) && it.context == context
        };
        let session = match all.iter().position(|it| is_it(it)) {
            Some(at) => all.remove(at),
            None => {
                if all.len() >= MAX_SESSIONS {
                    evict(&mut all)?;
                }
                let (opened, prompting) = Default::default();
                let credential = Credential::for_agent_of(turn)?;
                Arc::new(AgentSession { caller, subject, context, credential, opened, prompting })
            }
        };
        all.push(Arc::clone(&session));
        Ok(session)
    }

    /// The session's id in this run of the process, with its history if the agent kept that.
    pub(super) async fn open(
        &self,
        Lease { session, .. }: &Lease,
        link: &Arc<Link>,
        config: &Settings,
        turn: &Turn,
    ) -> Result<SessionId, Failure> {
        let (known, tools) = (lock(&session.opened).clone(), session.tools(config, turn)?);
        if let Some((id, run)) = known {
            if run.ptr_eq(&Arc::downgrade(link)) {
                return Ok(id);
            }
            match reopen(link, id.clone(), config, tools.clone()).await {
                Ok(()) => return self.claim(session, link, id),
                Err(error) => {
                    let (name, error) = (&config.command.name, Printable(error));
                    log::info!("{name}: a context starts a new session: {error}");
                }
            }
        }
        let request = NewSessionRequest::new(&config.command.folder).mcp_servers(tools);
        let id = link.call(METHODS.session_new, Serialized(request), |result| {
            let id = acp::text(result, "sessionId").map(|id| acp::excerpt(id, 2 * MAX_ID));
            id.filter(|id| id.len() <= MAX_ID)
        });
        let id = id.await?.ok_or("the agent gave its session no id, or one that is too long")?;
        self.claim(session, link, SessionId::new(id))
    }

    /// An agent that counts its sessions starts again from 1 in each run. The id's last owner must
    /// not then load another caller's conversation.
    fn claim(
        &self,
        own: &AgentSession,
        link: &Arc<Link>,
        id: SessionId,
    ) -> Result<SessionId, Failure> {
        let this_run = Arc::downgrade(link);
        own.forget();
        for other in lock(&self.0).iter() {
            let mut opened = lock(&other.opened);
            opened.take_if(|(known, run)| *known == id && !run.ptr_eq(&this_run));
            if opened.as_ref().is_some_and(|(known, _)| *known == id) {
                return Err("the agent gave two sessions the same id; try again".into());
            }
        }
        *lock(&own.opened) = Some((id.clone(), this_run));
        Ok(id)
    }
}

/// As in the store, the caller who holds the most gives up their oldest.
fn evict(all: &mut Vec<Arc<AgentSession>>) -> Outcome {
    let held = |caller| all.iter().filter(|session| session.caller == caller).count();
    let unused = all.iter().enumerate().filter(|(_, session)| Arc::strong_count(session) == 1);
    let (at, _) =
        unused.min_by_key(|(_, session)| Reverse(held(session.caller))).ok_or_else(|| {
            format!("all {MAX_SESSIONS} of the agent's sessions are in use; try again shortly")
        })?;
    if let Some((id, run)) = lock(&all.remove(at).opened).take()
        && let Some(link) = run.upgrade().filter(|link| link.capabilities().close)
    {
        // The reply is of no use, and finds no route.
        let request = link.expect(None).request;
        let params = Serialized(CloseSessionRequest::new(id));
        link.outbox.request(request, METHODS.session_close, params);
    }
    Ok(())
}

async fn reopen(
    link: &Arc<Link>,
    id: SessionId,
    config: &Settings,
    tools: Vec<McpServer>,
) -> Outcome {
    if link.capabilities().resume {
        let request = ResumeSessionRequest::new(id, &config.command.folder).mcp_servers(tools);
        link.call(METHODS.session_resume, Serialized(request), |_| ()).await
    } else if link.capabilities().load {
        let request = LoadSessionRequest::new(id, &config.command.folder).mcp_servers(tools);
        link.call(METHODS.session_load, Serialized(request), |_| ()).await
    } else {
        Err("the agent can neither resume nor load its old one".into())
    }
}

impl AgentSession {
    /// Waits for the context's earlier prompts.
    pub(super) async fn lease(self: Arc<Self>) -> Lease {
        Lease { _guard: Arc::clone(&self.prompting).lock_owned().await, session: self }
    }

    /// Lets the session's `mote mcp` delegate on the turn's behalf.
    pub(super) fn lend<'a>(&self, turn: &'a Turn) -> Result<Option<Loan<'a>>, Failure> {
        self.credential.as_ref().map(|credential| credential.lend(turn)).transpose()
    }

    /// The context's next prompt gets a new session.
    pub(super) fn forget(&self) {
        *lock(&self.opened) = None;
    }

    fn tools(&self, config: &Settings, turn: &Turn) -> Result<Vec<McpServer>, Failure> {
        let Some(credential) = &self.credential else { return Ok(Vec::new()) };
        let mote = config.mote.as_ref().ok_or("mote cannot find its own path, for `mote mcp`")?;
        let env = credential.env(turn).map(|(name, value)| EnvVariable::new(name, value));
        let server = McpServerStdio::new("a2a", mote).args(vec!["mcp".to_owned()]).env(env.into());
        Ok(vec![McpServer::Stdio(server)])
    }
}
