//! A JSON Web Token in compact form (RFC 7519).

use a2a_mote_core::json::Value;
use base64::Engine;

use super::keys::Algorithm;
use super::{BASE64, Claims, Key, text};

/// No head of a request is longer.
const MAX_TOKEN: usize = 16 * 1024;
/// Each try takes time, so a token that names no key is tried with only the first that suit it.
const MAX_TRIED: usize = 4;

/// A token's three parts, out of base64.
pub(crate) struct Decoded<'t> {
    signed: &'t [u8],
    header: Vec<u8>,
    claims: Vec<u8>,
    signature: Vec<u8>,
}

/// Nothing in it is to be believed until it is verified.
pub(crate) struct Jwt<'d> {
    decoded: &'d Decoded<'d>,
    /// None unless it is known, and has a public key.
    algorithm: Option<Algorithm>,
    key_id: Option<String>,
    pub(crate) claims: Claims<'d>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verified {
    Yes,
    NoSuchKey,
    WrongSignature,
}

impl<'t> Decoded<'t> {
    pub(crate) fn new(token: &'t [u8]) -> Option<Self> {
        let mut parts = token.split(|&byte| byte == b'.').filter(|_| token.len() <= MAX_TOKEN);
        let [Some(header), Some(claims), Some(signature), None] = [(); 4].map(|()| parts.next())
        else {
            return None;
        };
        Some(Self {
            signed: token.get(..header.len() + ".".len() + claims.len())?,
            header: BASE64.decode(header).ok()?,
            claims: BASE64.decode(claims).ok()?,
            signature: BASE64.decode(signature).ok()?,
        })
    }

    pub(crate) fn read(&self) -> Option<Jwt<'_>> {
        let object = |json| Value::parse(json).ok().filter(|value| value.is_object());
        let (header, claims) = (object(&self.header)?, Claims(object(&self.claims)?));
        // `crit` names extensions that change what the signature means, and none is known here.
        let algorithm =
            Algorithm::named(&text(header, "alg")?).filter(|_| header.get("crit").is_none());
        Some(Jwt { decoded: self, algorithm, key_id: text(header, "kid"), claims })
    }
}

impl Jwt<'_> {
    pub(crate) fn has_known_algorithm(&self) -> bool {
        self.algorithm.is_some()
    }

    /// A key that the token carries or points to is never used.
    pub(crate) fn verify(&self, keys: &[Key]) -> Verified {
        let Some(algorithm) = self.algorithm else { return Verified::NoSuchKey };
        let Decoded { signed, signature, .. } = self.decoded;
        let suited = keys.iter().filter(|key| key.suits(algorithm, self.key_id.as_deref()));
        let mut suited = suited.take(MAX_TRIED).peekable();
        if suited.peek().is_none() {
            Verified::NoSuchKey
        } else if suited.any(|key| key.verifies(algorithm, signed, signature)) {
            Verified::Yes
        } else {
            Verified::WrongSignature
        }
    }
}
