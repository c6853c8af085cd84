//! Card signatures: JWS over RFC 8785, with ES256 or EdDSA.

mod keys;
mod payload;
mod verify;

use std::path::Path;

use a2a_mote_core::json::Value;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use keys::PrivateKey;
pub(crate) use verify::verify;

use crate::base::{Entries, Json, List, SetupError, json};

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
        let id = id.unwrap_or(&fingerprint);
        let header = json!({"alg": key.public().algorithm(), "kid": id, "typ": "JOSE"}).to_json();
        Ok(Self { key, protected: BASE64.encode(header), fingerprint })
    }

    pub(crate) fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// Adds a signature for each distinct payload that a verifier may compute.
    /// A 1.0 client drops a card's older fields before it verifies, which leaves `pure`.
    pub(crate) fn sign(&self, card: Vec<u8>, pure: &[u8]) -> Vec<u8> {
        self.signed(&card, pure).unwrap_or_else(|| {
            log::warn!("a card could not be signed, and is served without a signature");
            card
        })
    }

    fn signed(&self, card: &[u8], pure: &[u8]) -> Option<Vec<u8>> {
        let signatures: Vec<_> = std::iter::once(card)
            .chain((pure != card).then_some(pure))
            .flat_map(serde_json::from_slice)
            .flat_map(|card| payload::forms(&card))
            .map(|payload| self.signature(&payload))
            .collect::<Option<_>>()?;
        let members = Entries(Value::parse(card).ok()?.members());
        let signed = json!({..members, "signatures": List(&signatures)});
        (!signatures.is_empty()).then(|| signed.to_json().into_bytes())
    }

    fn signature(&self, payload: &[u8]) -> Option<impl Json + use<'_>> {
        let signature = self.key.sign(signing_input(&self.protected, payload).as_bytes())?;
        Some(json!({"protected": &self.protected, "signature": BASE64.encode(signature)}))
    }
}

fn signing_input(protected: &str, payload: &[u8]) -> String {
    format!("{protected}.{}", BASE64.encode(payload))
}
