//! One reply from the model, put together from its chunks. Its text streams as it comes.

use a2a_mote_core::json::{Text, Value};

use crate::base::{Buffer, Failure, Outcome, Sink};
use crate::hub::Turn;

/// In one round.
const MAX_CALLS: usize = 16;
/// For a call's id and its tool's name, in characters.
const MAX_LABEL: usize = 256;

pub(super) struct ToolCall {
    pub(super) id: String,
    pub(super) name: String,
    index: Option<i64>,
    arguments: Buffer,
}

impl ToolCall {
    pub(super) fn arguments(&self) -> Option<Value<'_>> {
        Value::parse(&self.arguments).ok().filter(|json| json.is_object())
    }
}

pub(super) struct Completion<'a> {
    turn: &'a Turn,
    /// Whether an earlier round left text, which this one's must be set apart from.
    follows_text: bool,
    pub(super) text: Buffer,
    pub(super) calls: Vec<ToolCall>,
    pub(super) is_finished: bool,
    pub(super) is_cut_short: bool,
}

impl<'a> Completion<'a> {
    pub(super) fn new(turn: &'a Turn, follows_text: bool) -> Self {
        let text = turn.allowance().buffer();
        Self {
            turn,
            follows_text,
            text,
            calls: Vec::new(),
            is_finished: false,
            is_cut_short: false,
        }
    }

    /// Takes a chunk of a stream, or a whole reply from a server that does not stream.
    pub(super) async fn take(&mut self, chunk: Value<'_>) -> Outcome {
        // The chunk that counts tokens has no choice.
        let Some(choice) = chunk.get("choices").and_then(|all| all.elements().next()) else {
            return Ok(());
        };
        if let Some(delta) = choice.get("delta").or(choice.get("message")) {
            if let Some(text) = text(delta, "content").or(text(delta, "refusal")) {
                self.speak(text).await?;
            }
            for piece in delta.get("tool_calls").into_iter().flat_map(Value::elements) {
                self.take_call(piece).await?;
            }
        }
        let Some(reason) = text(choice, "finish_reason") else { return Ok(()) };
        if reason == "content_filter" {
            return Err("the provider's content filter stopped the answer".into());
        }
        (self.is_finished, self.is_cut_short) = (true, reason == "length");
        Ok(())
    }

    async fn speak(&mut self, text: Text<'_>) -> Outcome {
        if std::mem::take(&mut self.follows_text) {
            self.turn.write("\n\n")?;
        }
        self.turn.write_text(text)?;
        append(&mut self.text, text).await
    }

    async fn take_call(&mut self, piece: Value<'_>) -> Outcome {
        let label = |text: Text<'_>| text.chars().take(MAX_LABEL).collect::<String>();
        let (index, id) =
            (piece.get("index").and_then(Value::as_i64), text(piece, "id").map(label));
        // Some providers give no index, or the same one to every call. Then a new id starts a call.
        let continues =
            |call: &ToolCall| call.index == index && id.as_ref().is_none_or(|id| *id == call.id);
        let place = match self.calls.iter().rposition(continues) {
            Some(place) => place,
            None => self.start_call(index, id)?,
        };
        let (call, Some(function)) = (&mut self.calls[place], piece.get("function")) else {
            return Ok(());
        };
        if let Some(name) = text(function, "name") {
            call.name = label(name);
        }
        let arguments = function.get("arguments");
        let as_object = arguments.filter(|json| json.is_object()).map(|json| json.as_json().into());
        let arguments = arguments.and_then(Value::as_text).or(as_object).unwrap_or_default();
        append(&mut call.arguments, arguments).await
    }

    fn start_call(&mut self, index: Option<i64>, id: Option<String>) -> Result<usize, Failure> {
        let place = self.calls.len();
        if place == MAX_CALLS {
            return Err(format!("the model made more than {MAX_CALLS} tool calls at once").into());
        }
        let (id, arguments) =
            (id.unwrap_or_else(|| format!("call_{place}")), self.turn.allowance().buffer());
        self.calls.push(ToolCall { id, name: String::new(), index, arguments });
        Ok(place)
    }
}

/// A string that is not empty.
pub(super) fn text<'a>(object: Value<'a>, key: &str) -> Option<Text<'a>> {
    object.get(key)?.as_text().filter(|text| !text.is_empty())
}

async fn append(buffer: &mut Buffer, text: Text<'_>) -> Outcome {
    Ok(buffer.append(|out| write!(Sink(out), "{text}")).await?)
}
