//! Getting tokens from an issuer, whatever binding then carries them.
//!
//! | File | Job |
//! |---|---|
//! | `issuer` | Requests to an issuer, and its discovery document |
//! | `settings` | A peer's `oauth` |
//! | `grants` | Client credentials, the device flow and refresh tokens |
//! | `tokens`, `cache` | The token in use and when to renew it, and a person's between commands |
//! | `transport`, `advice` | A token with each call, or else what to add to the config |

mod advice;
mod cache;
mod grants;
mod issuer;
mod settings;
mod tokens;
mod transport;

pub(crate) use issuer::{Endpoint, IssuerAccess, MAX_DOCUMENT, discovery_url};
pub(crate) use settings::{Settings, read_scopes};
pub(crate) use tokens::Tokens;
pub(super) use transport::with_tokens;
