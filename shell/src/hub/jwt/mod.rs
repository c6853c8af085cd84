//! Callers who are known by an issuer's signed tokens.
//!
//! | File | Job |
//! |---|---|
//! | `rules`, `fault` | A caller's `jwt`, and why a token does not meet it |
//! | `issuers` | All of a node's: whose a token is, and what cards say of them |
//! | `source`, `key_ring` | Where keys come from, and keeping them fresh |
//! | `part` | Their memory, and their run loop |

mod fault;
mod issuers;
mod key_ring;
mod part;
mod rules;
mod source;

pub(crate) use issuers::Issuers;
pub(crate) use part::PLUG;
pub(crate) use rules::Rules;
