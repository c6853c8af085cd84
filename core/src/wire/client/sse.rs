//! Reading server-sent events, as the HTML standard defines them, split anywhere.

use super::Fed;
use crate::json::{Out, line_len};

const DATA: &[u8] = b"data";
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Picks the data out of a stream of events. It keeps none of it, so sets no limit on size.
#[derive(Clone, Debug, Default)]
pub struct SseParser {
    line: Line,
    /// In this event.
    pub(super) data_lines: u8,
    /// The last byte was a carriage return, so a line feed now ends no line.
    after_return: bool,
    past_start: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Line {
    /// This much of `data` has matched.
    Name(u8),
    /// After `data:`, where one space is dropped.
    ValueStart,
    Value,
    /// A comment, or another field.
    Ignored,
}

impl Default for Line {
    fn default() -> Self {
        Self::Name(0)
    }
}

impl SseParser {
    /// Consumes `input` up to the end of the next event that has data, writing that data to `out`.
    /// Returns whether an event ended; if not, `input` is used up.
    pub fn feed(&mut self, input: &mut &[u8], out: Out<'_>) -> bool {
        loop {
            match self.feed_to_pause(input, out) {
                Fed::Line => {}
                fed => return fed == Fed::Event,
            }
        }
    }

    pub(super) fn feed_to_pause(&mut self, input: &mut &[u8], out: Out<'_>) -> Fed {
        loop {
            if matches!(self.line, Line::Value | Line::Ignored) {
                let (rest_of_line, rest) = input.split_at(line_len(input));
                *input = rest;
                if self.line == Line::Value {
                    out(rest_of_line);
                }
            }
            let Some(&byte) = input.split_off_first() else { return Fed::All };
            self.past_start |= !BYTE_ORDER_MARK.contains(&byte);
            let after_return = core::mem::replace(&mut self.after_return, byte == b'\r');
            let ends_data = self.line == Line::Value && self.data_lines == 1;
            if self.past_start && !(after_return && byte == b'\n') && self.step(byte, out) {
                return Fed::Event;
            }
            let next = input.strip_prefix(b"\n").filter(|_| self.after_return).unwrap_or(input);
            if ends_data && !matches!(next.first(), Some(b'\r' | b'\n')) {
                return Fed::Line;
            }
        }
    }

    fn step(&mut self, byte: u8, out: Out<'_>) -> bool {
        let named = self.line == Line::Name(DATA.len() as u8);
        if named && matches!(byte, b':' | b'\r' | b'\n') {
            if self.data_lines > 0 {
                out(b"\n");
            }
            self.data_lines = self.data_lines.saturating_add(1);
        }
        self.line = match (self.line, byte) {
            (Line::Name(0), b'\r' | b'\n') => return core::mem::take(&mut self.data_lines) > 0,
            (_, b'\r' | b'\n') => Line::Name(0),
            (_, b':') if named => Line::ValueStart,
            (Line::Name(matched), _) if DATA.get(usize::from(matched)) == Some(&byte) => {
                Line::Name(matched + 1)
            }
            (Line::ValueStart, b' ') => Line::Value,
            (Line::ValueStart, _) => {
                out(&[byte]);
                Line::Value
            }
            _ => Line::Ignored,
        };
        false
    }
}
