//! Other people's text, made safe for a log or a terminal.

use std::fmt::{self, Write};

/// Shows control characters as escapes, so that text cannot forge a log line or drive a terminal.
pub(crate) struct Printable<T>(pub(crate) T);

impl<T: fmt::Display> fmt::Display for Printable<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(Escaping(f, &[]), "{}", self.0)
    }
}

/// Like [`Printable`], for a block of text, which keeps its lines and tabs.
pub(crate) struct PrintableLines<T>(pub(crate) T);

impl<T: fmt::Display> fmt::Display for PrintableLines<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(Escaping(f, &['\n', '\t']), "{}", self.0)
    }
}

struct Escaping<'a, 'f>(&'a mut fmt::Formatter<'f>, &'static [char]);

impl Write for Escaping<'_, '_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.chars().try_for_each(|c| {
            if c.is_control() && !self.1.contains(&c) {
                write!(self.0, "{}", c.escape_default())
            } else {
                self.0.write_char(c)
            }
        })
    }
}
