//! Cutting text to a size that a model can use.

use a2a_mote_core::json::Text;

use crate::base::Printable;

/// Both are in characters.
const MAX_EXCERPT: usize = 16_000;
const MAX_LABEL: usize = 512;

/// The text from `offset` on. If more is left it says so, and how `tool` can read it.
pub(super) fn excerpt(text: &str, offset: usize, tool: Option<&str>) -> String {
    let total = text.chars().count();
    if offset > total {
        return format!("[Nothing at offset {offset}: there are {total} characters.]");
    }
    let mut shown: String = text.chars().skip(offset).take(MAX_EXCERPT).collect();
    let end = offset + MAX_EXCERPT;
    if end < total {
        let advice = tool.map_or("Ask the agent for less.".to_owned(), |tool| {
            format!("For more, call {tool} with offset {end}.")
        });
        shown += &format!("\n[Cut at {end} of {total} characters. {advice}]");
    }
    shown
}

/// Someone else's id or name, on one short line.
pub(super) fn label(text: Text<'_>) -> String {
    let cut = text.chars().nth(MAX_LABEL).map(|_| '…');
    Printable(text.chars().take(MAX_LABEL).chain(cut).collect::<String>()).to_string()
}
