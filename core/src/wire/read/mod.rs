//! Reading the model's views out of JSON, in any dialect and key order.
//!
//! Where the dialects' keys do not clash, all of them are accepted: peers mix them.

mod event;
mod member;
mod message;
mod part;
mod webhook;

pub(super) use event::{event, task};
pub(super) use member::{Member, pick};
pub(super) use message::{Source, message};
pub(super) use webhook::webhook;

use super::Dialect;
use crate::json::Value;
use crate::model::{Error, Event, Webhook};

/// Reads a push notification config, in any version's form.
pub fn read_webhook(json: Value<'_>) -> Result<Webhook<'_>, Error> {
    webhook(json)
}

/// Reads a StreamResponse in 1.0 form, as an agent may write it: ids and roles are optional.
/// A bare task is read too.
pub fn read_event(json: Value<'_>) -> Result<Event<'_>, Error> {
    event(json, Dialect::V1)
}
