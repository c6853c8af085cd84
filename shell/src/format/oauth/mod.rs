//! What issuers write: signed tokens, their keys, and the replies of a token endpoint.
//!
//! It names nothing else in this crate, so that the fuzz targets can build it alone.

mod claims;
mod keys;
mod replies;
mod token;

use a2a_mote_core::json::Value;
use base64::engine::general_purpose::URL_SAFE_NO_PAD_INDIFFERENT as BASE64;
pub(crate) use claims::Claims;
pub(crate) use keys::{Key, read_keys};
pub(crate) use replies::{DeviceCode, Grant, OAuthError};
pub(crate) use token::{Decoded, Jwt, Verified};

/// The member called `name`, if it is a string with something in it.
pub(crate) fn text(object: Value<'_>, name: &str) -> Option<String> {
    Some(object.get(name)?.as_text().filter(|text| !text.is_empty())?.to_string())
}

/// Whether `value` is this string, or a list that has it.
pub(crate) fn has(value: Value<'_>, wanted: &str) -> bool {
    one_or_many(value).any(|one| one.as_text().is_some_and(|text| text == wanted))
}

fn one_or_many(value: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    let is_list = value.as_json().starts_with('[');
    value.elements().chain((!is_list).then_some(value))
}
