//! What this build has, for the few features that are no part of their own. Without one, no path
//! leads to its code, and the linker drops it.

pub(crate) const CONSOLE: bool = cfg!(feature = "console");
pub(crate) const CORS: bool = cfg!(feature = "cors");
pub(crate) const DELEGATION: bool = cfg!(feature = "delegation");
pub(crate) const GRPC: bool = cfg!(feature = "grpc");
pub(crate) const MCP_AGENTS: bool = cfg!(feature = "mcp-agents");
pub(crate) const MQTT: bool = cfg!(feature = "mqtt");
pub(crate) const OASF: bool = cfg!(feature = "oasf");
pub(crate) const OAUTH: bool = cfg!(feature = "oauth");
pub(crate) const SKILLS: bool = cfg!(feature = "skills");
pub(crate) const STATE: bool = cfg!(feature = "state");
pub(crate) const TELEMETRY: bool = cfg!(feature = "telemetry");
pub(crate) const TERMINAL: bool = cfg!(feature = "terminal");
/// On the listener. The client always has it.
pub(crate) const TLS: bool = cfg!(feature = "tls");
