//! The validator.

use core::fmt;

use super::around_blank;
use super::search::{from_utf8, is_space, plain_len, unescape};

/// The deepest nesting of arrays and objects that the scanner follows.
pub const MAX_DEPTH: u32 = u128::BITS;

/// Why some bytes are not JSON, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub(crate) fault: Fault,
    pub(crate) offset: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Utf8,
    Truncated,
    Unexpected,
    Escape,
    Control,
    TooDeep,
}

impl Fault {
    /// `{}` stands for the offset.
    pub(crate) const fn message(self) -> &'static str {
        match self {
            Self::Utf8 => "invalid UTF-8 at byte {}; encode the JSON as UTF-8",
            Self::Truncated => "invalid JSON: it ends early, at byte {}",
            Self::Unexpected => "invalid JSON: unexpected character at byte {}",
            Self::Escape => "invalid JSON: bad escape or unpaired surrogate at byte {}",
            Self::Control => "invalid JSON: escape the control character at byte {}",
            Self::TooDeep => "the JSON is nested too deeply at byte {}",
        }
    }
}

impl SyntaxError {
    pub(crate) fn is_too_deep(&self) -> bool {
        self.fault == Fault::TooDeep
    }
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (before, after) = around_blank(self.fault.message()).unwrap_or_default();
        write!(f, "{before}{}{after}", self.offset)
    }
}

impl core::error::Error for SyntaxError {}

/// Checks `bytes` against RFC 8259 and returns the value without the white space around it.
pub(super) fn validate(bytes: &[u8], max_depth: u32) -> Result<&str, SyntaxError> {
    let source = from_utf8(bytes).map_err(|offset| SyntaxError { fault: Fault::Utf8, offset })?;
    let mut scanner = Scanner { bytes, at: 0, objects: 0, depth: 0 };
    match scanner.document(max_depth.min(MAX_DEPTH)) {
        Ok(()) => Ok(source.trim_ascii()),
        Err(fault) => Err(SyntaxError { fault, offset: scanner.at }),
    }
}

struct Scanner<'a> {
    bytes: &'a [u8],
    at: usize,
    /// The stack of open containers, innermost in the lowest bit: 1 for an object.
    objects: u128,
    depth: u32,
}

impl Scanner<'_> {
    fn document(&mut self, max_depth: u32) -> Result<(), Fault> {
        loop {
            let opened = self.value(max_depth)?;
            if !opened && !self.next_sibling()? {
                return self.token().map_or(Ok(()), |_| Err(Fault::Unexpected));
            }
            if self.objects & 1 == 1 {
                self.expect(b'"')?;
                self.string()?;
                self.expect(b':')?;
            }
        }
    }

    /// Reads a scalar or an empty container, or opens a container and returns true.
    fn value(&mut self, max_depth: u32) -> Result<bool, Fault> {
        match self.token()? {
            open @ (b'{' | b'[') => return self.open(open == b'{', max_depth),
            b'"' => {
                self.at += 1;
                self.string()?;
            }
            b't' => self.literal(b"true")?,
            b'f' => self.literal(b"false")?,
            b'n' => self.literal(b"null")?,
            _ => self.number()?,
        }
        Ok(false)
    }

    fn open(&mut self, object: bool, max_depth: u32) -> Result<bool, Fault> {
        if self.depth == max_depth {
            return Err(Fault::TooDeep);
        }
        self.at += 1;
        if self.token()? == closer(object) {
            self.at += 1;
            return Ok(false);
        }
        self.objects = self.objects << 1 | u128::from(object);
        self.depth += 1;
        Ok(true)
    }

    /// Closes containers up to the next comma. False once the outermost one has closed.
    fn next_sibling(&mut self) -> Result<bool, Fault> {
        while self.depth > 0 {
            if self.token()? == b',' {
                self.at += 1;
                return Ok(true);
            }
            self.expect(closer(self.objects & 1 == 1))?;
            self.objects >>= 1;
            self.depth -= 1;
        }
        Ok(false)
    }

    /// Reads the rest of a string, after its opening quote.
    #[cfg_attr(feature = "boxed", inline(always))]
    fn string(&mut self) -> Result<(), Fault> {
        loop {
            self.at += plain_len(self.rest());
            match self.rest().first() {
                Some(b'"') => {
                    self.at += 1;
                    return Ok(());
                }
                Some(b'\\') => self.at += unescape(self.rest()).ok_or(Fault::Escape)?.1,
                Some(_) => return Err(Fault::Control),
                None => return Err(Fault::Truncated),
            }
        }
    }

    fn number(&mut self) -> Result<(), Fault> {
        self.accept(b"-");
        if !self.accept(b"0") {
            self.digits()?;
        }
        if self.accept(b".") {
            self.digits()?;
        }
        if self.accept(b"eE") {
            self.accept(b"+-");
            self.digits()?;
        }
        Ok(())
    }

    fn digits(&mut self) -> Result<(), Fault> {
        let count = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        if count == 0 { Err(Fault::Unexpected) } else { Ok(()) }
    }

    fn literal(&mut self, word: &[u8]) -> Result<(), Fault> {
        if !self.rest().starts_with(word) {
            return Err(Fault::Unexpected);
        }
        self.at += word.len();
        Ok(())
    }

    fn accept<const N: usize>(&mut self, any_of: &[u8; N]) -> bool {
        let found = self.bytes.get(self.at).is_some_and(|byte| any_of.iter().any(|b| b == byte));
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, byte: u8) -> Result<(), Fault> {
        if self.token()? != byte {
            return Err(Fault::Unexpected);
        }
        self.at += 1;
        Ok(())
    }

    /// The first byte of the next token, left unread.
    fn token(&mut self) -> Result<u8, Fault> {
        loop {
            match self.bytes.get(self.at) {
                Some(&byte) if byte > b' ' || !is_space(byte) => return Ok(byte),
                Some(_) => self.at += 1,
                None => return Err(Fault::Truncated),
            }
        }
    }

    fn rest(&self) -> &[u8] {
        self.bytes.get(self.at..).unwrap_or_default()
    }
}

const fn closer(object: bool) -> u8 {
    if object { b'}' } else { b']' }
}
