//! Finding the card in a record.

use a2a_mote_core::json::Value;
use a2a_mote_core::wire::client::RemoteCard;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::{MODULE, Promise, compact, member, quoted, text};
use crate::base::{Failure, Url};

/// What schema 0.7 calls the module.
const OLD_MODULE: &str = "runtime/a2a";
/// How many of an artifact's URLs are tried.
const MAX_URLS: usize = 4;

/// Where a record's card is.
pub(crate) enum Source {
    /// In the record, and already checked against whatever the record declares.
    Inline(Vec<u8>),
    /// At any of these URLs.
    Linked(Vec<Url>, Promise),
}

/// A card may have a `schema_version` of its own making, but then it has no modules.
pub(crate) fn is_record(bytes: &[u8]) -> bool {
    Value::parse(bytes).is_ok_and(|json| {
        json.get("schema_version").is_some()
            && (json.get("modules").is_some() || RemoteCard::read(json).is_err())
    })
}

pub(crate) fn read(bytes: &[u8]) -> Result<Source, Failure> {
    let record = Value::parse(bytes)?;
    check_schema(&text(record, "schema_version").unwrap_or_default())?;
    // By name, since published records leave out the id.
    let is_a2a =
        |module: &Value<'_>| matches!(text(*module, "name").as_deref(), Some(MODULE | OLD_MODULE));
    let module = member(record, "modules").and_then(|all| all.elements().find(is_a2a));
    let module = module.ok_or_else(|| {
        format!("the record describes no A2A agent: it needs a module {MODULE} or {OLD_MODULE}")
    })?;
    // Once there is an artifact `card_data` is never read, so damage cannot get round the digest.
    if let Some(artifact) = member(module, "artifact") {
        return payload(artifact);
    }
    let card = member(module, "data").and_then(|data| member(data, "card_data"));
    let card = card.ok_or("the record's A2A module needs an artifact or data.card_data")?;
    Ok(Source::Inline(card.as_json().into()))
}

fn check_schema(version: &str) -> Result<(), Failure> {
    let mut numbers = version.trim_start_matches('v').split('.').map(str::parse::<u32>);
    match (numbers.next(), numbers.next()) {
        (Some(Ok(0)), Some(Ok(7..))) | (Some(Ok(1)), Some(Ok(_))) => Ok(()),
        _ => Err(format!(
            "the record's schema_version is {}, and mote reads 0.7 to 1.x; name the agent's card instead",
            quoted(version)
        ).into()),
    }
}

fn payload(artifact: Value<'_>) -> Result<Source, Failure> {
    let promise = Promise::read(artifact)?;
    let bytes = match (member(artifact, "data"), member(artifact, "json")) {
        (Some(_), Some(_)) => {
            return Err("the record's artifact may have data or json, but not both".into());
        }
        (Some(data), None) => (data.as_text())
            .and_then(|data| BASE64.decode(data.to_string()).ok())
            .ok_or("the data of the record's artifact must be padded standard base64")?,
        // The schema does not say which bytes these are: as written, or else without white space.
        (None, Some(json)) if json.as_json().len() == promise.size => json.as_json().into(),
        (None, Some(json)) => compact(json),
        (None, None) => return Ok(Source::Linked(urls(artifact)?, promise)),
    };
    promise.check(&bytes)?;
    Ok(Source::Inline(bytes))
}

/// Other schemes, such as a registry's, are passed over.
fn urls(artifact: Value<'_>) -> Result<Vec<Url>, Failure> {
    let listed = member(artifact, "urls").into_iter().flat_map(Value::elements);
    let usable = listed.filter_map(|url| url.as_text()?.to_string().parse().ok());
    let urls: Vec<_> = usable.take(MAX_URLS).collect();
    if urls.is_empty() {
        return Err("the record's artifact needs data, json, or an HTTPS URL in urls".into());
    }
    Ok(urls)
}
