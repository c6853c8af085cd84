//! `[callers.NAME]`

use std::path::{Path, PathBuf};

use rustls::pki_types::CertificateDer;
use serde::Deserialize;

use super::{Rate, Secret, check_name};
use crate::net::tls::read_certificates;

/// Each caller has rows in the store and a share of it, so their number is bounded.
const MAX_CALLERS: usize = 255;

#[derive(Clone, Default)]
pub(crate) struct Caller {
    /// Empty for the place that anonymous callers share.
    pub(crate) name: String,
    pub(crate) token: Option<Secret>,
    pub(crate) api_key: Option<Secret>,
    pub(crate) cert: Option<CertificateDer<'static>>,
    /// None allows every agent.
    pub(crate) agents: Option<Vec<String>>,
    pub(crate) rate: Option<Rate>,
    /// Whether its status page shows every caller's tasks.
    pub(crate) operator: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Table {
    token: Option<Secret>,
    token_env: Option<String>,
    token_file: Option<PathBuf>,
    api_key: Option<Secret>,
    api_key_env: Option<String>,
    api_key_file: Option<PathBuf>,
    cert: Option<PathBuf>,
    agents: Option<Vec<String>>,
    rate: Option<Rate>,
    #[serde(default)]
    operator: bool,
}

impl Table {
    pub(super) fn secret_env(&self) -> impl Iterator<Item = String> + use<> {
        self.token_env.clone().into_iter().chain(self.api_key_env.clone())
    }

    pub(super) fn check(
        self,
        name: &str,
        others: &[Caller],
        folder: &Path,
    ) -> Result<Caller, String> {
        check_name(name)?;
        if others.len() == MAX_CALLERS {
            return Err(format!("there are more than the limit of {MAX_CALLERS} callers"));
        }
        let chain = self.cert.map(|path| read_certificates(&folder.join(path))).transpose()?;
        let caller = Caller {
            name: name.to_owned(),
            token: Secret::fetch("token", (self.token, self.token_env, self.token_file), folder)?,
            api_key: Secret::fetch(
                "api_key",
                (self.api_key, self.api_key_env, self.api_key_file),
                folder,
            )?,
            cert: chain.and_then(|chain| chain.into_iter().next()),
            agents: self.agents,
            rate: self.rate,
            operator: self.operator,
        };
        if caller.token.is_none() && caller.api_key.is_none() && caller.cert.is_none() {
            return Err("a caller needs a `token` (or `token_env` or `token_file`), an `api_key` or a `cert`".to_owned());
        }
        match others.iter().find(|other| caller.shares_credentials_with(other)) {
            Some(other) => Err(format!(
                "its token, key or certificate is also that of `{}`; give each caller its own",
                other.name
            )),
            None => Ok(caller),
        }
    }
}

impl Caller {
    fn shares_credentials_with(&self, other: &Self) -> bool {
        fn same<T: PartialEq>(ours: &Option<T>, theirs: &Option<T>) -> bool {
            ours.is_some() && ours == theirs
        }
        same(&self.token, &other.token)
            || same(&self.api_key, &other.api_key)
            || same(&self.cert, &other.cert)
    }
}
