//! The one table of what each version supports. The card, the OpenAPI document and the manual show it.

use a2a_mote_core::wire::{Version, Versions};

use crate::base::{Entries, Json, List, json};
pub(super) use crate::client::COMPATIBILITY_URI as URI;

/// What the config and the build have turned on, for one agent or for all.
#[derive(Clone, Copy, Default)]
pub(super) struct Enabled {
    pub(super) grpc: bool,
    pub(super) push: bool,
    pub(super) extended_card: bool,
    pub(super) signing: bool,
    pub(super) tenant: bool,
    pub(super) bearer: bool,
    pub(super) api_key: bool,
    pub(super) tls: bool,
    pub(super) mutual_tls: bool,
    pub(super) oauth: bool,
}

enum Support {
    Always,
    /// Listed as a gap while it is off.
    When(fn(&Enabled) -> bool),
}

const BOTH: Versions = Versions::ALL;

/// Each feature, the versions that define it, and whether it is served.
const FEATURES: [(&str, Versions, Support); 20] = [
    ("jsonrpc", BOTH, Support::Always),
    ("http_json", BOTH, Support::Always),
    ("grpc", BOTH, Support::When(|on| on.grpc)),
    ("send_message", BOTH, Support::Always),
    ("streaming", BOTH, Support::Always),
    ("get_task", BOTH, Support::Always),
    ("list_tasks", BOTH, Support::Always),
    ("cancel_task", BOTH, Support::Always),
    ("subscribe", BOTH, Support::Always),
    ("multi_turn", BOTH, Support::Always),
    ("extensions", BOTH, Support::Always),
    ("push_notifications", BOTH, Support::When(|on| on.push)),
    ("extended_card", BOTH, Support::When(|on| on.extended_card)),
    ("card_signatures", BOTH, Support::When(|on| on.signing)),
    ("tenant", Versions::only(Version::V1_0), Support::When(|on| on.tenant)),
    ("bearer_auth", BOTH, Support::When(|on| on.bearer)),
    ("api_key_auth", BOTH, Support::When(|on| on.api_key)),
    ("tls", BOTH, Support::When(|on| on.tls)),
    ("mutual_tls", BOTH, Support::When(|on| on.mutual_tls)),
    ("oauth", BOTH, Support::When(|on| on.oauth)),
];

/// What each version supports and lacks, as a JSON object.
pub(super) fn summary(served: Versions, enabled: Enabled) -> impl Json {
    let features = move |version, wanted: bool| {
        let is_served = move |support: &Support| match support {
            Support::Always => served.contains(version),
            Support::When(is_on) => served.contains(version) && is_on(&enabled),
        };
        let chosen = FEATURES.iter().filter(move |(_, defined, support)| {
            defined.contains(version) && is_served(support) == wanted
        });
        List(chosen.map(|(name, ..)| *name))
    };
    let versions = Versions::ALL.iter().map(move |version| {
        let about = json!({
            "status": if served.contains(version) { "supported" } else { "disabled" },
            "supported_features": features(version, true),
            "known_gaps": features(version, false),
        });
        (version.as_str(), about)
    });
    json!({
        "default_protocol_version": served.default_version().as_str(),
        "supported_protocol_versions": List(served.iter().map(Version::as_str)),
        "versions": Entries(versions),
    })
}
