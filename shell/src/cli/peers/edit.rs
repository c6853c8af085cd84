//! Adding a peer to the text of a config, leaving every other byte as it was.

use std::path::Path;

use toml::de::DeTable;

use crate::app::read_text_of_config;
use crate::base::{MAX_FILE, SetupError, check_name, read_as_saved, tidy};
use crate::client::Peers;

/// The file at `path`, if there is one, with one more peer. `keys` are its `key = value` lines.
pub(super) fn text_with_peer(
    path: &Path,
    name: &str,
    keys: &[String],
) -> Result<String, SetupError> {
    check_name(name)?;
    let load = |text: &str| read_text_of_config(&tidy(text), path, |file| Peers::read(file, &[]));
    let old = path.exists().then(|| read_as_saved(path)).transpose()?;
    let old = old.unwrap_or_default();
    let path = path.display();
    if load(&old)?.named.contains_key(name) {
        let message = format!("{path} has a peer `{name}` already; edit it, or use a new name");
        return Err(SetupError::new(message));
    }
    let new = inserted(&old, name, keys).unwrap_or_else(|| appended(&old, name, keys));
    if new.len() as u64 > MAX_FILE {
        return Err(SetupError::new(format!("{path} would pass the limit of {MAX_FILE} bytes")));
    }
    load(&new).map_err(|error| SetupError::new(format!("the result would not load: {error}")))?;
    Ok(new)
}

/// None unless the peers are in an inline table, which TOML lets no later table add to.
fn inserted(text: &str, name: &str, keys: &[String]) -> Option<String> {
    let file = DeTable::parse(text).ok()?;
    let peers = file.get_ref().get("peers")?;
    let (before, rest) = text.split_at_checked(peers.span().start)?;
    let rest = rest.strip_prefix('{')?;
    let comma = if peers.get_ref().as_table()?.is_empty() { "" } else { "," };
    Some(format!("{before}{{ {name} = {{ {} }}{comma}{rest}", keys.join(", ")))
}

fn appended(text: &str, name: &str, keys: &[String]) -> String {
    let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let gap = match tidy(text) {
        tidy if tidy.is_empty() || tidy.ends_with("\n\n") => 0,
        tidy if tidy.ends_with('\n') => 1,
        _ => 2,
    };
    format!("{text}{}[peers.{name}]{end}{}{end}", end.repeat(gap), keys.join(end))
}
