//! Strings that stay escaped until someone needs their characters.

use core::fmt;

use super::Out;
use super::search::{plain_len, unescape, unescaped_len};

/// A string, either as Rust holds it or as it stands between the quotes in validated JSON.
///
/// Comparison and [`Display`](fmt::Display) see the decoded characters.
#[derive(Clone, Copy, Default)]
pub struct Text<'a> {
    source: &'a str,
    form: Form,
}

/// It fills a word: padding is copied byte by byte, which costs firmware a kilobyte or two.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(u32)]
enum Form {
    #[default]
    Plain,
    Escaped,
}

/// A stretch of decoded text.
enum Piece<'a> {
    Plain(&'a str),
    Escape(char),
}

impl Piece<'_> {
    fn with_str<R>(&self, use_it: impl FnOnce(&str) -> R) -> R {
        match self {
            Self::Plain(plain) => use_it(plain),
            Self::Escape(escape) => use_it(escape.encode_utf8(&mut [0; 4])),
        }
    }
}

impl<'a> Text<'a> {
    /// Text that needs no decoding.
    pub const fn new(text: &'a str) -> Self {
        Self { source: text, form: Form::Plain }
    }

    /// Text as it would stand between quotes. It is written without being looked at.
    pub(crate) const fn escaped(source: &'a str) -> Self {
        Self { source, form: Form::Escaped }
    }

    /// The text itself, unless it has escapes to decode.
    pub fn as_str(self) -> Option<&'a str> {
        (self.form == Form::Plain || unescaped_len(self.source.as_bytes()) == self.source.len())
            .then_some(self.source)
    }

    /// Whether it has no characters.
    pub const fn is_empty(self) -> bool {
        self.source.is_empty()
    }

    /// The decoded characters.
    pub fn chars(mut self) -> impl Iterator<Item = char> + Clone + 'a {
        core::iter::from_fn(move || self.pop())
    }

    /// What follows the first `len` bytes of the decoded text. None if no character ends there.
    #[doc(hidden)]
    pub fn after(mut self, mut len: usize) -> Option<Self> {
        while len > 0 {
            len = len.checked_sub(self.pop_piece(len)?.with_str(str::len))?;
        }
        Some(self)
    }

    /// Whether it has the letters of `name`, whatever their case and whatever is between them.
    pub(crate) fn reads_as(self, name: &str) -> bool {
        let letter = |it: char| it.is_ascii_alphabetic().then(|| it.to_ascii_lowercase());
        self.chars().filter_map(letter).eq(name.chars().filter_map(letter))
    }

    /// Shows it as a JSON string, with its quotes.
    pub fn quoted(self) -> impl fmt::Display + 'a {
        fmt::from_fn(move |f| {
            let mut written = f.write_str("\"");
            // Escaping splits the text only at ASCII characters.
            self.write(&mut |bytes| {
                written = written
                    .and_then(|()| f.write_str(str::from_utf8(bytes).map_err(|_| fmt::Error)?))
            });
            written.and_then(|()| f.write_str("\""))
        })
    }

    /// The text as it is held, escapes and all.
    pub(crate) const fn source(self) -> &'a str {
        self.source
    }

    pub(crate) fn pop(&mut self) -> Option<char> {
        let first = self.source.chars().next()?;
        let (first, len) = if self.form == Form::Escaped && first == '\\' {
            unescape(self.source.as_bytes())?
        } else {
            (first, first.len_utf8())
        };
        self.source = self.source.get(len..)?;
        Some(first)
    }

    /// Takes the next escape, or up to `most` bytes of plain text but at least one character.
    fn pop_piece(&mut self, most: usize) -> Option<Piece<'a>> {
        let mut len = self.source.floor_char_boundary(most);
        if self.form == Form::Escaped {
            len = unescaped_len(&self.source.as_bytes()[..len]);
        }
        if len == 0 {
            return self.pop().map(Piece::Escape);
        }
        let (plain, rest) = self.source.split_at_checked(len)?;
        self.source = rest;
        Some(Piece::Plain(plain))
    }

    fn pieces(mut self) -> impl Iterator<Item = Piece<'a>> {
        core::iter::from_fn(move || self.pop_piece(usize::MAX))
    }

    /// Moves whole decoded characters into `buffer`, while it has room for the longest one.
    pub(crate) fn read(&mut self, buffer: &mut [u8]) -> usize {
        let mut len = 0;
        while buffer.len() - len >= size_of::<char>()
            && let Some(piece) = self.pop_piece(buffer.len() - len)
        {
            piece.with_str(|piece| {
                buffer[len..len + piece.len()].copy_from_slice(piece.as_bytes());
                len += piece.len();
            });
        }
        len
    }

    /// Writes what goes between the quotes, keeping the sender's own escapes.
    pub(crate) fn write(self, out: Out<'_>) {
        if self.form == Form::Escaped {
            out(self.source.as_bytes())
        } else {
            escape(self.source, out)
        }
    }

    /// Writes what goes between the quotes, so that equal texts give equal bytes.
    pub(crate) fn write_canonical(self, out: Out<'_>) {
        if self.as_str().is_some() {
            return self.write(out);
        }
        self.pieces().for_each(|piece| piece.with_str(|piece| escape(piece, out)));
    }
}

#[doc(hidden)]
pub fn escape(text: &str, out: Out<'_>) {
    const HEX: &[u8; 16] = b"0123456789abcdef";
    let mut rest = text.as_bytes();
    loop {
        let (plain, tail) = rest.split_at(plain_len(rest));
        out(plain);
        let Some((&special, tail)) = tail.split_first() else { return };
        match special {
            b'"' | b'\\' => out(&[b'\\', special]),
            b'\n' => out(b"\\n"),
            b'\r' => out(b"\\r"),
            b'\t' => out(b"\\t"),
            _ => out(&[
                b'\\',
                b'u',
                b'0',
                b'0',
                b'0' + (special >> 4),
                HEX[usize::from(special & 15)],
            ]),
        }
        rest = tail;
    }
}

impl<'a> From<&'a str> for Text<'a> {
    fn from(text: &'a str) -> Self {
        Self::new(text)
    }
}

impl PartialEq for Text<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self.as_str(), other.as_str()) {
            (Some(left), Some(right)) => left == right,
            _ => self.chars().eq(other.chars()),
        }
    }
}

impl Eq for Text<'_> {}

impl PartialEq<&str> for Text<'_> {
    fn eq(&self, other: &&str) -> bool {
        *self == Text::new(other)
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pieces().try_for_each(|piece| piece.with_str(|piece| f.write_str(piece)))
    }
}

impl fmt::Debug for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("\"")?;
        self.chars().try_for_each(|c| write!(f, "{}", c.escape_debug()))?;
        f.write_str("\"")
    }
}
