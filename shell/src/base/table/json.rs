//! TOML that is passed on as JSON.

use a2a_mote_core::json::Out;
use serde::Deserialize;

use crate::base::{Entries, Json, List, Shown, Sink};

/// A TOML table, held as JSON.
#[derive(Deserialize)]
#[serde(from = "toml::Table")]
pub(crate) struct JsonObject(pub(crate) String);

impl From<toml::Table> for JsonObject {
    fn from(table: toml::Table) -> Self {
        Self(Entries(&table).to_json())
    }
}

/// The TOML parser's limit on nesting bounds this recursion.
impl Json for toml::Value {
    fn write(&self, out: Out<'_>) {
        match self {
            Self::String(text) => text.write(out),
            Self::Datetime(time) => Shown(time).write(out),
            Self::Integer(number) => number.write(out),
            Self::Float(number) if number.is_finite() => write!(Sink(out), "{number}"),
            Self::Float(_) => out(b"null"),
            Self::Boolean(flag) => flag.write(out),
            Self::Array(items) => List(items).write(out),
            Self::Table(table) => Entries(table).write(out),
        }
    }
}
