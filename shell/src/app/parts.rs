//! Every part. Adding a kind of agent, a binding or a bridge takes one line here.

use crate::hub::Plug;
use crate::{agents, monitor, on_finish};

pub(super) enum Entry {
    Part(Plug),
    /// A feature of the small shell itself, which reads the keys.
    BuiltIn,
    /// A feature that this build lacks. Its keys are refused by its name.
    #[allow(dead_code, reason = "a full build lacks none")]
    Absent {
        feature: &'static str,
        keys: &'static [&'static str],
    },
}

macro_rules! optional {
    ($feature:tt => $($plug:path)?, $($key:literal),+) => {{
        #[cfg(feature = $feature)]
        let entry = optional!(@present $($plug)?);
        #[cfg(not(feature = $feature))]
        let entry = Entry::Absent { feature: $feature, keys: &[$($key),+] };
        entry
    }};
    (@present $plug:path) => { Entry::Part($plug) };
    (@present) => { Entry::BuiltIn };
}

/// They start in this order, so tasks are restored before any part can send.
pub(super) const ALL: &[Entry] = &[
    Entry::Part(agents::exec::PLUG),
    optional!("acp" => agents::acp::PLUG, "agents.*.acp", "agents.*.permission"),
    optional!("mcp-agents" => agents::mcp::PLUG, "agents.*.mcp", "agents.*.tools", "agents.*.schemas", "agents.*.idle", "agents.*.token", "agents.*.token_env", "agents.*.token_file", "agents.*.allow_http"),
    optional!("chat" => agents::chat::PLUG, "agents.*.chat"),
    Entry::Part(agents::remote::PLUG),
    Entry::Part(agents::echo::PLUG),
    Entry::Part(monitor::PLUG),
    Entry::Part(on_finish::PLUG),
    optional!("state" => crate::state::PLUG, "server.state_dir"),
    // Without it, `jwt` and `oauth` are refused where they are read.
    #[cfg(feature = "oauth")]
    Entry::Part(crate::hub::jwt::PLUG),
    optional!("push" => crate::binding::push::PLUG, "agents.*.push"),
    optional!("mqtt" => crate::binding::mqtt::PLUG, "mqtt"),
    optional!("discovery" => crate::discovery::PLUG, "discovery.enabled"),
    optional!("nostr" => crate::bridge::nostr::PLUG, "agents.*.nostr"),
    optional!("triggers" => crate::triggers::PLUG, "triggers"),
    optional!("console" => crate::console::PLUG, "server.console"),
    optional!("cors" => , "server.cors"),
    optional!("grpc" => , "server.grpc"),
    optional!("delegation" => , "agents.*.delegates"),
    optional!("tls" => , "server.tls"),
];

pub(super) fn plugs() -> impl Iterator<Item = &'static Plug> + Clone {
    ALL.iter().filter_map(|entry| if let Entry::Part(plug) = entry { Some(plug) } else { None })
}
