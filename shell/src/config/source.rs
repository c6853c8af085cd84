//! The text of a config file, and errors that point into it.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use serde::de::DeserializeOwned;
use toml::Spanned;

use super::SetupError;

/// The largest config, token or key file.
pub(super) const MAX_FILE: u64 = 1024 * 1024;

pub(super) struct Source<'a> {
    text: &'a str,
    path: &'a Path,
}

impl<'a> Source<'a> {
    pub(super) fn new(text: &'a str, path: &'a Path) -> Self {
        Self { text, path }
    }

    pub(super) fn folder(&self) -> &'a Path {
        self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    pub(super) fn parse<T: DeserializeOwned>(&self) -> Result<T, SetupError> {
        // The parser's own rendering quotes the line, which may hold a secret.
        toml::from_str(self.text).map_err(|error| {
            let span = error.span().unwrap_or_default();
            // Text pasted from a web page brings these, and an editor shows them as spaces.
            if self.text.get(span.start..).is_some_and(|rest| rest.starts_with('\u{a0}')) {
                return self.error_at(span, "there is a no-break space; type a plain one");
            }
            let message = error.message();
            #[cfg(feature = "setup")]
            let message = super::suggest::amend(message).unwrap_or_else(|| message.to_owned());
            self.error_at(span, message)
        })
    }

    pub(super) fn error<T>(&self, at: &Spanned<T>, message: impl Display) -> SetupError {
        self.error_at(at.span(), message)
    }

    fn error_at(&self, span: Range<usize>, message: impl Display) -> SetupError {
        let line = 1 + self.text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
        SetupError(format!("{}, line {line}: {message}", self.path.display()))
    }
}

/// Reads a small UTF-8 file, less the byte order mark and carriage returns that some editors add.
pub(crate) fn read_text(path: &Path) -> Result<String, String> {
    read_as_saved(path).map(|text| tidy(&text))
}

pub(super) fn tidy(text: &str) -> String {
    text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n")
}

pub(super) fn read_as_saved(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_FILE + 1).read_to_end(&mut bytes));
    let path = path.display();
    if read.map_err(|error| format!("cannot read {path}: {error}"))? as u64 > MAX_FILE {
        return Err(format!("{path} is larger than the limit of {MAX_FILE} bytes"));
    }
    // UTF-16 without a mark passes for UTF-8, but for its zero bytes.
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    text.ok_or_else(|| format!("{path} is not UTF-8 text; save it as UTF-8"))
}
