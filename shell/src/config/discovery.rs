//! `[discovery]`

use serde::Deserialize;
use toml::Spanned;

use super::{ServerConfig, SetupError, Source};

/// What a TXT record's entry has room for, after its key.
const MAX_PUBLIC_URL: usize = 250;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Table {
    enabled: Option<Spanned<bool>>,
}

impl Table {
    /// Whether discovery is on.
    pub(super) fn check(
        self,
        server: &ServerConfig,
        source: &Source<'_>,
    ) -> Result<bool, SetupError> {
        let Some(enabled) = self.enabled.filter(|enabled| *enabled.get_ref()) else {
            return Ok(false);
        };
        if !cfg!(feature = "discovery") {
            return Err(source.error(&enabled, "this build of mote lacks the `discovery` feature"));
        }
        if server.public_url.as_ref().is_some_and(|url| url.to_string().len() > MAX_PUBLIC_URL) {
            let message =
                format!("to be announced, public_url must be at most {MAX_PUBLIC_URL} bytes long");
            return Err(source.error(&enabled, message));
        }
        Ok(true)
    }
}
