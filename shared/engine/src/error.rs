//! The engine's error type, and the classification of AWS error codes.

pub use addonkeeper_planner::cluster::failure::AwsErrorKind;
use addonkeeper_planner::{
    cluster::failure::{Failure, FailureCause},
    invariants::Violation,
};
use aws_smithy_runtime_api::client::{orchestrator::HttpResponse, result::SdkError};
use aws_smithy_types::error::metadata::ProvideErrorMetadata;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure. Skips, waits and blocks are outcomes, not errors.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error("{operation}: {message}")]
    Aws { operation: &'static str, kind: AwsErrorKind, message: String },
    /// A payload, a setting or an argument is wrong, and would be wrong again.
    #[error("{0}")]
    Input(String),
    /// A stored item or a reply cannot be understood.
    #[error("{0}")]
    Unreadable(String),
    /// An item changed between a read and the write that was conditional on it.
    #[error("an item's revision changed between reading and writing it")]
    RevisionConflict,
    /// A bug. The decision was not committed.
    #[error("invariant violated: {0}")]
    InvariantViolated(Violation),
}

pub(crate) fn classify_error_code(code: Option<&str>, status: Option<u16>) -> AwsErrorKind {
    let code = code.unwrap_or_default();
    let is = |words: &[&str]| words.iter().any(|word| code.contains(word));
    match status {
        // EKS does not model its throttling error on most calls, so match the code.
        _ if is(&[
            "Throttl",
            "TooManyRequests",
            "RequestLimitExceeded",
            "ProvisionedThroughputExceeded",
        ]) =>
        {
            AwsErrorKind::Throttled
        }
        Some(429) => AwsErrorKind::Throttled,
        _ if is(&["AccessDenied", "UnauthorizedOperation"]) => AwsErrorKind::Denied,
        Some(401 | 403) => AwsErrorKind::Denied,
        // Only this code means that the resource does not exist. A bare 404 could be a proxy's.
        _ if code == "ResourceNotFoundException" => AwsErrorKind::NotFound,
        _ if code == "ResourceInUseException" => AwsErrorKind::InUse,
        Some(400) if !is(&["InvalidState"]) => AwsErrorKind::Invalid,
        _ => AwsErrorKind::Uncertain,
    }
}

impl Error {
    pub fn get_aws_kind(&self) -> Option<AwsErrorKind> {
        match self {
            Self::Aws { kind, .. } => Some(*kind),
            _ => None,
        }
    }

    /// A stable error type for logs and alarms.
    pub fn name(&self) -> String {
        match self {
            Self::Aws { operation, kind, .. } => format!("{operation}{kind:?}"),
            Self::Input(_) => "BadInput".into(),
            Self::Unreadable(_) => "UnreadableData".into(),
            Self::RevisionConflict => "Contended".into(),
            Self::InvariantViolated(_) => "InvariantViolated".into(),
        }
    }

    pub(crate) fn to_failure(&self) -> Failure {
        let cause = match self {
            Self::Aws { kind, .. } => FailureCause::Aws(*kind),
            Self::Input(_) | Self::Unreadable(_) => FailureCause::Permanent,
            Self::RevisionConflict => FailureCause::RevisionConflict,
            Self::InvariantViolated(_) => FailureCause::Bug,
        };
        Failure { cause, name: self.name(), message: self.to_string() }
    }

    /// For `map_err` on an SDK call.
    pub fn aws<E>(operation: &'static str) -> impl Fn(SdkError<E, HttpResponse>) -> Self
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
    {
        move |error| {
            let kind = classify_error_code(
                error.code(),
                error.raw_response().map(|response| response.status().as_u16()),
            );
            let message = match (error.code(), error.message()) {
                (Some(code), Some(message)) => format!("{message} ({code})"),
                (Some(code), None) => code.into(),
                (None, _) => format_root_cause(&error),
            };
            Self::Aws { operation, kind, message }
        }
    }

    pub(crate) fn from_build_error(error: aws_smithy_types::error::operation::BuildError) -> Self {
        Self::Input(error.to_string())
    }

    pub(crate) fn missing(operation: &str, field: &str) -> Self {
        Self::Unreadable(format!("{operation}: the reply has no usable {field}"))
    }
}

impl From<addonkeeper_core::ParseError> for Error {
    fn from(error: addonkeeper_core::ParseError) -> Self {
        Self::Input(error.to_string())
    }
}

/// The innermost error's text, which is the one that says what happened.
pub(crate) fn format_root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

/// Maps `NotFound`, and no other error, to `None`.
pub(crate) fn ignore_not_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.get_aws_kind() == Some(AwsErrorKind::NotFound) => Ok(None),
        other => other.map(Some),
    }
}

/// Returns a denial as the inner error, for optional reads.
pub(crate) fn ignore_denied<T>(result: Result<T>) -> Result<Result<T, String>> {
    match result {
        Err(error) if error.get_aws_kind() == Some(AwsErrorKind::Denied) => {
            Ok(Err(error.to_string()))
        }
        other => other.map(Ok),
    }
}

/// A batch call answers 200 even when an entry fails.
pub(crate) fn build_entry_error(operation: &'static str, code: &str) -> Error {
    Error::Aws {
        operation,
        kind: classify_error_code(Some(code), None),
        message: format!("a batch entry failed ({code})"),
    }
}
