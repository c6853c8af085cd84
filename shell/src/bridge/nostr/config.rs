//! `[agents.NAME.nostr]`

use super::keys::{Key, PublicKey};
use crate::base::{SetupError, Table, Url, check_name};

/// Each channel is a subscription, which names every author.
const MAX_CHANNELS: usize = 64;
const MAX_AUTHORS: usize = 256;
const ANYONE: &str = "*";

pub(super) struct Settings {
    pub(super) relay: Url,
    /// A relay compares this with its own URL, in NIP-42.
    pub(super) relay_as_typed: String,
    pub(super) channels: Vec<String>,
    pub(super) key: Key,
    /// None lets anyone address the agent.
    authors: Option<Vec<PublicKey>>,
}

impl Settings {
    pub(super) fn answers(&self, author: &PublicKey) -> bool {
        self.authors.as_ref().is_none_or(|authors| authors.contains(author))
    }

    pub(super) fn authors_in_hex(&self) -> Option<Vec<String>> {
        Some(self.authors.as_ref()?.iter().map(PublicKey::hex).collect())
    }
}

impl Settings {
    pub(super) fn read(table: &Table<'_>) -> Result<Self, SetupError> {
        table.allow_only(&["relay", "channels", "authors", "key", "key_env", "key_file"])?;
        let key = table.secret("key")?.ok_or_else(|| {
            table.error("`nostr` needs a `key_file` (or `key` or `key_env`); `mote nostr-key FILE` makes one")
        })?;
        let key = Key::parse(&key)
            .map_err(|fault| table.error(format_args!("the key in `nostr` {fault}")))?;
        let relay_as_typed = table.require::<String>("relay")?.trim().to_owned();
        Ok(Self {
            relay: relay(&relay_as_typed)
                .map_err(|why| table.error(format_args!("nostr.relay: {why}")))?,
            relay_as_typed,
            channels: channels(table.require("channels")?).map_err(|why| table.error(why))?,
            authors: authors(&table.get_or_default::<Vec<_>>("authors")?)
                .map_err(|why| table.error(why))?,
            key,
        })
    }
}

fn relay(url: &str) -> Result<Url, SetupError> {
    match url.split_once("://") {
        Some(("ws", rest)) => Ok(format!("http://{rest}").parse()?),
        Some(("wss", rest)) => Ok(format!("https://{rest}").parse()?),
        _ => Err(SetupError::new("it must start with wss:// or ws://")),
    }
}

fn channels(mut ids: Vec<String>) -> Result<Vec<String>, SetupError> {
    ids.sort();
    ids.dedup();
    if !(1..=MAX_CHANNELS).contains(&ids.len()) {
        return Err(SetupError::new(format_args!(
            "nostr.channels must list 1 to {MAX_CHANNELS} channels"
        )));
    }
    let checked = ids.iter().try_for_each(|id| check_name(id));
    checked
        .map_err(|why| {
            SetupError::new(format_args!("nostr.channels takes ids, in Buzz UUIDs: {why}"))
        })
        .map(|()| ids)
}

fn authors(keys: &[String]) -> Result<Option<Vec<PublicKey>>, SetupError> {
    if keys == [ANYONE] {
        return Ok(None);
    }
    if !(1..=MAX_AUTHORS).contains(&keys.len()) {
        return Err(SetupError::new(format_args!(
            "nostr.authors must list the 1 to {MAX_AUTHORS} public keys that may address the agent, or be [\"{ANYONE}\"] for anyone"
        )));
    }
    // The entry is not quoted, in case a secret key was pasted there.
    let parse = |(key, number): (&String, usize)| {
        PublicKey::parse(key).ok_or_else(|| {
            SetupError::new(format_args!("entry {number} of nostr.authors is not a public key, which is npub1... or 64 hex digits"))
        })
    };
    keys.iter().zip(1..).map(parse).collect::<Result<_, _>>().map(Some)
}
