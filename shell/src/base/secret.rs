//! Secrets: given inline, by an environment variable or in a file, and never shown.

use serde::{Deserialize, Deserializer};

use super::{SetupError, Table, read_text};

/// What stands in a text where a secret was.
pub(crate) const HIDDEN: &str = "[hidden]";
/// A shorter text may be part of any sentence, and gives little away.
const TELLING_LEN: usize = 8;
const RANDOM_BYTES: usize = 32;

/// It has neither `Debug` nor `Display`, so that it cannot reach a log by accident.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Secret(String);

impl Secret {
    pub(crate) fn expose(&self) -> &str {
        &self.0
    }

    pub(crate) fn random() -> Result<Self, SetupError> {
        let mut random = [0; RANDOM_BYTES];
        getrandom::fill(&mut random).map_err(SetupError::no_randomness)?;
        Ok(Self(random.map(|byte| format!("{byte:02x}")).concat()))
    }

    pub(crate) fn is_telling(&self) -> bool {
        self.0.len() >= TELLING_LEN
    }

    /// Hides its start too, where a quotation was cut within it.
    pub(crate) fn hide_in(&self, text: String) -> String {
        let Some(start) = self.0.get(..TELLING_LEN) else { return self.hide_as_word(&text) };
        let mut text = text.replace(&self.0, HIDDEN);
        let cut_start = |text: &str| {
            text.match_indices(start).find_map(|(at, _)| {
                let same = text[at..].bytes().zip(self.0.bytes()).take_while(|(a, b)| a == b);
                let end = at + same.count();
                text.get(end..)?.starts_with('…').then_some(at..end)
            })
        };
        if let Some(range) = cut_start(&text) {
            text.replace_range(range, HIDDEN);
        }
        text
    }

    /// To hide a short one within other words would garble them, and so give it away.
    fn hide_as_word(&self, text: &str) -> String {
        let (mut shown, mut from) = (String::new(), 0);
        for (at, found) in text.match_indices(&self.0) {
            let (end, is_letter) = (at + found.len(), |it: char| it.is_ascii_alphabetic());
            if !text[..at].ends_with(is_letter) && !text[end..].starts_with(is_letter) {
                shown.extend([&text[from..at], HIDDEN]);
                from = end;
            }
        }
        shown + &text[from..]
    }

    pub(crate) fn new(text: &str) -> Result<Self, &'static str> {
        match text.trim() {
            "" => Err("is empty"),
            token if token.bytes().all(|byte| byte.is_ascii_graphic()) => {
                Ok(Self(token.to_owned()))
            }
            _ => Err("must hold one word of printable ASCII, and nothing else"),
        }
    }
}

impl Table<'_> {
    /// The secret from whichever of `KEY`, `KEY_env` and `KEY_file` is set.
    pub(crate) fn secret(&self, key: &str) -> Result<Option<Secret>, SetupError> {
        let inline = self.get::<Secret>(key)?;
        let variable = self.get::<String>(&format!("{key}_env"))?;
        let (text, origin) = match (inline, variable, self.path(&format!("{key}_file"))?) {
            (None, None, None) => return Ok(None),
            (Some(inline), None, None) => (inline.0, format!("`{key}`")),
            (None, Some(name), None) => {
                // Its name is left out, in case the secret itself was pasted there.
                let origin = format!("the environment variable that `{key}_env` names");
                let text = std::env::var(&name);
                self.note_secret_env(name);
                (text.map_err(|_| self.error(format_args!("{origin} is not set")))?, origin)
            }
            (None, None, Some(path)) => {
                (read_text(&path).map_err(|error| self.error(error))?, path.display().to_string())
            }
            _ => {
                let message = format!("set only one of `{key}`, `{key}_env` and `{key}_file`");
                return Err(self.error(message));
            }
        };
        Secret::new(&text).map(Some).map_err(|fault| self.error(format_args!("{origin} {fault}")))
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // The usual error would quote the value.
        String::deserialize(deserializer)
            .map(Self)
            .map_err(|_| serde::de::Error::custom("a secret must be in quotes"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_secret_is_hidden_anywhere_and_a_short_one_where_it_is_a_word() {
        for (secret, text, shown) in [
            ("0123456789", "a0123456789b, 012345678…", "a[hidden]b, [hidden]…"),
            ("0123456789", "012345678 é…", "012345678 é…"),
            ("s", "the issuer says key=s, s", "the issuer says key=[hidden], [hidden]"),
        ] {
            assert_eq!(Secret::new(secret).unwrap().hide_in(text.to_owned()), shown);
        }
    }
}
