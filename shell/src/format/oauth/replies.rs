//! What a token endpoint (RFC 6749) and a device authorization endpoint (RFC 8628) answer.

use std::time::Duration;

use a2a_mote_core::json::Value;

use super::text;

/// So that no sum with a time can overflow.
const LONGEST: Duration = Duration::from_hours(24 * 365);

pub(crate) struct Grant {
    pub(crate) access_token: String,
    pub(crate) refresh_token: Option<String>,
    pub(crate) lifetime: Option<Duration>,
}

impl Grant {
    /// None unless it is a bearer token.
    pub(crate) fn read(json: Value<'_>) -> Option<Self> {
        text(json, "token_type").is_none_or(|it| it.eq_ignore_ascii_case("bearer")).then_some(())?;
        Some(Self {
            access_token: text(json, "access_token")?,
            refresh_token: text(json, "refresh_token"),
            lifetime: seconds(json, "expires_in"),
        })
    }
}

pub(crate) struct DeviceCode {
    pub(crate) device_code: String,
    pub(crate) user_code: String,
    /// The page at which a person signs in. It may have the code in it already.
    pub(crate) page: String,
    pub(crate) lifetime: Option<Duration>,
    pub(crate) interval: Option<Duration>,
}

impl DeviceCode {
    pub(crate) fn read(json: Value<'_>) -> Option<Self> {
        // The last is Google's name for it.
        let pages = ["verification_uri_complete", "verification_uri", "verification_url"];
        Some(Self {
            device_code: text(json, "device_code")?,
            user_code: text(json, "user_code")?,
            page: pages.into_iter().find_map(|name| text(json, name))?,
            lifetime: seconds(json, "expires_in"),
            interval: seconds(json, "interval"),
        })
    }
}

pub(crate) struct OAuthError {
    pub(crate) code: String,
    pub(crate) description: Option<String>,
}

impl OAuthError {
    pub(crate) fn read(json: Value<'_>) -> Option<Self> {
        Some(Self { code: text(json, "error")?, description: text(json, "error_description") })
    }
}

/// Some issuers write the number as a string.
fn seconds(json: Value<'_>, name: &str) -> Option<Duration> {
    let seconds = json.get(name)?.as_i64().or_else(|| text(json, name)?.parse().ok())?;
    Some(Duration::from_secs(seconds.try_into().ok()?).min(LONGEST))
}
