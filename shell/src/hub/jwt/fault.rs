//! Why a token is refused.

use a2a_mote_core::model::{Error, ErrorKind};

/// In the order of the checks. Of several callers' faults, the latest tells the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fault {
    Algorithm,
    Issuer,
    UnknownKey,
    Signature,
    NoKeys,
    Fetching,
    ClockUnset,
    BadTimes,
    /// Each by so many seconds.
    Early(u64),
    Expired(u64),
    ClockAdrift(u64),
    Audience,
    Bound,
    NoSubject,
    Scope,
    Claim,
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let kind = match fault {
            Fault::NoKeys | Fault::Fetching | Fault::ClockUnset => ErrorKind::Busy,
            Fault::Scope | Fault::Claim => ErrorKind::Forbidden,
            _ => ErrorKind::Unauthenticated,
        };
        let seconds = match fault {
            Fault::Early(seconds) | Fault::Expired(seconds) | Fault::ClockAdrift(seconds) => {
                seconds
            }
            _ => 0,
        };
        Self::new(kind, fault.message()).with_number(seconds.try_into().unwrap_or(usize::MAX))
    }
}

impl Fault {
    fn message(self) -> &'static str {
        match self {
            Self::Algorithm => {
                "the token's algorithm must be RS256 to RS512, PS256 to PS512, ES256 or EdDSA, with no `crit`"
            }
            Self::Issuer => {
                "the token's issuer is not one of this node's; `iss` must be jwt.issuer exactly, even to a final slash"
            }
            Self::UnknownKey => "the token's key is not among its issuer's; get a new token",
            Self::Signature => "the token's signature is wrong",
            Self::NoKeys => {
                "this node cannot get the issuer's keys, and its log says why; try again shortly"
            }
            Self::Fetching => {
                "no known key verifies the token, so the issuer is being asked; try again shortly"
            }
            Self::ClockUnset => {
                "this node's clock is not set, so it can check no token; set it, or wait for NTP"
            }
            Self::BadTimes => "the token needs an expiry (`exp`), and its times must be numbers",
            Self::Early(_) => {
                "the token is not valid for another {} s; if it is meant for now, this node's clock or the issuer's is wrong"
            }
            Self::Expired(_) => "the token expired {} s ago by this node's clock; get a new one",
            Self::ClockAdrift(_) => {
                "the token is out of its dates, but this node's clock is {} s from the issuer's; set the clock"
            }
            Self::Audience => {
                "the token is for another audience; ask the issuer for one that has this node's jwt.audience"
            }
            Self::Bound => {
                "the token is bound to a key (`cnf`); this node takes only bearer tokens"
            }
            Self::NoSubject => {
                "the token names no subject; it needs `sub`, or the claim that jwt.subject_claim names"
            }
            Self::Scope => "the token lacks a scope; ask the issuer for those that the card lists",
            Self::Claim => "the token lacks a claim that this node's jwt.claims asks for",
        }
    }
}
