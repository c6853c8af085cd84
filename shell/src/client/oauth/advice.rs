//! What to add to the config. A card's word on its issuer is shown to the operator, and never acted on.

use a2a_mote_core::json::Value;

use crate::client::{CallError, Card, Cause};
use crate::format::oauth::text;

const MAX_URL: usize = 256;

/// The key that the card would have in `oauth`, if it asks for OAuth at all.
pub(super) fn named_by(card: &Card) -> Option<String> {
    let schemes = Value::parse(card.json()).ok()?.get("securitySchemes")?;
    let key =
        |key, url: &str| format!("{key} = {:?}", String::from_iter(url.chars().take(MAX_URL)));
    schemes.members().find_map(|(_, scheme)| {
        // 1.0 wraps what 0.3 has in the open.
        let wrappers = ["openIdConnectSecurityScheme", "oauth2SecurityScheme"];
        let scheme = wrappers.into_iter().find_map(|name| scheme.get(name)).unwrap_or(scheme);
        if let Some(url) = text(scheme, "openIdConnectUrl") {
            return Some(key("issuer", url.split("/.well-known/").next()?));
        }
        let url = scheme.get("flows")?.members().find_map(|(_, flow)| text(flow, "tokenUrl"));
        Some(url.map_or_else(|| key("issuer", "URL"), |url| key("token_url", &url)))
    })
}

/// For a peer that has no `oauth`.
pub(super) fn add_oauth(named: &str) -> String {
    format!(
        "its card asks for OAuth; if you trust the issuer that it names, give the peer \
         oauth = {{ {named}, client_id = \"ID\", secret_file = \"FILE\" }}, or pass --oauth-issuer \
         and --oauth-client-id, or --bearer"
    )
}

pub(super) fn no_issuer(named: Option<&str>) -> CallError {
    let why = "the peer's oauth has no `issuer` or `token_url`, and a secret never goes where only a card says";
    CallError::new(Cause::CredentialsMissing, why).with_hint(match named {
        Some(named) => format!("if you trust what its card names, add {named}"),
        None => "add one of them".to_owned(),
    })
}

pub(super) fn nobody_to_sign_in() -> CallError {
    CallError::new(Cause::CredentialsMissing, "the peer needs a person to sign in, and no sign-in still holds")
        .with_hint("as this user, run `mote task list -a` with the peer's name, or give its oauth a `secret_file`")
}
