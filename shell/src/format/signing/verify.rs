//! Checking a card's signatures.

use std::path::Path;

use base64::Engine;
use serde_json::Value;

use super::keys::PublicKey;
use super::{BASE64, payload, signing_input};
use crate::base::Failure;

/// A card is checked against no more of its signatures than this.
const MAX_SIGNATURES: usize = 16;

/// Checks a card against the keys in the file at `trusted`. A card's own `jku` is never followed.
///
/// Returns what the signature covers, as a card. That may be less than the card that was given.
pub(crate) fn verify(card: &[u8], trusted: &Path) -> Result<Vec<u8>, Failure> {
    let keys = PublicKey::load_all(trusted)?;
    let card: Value = serde_json::from_slice(card)?;
    let signatures = card["signatures"].as_array().filter(|all| !all.is_empty());
    let signatures = signatures.ok_or("the card has no signature")?.iter().take(MAX_SIGNATURES);
    let is_signed = |card: &Value| {
        payload::forms(card).iter().any(|payload| {
            signatures.clone().any(|signature| signer(signature, payload, &keys).is_some())
        })
    };
    let covered = [card.clone(), payload::without_legacy(card.clone())].into_iter().find(is_signed);
    covered.map(|card| card.to_string().into_bytes()).ok_or_else(|| {
        format!("no signature on the card verifies with {}", trusted.display()).into()
    })
}

/// Which of `keys` made this signature of `payload`.
fn signer<'a>(signature: &Value, payload: &[u8], keys: &'a [PublicKey]) -> Option<&'a PublicKey> {
    let protected = signature["protected"].as_str()?;
    let header: Value = serde_json::from_slice(&BASE64.decode(protected).ok()?).ok()?;
    let input = signing_input(protected, payload);
    let signature = BASE64.decode(signature["signature"].as_str()?).ok()?;
    // The key decides the algorithm, and we know none of the extensions that `crit` could name.
    keys.iter()
        .filter(|key| header["alg"] == key.algorithm() && header.get("crit").is_none())
        .find(|key| key.verifies(input.as_bytes(), &signature))
}
