//! The flags that get a token from an issuer.

use std::path::PathBuf;

use crate::base::{Secret, SetupError, read_text};
use crate::client::oauth::{IssuerAccess, Settings, Tokens};
use crate::net::Roots;

#[derive(clap::Args, Default, PartialEq)]
#[group(skip)]
pub(super) struct Flags {
    /// Get a token from this issuer: by client credentials with a secret, else by signing in
    #[arg(long, global = true, value_name = "URL")]
    oauth_issuer: Option<String>,

    /// The token endpoint, for an issuer without discovery
    #[arg(long, global = true, value_name = "URL")]
    oauth_token_url: Option<String>,

    /// The client's id at the issuer
    #[arg(long, global = true, value_name = "ID")]
    oauth_client_id: Option<String>,

    /// A file that holds the client's secret
    #[arg(long, global = true, value_name = "FILE")]
    oauth_secret_file: Option<PathBuf>,

    /// Ask for this scope (repeatable)
    #[arg(long, global = true, value_name = "SCOPE")]
    oauth_scope: Vec<String>,

    /// Ask for a token for this audience, as Auth0 needs
    #[arg(long, global = true, value_name = "NAME")]
    oauth_audience: Option<String>,

    /// Ask for a token for this resource (RFC 8707)
    #[arg(long, global = true, value_name = "URI")]
    oauth_resource: Option<String>,

    /// Believe the certificates of this CA, for the issuer
    #[arg(long, global = true, value_name = "FILE")]
    oauth_ca: Option<PathBuf>,
}

impl Flags {
    /// They replace a peer's `oauth` whole, so that its secret goes to no other issuer than its own.
    pub(super) fn tokens(&self, allow_http: bool) -> Result<Option<Tokens>, SetupError> {
        if *self == Self::default() {
            return Ok(None);
        }
        let is_placed = self.oauth_issuer.is_some() || self.oauth_token_url.is_some();
        let client_id = self.oauth_client_id.clone().filter(|_| is_placed).ok_or_else(|| {
            SetupError::new("pass --oauth-client-id, and --oauth-issuer or --oauth-token-url")
        })?;
        let read_secret = |path: &PathBuf| {
            let refuse = |fault| SetupError::new(format_args!("{} {fault}", path.display()));
            Secret::new(&read_text(path)?).map_err(refuse)
        };
        let roots = self.oauth_ca.as_deref().map(Roots::from_file).transpose()?;
        let settings = Settings {
            issuer: self.oauth_issuer.clone(),
            token_url: self.oauth_token_url.clone(),
            client_id,
            secret: self.oauth_secret_file.as_ref().map(read_secret).transpose()?,
            scopes: self.oauth_scope.clone(),
            audience: self.oauth_audience.clone(),
            resource: self.oauth_resource.clone(),
            is_personal: self.oauth_secret_file.is_none(),
            access: IssuerAccess { roots, allow_http },
            ..Settings::default()
        };
        settings.check().map(|()| Some(Tokens::new(settings)))
    }
}
