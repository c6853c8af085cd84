//! Reading the model's views out of JSON, in any dialect and key order.
//!
//! Where the dialects' keys do not clash, all of them are accepted: peers mix them.

mod event;
mod member;
mod message;
mod part;

pub(super) use member::{Member, pick};
pub(super) use message::{Source, message};

use super::{Dialect, Input};
use crate::json::Value;
use crate::model::{Error, Event};

/// Reads a StreamResponse in 1.0 form, as an agent may write it: ids and roles are optional.
pub fn read_event(json: Value<'_>) -> Result<Event<'_>, Error> {
    event::event(json, Dialect::V1)
}

/// Reads what [`Node::input`](crate::node::Node::input) gives an agent.
pub fn read_input(json: Value<'_>) -> Result<Input<'_>, Error> {
    let [sent, task, metadata, configuration] =
        pick(json, &["message", "task", "metadata", "configuration"]);
    Ok(Input {
        message: message(sent.required()?, Dialect::V1, Source::Checked)?,
        task: task.object()?.map(|task| event::task(task, Dialect::V1)).transpose()?,
        metadata: metadata.object()?,
        accepted_output_modes: configuration
            .object()?
            .and_then(|all| all.get("acceptedOutputModes")),
    })
}
