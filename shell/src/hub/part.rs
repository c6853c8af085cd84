//! What plugs into the hub: kinds of agent, and parts that run beside the agents.

use std::sync::Arc;

use bytes::Bytes;

use super::{Blueprint, Ceiling, Directory, Hub, Limits, Principal, Profile};
use crate::base::{BoxFuture, Json, SetupError, Table, json};

/// How a part is found in the config. Reading touches no socket and no database.
pub(crate) enum Plug {
    /// A kind of agent. Its keys are within `[agents.NAME]`, and the first one chooses it.
    Agent { keys: &'static [&'static str], read: ReadAgent },
    /// Its keys are paths from the top of the file, such as `agents.*.on_finish`.
    Node { keys: &'static [&'static str], read: ReadPart },
}

/// Is given an agent's name and table. None if that agent is of another kind.
pub(crate) type ReadAgent = fn(&str, &Table<'_>) -> Result<Option<Blueprint>, SetupError>;
/// Is given the whole file. A part that is not wanted states no memory, and does nothing.
pub(crate) type ReadPart = fn(&Table<'_>) -> Result<Box<dyn NodePart>, SetupError>;

/// Is polled while the node runs and drains, and then dropped.
pub(crate) type RunLoop = BoxFuture<'static, ()>;

/// What a reload does to a part, once every part has agreed to it.
pub(crate) type Change = Box<dyn FnOnce()>;

pub(crate) trait NodePart: Send + Sync {
    /// Adds to what an agent offers.
    fn amend(&self, _agent: &mut Profile) {}

    /// The callers that own the tasks which it starts. Each name needs a colon, which no
    /// configured caller's has.
    fn callers(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether it saves tasks, so that callers must be told only what has been saved.
    fn saves_tasks(&self) -> bool {
        false
    }

    /// Whether it serves the agents of other machines.
    fn is_gateway(&self) -> bool {
        false
    }

    /// Whether its keys keep their values until a restart. Its charge must then depend on no agent.
    fn is_fixed(&self) -> bool {
        false
    }

    /// Its routes.
    fn pages(&self) -> &'static [Page] {
        &[]
    }

    /// What it shows to a browser.
    fn web_app(&self) -> Option<&'static WebApp> {
        None
    }

    /// Refuses settings that do not suit the node's agents and callers.
    fn check(&self, _directory: &Directory) -> Result<(), SetupError> {
        Ok(())
    }

    /// What it would do if the node started now, as lines for `mote check`.
    fn forecast(&self) -> Vec<String> {
        Vec::new()
    }

    /// States the most memory that it will hold, beyond what counts against `limits.buffers`.
    fn charge(&self, _node: &Outline<'_>, _ceiling: &mut Ceiling) {}

    /// Opens what it needs, before the first request.
    fn start(self: Box<Self>, hub: &Arc<Hub>) -> Result<RunLoop, SetupError>;

    /// Is called in place of `start` on a part that a reload has read, with the directory to come.
    /// Unless it is fixed, it has been checked and charged.
    fn reload(
        self: Box<Self>,
        _hub: &Arc<Hub>,
        _directory: &Directory,
    ) -> Result<Change, SetupError> {
        Ok(Box::new(|| ()))
    }
}

/// A node as it is to be, at start or after a reload.
pub(crate) struct Outline<'a> {
    pub(crate) limits: &'a Limits,
    pub(crate) directory: &'a Directory,
}

/// Something to `GET`, beside A2A's own routes.
pub(crate) struct Page {
    pub(crate) path: &'static str,
    /// For the OpenAPI document, which leaves out a page that has none.
    pub(crate) summary: Option<&'static str>,
    /// Whether it is only for a caller with credentials.
    pub(crate) is_private: bool,
    pub(crate) write: fn(&Hub, PageRequest<'_>) -> Document,
}

#[derive(Clone, Copy)]
pub(crate) struct PageRequest<'a> {
    /// Known if the page is private.
    pub(crate) asker: Option<Principal>,
    /// Without its `?`.
    pub(crate) query: &'a str,
}

pub(crate) struct Document {
    pub(crate) status: u16,
    pub(crate) media_type: &'static str,
    pub(crate) body: Bytes,
}

impl Document {
    pub(crate) fn json(status: u16, body: String) -> Self {
        Self { status, media_type: "application/json", body: body.into() }
    }

    /// Shaped as REST's errors are, where `name` is the status in words.
    pub(crate) fn error(status: u16, name: &str, message: &str) -> Self {
        let error = json!({"error": {"code": status, "status": name, "message": message}});
        Self::json(status, error.to_json())
    }
}

/// A page for a browser, and the files that it loads. Anyone may have them.
pub(crate) struct WebApp {
    /// The page is at `/NAME`, and each file at `/NAME/FILE`.
    pub(crate) name: &'static str,
    pub(crate) html: &'static str,
    pub(crate) content_security_policy: &'static str,
    pub(crate) files: &'static [GzippedFile],
}

pub(crate) struct GzippedFile {
    pub(crate) name: &'static str,
    pub(crate) media_type: &'static str,
    pub(crate) bytes: &'static [u8],
}
