//! How each of the three JSON shapes spells the neutral fields.

use core::fmt;
use core::str::FromStr;

use super::Version;
use crate::json::{Out, Text};
use crate::model::{Body, Error, Field, TaskState};

const STATE_PREFIX: &str = "TASK_STATE_";

/// A JSON shape. Version 1.0 has one; 0.3 has one for each binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    V1,
    /// 0.3 over JSON-RPC, after `a2a.json`.
    Rpc03,
    /// 0.3 over REST: the ProtoJSON of that version's `a2a.proto`.
    Rest03,
}

/// What goes before and after a field's body.
pub(crate) type Spelling = (&'static str, &'static str);

impl Dialect {
    pub(super) const fn new(version: Version, rest: bool) -> Self {
        match (version, rest) {
            (Version::V1_0, _) => Self::V1,
            (Version::V0_3, false) => Self::Rpc03,
            (Version::V0_3, true) => Self::Rest03,
        }
    }

    pub(super) const fn version(self) -> Version {
        match self {
            Self::V1 => Version::V1_0,
            Self::Rpc03 | Self::Rest03 => Version::V0_3,
        }
    }

    /// None where the dialect has no place for the field.
    #[inline]
    pub(crate) const fn spell(self, field: Field) -> Option<Spelling> {
        use Dialect::{Rest03, Rpc03, V1};
        use Field as F;
        const QUOTE: &str = "\"";
        Some(match (field, self) {
            (F::Stop | F::Ids, _) => return None,
            (F::Comma, _) => (",", ""),
            (F::End, _) => ("}", ""),
            (F::EndList, _) => ("]", ""),
            (F::TaskId, _) => (r#","taskId":""#, QUOTE),
            (F::ContextId, _) => (r#","contextId":""#, QUOTE),
            (F::Metadata, _) => (r#","metadata":"#, ""),
            (F::Extensions, _) => (r#","extensions":"#, ""),

            (F::MessageId, Rpc03) => (r#"{"kind":"message","messageId":""#, QUOTE),
            (F::MessageId, _) => (r#"{"messageId":""#, QUOTE),
            (F::RoleUser, Rpc03) => (r#","role":"user""#, ""),
            (F::RoleUser, _) => (r#","role":"ROLE_USER""#, ""),
            (F::RoleAgent, Rpc03) => (r#","role":"agent""#, ""),
            (F::RoleAgent, _) => (r#","role":"ROLE_AGENT""#, ""),
            (F::MessageParts, Rest03) => (r#","content":["#, ""),
            (F::MessageParts | F::ArtifactParts, _) => (r#","parts":["#, ""),
            (F::ReferenceTaskIds, Rest03) => return None,
            (F::ReferenceTaskIds, _) => (r#","referenceTaskIds":"#, ""),
            (F::AcceptedOutputModes, _) => (r#","configuration":{"acceptedOutputModes":"#, "}"),

            (F::Text, Rpc03) => (r#"{"kind":"text","text":""#, QUOTE),
            (F::Text, _) => (r#"{"text":""#, QUOTE),
            (F::Raw, V1) => (r#"{"raw":""#, QUOTE),
            (F::Raw, Rpc03) => (r#"{"kind":"file","file":{"bytes":""#, QUOTE),
            (F::Raw, Rest03) => (r#"{"file":{"fileWithBytes":""#, QUOTE),
            (F::Url, V1) => (r#"{"url":""#, QUOTE),
            (F::Url, Rpc03) => (r#"{"kind":"file","file":{"uri":""#, QUOTE),
            (F::Url, Rest03) => (r#"{"file":{"fileWithUri":""#, QUOTE),
            (F::MediaType | F::FileMediaType, V1) => (r#","mediaType":""#, QUOTE),
            (F::Filename | F::FileName, V1) => (r#","filename":""#, QUOTE),
            (F::MediaType | F::Filename, _) | (F::EndFile | F::WrappedMark, V1) => return None,
            (F::FileMediaType, _) => (r#","mimeType":""#, QUOTE),
            (F::FileName | F::Name, _) => (r#","name":""#, QUOTE),
            (F::EndFile, _) => ("}", ""),

            // Data in 0.3 must be an object. The wrapper and its mark are the official SDK's.
            (F::Data | F::WrappedData, V1) => (r#"{"data":"#, ""),
            (F::Data, Rpc03) => (r#"{"kind":"data","data":"#, ""),
            (F::Data, Rest03) => (r#"{"data":{"data":"#, "}"),
            (F::WrappedData, Rpc03) => (r#"{"kind":"data","data":{"value":"#, "}"),
            (F::WrappedData, Rest03) => (r#"{"data":{"data":{"value":"#, "}}"),
            (F::WrappedMark, _) => (r#","metadata":{"data_part_compat":true}"#, ""),
            (F::WrappedMetadata, V1) => (r#","metadata":"#, ""),
            (F::WrappedMetadata, _) | (F::MarkedMetadata, V1) => return None,
            (F::MarkedMetadata, _) => (r#","metadata":{"data_part_compat":true,"#, "}"),

            (F::ArtifactId, _) => (r#"{"artifactId":""#, QUOTE),
            (F::Description, _) => (r#","description":""#, QUOTE),

            (F::HookId, _) => (r#"{"id":""#, r#"","#),
            (F::HookOfTask | F::EndHook, V1)
            | (F::HookTaskId, Rpc03 | Rest03)
            | (F::HookName, V1 | Rpc03) => return None,
            (F::HookOfTask, Rpc03) => (r#"{"taskId":""#, r#"","pushNotificationConfig":"#),
            (F::HookOfTask, Rest03) => (r#"{"name":"tasks/"#, "/pushNotificationConfigs/"),
            (F::HookName, Rest03) => ("", r#"","pushNotificationConfig":"#),
            (F::HookTaskId, V1) => (r#","taskId":""#, QUOTE),
            (F::EndHook, _) => ("}", ""),
            (F::HookWithoutId, _) => ("{", ""),
            (F::HookUrl, _) => (r#""url":""#, QUOTE),
            (F::HookToken, _) => (r#","token":""#, QUOTE),
            (F::HookScheme, V1) => (r#","authentication":{"scheme":""#, QUOTE),
            (F::HookScheme, _) => (r#","authentication":{"schemes":[""#, r#""]"#),
            (F::HookCredentials, _) => (r#","credentials":""#, QUOTE),

            (F::Task, Rpc03) => (r#"{"kind":"task","id":""#, QUOTE),
            (F::Task, _) => (r#"{"id":""#, QUOTE),
            (F::Status, _) => (r#","status":{"state":""#, QUOTE),
            (F::Timestamp, _) => (r#","timestamp":""#, QUOTE),
            (F::StatusMessage, _) => (r#","message":"#, ""),
            (F::Artifacts, _) => (r#","artifacts":["#, ""),
            (F::InputTask, _) => (r#","task":"#, ""),
            (F::History, _) => (r#","history":["#, ""),

            (
                F::AsTask | F::AsMessage | F::AsStatusUpdate | F::AsArtifactUpdate | F::EndAs,
                Rpc03,
            ) => return None,
            (F::AsTask, _) => (r#"{"task":"#, ""),
            (F::AsMessage, _) => (r#"{"message":"#, ""),
            (F::AsStatusUpdate, _) => (r#"{"statusUpdate":"#, ""),
            (F::AsArtifactUpdate, _) => (r#"{"artifactUpdate":"#, ""),
            (F::EndAs, _) => ("}", ""),
            (F::StatusUpdate, Rpc03) => (r#"{"kind":"status-update","taskId":""#, QUOTE),
            (F::ArtifactUpdate, Rpc03) => (r#"{"kind":"artifact-update","taskId":""#, QUOTE),
            (F::StatusUpdate | F::ArtifactUpdate, _) => (r#"{"taskId":""#, QUOTE),
            (F::EventArtifact, _) => (r#","artifact":"#, ""),
            (F::Append, _) => (r#","append":true"#, ""),
            (F::LastChunk, _) => (r#","lastChunk":true"#, ""),
            (F::Final | F::NotFinal, V1) => return None,
            (F::Final, _) => (r#","final":true"#, ""),
            (F::NotFinal, _) => (r#","final":false"#, ""),
        })
    }

    #[inline]
    pub(crate) fn write(self, field: Field, body: Body<'_>, out: Out<'_>) {
        if let Some((prefix, suffix)) = self.spell(field) {
            out(prefix.as_bytes());
            body.write(out);
            if !suffix.is_empty() {
                out(suffix.as_bytes());
            }
        }
    }

    pub(crate) const fn state_name(self, state: TaskState) -> &'static str {
        let (proto, json) = match state {
            TaskState::Unknown => ("TASK_STATE_UNSPECIFIED", "unknown"),
            TaskState::Submitted => ("TASK_STATE_SUBMITTED", "submitted"),
            TaskState::Working => ("TASK_STATE_WORKING", "working"),
            TaskState::Completed => ("TASK_STATE_COMPLETED", "completed"),
            TaskState::Failed => ("TASK_STATE_FAILED", "failed"),
            TaskState::Canceled if matches!(self, Self::Rest03) => return "TASK_STATE_CANCELLED",
            TaskState::Canceled => ("TASK_STATE_CANCELED", "canceled"),
            TaskState::InputRequired => ("TASK_STATE_INPUT_REQUIRED", "input-required"),
            TaskState::Rejected => ("TASK_STATE_REJECTED", "rejected"),
            TaskState::AuthRequired => ("TASK_STATE_AUTH_REQUIRED", "auth-required"),
        };
        if matches!(self, Self::Rpc03) { json } else { proto }
    }

    /// Accepts any dialect's name: they do not clash, and peers mix them.
    pub(super) fn state_named(name: Text<'_>) -> Option<TaskState> {
        let plain = name.as_str();
        let is_it = |known| plain.map_or_else(|| name == known, |plain| plain == known);
        let named = |state| {
            [Self::V1, Self::Rpc03, Self::Rest03].iter().any(|d| is_it(d.state_name(state)))
        };
        (0..).map_while(TaskState::from_number).find(|&state| named(state))
    }
}

/// As 1.0 spells it, less the prefix: `INPUT_REQUIRED`.
impl fmt::Display for TaskState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Dialect::V1.state_name(*self).get(STATE_PREFIX.len()..).unwrap_or_default())
    }
}

/// In any version's spelling and any case, with or without the prefix.
impl FromStr for TaskState {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let is_it = |state: &Self| {
            let proto = Dialect::V1.state_name(*state);
            let names =
                [proto, proto.trim_start_matches(STATE_PREFIX), Dialect::Rpc03.state_name(*state)];
            names.iter().any(|known| known.eq_ignore_ascii_case(name))
        };
        let state = (0..).map_while(Self::from_number).find(is_it);
        state.ok_or(Error::invalid("", "expected a task state, such as working or input-required"))
    }
}
