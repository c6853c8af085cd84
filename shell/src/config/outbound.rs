//! `[outbound]`

use std::path::PathBuf;

use serde::Deserialize;
use toml::Spanned;

use super::{SetupError, Source};
use crate::net::{Connector, Roots};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Table {
    allow: Vec<Spanned<String>>,
    ca: Option<Spanned<PathBuf>>,
}

impl Table {
    pub(super) fn check(self, source: &Source<'_>) -> Result<Connector, SetupError> {
        let mut connector = Connector::default();
        for entry in &self.allow {
            connector
                .policy
                .allowed
                .push(entry.get_ref().parse().map_err(|message| source.error(entry, message))?);
        }
        if let Some(ca) = &self.ca {
            connector.roots = Roots::from_file(&source.folder().join(ca.get_ref()))
                .map_err(|message| source.error(ca, message))?;
        }
        Ok(connector)
    }
}
