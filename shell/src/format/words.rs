//! Parts as plain text, for a reader that can take nothing else.

use std::iter::once;

use a2a_mote_core::json::Text;
use a2a_mote_core::model::{Content, Part, Parts, Task};

/// The parts, a line apart. Data is its JSON, a link is its URL, and a file's bytes are `file`.
pub(crate) fn of_parts<'a>(
    parts: Parts<'a>,
    file: &'static str,
) -> impl Iterator<Item = char> + 'a {
    let text = move |part: Part<'a>| match part.content {
        Content::Text(text) | Content::Url(text) => text,
        Content::Data(data) => Text::new(data.as_json()),
        _ => Text::new(file),
    };
    lines(parts.iter().map(move |part| text(part).chars()))
}

pub(crate) fn of_artifacts<'a>(
    task: &Task<'a>,
    file: &'static str,
) -> impl Iterator<Item = char> + use<'a> {
    lines(task.artifacts.iter().map(move |artifact| of_parts(artifact.parts, file)))
}

/// The text parts alone, a line apart.
pub(crate) fn of_text_parts(parts: Parts<'_>) -> String {
    let texts = parts.iter().filter_map(|part| match part.content {
        Content::Text(text) => Some(text.to_string()),
        _ => None,
    });
    texts.reduce(|all, next| all + "\n" + &next).unwrap_or_default()
}

/// How many bytes a part holds, once it is decoded.
pub(crate) fn size_of_content(part: &Part<'_>) -> usize {
    let (mut reader, mut buffer) = (part.reader(), [0; 4096]);
    std::iter::repeat_with(|| reader.read(&mut buffer)).take_while(|&len| len > 0).sum()
}

fn lines(lines: impl Iterator<Item: Iterator<Item = char>>) -> impl Iterator<Item = char> {
    lines.flat_map(|line| once('\n').chain(line)).skip(1)
}
