//! Protocol versions, and how a request's is settled.

use core::fmt;
use core::str::FromStr;

use crate::model::{Error, ErrorKind};

/// A version of A2A.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Version {
    /// 0.3
    V0_3,
    /// 1.0
    V1_0,
}

impl Version {
    const NEWEST_FIRST: [Self; 2] = [Self::V1_0, Self::V0_3];

    /// As `A2A-Version` spells it.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::V0_3 => "0.3",
            Self::V1_0 => "1.0",
        }
    }

    pub(super) const fn extensions_header(self) -> &'static str {
        match self {
            Self::V0_3 => "x-a2a-extensions",
            Self::V1_0 => "a2a-extensions",
        }
    }

    /// The version whose webhooks get the whole task, or else the one whose webhooks get events.
    pub(crate) const fn of_webhook(whole_task: bool) -> Self {
        if whole_task { Self::V0_3 } else { Self::V1_0 }
    }

    const fn bit(self) -> u8 {
        1 << self as u8
    }
}

impl FromStr for Version {
    type Err = Error;

    /// Ignores a patch number.
    fn from_str(text: &str) -> Result<Self, Error> {
        let is_patch = |rest: &str| {
            let digits = rest.strip_prefix('.').unwrap_or_default();
            rest.is_empty() || (!digits.is_empty() && digits.bytes().all(|b| b.is_ascii_digit()))
        };
        Self::NEWEST_FIRST
            .into_iter()
            .find(|version| text.strip_prefix(version.as_str()).is_some_and(is_patch))
            .ok_or(Versions::ALL.unsupported())
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// The versions that a node serves, and the one it assumes when a request names none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Versions {
    served: u8,
    default: Version,
}

impl Versions {
    /// Every version, with the oldest as the default.
    pub const ALL: Self = Self::only(Version::V0_3).and(Version::V1_0);

    /// One version, which is the default.
    pub const fn only(version: Version) -> Self {
        Self { served: version.bit(), default: version }
    }

    /// Serves `version` too, and keeps the default.
    pub const fn and(self, version: Version) -> Self {
        Self { served: self.served | version.bit(), ..self }
    }

    /// The version of a request that names none.
    pub const fn default_version(self) -> Version {
        self.default
    }

    /// Whether `version` is served.
    pub const fn contains(self, version: Version) -> bool {
        self.served & version.bit() != 0
    }

    /// The versions served, newest first.
    pub fn iter(self) -> impl Iterator<Item = Version> + Clone {
        Version::NEWEST_FIRST.into_iter().filter(move |&version| self.contains(version))
    }

    /// The version that a request names, served or not.
    pub(super) fn named(self, asked: Option<&[u8]>) -> Option<Version> {
        match asked.map(<[u8]>::trim_ascii) {
            None => Some(self.default),
            Some(b"") => Some(Version::V0_3),
            Some(asked) => core::str::from_utf8(asked).ok()?.parse().ok(),
        }
    }

    pub(super) const fn unsupported(self) -> Error {
        let message = match (self.contains(Version::V1_0), self.contains(Version::V0_3)) {
            (true, true) => "unsupported A2A version; supported versions: 1.0, 0.3",
            (true, false) => "unsupported A2A version; supported versions: 1.0",
            (false, _) => "unsupported A2A version; supported versions: 0.3",
        };
        Error::new(ErrorKind::VersionNotSupported, message)
    }

    /// The error for a method or path of version `needed`, in a request of the other version.
    pub(super) const fn mismatch(self, needed: Version) -> Error {
        let message = match needed {
            _ if !self.contains(needed) => return self.unsupported(),
            Version::V1_0 => {
                "this is an A2A 1.0 operation: send the header A2A-Version: 1.0; supported versions: 1.0, 0.3"
            }
            Version::V0_3 => {
                "this is an A2A 0.3 operation: send the header A2A-Version: 0.3; supported versions: 1.0, 0.3"
            }
        };
        Error::new(ErrorKind::VersionNotSupported, message)
    }
}
