//! The messages of each version's `a2a.proto`.

use a2a_mote_core::wire::Version;
use a2a_mote_core::wire::grpc::{Method, Procedure};

use super::Kind::{Bool, Bytes, Enum, Int, Json, Just, Message, Text, Time};
use super::{Count, Field, Kind, OBJECT, Shape};

/// Those of the request, and of the response or each event.
pub(crate) fn shapes_of(Procedure { version, method }: Procedure) -> (Shape, Shape) {
    if version == Version::V1_0 { v1_0::of(method) } else { v0_3::of(method) }
}

const fn one(tag: u8, name: &'static str, kind: Kind) -> Field {
    Field { tag, name, count: Count::One, kind }
}

const fn text(tag: u8, name: &'static str) -> Field {
    one(tag, name, Text)
}

const fn list(tag: u8, name: &'static str, kind: Kind) -> Field {
    Field { tag, name, count: Count::List, kind }
}

const fn map(tag: u8, name: &'static str, kind: Kind) -> Field {
    Field { tag, name, count: Count::Map, kind }
}

const fn metadata(tag: u8) -> Field {
    one(tag, "metadata", OBJECT)
}

const fn states(canceled: &'static str) -> [&'static str; 9] {
    [
        "TASK_STATE_UNSPECIFIED",
        "TASK_STATE_SUBMITTED",
        "TASK_STATE_WORKING",
        "TASK_STATE_COMPLETED",
        "TASK_STATE_FAILED",
        canceled,
        "TASK_STATE_INPUT_REQUIRED",
        "TASK_STATE_REJECTED",
        "TASK_STATE_AUTH_REQUIRED",
    ]
}

const fn status(state: Kind, message: Shape) -> [Field; 3] {
    [one(1, "state", state), one(2, "message", Message(message)), one(3, "timestamp", Time)]
}

const fn task(status: Shape, artifact: Shape, message: Shape) -> [Field; 6] {
    [
        text(1, "id"),
        text(2, "contextId"),
        one(3, "status", Message(status)),
        list(4, "artifacts", Message(artifact)),
        list(5, "history", Message(message)),
        metadata(6),
    ]
}

const fn artifact_update(artifact: Shape) -> [Field; 6] {
    [
        text(1, "taskId"),
        text(2, "contextId"),
        one(3, "artifact", Message(artifact)),
        one(4, "append", Bool),
        one(5, "lastChunk", Bool),
        metadata(6),
    ]
}

/// The response to a plain send is the first two.
const fn event(task: Shape, message: Shape, status: Shape, artifact: Shape) -> [Field; 4] {
    [
        one(1, "task", Message(task)),
        one(2, "message", Message(message)),
        one(3, "statusUpdate", Message(status)),
        one(4, "artifactUpdate", Message(artifact)),
    ]
}

const fn webhooks(webhook: Shape) -> [Field; 2] {
    [list(1, "configs", Message(webhook)), text(2, "nextPageToken")]
}

const fn skill(security: Field) -> [Field; 8] {
    [
        text(1, "id"),
        text(2, "name"),
        text(3, "description"),
        list(4, "tags", Text),
        list(5, "examples", Text),
        list(6, "inputModes", Text),
        list(7, "outputModes", Text),
        security,
    ]
}

const ROLE: Kind = Enum(&["ROLE_UNSPECIFIED", "ROLE_USER", "ROLE_AGENT"]);

static PROVIDER: Shape = &[text(1, "url"), text(2, "organization")];
static EXTENSION: Shape =
    &[text(1, "uri"), text(2, "description"), one(3, "required", Bool), one(4, "params", OBJECT)];
/// The last is 1.0's alone.
static CAPABILITIES: Shape = &[
    one(1, "streaming", Bool),
    one(2, "pushNotifications", Bool),
    list(3, "extensions", Message(EXTENSION)),
    one(4, "extendedAgentCard", Bool),
];
static SIGNATURE: Shape = &[text(1, "protected"), text(2, "signature"), one(3, "header", OBJECT)];

