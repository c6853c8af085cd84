//! The operations, and what each binding calls them.

use super::Version;
use crate::json::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Method {
    Send,
    Stream,
    Get,
    List,
    Cancel,
    Subscribe,
    CreatePush,
    GetPush,
    ListPush,
    DeletePush,
    ExtendedCard,
}

/// JSON-RPC names in 1.0 and 0.3, in the order above. Version 0.3 names `tasks/list` but defines it only for REST.
const RPC_NAMES: [(Method, &str, &str); 11] = [
    (Method::Send, "SendMessage", "message/send"),
    (Method::Stream, "SendStreamingMessage", "message/stream"),
    (Method::Get, "GetTask", "tasks/get"),
    (Method::List, "ListTasks", "tasks/list"),
    (Method::Cancel, "CancelTask", "tasks/cancel"),
    (Method::Subscribe, "SubscribeToTask", "tasks/resubscribe"),
    (Method::CreatePush, "CreateTaskPushNotificationConfig", "tasks/pushNotificationConfig/set"),
    (Method::GetPush, "GetTaskPushNotificationConfig", "tasks/pushNotificationConfig/get"),
    (Method::ListPush, "ListTaskPushNotificationConfigs", "tasks/pushNotificationConfig/list"),
    (Method::DeletePush, "DeleteTaskPushNotificationConfig", "tasks/pushNotificationConfig/delete"),
    (Method::ExtendedCard, "GetExtendedAgentCard", "agent/getAuthenticatedExtendedCard"),
];

/// Longer than any name above, so that a longer one, cut short, matches none.
const MAX_NAME: usize = 48;

impl Method {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        RPC_NAMES.iter().map(|&(method, ..)| method)
    }

    #[doc(hidden)]
    pub const fn streams(self) -> bool {
        matches!(self, Self::Stream | Self::Subscribe)
    }

    pub(super) const fn is_push(self) -> bool {
        matches!(self, Self::CreatePush | Self::GetPush | Self::ListPush | Self::DeletePush)
    }

    pub(super) fn rpc_name(self, version: Version) -> &'static str {
        let (_, new, old) = RPC_NAMES[self as usize];
        if version == Version::V1_0 { new } else { old }
    }

    /// The method with this JSON-RPC name, and the version that the name belongs to.
    pub(super) fn named(name: Text<'_>) -> Option<(Self, Version)> {
        let mut decoded = [0; MAX_NAME];
        let len = { name }.read(&mut decoded);
        let name = &decoded[..len];
        RPC_NAMES.iter().find_map(|&(method, new, old)| {
            if name == new.as_bytes() {
                Some((method, Version::V1_0))
            } else {
                (name == old.as_bytes()).then_some((method, Version::V0_3))
            }
        })
    }
}
