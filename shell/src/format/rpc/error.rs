//! What a request is refused with.

use std::fmt::Display;

use a2a_mote_core::json::Out;

use crate::base::{Json, Verbatim, json};

/// A protocol may add codes of its own to the standard ones.
#[derive(Clone, Copy)]
pub(crate) struct Code(pub(crate) i32);

impl Code {
    pub(crate) const PARSE_ERROR: Self = Self(-32700);
    pub(crate) const INVALID_REQUEST: Self = Self(-32600);
    pub(crate) const METHOD_NOT_FOUND: Self = Self(-32601);
    pub(crate) const INVALID_PARAMS: Self = Self(-32602);
    pub(crate) const INTERNAL_ERROR: Self = Self(-32603);
}

pub(crate) struct Error {
    code: Code,
    pub(crate) message: String,
    data: Option<Verbatim<String>>,
}

impl Error {
    pub(crate) fn new(code: Code, message: impl Display) -> Self {
        Self { code, message: message.to_string(), data: None }
    }

    pub(crate) fn method_not_found() -> Self {
        Self::new(Code::METHOD_NOT_FOUND, "Method not found")
    }

    pub(crate) fn with_data(self, data: impl Json) -> Self {
        Self { data: Some(Verbatim(data.to_json())), ..self }
    }
}

impl Json for Error {
    fn write(&self, out: Out<'_>) {
        json!({"code": self.code.0, "message": &self.message, "data"?: self.data.as_ref()})
            .write(out);
    }
}