static API_KEY: Shape = &[text(1, "description"), text(2, "location"), text(3, "name")];
static HTTP_AUTH: Shape = &[text(1, "description"), text(2, "scheme"), text(3, "bearerFormat")];
static BY_CODE: Shape = &[
    text(1, "authorizationUrl"),
    text(2, "tokenUrl"),
    text(3, "refreshUrl"),
    map(4, "scopes", Text),
    one(5, "pkceRequired", Bool),
];
static BY_SECRET: Shape = &[text(1, "tokenUrl"), text(2, "refreshUrl"), map(3, "scopes", Text)];
static IMPLICIT: Shape =
    &[text(1, "authorizationUrl"), text(2, "refreshUrl"), map(3, "scopes", Text)];
static BY_DEVICE: Shape = &[
    text(1, "deviceAuthorizationUrl"),
    text(2, "tokenUrl"),
    text(3, "refreshUrl"),
    map(4, "scopes", Text),
];
static FLOWS: Shape = &[
    one(1, "authorizationCode", Message(BY_CODE)),
    one(2, "clientCredentials", Message(BY_SECRET)),
    one(3, "implicit", Message(IMPLICIT)),
    one(4, "password", Message(BY_SECRET)),
    one(5, "deviceCode", Message(BY_DEVICE)),
];
static OAUTH: Shape =
    &[text(1, "description"), one(2, "flows", Message(FLOWS)), text(3, "oauth2MetadataUrl")];
static OPENID: Shape = &[text(1, "description"), text(2, "openIdConnectUrl")];
static SCHEME: Shape = &[
    one(1, "apiKeySecurityScheme", Message(API_KEY)),
    one(2, "httpAuthSecurityScheme", Message(HTTP_AUTH)),
    one(3, "oauth2SecurityScheme", Message(OAUTH)),
    one(4, "openIdConnectSecurityScheme", Message(OPENID)),
    one(5, "mtlsSecurityScheme", Message(&[text(1, "description")])),
];

mod v1_0 {
    use super::*;

    pub(super) fn of(method: Method) -> (Shape, Shape) {
        match method {
            Method::Send | Method::Stream => (SEND, EVENT),
            Method::Get => (GET, TASK),
            Method::List => (LIST, PAGE),
            Method::Cancel => (CANCEL, TASK),
            Method::Subscribe => (&GET[..2], EVENT),
            Method::CreatePush => (WEBHOOK, WEBHOOK),
            Method::GetPush => (WEBHOOK_ID, WEBHOOK),
            Method::ListPush => (LIST_WEBHOOKS, WEBHOOKS),
            Method::DeletePush => (WEBHOOK_ID, &[]),
            Method::ExtendedCard => (&GET[..1], CARD),
        }
    }

    const STATE: Kind = Enum(&states("TASK_STATE_CANCELED"));

    static PART: Shape = &[
        text(1, "text"),
        one(2, "raw", Bytes),
        text(3, "url"),
        one(4, "data", Json),
        metadata(5),
        text(6, "filename"),
        text(7, "mediaType"),
    ];
    static MESSAGE: Shape = &[
        text(1, "messageId"),
        text(2, "contextId"),
        text(3, "taskId"),
        one(4, "role", ROLE),
        list(5, "parts", Message(PART)),
        metadata(6),
        list(7, "extensions", Text),
        list(8, "referenceTaskIds", Text),
    ];
    static ARTIFACT: Shape = &[
        text(1, "artifactId"),
        text(2, "name"),
        text(3, "description"),
        list(4, "parts", Message(PART)),
        metadata(5),
        list(6, "extensions", Text),
    ];
    static STATUS: Shape = &status(STATE, MESSAGE);
    static TASK: Shape = &task(STATUS, ARTIFACT, MESSAGE);
    static STATUS_UPDATE: Shape =
        &[text(1, "taskId"), text(2, "contextId"), one(3, "status", Message(STATUS)), metadata(4)];
    static ARTIFACT_UPDATE: Shape = &artifact_update(ARTIFACT);
    static EVENT: Shape = &event(TASK, MESSAGE, STATUS_UPDATE, ARTIFACT_UPDATE);
    static PAGE: Shape = &[
        list(1, "tasks", Message(TASK)),
        text(2, "nextPageToken"),
        one(3, "pageSize", Int),
        one(4, "totalSize", Int),
    ];

