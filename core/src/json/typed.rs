//! Between `data` parts and the firmware's own types, through serde-json-core.

use core::fmt;

use serde::{Deserialize, Serialize};

use super::Value;

/// serde-json-core recurses, so deeper data is refused before it sees it.
const MAX_TYPED_DEPTH: u32 = 8;
/// The longest string with escapes that can be decoded.
const MAX_UNESCAPED: usize = 128;

/// Data that does not fit the type, or a value that does not fit the buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypedError(&'static str);

impl From<TypedError> for &'static str {
    fn from(error: TypedError) -> Self {
        error.0
    }
}

impl fmt::Display for TypedError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl core::error::Error for TypedError {}

impl<'a> Value<'a> {
    /// Reads a `T`, from data nested at most 8 deep.
    ///
    /// An integer field refuses `50.0`, which is how protobuf clients send 50; read such a number
    /// with [`as_i64`](Self::as_i64).
    ///
    /// A string with escapes needs an owned field, such as a `heapless::String`, and may have 128
    /// bytes and no surrogate pair. Read any other with [`as_text`](Self::as_text).
    pub fn deserialize<T: Deserialize<'a>>(self) -> Result<T, TypedError> {
        let json = self.as_json().as_bytes();
        Self::parse_within(json, MAX_TYPED_DEPTH)
            .map_err(|_| TypedError("the data is nested deeper than 8 levels"))?;
        let read = serde_json_core::from_slice_escaped(json, &mut [0; MAX_UNESCAPED]);
        read.map(|(typed, _)| typed)
            .map_err(|_| TypedError("the data has a missing field, or one of the wrong type"))
    }

    /// Writes `typed` into `buffer`. It must hold no `char`, on which serde-json-core panics.
    pub fn serialize<T: Serialize + ?Sized>(
        typed: &T,
        buffer: &'a mut [u8],
    ) -> Result<Self, TypedError> {
        let len = serde_json_core::to_slice(typed, buffer)
            .map_err(|_| TypedError("the data does not fit its buffer"))?;
        Self::parse(&buffer[..len]).map_err(|_| TypedError("the data has no JSON form"))
    }
}
