//! Making a record from a card.

use std::fmt::Write;
use std::time::{SystemTime, UNIX_EPOCH};

use a2a_mote_core::json::{Text, Value};
use a2a_mote_core::wire::client::RemoteCard;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use ring::digest::SHA256;

use super::artifact::hex_digest;
use super::{MODULE, compact, member};
use crate::base::Url;

const SCHEMA: &str = "1.0.0";
const MODULE_ID: u32 = 203;

/// The card goes in twice: the schema requires `card_data`, and only an artifact has a digest.
pub(crate) fn write(json: Value<'_>, now: SystemTime) -> Result<String, String> {
    let card = RemoteCard::read(json).map_err(|error| error.to_string())?;
    if !card.interfaces().any(|interface| interface.url.to_string().parse::<Url>().is_ok()) {
        return Err("a record cannot lead to this agent; its card must give a full URL".to_owned());
    }
    let mut created = String::new();
    write!(created, "{}", humantime::format_rfc3339_seconds(now.max(UNIX_EPOCH)))
        .map_err(|_| "the clock is past the year 9999; set it")?;
    let provider = member(json, "provider").and_then(|all| member(all, "organization")?.as_text());
    let [name, version, description, author] =
        [card.name, card.version, card.description, provider.unwrap_or(card.name)]
            .map(Text::quoted);
    let module = module(json);
    Ok(format!(
        r#"{{"name":{name},"version":{version},"schema_version":"{SCHEMA}","description":{description},"authors":[{author}],"created_at":"{created}","skills":[],"modules":[{module}]}}"#
    ))
}

fn module(card: Value<'_>) -> String {
    let bytes = compact(card);
    let (size, digest, data) = (bytes.len(), hex_digest(&SHA256, &bytes), BASE64.encode(&bytes));
    let artifact = format!(
        r#"{{"media_type":"application/json","size":{size},"digest":"sha256:{digest}","data":"{data}"}}"#
    );
    let shape = if card.get("supportedInterfaces").is_some() { "v1.0.0" } else { "v0.3.0" };
    let card = String::from_utf8_lossy(&bytes);
    format!(
        r#"{{"name":"{MODULE}","id":{MODULE_ID},"data":{{"card_data":{card},"card_schema_version":"{shape}"}},"artifact":{artifact}}}"#
    )
}