    static WEBHOOK: Shape = &[
        text(1, "tenant"),
        text(2, "id"),
        text(3, "taskId"),
        text(4, "url"),
        text(5, "token"),
        one(6, "authentication", Message(&[text(1, "scheme"), text(2, "credentials")])),
    ];
    static WEBHOOKS: Shape = &webhooks(WEBHOOK);

    static CONFIGURATION: Shape = &[
        list(1, "acceptedOutputModes", Text),
        one(2, "taskPushNotificationConfig", Message(WEBHOOK)),
        one(3, "historyLength", Int),
        one(4, "returnImmediately", Bool),
    ];
    static SEND: Shape = &[
        text(1, "tenant"),
        one(2, "message", Message(MESSAGE)),
        one(3, "configuration", Message(CONFIGURATION)),
        metadata(4),
    ];
    static GET: Shape = &[text(1, "tenant"), text(2, "id"), one(3, "historyLength", Int)];
    static LIST: Shape = &[
        text(1, "tenant"),
        text(2, "contextId"),
        one(3, "status", STATE),
        one(4, "pageSize", Int),
        text(5, "pageToken"),
        one(6, "historyLength", Int),
        one(7, "statusTimestampAfter", Time),
        one(8, "includeArtifacts", Bool),
    ];
    static CANCEL: Shape = &[text(1, "tenant"), text(2, "id"), metadata(3)];
    static WEBHOOK_ID: Shape = &[text(1, "tenant"), text(2, "taskId"), text(3, "id")];
    static LIST_WEBHOOKS: Shape =
        &[text(1, "taskId"), one(2, "pageSize", Int), text(3, "pageToken"), text(4, "tenant")];

    static INTERFACE: Shape = &[
        text(1, "url"),
        text(2, "protocolBinding"),
        text(3, "tenant"),
        text(4, "protocolVersion"),
    ];
    static SECURITY: Shape = &[map(1, "schemes", Message(&[list(1, "list", Text)]))];
    static SKILL: Shape = &skill(list(8, "securityRequirements", Message(SECURITY)));
    static CARD: Shape = &[
        text(1, "name"),
        text(2, "description"),
        list(3, "supportedInterfaces", Message(INTERFACE)),
        one(4, "provider", Message(PROVIDER)),
        text(5, "version"),
        text(6, "documentationUrl"),
        one(7, "capabilities", Message(CAPABILITIES)),
        map(8, "securitySchemes", Message(SCHEME)),
        list(9, "securityRequirements", Message(SECURITY)),
        list(10, "defaultInputModes", Text),
        list(11, "defaultOutputModes", Text),
        list(12, "skills", Message(SKILL)),
        list(13, "signatures", Message(SIGNATURE)),
        text(14, "iconUrl"),
    ];
}

/// With three fields that the official SDKs added after the release: a part's metadata, a file's name
/// and a card's icon.
mod v0_3 {
    use super::*;

    pub(super) fn of(method: Method) -> (Shape, Shape) {
        match method {
            Method::Send | Method::Stream => (SEND, EVENT),
            Method::Get => (GET, TASK),
            Method::List => (&[], &[]),
            Method::Cancel => (&GET[..1], TASK),
            Method::Subscribe => (&GET[..1], EVENT),
            Method::CreatePush => (CREATE_WEBHOOK, NAMED_WEBHOOK),
            Method::GetPush => (&GET[..1], NAMED_WEBHOOK),
            Method::ListPush => (LIST_WEBHOOKS, WEBHOOKS),
            Method::DeletePush => (&GET[..1], &[]),
            Method::ExtendedCard => (&[], CARD),
        }
    }

