//! What the wire layer asks of its host.

use super::{Credentials, Versions};
use crate::model::{AgentId, CallerId};

/// The host's configuration, as far as routing and reading a request depend on it.
pub trait Site {
    /// The versions served.
    fn versions(&self) -> Versions;

    /// The largest request body, in bytes.
    fn max_body(&self) -> usize;

    /// The agent under `/agents/NAME`, or with no name the one at the root.
    fn agent(&self, name: Option<&str>) -> Option<AgentId>;

    /// Who presents `credentials`. None refuses the request.
    fn authenticate(&self, credentials: Credentials<'_>) -> Option<CallerId>;

    /// Whether `caller` may use `agent`.
    fn permits(&self, caller: CallerId, agent: AgentId) -> bool;

    /// The media types that `agent` takes, as on its card.
    fn input_modes(&self, agent: AgentId) -> impl Iterator<Item = &str>;

    /// The URIs of the extensions that a request to `agent` must name.
    fn required_extensions(&self, _agent: AgentId) -> impl Iterator<Item = &str> {
        core::iter::empty()
    }

    /// The tenant on `agent`'s card.
    fn tenant(&self, _agent: AgentId) -> Option<&str> {
        None
    }

    /// Whether the host posts `agent`'s push notifications.
    fn pushes(&self, _agent: AgentId) -> bool {
        false
    }
}
