//! The API key, and the header that carries it.

use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, HeaderName, HeaderValue};

use crate::base::{Secret, SetupError, Table, Url};
use crate::net::Credentials;

const AZURE_HEADER: &str = "api-key";
const AZURE_HOSTS: [&str; 4] =
    [".openai.azure.", ".cognitiveservices.azure.", ".services.ai.azure.", ".azure-api."];
const AZURE_VERSION: &str = "api-version";
/// A shorter value in the URL's query is no secret, and hiding it would spoil a reason.
const SHORTEST_SECRET: usize = 8;

pub(super) struct Access {
    key: Option<Secret>,
    header: HeaderName,
    /// Whether only the URL's look chose a header other than `Authorization`.
    pub(super) is_guessed: bool,
    in_query: Vec<Secret>,
    allow_http: bool,
}

impl Access {
    pub(super) fn read(table: &Table<'_>, url: &Url) -> Result<Self, SetupError> {
        let (key, target) = (table.secret("key")?, url.target());
        let query = target.split_once('?').unwrap_or_default().1;
        let mut parameters = query.split('&').filter_map(|it| it.split_once('='));
        let in_query = parameters
            .clone()
            .filter(|(name, value)| *name != AZURE_VERSION && value.len() >= SHORTEST_SECRET)
            .filter_map(|(_, value)| Secret::new(value).ok())
            .collect();
        let is_azure = AZURE_HOSTS.iter().any(|it| url.origin.host.contains(it))
            || url.path().contains("/openai/deployments/")
            || parameters.any(|(name, _)| name == AZURE_VERSION);
        // A token of Entra ID is a JWT, and Azure takes that as a bearer.
        let is_azure_key =
            is_azure && key.as_ref().is_some_and(|it| !it.expose().starts_with("eyJ"));
        let named = table.get::<String>("key_header")?;
        let header = match &named {
            Some(name) => name.parse().map_err(|_| {
                table.error("chat.key_header must be the name of a header, such as \"api-key\"")
            })?,
            None if is_azure_key => HeaderName::from_static(AZURE_HEADER),
            None => AUTHORIZATION,
        };
        let (is_guessed, allow_http) =
            (is_azure_key && named.is_none(), table.get_or_default("allow_http")?);
        Ok(Self { key, header, is_guessed, in_query, allow_http })
    }

    pub(super) fn credentials(&self, url: &Url, as_bearer: bool) -> Credentials {
        let name = if as_bearer { AUTHORIZATION } else { self.header.clone() };
        let scheme = if name == AUTHORIZATION { "Bearer " } else { "" };
        let value = self.key.as_ref().map(|key| format!("{scheme}{}", key.expose()));
        let value = value.and_then(|value| HeaderValue::try_from(value).ok());
        Credentials {
            bearer: None,
            origin: url.origin.clone(),
            headers: HeaderMap::from_iter(value.map(|value| (name, value))),
            query: None,
            allow_http: self.allow_http,
        }
    }

    pub(super) fn hide_in(&self, said: String) -> String {
        self.key.iter().chain(&self.in_query).fold(said, |said, secret| secret.hide_in(said))
    }
}
