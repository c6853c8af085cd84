//! Reading a task that its row holds whole, one member or element at a time.
//!
//! Version 1 kept every task so, with its ids in each message. That can be many times its size in the store.

use std::ops::Range;

use rusqlite::blob::Blob;

use super::database::Unusable;
use crate::base::WINDOW;

/// Longer than any key that is looked for, with its quotes and its colon.
const KEY: usize = 32;

pub(super) type Span = Range<usize>;

/// Where the values of a task's members are. An absent one is empty.
#[derive(Default)]
pub(super) struct Members {
    pub(super) id: Span,
    pub(super) context: Span,
    pub(super) status: Span,
    pub(super) artifacts: Span,
    pub(super) history: Span,
    pub(super) metadata: Span,
}

pub(super) fn members(blob: &Blob<'_>) -> Result<Members, Unusable> {
    let mut members = Members::default();
    items(blob, 0..blob.len(), &mut |item| {
        let start = &mut [0; KEY][..item.len().min(KEY)];
        blob.read_at_exact(start, item.start)?;
        let Some(colon) = start.iter().position(|&byte| byte == b':') else { return Ok(()) };
        let member = match start[..colon].trim_ascii() {
            br#""id""# => &mut members.id,
            br#""contextId""# => &mut members.context,
            br#""status""# => &mut members.status,
            br#""artifacts""# => &mut members.artifacts,
            br#""history""# => &mut members.history,
            br#""metadata""# => &mut members.metadata,
            _ => return Err(Unusable::Damaged),
        };
        *member = item.start + colon + 1..item.end;
        Ok(())
    })?;
    Ok(members)
}

/// Gives `each` what lies between the commas of the array or object at `span`. It validates nothing.
pub(super) fn items(
    blob: &Blob<'_>,
    span: Span,
    each: &mut dyn FnMut(Span) -> Result<(), Unusable>,
) -> Result<(), Unusable> {
    let mut window = vec![0; span.len().min(WINDOW)];
    let (mut depth, mut in_string, mut is_escaped, mut start) = (0_usize, false, false, span.start);
    for from in span.clone().step_by(WINDOW) {
        let window = &mut window[..(span.end - from).min(WINDOW)];
        blob.read_at_exact(window, from)?;
        for (at, &byte) in (from..).zip(&*window) {
            match byte {
                _ if is_escaped => is_escaped = false,
                b'"' => in_string = !in_string,
                _ if in_string => is_escaped = byte == b'\\',
                b'{' | b'[' if depth == 0 => (depth, start) = (1, at + 1),
                b'{' | b'[' => depth += 1,
                b',' if depth == 1 => each(std::mem::replace(&mut start, at + 1)..at)?,
                b'}' | b']' if depth == 1 => {
                    return if start < at { each(start..at) } else { Ok(()) };
                }
                b'}' | b']' => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
    }
    if span.is_empty() { Ok(()) } else { Err(Unusable::Damaged) }
}
