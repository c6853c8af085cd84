//! Reporting a failure: a2a-cli's error codes, envelope and exit statuses.

use std::io::Write;
use std::process::ExitCode;

use a2a_mote_core::json::Text;
use a2a_mote_core::model::ErrorKind;

use crate::client::{CallError, Cause};

fn code_and_status(cause: Cause) -> (&'static str, u8) {
    match cause {
        Cause::Remote(kind) => (name(kind), 1),
        Cause::Usage => ("A2ACLI_ERR_USAGE", 2),
        Cause::CardNotFound => ("A2ACLI_ERR_CARD_NOT_FOUND", 3),
        Cause::CardInvalid => ("A2ACLI_ERR_CARD_INVALID", 1),
        Cause::Forbidden | Cause::Unreachable | Cause::Broken => ("A2ACLI_ERR_UNREACHABLE", 3),
        Cause::CredentialsMissing => ("A2ACLI_ERR_CREDENTIALS_MISSING", 4),
        Cause::CredentialsRejected => ("A2ACLI_ERR_AUTH_FAILED", 4),
        Cause::Timeout => ("A2ACLI_ERR_TIMEOUT", 5),
        Cause::Http | Cause::TooLarge | Cause::Local => ("A2ACLI_ERR_INTERNAL", 1),
    }
}

fn name(kind: ErrorKind) -> &'static str {
    match kind {
        ErrorKind::Parse => "JSONParseError",
        ErrorKind::InvalidRequest => "InvalidRequestError",
        ErrorKind::MethodNotFound => "MethodNotFoundError",
        ErrorKind::InvalidParams => "InvalidParamsError",
        ErrorKind::TaskNotFound => "TaskNotFoundError",
        ErrorKind::TaskNotCancelable => "TaskNotCancelableError",
        ErrorKind::PushNotSupported => "PushNotificationNotSupportedError",
        ErrorKind::UnsupportedOperation => "UnsupportedOperationError",
        ErrorKind::ContentTypeNotSupported => "ContentTypeNotSupportedError",
        ErrorKind::InvalidAgentResponse => "InvalidAgentResponseError",
        ErrorKind::ExtendedCardNotConfigured => "ExtendedAgentCardNotConfiguredError",
        ErrorKind::ExtensionRequired => "ExtensionSupportRequiredError",
        ErrorKind::VersionNotSupported => "VersionNotSupportedError",
        _ => "InternalError",
    }
}

// If stdout or stderr is gone, the exit status is all that can be said.
pub(super) fn report(error: &CallError, json: bool) -> ExitCode {
    let (code, status) = code_and_status(error.cause);
    let _ = match error.cause {
        Cause::Remote(_) => {
            writeln!(std::io::stderr(), "error: {code}: {error}; --debug shows the exchange")
        }
        _ => writeln!(std::io::stderr(), "error: {error}"),
    };
    if json {
        envelope(error);
    }
    ExitCode::from(status)
}

fn envelope(error: &CallError) {
    let (code, message) = (code_and_status(error.cause).0, Text::new(error.message()).quoted());
    let hint = error
        .hint
        .as_deref()
        .map_or("null".to_owned(), |hint| Text::new(hint).quoted().to_string());
    let number = error
        .code
        .or(error.status().map(i64::from))
        .map_or("null".to_owned(), |number| number.to_string());
    let _ = writeln!(
        std::io::stdout(),
        r#"{{"error":{{"code":"{code}","message":{message},"hint":{hint},"a2aCode":{number}}}}}"#
    );
}

/// Flags that could not be read, or a request for help.
pub(super) fn usage(error: &clap::Error) -> ExitCode {
    let _ = error.print();
    if !error.use_stderr() {
        return ExitCode::SUCCESS;
    }
    let words: Vec<_> = std::env::args_os().collect();
    let asks_json = words
        .windows(2)
        .any(|pair| (pair[0] == "-o" || pair[0] == "--output") && pair[1] == "json")
        || words.iter().any(|word| word == "--output=json" || word == "-ojson");
    if asks_json {
        envelope(&CallError::new(
            Cause::Usage,
            error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: "),
        ));
    }
    ExitCode::from(code_and_status(Cause::Usage).1)
}
