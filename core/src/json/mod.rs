//! Strict JSON without allocation or recursion.
//!
//! [`Value::parse`] validates a whole document. Everything after that reads borrowed spans of it,
//! so numbers, key order and escapes come back exactly as they were sent.

mod scan;
mod search;
mod text;
#[cfg(feature = "serde")]
mod typed;
mod value;
mod write;

pub use scan::{MAX_DEPTH, SyntaxError};
pub(crate) use search::{from_utf8, line_len};
#[doc(hidden)]
pub use search::{plain_len, string_len, unescape, value_len};
pub use text::Text;
#[doc(hidden)]
pub use text::escape;
#[cfg(feature = "serde")]
pub use typed::TypedError;
pub(crate) use value::Elements;
pub use value::Value;
pub use write::Out;
pub(crate) use write::{Window, Writer, around_blank, write_number};
