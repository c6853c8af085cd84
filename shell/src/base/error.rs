//! The errors that are only ever shown. One that code acts on has a type of its own.

use std::fmt;

/// How a turn ended. The caller is shown an error's text, as the reason that the task failed.
pub type Outcome = Result<(), Box<dyn std::error::Error + Send + Sync>>;

pub(crate) type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Why a node cannot start. The message names the setting, and never holds a secret.
pub struct SetupError(String);

impl SetupError {
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self(message.to_string())
    }

    pub(crate) fn no_randomness(error: getrandom::Error) -> Self {
        Self(format!("the system gave no randomness: {error}"))
    }

    pub(crate) fn lacks_feature(feature: &str) -> Self {
        Self(format!("this build of mote lacks the `{feature}` feature"))
    }
}

impl fmt::Display for SetupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

// An error that `main` returns is shown with `Debug`.
impl fmt::Debug for SetupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for SetupError {}
