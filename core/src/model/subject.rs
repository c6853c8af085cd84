//! One of the people or programs that share a caller.

use core::fmt;

const LEN: usize = if crate::OAUTH { 16 } else { 0 };

/// A digest of who a token was issued to. Subjects have their caller's share together, and each sees
/// only its own tasks. Without the feature `oauth` it takes no room, and there is only [`NONE`](Self::NONE).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct Subject(pub(crate) [u8; LEN]);

impl Subject {
    /// The caller itself, which is apart from all of its subjects.
    pub const NONE: Self = Self([0; LEN]);

    /// From the start of a digest. None if that is too short.
    pub fn from_digest(digest: &[u8]) -> Option<Self> {
        digest.first_chunk().copied().map(Self).filter(|subject| !subject.is_none())
    }

    /// Whether it is the caller itself.
    pub fn is_none(self) -> bool {
        self == Self::NONE
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}