    static FILE: Shape = &[
        text(1, "fileWithUri"),
        one(2, "fileWithBytes", Bytes),
        text(3, "mimeType"),
        text(4, "name"),
    ];
    static PART: Shape = &[
        text(1, "text"),
        one(2, "file", Message(FILE)),
        one(3, "data", Message(&[one(1, "data", OBJECT)])),
        metadata(4),
    ];
    static MESSAGE: Shape = &[
        text(1, "messageId"),
        text(2, "contextId"),
        text(3, "taskId"),
        one(4, "role", ROLE),
        list(5, "content", Message(PART)),
        metadata(6),
        list(7, "extensions", Text),
    ];
    static ARTIFACT: Shape = &[
        text(1, "artifactId"),
        text(3, "name"),
        text(4, "description"),
        list(5, "parts", Message(PART)),
        metadata(6),
        list(7, "extensions", Text),
    ];
    static STATUS: Shape = &status(Enum(&states("TASK_STATE_CANCELLED")), MESSAGE);
    static TASK: Shape = &task(STATUS, ARTIFACT, MESSAGE);
    static STATUS_UPDATE: Shape = &[
        text(1, "taskId"),
        text(2, "contextId"),
        one(3, "status", Message(STATUS)),
        one(4, "final", Bool),
        metadata(5),
    ];
    static ARTIFACT_UPDATE: Shape = &artifact_update(ARTIFACT);
    static EVENT: Shape = &event(TASK, MESSAGE, STATUS_UPDATE, ARTIFACT_UPDATE);

    static WEBHOOK: Shape = &[
        text(1, "id"),
        text(2, "url"),
        text(3, "token"),
        one(4, "authentication", Message(&[list(1, "schemes", Text), text(2, "credentials")])),
    ];
    static NAMED_WEBHOOK: Shape =
        &[text(1, "name"), one(2, "pushNotificationConfig", Message(WEBHOOK))];
    static WEBHOOKS: Shape = &webhooks(NAMED_WEBHOOK);

    static CONFIGURATION: Shape = &[
        list(1, "acceptedOutputModes", Text),
        one(2, "pushNotification", Message(WEBHOOK)),
        one(3, "historyLength", Int),
        one(4, "blocking", Bool),
    ];
    static SEND: Shape = &[
        one(1, "message", Message(MESSAGE)),
        one(2, "configuration", Message(CONFIGURATION)),
        metadata(3),
    ];
    static GET: Shape = &[text(1, "name"), one(2, "historyLength", Int)];
    static CREATE_WEBHOOK: Shape =
        &[text(1, "parent"), text(2, "configId"), one(3, "config", Message(NAMED_WEBHOOK))];
    static LIST_WEBHOOKS: Shape =
        &[text(1, "parent"), one(2, "pageSize", Int), text(3, "pageToken")];

    /// As a card in 0.3's JSON has it: `{SCHEME: [SCOPE]}`.
    const SECURITY: Kind = Just(&map(1, "", Just(&list(1, "", Text))));
    static SKILL: Shape = &skill(list(8, "security", SECURITY));
    static CARD: Shape = &[
        text(1, "name"),
        text(2, "description"),
        text(3, "url"),
        one(4, "provider", Message(PROVIDER)),
        text(5, "version"),
        text(6, "documentationUrl"),
        one(7, "capabilities", Message(CAPABILITIES)),
        map(8, "securitySchemes", Message(SCHEME)),
        list(9, "security", SECURITY),
        list(10, "defaultInputModes", Text),
        list(11, "defaultOutputModes", Text),
        list(12, "skills", Message(SKILL)),
        one(13, "supportsAuthenticatedExtendedCard", Bool),
        text(14, "preferredTransport"),
        list(15, "additionalInterfaces", Message(&[text(1, "url"), text(2, "transport")])),
        text(16, "protocolVersion"),
        list(17, "signatures", Message(SIGNATURE)),
        text(18, "iconUrl"),
    ];
}
