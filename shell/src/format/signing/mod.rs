//! Card signatures: JWS over RFC 8785, with ES256 or EdDSA.

mod keys;
mod payload;

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use keys::{PrivateKey, PublicKey};
use serde_json::{Value as Json, json};

use crate::base::{Failure, SetupError};

/// A card is checked against no more of its signatures than this.
const MAX_SIGNATURES: usize = 16;

pub(crate) struct Signer {
    key: PrivateKey,
    /// The protected header, encoded.
    protected: String,
    fingerprint: String,
}

impl Signer {
    /// Without an `id`, the key is known by its RFC 7638 thumbprint.
    pub(crate) fn load(path: &Path, id: Option<&str>) -> Result<Self, SetupError> {
        let key = PrivateKey::load(path)?;
        let fingerprint = key.public().thumbprint();
        let header = json!({"alg": key.public().algorithm(), "kid": id.unwrap_or(&fingerprint), "typ": "JOSE"});
        Ok(Self { key, protected: BASE64.encode(header.to_string()), fingerprint })
    }

    pub(crate) fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// Adds a signature for each distinct payload that a verifier may compute.
    /// A 1.0 client drops a card's older fields before it verifies, which leaves `pure`.
    pub(crate) fn sign(&self, mut card: Vec<u8>, pure: &[u8]) -> Vec<u8> {
        let distinct =
            [Some(&card[..]), Some(pure).filter(|&pure| pure != card)].into_iter().flatten();
        let payloads: Vec<_> = distinct
            .flat_map(serde_json::from_slice)
            .flat_map(|card| payload::forms(&card))
            .collect();
        let sign = |payload: &Vec<u8>| {
            let signature = self.key.sign(signing_input(&self.protected, payload).as_bytes())?;
            Some(json!({"protected": self.protected, "signature": BASE64.encode(signature)}))
        };
        match payloads.iter().map(sign).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty()) {
            Some(signatures) => {
                card.pop();
                card.extend_from_slice(
                    format!(r#","signatures":{}}}"#, Json::from(signatures)).as_bytes(),
                );
            }
            None => log::warn!("a card could not be signed, and is served without a signature"),
        }
        card
    }
}

fn signing_input(protected: &str, payload: &[u8]) -> String {
    format!("{protected}.{}", BASE64.encode(payload))
}

/// Checks a card against the keys in the file at `trusted`. A card's own `jku` is never followed.
///
/// Returns what the signature covers, as a card. That may be less than the card that was given.
pub(crate) fn verify(card: &[u8], trusted: &Path) -> Result<Vec<u8>, Failure> {
    let keys = PublicKey::load_all(trusted)?;
    let card: Json = serde_json::from_slice(card)?;
    let signatures = card["signatures"]
        .as_array()
        .filter(|all| !all.is_empty())
        .ok_or("the card has no signature")?;
    let holds = |payload: &[u8], signature: &Json| {
        let protected = signature["protected"].as_str()?;
        let header: Json = serde_json::from_slice(&BASE64.decode(protected).ok()?).ok()?;
        let (input, signature) = (
            signing_input(protected, payload),
            BASE64.decode(signature["signature"].as_str()?).ok()?,
        );
        // The key decides the algorithm, and we know none of the extensions that `crit` could name.
        let mut fitting = keys
            .iter()
            .filter(|key| header["alg"] == key.algorithm() && header.get("crit").is_none());
        Some(fitting.any(|key| key.verifies(input.as_bytes(), &signature)))
    };
    let is_signed = |card: &Json| {
        let signs = |payload: &Vec<u8>| {
            signatures
                .iter()
                .take(MAX_SIGNATURES)
                .any(|signature| holds(payload, signature) == Some(true))
        };
        payload::forms(card).iter().any(signs)
    };
    let covered = [card.clone(), payload::without_legacy(card.clone())].into_iter().find(is_signed);
    covered.map(|card| card.to_string().into_bytes()).ok_or_else(|| {
        format!("no signature on the card verifies with {}", trusted.display()).into()
    })
}
