//! How a call ended, as the trailers have it.

use a2a_mote_core::json::Value;
use a2a_mote_core::wire::grpc::CODES;
use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, STANDARD_PAD_INDIFFERENT};
use hyper::HeaderMap;
use hyper::header::{HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode, utf8_percent_encode};
use prost::Message;

const STATUS: HeaderName = HeaderName::from_static("grpc-status");
const MESSAGE: HeaderName = HeaderName::from_static("grpc-message");
const DETAILS: HeaderName = HeaderName::from_static("grpc-status-details-bin");
const RESERVED: &AsciiSet = &CONTROLS.add(b'%');

const ERROR_INFO: &str = "type.googleapis.com/google.rpc.ErrorInfo";
const BAD_REQUEST: &str = "type.googleapis.com/google.rpc.BadRequest";
const UNKNOWN: i32 = 2;

/// A refusal's words go three times into trailers, of which many clients take only 8 KiB.
const MAX_WORDS: usize = 1024;

/// `google.rpc.Status`. The default is success.
#[derive(Message)]
#[prost(skip_debug)]
pub(crate) struct Status {
    #[prost(int32, tag = "1")]
    code: i32,
    #[prost(string, tag = "2")]
    pub(crate) message: String,
    #[prost(message, repeated, tag = "3")]
    details: Vec<Any>,
}

#[derive(Message)]
#[prost(skip_debug)]
struct Any {
    #[prost(string, tag = "1")]
    type_url: String,
    #[prost(bytes = "vec", tag = "2")]
    value: Vec<u8>,
}

/// An `ErrorInfo`'s reason and domain, or a field's name and its fault.
#[derive(Message)]
#[prost(skip_debug)]
struct Pair {
    #[prost(string, tag = "1")]
    first: String,
    #[prost(string, tag = "2")]
    second: String,
}

#[derive(Message)]
#[prost(skip_debug)]
struct BadRequest {
    #[prost(message, repeated, tag = "1")]
    field_violations: Vec<Pair>,
}

fn text(object: Value<'_>, key: &str) -> String {
    let mut text = object.get(key).and_then(Value::as_text).unwrap_or_default().to_string();
    text.truncate(text.floor_char_boundary(MAX_WORDS));
    text
}

impl Any {
    fn of(detail: Value<'_>) -> Self {
        let pair = |it, [first, second]: [&str; 2]| Pair {
            first: text(it, first),
            second: text(it, second),
        };
        let type_url = text(detail, "@type");
        let value = if type_url == BAD_REQUEST {
            let listed = detail.get("fieldViolations").into_iter().flat_map(Value::elements);
            let field_violations = listed.map(|it| pair(it, ["field", "description"])).collect();
            BadRequest { field_violations }.encode_to_vec()
        } else {
            pair(detail, ["reason", "domain"]).encode_to_vec()
        };
        Self { type_url, value }
    }
}

impl Status {
    /// From the body of a refusal in 1.0's REST, which is this very message as JSON.
    pub(crate) fn of_refusal(json: &[u8]) -> Self {
        let Some(error) = Value::parse(json).ok().and_then(|json| json.get("error")) else {
            return Self { code: UNKNOWN, ..Self::default() };
        };
        let details = error.get("details").into_iter().flat_map(Value::elements);
        let name = text(error, "status");
        Self {
            code: CODES.iter().position(|&it| it == name).map_or(UNKNOWN, |code| code as i32),
            message: text(error, "message"),
            details: details.map(Any::of).collect(),
        }
    }

    /// None if they do not have one.
    pub(crate) fn in_headers(headers: &HeaderMap) -> Option<Self> {
        let code = headers.get(STATUS)?.to_str().ok().and_then(|code| code.parse().ok());
        let value = |name| headers.get(name).map_or(&[][..], HeaderValue::as_bytes);
        let whole = STANDARD_PAD_INDIFFERENT.decode(value(DETAILS)).unwrap_or_default();
        Some(Self {
            code: code.unwrap_or(UNKNOWN),
            message: percent_decode(value(MESSAGE)).decode_utf8_lossy().into_owned(),
            details: Self::decode(&*whole).unwrap_or_default().details,
        })
    }

    pub(crate) fn add_to(&self, headers: &mut HeaderMap) {
        if self.is_ok() {
            headers.insert(STATUS, HeaderValue::from_static("0"));
            return;
        }
        headers.insert(STATUS, self.code.into());
        let message = utf8_percent_encode(&self.message, RESERVED).to_string();
        let whole = STANDARD_NO_PAD.encode(self.encode_to_vec());
        for (name, text) in [(MESSAGE, message), (DETAILS, whole)] {
            headers.extend(HeaderValue::try_from(text).map(|value| (name, value)));
        }
    }

    pub(crate) fn is_ok(&self) -> bool {
        self.code == 0
    }

    /// Such as `NOT_FOUND`.
    pub(crate) fn name(&self) -> &'static str {
        usize::try_from(self.code).ok().and_then(|code| CODES.get(code)).unwrap_or(&CODES[2])
    }

    /// Such as `TASK_NOT_FOUND`, or empty.
    pub(crate) fn reason(&self) -> String {
        let info = self.details.iter().find(|detail| detail.type_url == ERROR_INFO);
        info.and_then(|info| Pair::decode(&*info.value).ok()).unwrap_or_default().first
    }
}
