//! `[agents.NAME.chat]`

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::profile::JsonObject;
use super::{Secret, Size, read_text};
use crate::net::Url;

const ROUTE: &str = "/chat/completions";
const MAX_CONVERSATION: Size = Size::mib(1);
/// mote sets these itself.
const OWN_OPTIONS: [&str; 6] = ["model", "messages", "stream", "tools", "tool_choice", "n"];

pub(crate) struct Chat {
    pub(crate) url: Url,
    pub(crate) model: String,
    pub(crate) key: Option<Secret>,
    pub(crate) allow_http: bool,
    pub(crate) prompt: Option<String>,
    /// The most text, in bytes, of the caller's message and the exchanges before it.
    pub(crate) conversation: usize,
    /// How many times in one turn the model may call its tools.
    pub(crate) rounds: u8,
    /// More members for each request, as a JSON object.
    pub(crate) options: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Table {
    url: String,
    model: String,
    key: Option<Secret>,
    pub(super) key_env: Option<String>,
    key_file: Option<PathBuf>,
    #[serde(default)]
    allow_http: bool,
    prompt: Option<String>,
    prompt_file: Option<PathBuf>,
    conversation: Option<Size>,
    rounds: Option<u8>,
    #[serde(default)]
    options: toml::Table,
}

impl Table {
    pub(super) fn check(self, folder: &Path) -> Result<Chat, String> {
        let url: Url = self.url.parse().map_err(|why| format!("chat.url: {why}"))?;
        let prompt = match (self.prompt, self.prompt_file) {
            (prompt, None) => prompt,
            (None, Some(path)) => Some(read_text(&folder.join(path))?),
            _ => return Err("set only one of `prompt` and `prompt_file`".to_owned()),
        };
        let conversation = self.conversation.map_or(64 * 1024, |size| size.0);
        if !(1..=MAX_CONVERSATION.0).contains(&conversation) {
            return Err(format!("chat.conversation must be from 1 byte to {MAX_CONVERSATION}"));
        }
        if let Some(own) = OWN_OPTIONS.iter().find(|&&own| self.options.contains_key(own)) {
            return Err(format!("chat.options cannot set `{own}`; remove it"));
        }
        let is_whole = url.path().trim_end_matches('/').ends_with(ROUTE);
        Ok(Chat {
            url: if is_whole { url } else { url.extended(ROUTE) },
            model: self.model,
            key: Secret::fetch("key", (self.key, self.key_env, self.key_file), folder)?,
            allow_http: self.allow_http,
            prompt: prompt.map(|prompt| prompt.trim().replace("\r\n", "\n")),
            conversation,
            rounds: self.rounds.unwrap_or(8),
            options: JsonObject::from(self.options).0,
        })
    }
}
