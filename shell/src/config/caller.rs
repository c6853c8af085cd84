//! `[callers.NAME]`

use std::path::PathBuf;

use serde::Deserialize;
use toml::Spanned;

use super::secret::Secret;
use super::{SetupError, Source, check_name};

/// Each caller has rows in the store and a share of it, so their number is bounded.
const MAX_CALLERS: usize = 255;

pub(crate) struct Caller {
    pub(crate) name: String,
    pub(crate) token: Secret,
    /// None allows every agent.
    pub(crate) agents: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Table {
    token: Option<Secret>,
    token_env: Option<String>,
    token_file: Option<PathBuf>,
    agents: Option<Vec<String>>,
}

impl Table {
    pub(super) fn secret_env(&self) -> Option<String> {
        self.token_env.clone()
    }

    pub(super) fn check(
        self,
        name: &Spanned<String>,
        others: &[Caller],
        source: &Source<'_>,
    ) -> Result<Caller, SetupError> {
        let check = || {
            check_name(name.get_ref())?;
            if others.len() == MAX_CALLERS {
                return Err(format!("there are more than the limit of {MAX_CALLERS} callers"));
            }
            let token = Secret::fetch(
                "token",
                (self.token, self.token_env, self.token_file),
                source.folder(),
            )?;
            let token = token.ok_or("a caller needs `token`, `token_env` or `token_file`")?;
            if let Some(other) = others.iter().find(|other| other.token == token) {
                return Err(format!(
                    "its token is also that of `{}`; give each caller its own",
                    other.name
                ));
            }
            Ok(Caller { name: name.get_ref().clone(), token, agents: self.agents })
        };
        check().map_err(|message| {
            source.error(name, format!("caller `{}`: {message}", name.get_ref().escape_debug()))
        })
    }
}
