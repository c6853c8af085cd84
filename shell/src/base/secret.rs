//! Secrets: given inline, by an environment variable or in a file, and never shown.

use serde::{Deserialize, Deserializer};

use super::{SetupError, Table, read_text};

/// What stands in a text where a secret was.
pub(crate) const HIDDEN: &str = "[hidden]";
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

    pub(crate) fn hide_in(&self, text: String) -> String {
        text.replace(&self.0, HIDDEN)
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
