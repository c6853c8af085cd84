//! A peer's `oauth`. The command line's flags fill in the same fields.

use super::IssuerAccess;
use crate::base::{Secret, SetupError, Table};

const KEYS: &[&str] = &[
    "issuer",
    "token_url",
    "device_url",
    "client_id",
    "secret",
    "secret_env",
    "secret_file",
    "secret_in",
    "scopes",
    "audience",
    "resource",
    "flow",
    "ca",
    "allow_http",
];

#[derive(Default)]
pub(crate) struct Settings {
    pub(crate) issuer: Option<String>,
    /// These two replace what the issuer's document names.
    pub(crate) token_url: Option<String>,
    pub(crate) device_url: Option<String>,
    pub(crate) client_id: String,
    pub(crate) secret: Option<Secret>,
    /// None leaves it to the issuer's document.
    pub(crate) is_secret_in_body: Option<bool>,
    pub(crate) scopes: Vec<String>,
    /// Which service the token is for, as Auth0 is told it, and as RFC 8707 has it.
    pub(crate) audience: Option<String>,
    pub(crate) resource: Option<String>,
    /// Whether a person signs in, by the device flow.
    pub(crate) is_personal: bool,
    pub(crate) access: IssuerAccess,
}

impl Settings {
    pub(super) fn read(table: &Table<'_>) -> Result<Self, SetupError> {
        table.allow_only(KEYS)?;
        let secret = table.secret("secret")?;
        let is_second_of = |key, words: [&str; 2]| {
            table.parsed(key, |word| match words.iter().position(|&known| known == word) {
                Some(at) => Ok(at == 1),
                None => Err(format!("{key} must be {:?} or {:?}", words[0], words[1])),
            })
        };
        let settings = Self {
            issuer: table.get::<String>("issuer")?.map(|issuer| issuer.trim().to_owned()),
            token_url: table.get("token_url")?,
            device_url: table.get("device_url")?,
            client_id: table.require("client_id")?,
            is_secret_in_body: is_second_of("secret_in", ["header", "body"])?,
            scopes: read_scopes(table)?,
            audience: table.get("audience")?,
            resource: table.get("resource")?,
            is_personal: is_second_of("flow", ["client_credentials", "device"])?
                .unwrap_or(secret.is_none()),
            secret,
            access: IssuerAccess::read(table)?,
        };
        settings.check().map_err(|why| table.error(why)).map(|()| settings)
    }

    pub(crate) fn check(&self) -> Result<(), SetupError> {
        let urls = [
            ("issuer", &self.issuer),
            ("token_url", &self.token_url),
            ("device_url", &self.device_url),
        ];
        for (key, url) in urls {
            let checked = url.as_deref().map(|url| self.access.typed(url)).transpose();
            checked.map_err(|why| SetupError::new(format_args!("{key}: {why}")))?;
        }
        if !self.is_personal && self.secret.is_none() {
            return Err(SetupError::new("client credentials need a `secret_file` or `secret_env`"));
        }
        Ok(())
    }

    /// Whether a token that `other` got would do for these.
    pub(super) fn asks_as(&self, other: &Self) -> bool {
        let [own, other] = [self, other].map(|it| {
            let wanted = (&it.scopes, &it.audience, &it.resource);
            (&it.issuer, &it.token_url, &it.client_id, &it.secret, it.is_personal, wanted)
        });
        own == other
    }

    /// Whether the operator has said where tokens come from. A card's word for it is not enough.
    pub(super) fn names_issuer(&self) -> bool {
        self.issuer.is_some() || self.token_url.is_some()
    }
}

pub(crate) fn read_scopes(table: &Table<'_>) -> Result<Vec<String>, SetupError> {
    let scopes: Vec<String> = table.get_or_default("scopes")?;
    if scopes.iter().any(|scope| scope.is_empty() || scope.contains(char::is_whitespace)) {
        return Err(table.error_at("scopes", r#"each scope is one word, as in ["read", "write"]"#));
    }
    Ok(scopes)
}
