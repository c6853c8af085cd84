//! BIP-340 keys, written in hex or in NIP-19's `nsec` and `npub`.

use bech32::{Bech32, Hrp};
use k256::schnorr::{Signature, SigningKey, VerifyingKey};

use crate::base::Secret;

const NPUB: Hrp = Hrp::parse_unchecked("npub");
const NSEC: Hrp = Hrp::parse_unchecked("nsec");

/// It has neither `Debug` nor `Display`, so that it cannot reach a log by accident.
pub(crate) struct Key {
    secret: SigningKey,
    pub(crate) public: PublicKey,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct PublicKey([u8; 32]);

impl Key {
    pub(crate) fn parse(text: &Secret) -> Result<Self, &'static str> {
        let secret =
            decode(text.expose(), NSEC).and_then(|bytes| SigningKey::from_slice(&bytes).ok());
        let secret =
            secret.ok_or("is not a Nostr secret key, which is nsec1... or 64 hex digits")?;
        Ok(Self { public: PublicKey(secret.verifying_key().to_bytes().into()), secret })
    }

    /// BIP-340 is sound without fresh randomness, which only hardens it against side channels.
    pub(super) fn sign(&self, id: &[u8; 32]) -> Option<[u8; 64]> {
        let mut noise = [0; 32];
        let _ = getrandom::fill(&mut noise);
        self.secret.sign_raw(id, &noise).ok().map(|signature| signature.to_bytes())
    }
}

impl PublicKey {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        decode(text.trim(), NPUB).map(Self).filter(|key| VerifyingKey::from_slice(&key.0).is_ok())
    }

    /// Cheap: whether it is on the curve is found out with the signature.
    pub(super) fn from_hex(text: &str) -> Option<Self> {
        from_hex(text).map(Self)
    }

    pub(crate) fn hex(&self) -> String {
        hex::encode(self.0)
    }

    pub(crate) fn npub(&self) -> String {
        // Only a text too long for its checksum fails, and this one's length is fixed.
        bech32::encode::<Bech32>(NPUB, &self.0).unwrap_or_default()
    }

    pub(super) fn has_signed(&self, id: &[u8; 32], signature: &[u8; 64]) -> bool {
        let key = VerifyingKey::from_slice(&self.0);
        key.and_then(|key| key.verify_raw(id, &Signature::from_slice(signature)?)).is_ok()
    }
}

pub(super) fn from_hex<const N: usize>(text: &str) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    hex::decode_to_slice(text, &mut bytes).ok().map(|()| bytes)
}

fn decode(text: &str, prefix: Hrp) -> Option<[u8; 32]> {
    from_hex(text).or_else(|| {
        let (found, bytes) = bech32::decode(text).ok()?;
        bytes.try_into().ok().filter(|_| found == prefix)
    })
}
