//! An issuer's public keys, from a JWK set (RFC 7517) or from PEM.

use std::ops::RangeInclusive;

use a2a_mote_core::json::Value;
use base64::Engine;
use ring::signature::{self as schemes, RsaParameters, RsaPublicKeyComponents, UnparsedPublicKey};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{SubjectPublicKeyInfoDer, alg_id};

use super::{BASE64, has, text};

/// From 2048 to 8192 bits.
const RSA_MODULUS: RangeInclusive<usize> = 256..=1024;
const COORDINATE: usize = 32;
/// A P-256 point is this byte, and then its two coordinates.
const UNCOMPRESSED: u8 = 4;

/// Neither `none` nor any with a shared key is among them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Algorithm {
    Rs256,
    Rs384,
    Rs512,
    Ps256,
    Ps384,
    Ps512,
    Es256,
    Ed25519,
}

impl Algorithm {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "RS256" => Self::Rs256,
            "RS384" => Self::Rs384,
            "RS512" => Self::Rs512,
            "PS256" => Self::Ps256,
            "PS384" => Self::Ps384,
            "PS512" => Self::Ps512,
            "ES256" => Self::Es256,
            "EdDSA" | "Ed25519" => Self::Ed25519,
            _ => return None,
        })
    }

    fn rsa(self) -> Option<&'static RsaParameters> {
        Some(match self {
            Self::Rs256 => &schemes::RSA_PKCS1_2048_8192_SHA256,
            Self::Rs384 => &schemes::RSA_PKCS1_2048_8192_SHA384,
            Self::Rs512 => &schemes::RSA_PKCS1_2048_8192_SHA512,
            Self::Ps256 => &schemes::RSA_PSS_2048_8192_SHA256,
            Self::Ps384 => &schemes::RSA_PSS_2048_8192_SHA384,
            Self::Ps512 => &schemes::RSA_PSS_2048_8192_SHA512,
            Self::Es256 | Self::Ed25519 => return None,
        })
    }
}

pub(crate) struct Key {
    id: Option<String>,
    /// The only one that it may be used with, if it says so.
    algorithm: Option<Algorithm>,
    material: Material,
}

enum Material {
    Rsa(RsaPublicKeyComponents<Vec<u8>>),
    RsaDer(Vec<u8>),
    P256(Vec<u8>),
    Ed25519(Vec<u8>),
}

/// From a JWK set, one JWK or PEM, less the keys of other kinds and uses. None if it is none of those.
pub(crate) fn read_keys(document: &[u8]) -> Option<Vec<Key>> {
    let Ok(json) = Value::parse(document) else {
        let blocks = SubjectPublicKeyInfoDer::pem_slice_iter(document).map_while(Result::ok);
        let keys = Vec::from_iter(blocks.filter_map(|der| Key::from_der(&der)));
        return Some(keys).filter(|keys| !keys.is_empty());
    };
    match json.get("keys") {
        Some(set) => Some(set.elements().filter_map(Key::from_jwk).collect()),
        None => Key::from_jwk(json).map(|key| vec![key]),
    }
}

impl Key {
    fn from_jwk(jwk: Value<'_>) -> Option<Self> {
        let allows = |name, purpose| jwk.get(name).is_none_or(|value| has(value, purpose));
        (allows("use", "sig") && allows("key_ops", "verify")).then_some(())?;
        let bytes = |name| BASE64.decode(text(jwk, name)?).ok();
        let coordinate = |name| bytes(name).filter(|it| it.len() == COORDINATE);
        // Some issuers put a zero in front, as for a signed number.
        let number =
            |name| Some(Vec::from_iter(bytes(name)?.into_iter().skip_while(|&it| it == 0)));
        let material = match (&*text(jwk, "kty")?, text(jwk, "crv").as_deref()) {
            ("RSA", _) => Material::Rsa(RsaPublicKeyComponents {
                n: number("n").filter(|n| RSA_MODULUS.contains(&n.len()))?,
                e: number("e")?,
            }),
            ("EC", Some("P-256")) => {
                Material::P256([vec![UNCOMPRESSED], coordinate("x")?, coordinate("y")?].concat())
            }
            ("OKP", Some("Ed25519")) => Material::Ed25519(coordinate("x")?),
            _ => return None,
        };
        let algorithm = match text(jwk, "alg") {
            Some(name) => Some(Algorithm::named(&name)?),
            None => None,
        };
        Some(Self { id: text(jwk, "kid"), algorithm, material })
    }

    /// DER has one spelling, so for each kind the algorithm and the key start at fixed places.
    fn from_der(der: &[u8]) -> Option<Self> {
        let key = |before: usize, algorithm: &[u8], between: usize| {
            Some(der.get(before..)?.strip_prefix(algorithm)?.get(between..)?.to_vec())
        };
        let rsa = key(6, &alg_id::RSA_ENCRYPTION, 5).filter(|it| it.len() > *RSA_MODULUS.start());
        let material = (rsa.map(Material::RsaDer))
            .or_else(|| key(4, &alg_id::ECDSA_P256, 3).map(Material::P256))
            .or_else(|| key(4, &alg_id::ED25519, 3).map(Material::Ed25519))?;
        Some(Self { id: None, algorithm: None, material })
    }

    pub(super) fn suits(&self, algorithm: Algorithm, id: Option<&str>) -> bool {
        let is_of_kind = match self.material {
            Material::Rsa(_) | Material::RsaDer(_) => algorithm.rsa().is_some(),
            Material::P256(_) => algorithm == Algorithm::Es256,
            Material::Ed25519(_) => algorithm == Algorithm::Ed25519,
        };
        is_of_kind
            && self.algorithm.is_none_or(|only| only == algorithm)
            && self.id.as_deref().zip(id).is_none_or(|(own, named)| own == named)
    }

    pub(super) fn verifies(&self, algorithm: Algorithm, signed: &[u8], signature: &[u8]) -> bool {
        let by = |scheme: &'static dyn schemes::VerificationAlgorithm, key: &[u8]| {
            UnparsedPublicKey::new(scheme, key).verify(signed, signature).is_ok()
        };
        match (&self.material, algorithm.rsa()) {
            (Material::Rsa(key), Some(scheme)) => key.verify(scheme, signed, signature).is_ok(),
            (Material::RsaDer(key), Some(scheme)) => by(scheme, key),
            (Material::P256(key), None) => by(&schemes::ECDSA_P256_SHA256_FIXED, key),
            (Material::Ed25519(key), None) => by(&schemes::ED25519, key),
            _ => false,
        }
    }
}
