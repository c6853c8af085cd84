//! The ways to a token: client credentials, the device flow (RFC 8628), and a refresh token.

use std::io::Write;
use std::time::Duration;

use a2a_mote_core::json::Value;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::time::{Instant, sleep};

use super::{Endpoint, Settings, advice};
use crate::base::{HIDDEN, Printable, Stderr};
use crate::client::error::MAX_QUOTED;
use crate::client::{CallError, Cause};
use crate::format::oauth::{DeviceCode, Grant, OAuthError};
use crate::net::{Connector, Outgoing};

const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";
const NO_SECRET: &str = "with no secret mote asks for the device flow, so check the client's id and scopes; for client credentials, set `secret_file` or pass --oauth-secret-file";
/// The pause between polls unless the issuer names one, and what each `slow_down` adds.
const POLL_STEP: Duration = Duration::from_secs(5);
const SHORTEST_POLL: Duration = Duration::from_secs(1);
/// How long a person has to sign in, unless the issuer gives less.
const SIGN_IN_LIMIT: Duration = Duration::from_mins(30);
/// How many polls in a row may fail to reach the issuer.
const MAX_LOST_POLLS: u32 = 3;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

type Fields<'a> = [(&'a str, &'a str)];

/// An issuer whose endpoints are known.
pub(super) struct Grants<'a> {
    settings: &'a Settings,
    connector: &'a Connector,
    token: Endpoint,
    device: Result<Endpoint, CallError>,
    is_secret_in_body: bool,
}

impl<'a> Grants<'a> {
    pub(super) async fn find(
        settings: &'a Settings,
        connector: &'a Connector,
    ) -> Result<Self, CallError> {
        let Settings { issuer, token_url, device_url, is_personal, access, .. } = settings;
        let is_complete = token_url.is_some() && (device_url.is_some() || !is_personal);
        let metadata = match issuer.as_ref().filter(|_| !is_complete) {
            Some(issuer) => Some(access.discover(connector, issuer).await?),
            None => None,
        };
        let endpoint = |typed: &Option<String>, name| match (typed, &metadata) {
            (Some(url), _) => Some(access.typed(url)),
            (None, metadata) => Some(metadata.as_ref()?.endpoint(name)),
        };
        let no_device =
            || CallError::new(Cause::Usage, "the device flow needs an `issuer` or a `device_url`");
        Ok(Self {
            settings,
            connector,
            token: endpoint(token_url, "token_endpoint")
                .ok_or_else(|| advice::no_issuer(None))??,
            device: endpoint(device_url, "device_authorization_endpoint")
                .unwrap_or_else(|| Err(no_device())),
            is_secret_in_body: (settings.is_secret_in_body)
                .unwrap_or_else(|| metadata.is_some_and(|it| it.wants_secret_in_body())),
        })
    }

    pub(super) async fn by_client_credentials(&self) -> Result<Grant, CallError> {
        let fields = [("grant_type", "client_credentials"), ("scope", &self.scope())];
        self.post(&self.token, &fields, Grant::read).await?.map_err(|error| refusal(&error))
    }

    /// None if the issuer no longer takes it.
    pub(super) async fn by_refresh_token(&self, token: &str) -> Result<Option<Grant>, CallError> {
        let fields = [("grant_type", "refresh_token"), ("refresh_token", token)];
        let granted = self.post(&self.token, &fields, Grant::read).await?;
        Ok(granted.inspect_err(|error| log::debug!("{}", refusal(error))).ok())
    }

    /// Tells the person where to sign in, and waits until they have.
    pub(super) async fn by_device(&self) -> Result<Grant, CallError> {
        let endpoint = self.device.as_ref().map_err(|why| CallError::new(why.cause, why))?;
        let code = self.post(endpoint, &[("scope", &self.scope())], DeviceCode::read).await?;
        let code = code.map_err(|error| match self.settings.secret {
            Some(_) => refusal(&error),
            None => refusal(&error).with_hint(NO_SECRET),
        })?;
        let (page, user_code) = (Printable(&code.page), Printable(&code.user_code));
        let line = format!("To sign in, open {page} and enter or confirm the code {user_code}\n");
        Stderr.write_all(line.as_bytes())?;

        let deadline = Instant::now() + code.lifetime.unwrap_or(SIGN_IN_LIMIT).min(SIGN_IN_LIMIT);
        let (mut pause, mut lost) = (code.interval.unwrap_or(POLL_STEP).max(SHORTEST_POLL), 0);
        let fields = [("grant_type", DEVICE_GRANT), ("device_code", &code.device_code)];
        while Instant::now() + pause < deadline {
            sleep(pause).await;
            let answer = self.post(&self.token, &fields, Grant::read).await;
            lost = if answer.is_err() { lost + 1 } else { 0 };
            match answer {
                Ok(Ok(grant)) => return Ok(grant),
                Ok(Err(error)) => match &*error.code {
                    "authorization_pending" => {}
                    "slow_down" => pause += POLL_STEP,
                    "expired_token" => break,
                    _ => return Err(refusal(&error)),
                },
                Err(error) if error.is_unreachable() && lost <= MAX_LOST_POLLS => pause *= 2,
                Err(error) => return Err(error),
            }
        }
        Err(CallError::new(Cause::CredentialsMissing, "nobody signed in before the code expired")
            .with_hint("run the command again for a new one"))
    }

