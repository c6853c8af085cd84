//! What a record declares about its artifact, and holding a payload to that.

use a2a_mote_core::json::Value;
use ring::digest::{Algorithm, SHA256, SHA512, digest};

use super::{member, quoted, text};
use crate::base::Failure;

pub(crate) struct Promise {
    pub(crate) size: usize,
    media_type: String,
    algorithm: &'static Algorithm,
    /// In lower-case hex.
    digest: String,
}

impl Promise {
    pub(super) fn read(artifact: Value<'_>) -> Result<Self, Failure> {
        let needs = |what| format!("the record's artifact needs {what}");
        let media_type =
            essence(&text(artifact, "media_type").ok_or_else(|| needs("a media_type"))?);
        if media_type != "application/json" && !media_type.ends_with("+json") {
            let declared = quoted(&media_type);
            return Err(format!(
                "the record's artifact has the media type {declared}; a card is JSON"
            )
            .into());
        }
        // Protobuf's JSON has 64-bit numbers as strings.
        let size = member(artifact, "size")
            .and_then(|size| size.as_i64().or_else(|| size.as_text()?.as_str()?.parse().ok()))
            .and_then(|size| size.try_into().ok())
            .ok_or_else(|| needs("a size, in bytes"))?;
        let declared = text(artifact, "digest").unwrap_or_default().to_ascii_lowercase();
        let (algorithm, digest) = match declared.split_once(':') {
            Some(("sha256", hex)) => (&SHA256, hex.to_owned()),
            Some(("sha512", hex)) => (&SHA512, hex.to_owned()),
            _ => return Err(needs("a digest that starts with sha256: or sha512:").into()),
        };
        Ok(Self { size, media_type, algorithm, digest })
    }

    pub(crate) fn check(&self, payload: &[u8]) -> Result<(), Failure> {
        if payload.len() != self.size {
            return Err(self.wrong_size());
        }
        if hex_digest(self.algorithm, payload) != self.digest {
            return Err(mismatch("digest"));
        }
        Ok(())
    }

    /// `served` is a Content-Type header.
    pub(crate) fn check_type(&self, served: &str) -> Result<(), Failure> {
        if essence(served) == self.media_type {
            return Ok(());
        }
        let (declared, served) = (quoted(&self.media_type), quoted(served));
        Err(mismatch(&format!("media type, {declared}, being served as {served}")))
    }

    pub(crate) fn wrong_size(&self) -> Failure {
        mismatch(&format!("size, {} bytes", self.size))
    }
}

fn mismatch(what: &str) -> Failure {
    format!(
        "the record's artifact does not match its declared {what}; ask its publisher for a new record"
    ).into()
}

/// A media type without its parameters.
fn essence(media_type: &str) -> String {
    media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

pub(super) fn hex_digest(algorithm: &'static Algorithm, payload: &[u8]) -> String {
    digest(algorithm, payload).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
