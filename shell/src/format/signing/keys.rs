//! P-256 and Ed25519 keys, from PEM and JWK files.

use std::path::Path;

use base64::Engine;
use ring::digest::{SHA256, digest};
use ring::rand::SystemRandom;
use ring::signature::{
    ECDSA_P256_SHA256_FIXED, ECDSA_P256_SHA256_FIXED_SIGNING, ED25519, EcdsaKeyPair,
    Ed25519KeyPair, KeyPair, UnparsedPublicKey,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{SubjectPublicKeyInfoDer, alg_id};
use serde_json::Value;

use super::BASE64;
use crate::base::{Json, SetupError, json, pem, read_text};

/// A P-256 point is this byte, and then its two coordinates.
const UNCOMPRESSED: u8 = 4;
const COORDINATE: usize = 32;

pub(super) enum PrivateKey {
    P256(EcdsaKeyPair),
    Ed25519(Ed25519KeyPair),
}

impl PrivateKey {
    pub(super) fn load(path: &Path) -> Result<Self, SetupError> {
        let key = pem::private_key(path)?;
        let p256 = EcdsaKeyPair::from_pkcs8(
            &ECDSA_P256_SHA256_FIXED_SIGNING,
            key.secret_der(),
            &SystemRandom::new(),
        );
        let either = p256.map(Self::P256).or_else(|_| {
            Ed25519KeyPair::from_pkcs8_maybe_unchecked(key.secret_der()).map(Self::Ed25519)
        });
        either.map_err(|_| {
            SetupError::new(format_args!(
                "{} must be a P-256 or Ed25519 key in PKCS#8 form, as `openssl genpkey` writes",
                path.display()
            ))
        })
    }

    pub(super) fn public(&self) -> PublicKey {
        match self {
            Self::P256(key) => PublicKey::P256(key.public_key().as_ref().to_vec()),
            Self::Ed25519(key) => PublicKey::Ed25519(key.public_key().as_ref().to_vec()),
        }
    }

    pub(super) fn sign(&self, input: &[u8]) -> Option<ring::signature::Signature> {
        match self {
            Self::P256(key) => key.sign(&SystemRandom::new(), input).ok(),
            Self::Ed25519(key) => Some(key.sign(input)),
        }
    }
}

pub(super) enum PublicKey {
    P256(Vec<u8>),
    Ed25519(Vec<u8>),
}

impl PublicKey {
    /// From PEM, a JWK or a set of them.
    pub(super) fn load_all(path: &Path) -> Result<Vec<Self>, SetupError> {
        let text = read_text(path)?;
        let json: Value = serde_json::from_str(&text).unwrap_or_default();
        let jwks = json["keys"]
            .as_array()
            .map_or(std::slice::from_ref(&json), Vec::as_slice)
            .iter()
            .filter_map(Self::from_jwk);
        let pems = SubjectPublicKeyInfoDer::pem_slice_iter(text.as_bytes())
            .filter_map(|der| Self::from_der(&der.ok()?));
        let keys: Vec<_> = jwks.chain(pems).collect();
        if keys.is_empty() {
            return Err(SetupError::new(format_args!(
                "{} holds no P-256 or Ed25519 public key, as PEM or JWK",
                path.display()
            )));
        }
        Ok(keys)
    }

    fn from_jwk(jwk: &Value) -> Option<Self> {
        let bytes = |name: &str| BASE64.decode(jwk[name].as_str()?).ok();
        match jwk["crv"].as_str()? {
            "P-256" => Some(Self::P256([vec![UNCOMPRESSED], bytes("x")?, bytes("y")?].concat())),
            "Ed25519" => Some(Self::Ed25519(bytes("x")?)),
            _ => None,
        }
    }

    /// For these two, the algorithm always starts at the fifth byte, and the key is at the end.
    fn from_der(der: &[u8]) -> Option<Self> {
        let key = |algorithm: &[u8], len: usize| {
            let rest = der.get(4..)?.strip_prefix(algorithm)?;
            Some(rest.get(rest.len().checked_sub(len)?..)?.to_vec())
        };
        key(&alg_id::ECDSA_P256, 1 + 2 * COORDINATE)
            .map(Self::P256)
            .or_else(|| key(&alg_id::ED25519, COORDINATE).map(Self::Ed25519))
    }

    pub(super) fn algorithm(&self) -> &'static str {
        match self {
            Self::P256(_) => "ES256",
            Self::Ed25519(_) => "EdDSA",
        }
    }

    pub(super) fn verifies(&self, input: &[u8], signature: &[u8]) -> bool {
        match self {
            Self::P256(key) => UnparsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, key)
                .verify(input, signature)
                .is_ok(),
            Self::Ed25519(key) => {
                UnparsedPublicKey::new(&ED25519, key).verify(input, signature).is_ok()
            }
        }
    }

    /// RFC 7638 hashes exactly these members, in this order, with no white space.
    pub(super) fn thumbprint(&self) -> String {
        let jwk = match self {
            Self::P256(point) => {
                let [x, y] = [1, 1 + COORDINATE]
                    .map(|at| BASE64.encode(point.get(at..at + COORDINATE).unwrap_or_default()));
                json!({"crv": "P-256", "kty": "EC", "x": x, "y": y}).to_json()
            }
            Self::Ed25519(key) => {
                json!({"crv": "Ed25519", "kty": "OKP", "x": BASE64.encode(key)}).to_json()
            }
        };
        BASE64.encode(digest(&SHA256, jwk.as_bytes()))
    }
}