    fn scope(&self) -> String {
        self.settings.scopes.join(" ")
    }

    /// The inner error is the issuer's refusal.
    async fn post<T>(
        &self,
        endpoint: &Endpoint,
        fields: &Fields<'_>,
        read: fn(Value<'_>) -> Option<T>,
    ) -> Result<Result<T, OAuthError>, CallError> {
        let reply =
            self.settings.access.request(self.connector, endpoint, self.form(fields)).await?;
        let (json, status) = (Value::parse(&reply.body).ok(), reply.status);
        // Some issuers refuse under status 200. One that is failing has refused nothing.
        let is_failing = status == 429 || status >= 500;
        match (json.and_then(read).filter(|_| status == 200), json.and_then(OAuthError::read)) {
            (Some(answer), _) => Ok(Ok(answer)),
            (None, Some(error)) if !is_failing || error.code == "slow_down" => {
                Ok(Err(self.without_secrets(error, fields)))
            }
            _ => {
                let cause =
                    if is_failing { Cause::Unreachable } else { Cause::CredentialsRejected };
                let origin = &endpoint.url.origin;
                let why =
                    format_args!("the issuer at {origin} gave no bearer token: HTTP {status}");
                Err(CallError::new(cause, why))
            }
        }
    }

    fn form(&self, fields: &Fields<'_>) -> Outgoing {
        let Settings { client_id, secret, audience, resource, .. } = self.settings;
        let (mut headers, mut fields) = (HeaderMap::new(), fields.to_vec());
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
        match secret.as_ref().map(|secret| secret.expose()) {
            Some(secret) if !self.is_secret_in_body => {
                let basic = format!("Basic {}", self.basic(secret)).try_into();
                headers.extend(basic.ok().map(|value| (AUTHORIZATION, value)));
            }
            // Some issuers refuse a client that is named in both places.
            secret => fields.extend([
                ("client_id", &**client_id),
                ("client_secret", secret.unwrap_or_default()),
            ]),
        }
        fields.extend([
            ("audience", audience.as_deref().unwrap_or_default()),
            ("resource", resource.as_deref().unwrap_or_default()),
        ]);
        let given = fields.into_iter().filter(|(_, value)| !value.is_empty());
        let pairs = given.map(|(name, value)| format!("{name}={}", escaped(value)));
        Outgoing::post(headers, Vec::from_iter(pairs).join("&").into())
    }

    fn basic(&self, secret: &str) -> String {
        STANDARD.encode(format!("{}:{}", escaped(&self.settings.client_id), escaped(secret)))
    }

    /// A careless issuer may repeat what it was sent.
    fn without_secrets(&self, error: OAuthError, fields: &Fields<'_>) -> OAuthError {
        let sent =
            fields.iter().filter(|(name, _)| matches!(*name, "refresh_token" | "device_code"));
        let own = self.settings.secret.as_ref().map(|secret| secret.expose());
        let spellings = |secret: &str| [self.basic(secret), escaped(secret), secret.to_owned()];
        let secrets = Vec::from_iter(sent.map(|field| field.1).chain(own).flat_map(spellings));
        let hide = |text: String| secrets.iter().fold(text, |text, it| text.replace(it, HIDDEN));
        // A short secret may be part of a code that is acted on, and those are plain words.
        let is_word = error.code.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        let code = if is_word { error.code } else { hide(error.code) };
        OAuthError { code, description: error.description.map(hide) }
    }
}

fn escaped(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

fn refusal(OAuthError { code, description }: &OAuthError) -> CallError {
    let said = description.as_ref().map_or_else(|| code.clone(), |more| format!("{code}: {more}"));
    let said = String::from_iter(said.chars().take(MAX_QUOTED));
    let error =
        CallError::new(Cause::CredentialsRejected, format_args!("the issuer refused: {said}"));
    match &**code {
        "invalid_client" => error.with_hint("check the client's id and secret, and `secret_in`"),
        "invalid_scope" | "invalid_target" => {
            error.with_hint("check `scopes`, `audience` and `resource`")
        }
        _ => error,
    }
}
