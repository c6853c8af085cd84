//! `[callers.NAME]`

use rustls::pki_types::CertificateDer;

use super::StreamShape;
use super::jwt::Rules;
use crate::base::{Rate, Secret, SetupError, Table, pem};

/// Each caller has rows in the store and a share of it, so their number is bounded.
const MAX_CALLERS: usize = 255;

#[derive(Clone, Default)]
pub(crate) struct Caller {
    /// What the database knows it by. Empty for the anonymous one.
    pub(crate) name: String,
    pub(crate) kind: CallerKind,
    pub(crate) token: Option<Secret>,
    pub(crate) api_key: Option<Secret>,
    pub(crate) cert: Option<CertificateDer<'static>>,
    pub(crate) jwt: Option<Rules>,
    /// None allows every agent.
    pub(crate) agents: Option<Vec<String>>,
    pub(crate) rate: Option<Rate>,
    /// Whether its status page shows every caller's tasks.
    pub(crate) operator: bool,
    /// Overrides the agent's.
    pub(crate) stream: Option<StreamShape>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum CallerKind {
    #[default]
    Configured,
    /// The one place that all anonymous callers share.
    Anonymous,
    /// A part's own. It has no credentials, so nobody can call as it.
    Internal,
}

pub(crate) const KEYS: &[&str] = &[
    "token",
    "token_env",
    "token_file",
    "api_key",
    "api_key_env",
    "api_key_file",
    "cert",
    "jwt",
    "agents",
    "rate",
    "operator",
    "stream",
];

impl Caller {
    pub(crate) fn without_credentials(name: &str, kind: CallerKind) -> Self {
        Self { name: name.to_owned(), kind, ..Self::default() }
    }

    pub(crate) fn read_all(file: &Table<'_>) -> Result<Vec<Self>, SetupError> {
        let mut callers = Vec::new();
        for (name, table) in file.named("callers", "caller")? {
            if callers.len() == MAX_CALLERS {
                let message = format!("there are more than the limit of {MAX_CALLERS} callers");
                return Err(table.error(message));
            }
            let caller = Self::read(name, &table)?;
            if let Some(other) = callers.iter().find(|other| caller.shares_credentials_with(other))
            {
                return Err(table.error(format_args!(
                    "its token, key, certificate or jwt is also that of `{}`; give each caller its own",
                    other.name
                )));
            }
            callers.push(caller);
        }
        Ok(callers)
    }

    fn read(name: &str, table: &Table<'_>) -> Result<Self, SetupError> {
        let chain = table.path("cert")?.map(|path| pem::certificates(&path)).transpose();
        let caller = Self {
            name: name.to_owned(),
            kind: CallerKind::Configured,
            token: table.secret("token")?,
            api_key: table.secret("api_key")?,
            cert: chain.map_err(|error| table.error(error))?.into_iter().flatten().next(),
            jwt: Rules::read(table)?,
            agents: table.get("agents")?,
            rate: table.get("rate")?,
            operator: table.get_or_default("operator")?,
            stream: table.get("stream")?,
        };
        if !caller.shows_bearer() && caller.api_key.is_none() && caller.cert.is_none() {
            return Err(table.error(
                "a caller needs a `token` (or `token_env` or `token_file`), an `api_key`, a `cert` or `jwt`",
            ));
        }
        Ok(caller)
    }

    /// Whether a bearer token can be its credential: its own, or an issuer's.
    pub(crate) fn shows_bearer(&self) -> bool {
        self.token.is_some() || self.jwt.is_some()
    }

    fn shares_credentials_with(&self, other: &Self) -> bool {
        fn same<T: PartialEq>(ours: &Option<T>, theirs: &Option<T>) -> bool {
            ours.is_some() && ours == theirs
        }
        same(&self.token, &other.token)
            || same(&self.api_key, &other.api_key)
            || same(&self.cert, &other.cert)
            || same(&self.jwt, &other.jwt)
    }
}
