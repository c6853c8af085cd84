//! `[agents.NAME.nostr]`

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Config, Secret, check_name};
use crate::bridge::nostr::{Key, PublicKey};
use crate::net::Url;

/// Each channel is a subscription, which names every author.
const MAX_CHANNELS: usize = 64;
const MAX_AUTHORS: usize = 256;
const ANYONE: &str = "*";

pub(crate) struct Nostr {
    pub(crate) relay: Url,
    /// A relay compares this with its own URL, in NIP-42.
    pub(crate) relay_as_typed: String,
    pub(crate) channels: Vec<String>,
    pub(crate) key: Key,
    /// None lets anyone address the agent.
    authors: Option<Vec<PublicKey>>,
}

impl Nostr {
    pub(crate) fn answers(&self, author: &PublicKey) -> bool {
        self.authors.as_ref().is_none_or(|authors| authors.contains(author))
    }

    pub(crate) fn authors_in_hex(&self) -> Option<Vec<String>> {
        Some(self.authors.as_ref()?.iter().map(PublicKey::hex).collect())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Table {
    relay: String,
    channels: Vec<String>,
    #[serde(default)]
    authors: Vec<String>,
    key: Option<Secret>,
    pub(super) key_env: Option<String>,
    key_file: Option<PathBuf>,
}

impl Table {
    pub(super) fn check(self, folder: &Path, config: &Config) -> Result<Nostr, String> {
        if config.server.state_dir.is_none() {
            return Err("`nostr` needs server.state_dir, to post each reply once".to_owned());
        }
        let key = Secret::fetch("key", (self.key, self.key_env, self.key_file), folder)?.ok_or(
            "`nostr` needs a `key_file` (or `key` or `key_env`); `mote nostr-key FILE` makes one",
        )?;
        let key = Key::parse(&key).map_err(|fault| format!("the key in `nostr` {fault}"))?;
        let mut others = config.agents.iter().filter_map(|agent| agent.profile.nostr.as_ref());
        if others.any(|other| other.key.public == key.public) {
            return Err("another agent has the same Nostr key; give each its own".to_owned());
        }
        let relay_as_typed = self.relay.trim().to_owned();
        Ok(Nostr {
            relay: relay(&relay_as_typed).map_err(|why| format!("nostr.relay: {why}"))?,
            relay_as_typed,
            channels: channels(self.channels)?,
            authors: authors(&self.authors)?,
            key,
        })
    }
}

fn relay(url: &str) -> Result<Url, String> {
    match url.split_once("://") {
        Some(("ws", rest)) => format!("http://{rest}").parse(),
        Some(("wss", rest)) => format!("https://{rest}").parse(),
        _ => Err("it must start with wss:// or ws://".to_owned()),
    }
}

fn channels(mut ids: Vec<String>) -> Result<Vec<String>, String> {
    ids.sort();
    ids.dedup();
    if !(1..=MAX_CHANNELS).contains(&ids.len()) {
        return Err(format!("nostr.channels must list 1 to {MAX_CHANNELS} channels"));
    }
    let checked = ids.iter().try_for_each(|id| check_name(id));
    checked.map_err(|why| format!("nostr.channels takes ids, in Buzz UUIDs: {why}")).map(|()| ids)
}

fn authors(keys: &[String]) -> Result<Option<Vec<PublicKey>>, String> {
    if keys == [ANYONE] {
        return Ok(None);
    }
    if !(1..=MAX_AUTHORS).contains(&keys.len()) {
        return Err(format!(
            "nostr.authors must list the 1 to {MAX_AUTHORS} public keys that may address the agent, or be [\"{ANYONE}\"] for anyone"
        ));
    }
    // The entry is not quoted, in case a secret key was pasted there.
    let parse = |(key, number): (&String, usize)| {
        PublicKey::parse(key).ok_or_else(|| {
            format!("entry {number} of nostr.authors is not a public key, which is npub1... or 64 hex digits")
        })
    };
    keys.iter().zip(1..).map(parse).collect::<Result<_, _>>().map(Some)
}
