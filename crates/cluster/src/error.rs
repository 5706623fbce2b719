//! Why a call failed.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::MAX_RESPONSE_BYTES;
use crate::raw::Json;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub enum Error {
    /// The server answered, and refused.
    Api(Arc<ApiError>),
    UnknownKind {
        api_version: String,
        kind: String,
    },
    /// A namespaced object was addressed without a namespace.
    NamespaceRequired {
        api_version: String,
        kind: String,
    },
    /// The call cannot be sent as it was asked for.
    Invalid(String),
    /// No cluster is configured, or its configuration cannot be used.
    Config(String),
    Unreachable {
        server: String,
        cause: String,
    },
    Timeout(Duration),
    TooLarge,
    TooDeep,
    /// The answer is not what the API promises.
    Malformed(String),
    /// The resource that a run belongs to was deleted, replaced or deselected.
    Gone,
    /// This process is not the leader, so it may not write.
    Fenced,
    Cancelled,
}

/// An answer outside 2xx. The body may quote the request, a Secret's data included.
#[derive(Clone, Debug)]
pub struct ApiError {
    pub code: u16,
    /// The HTTP reason phrase, such as `Not Found`.
    pub reason: &'static str,
    pub body: String,
}

impl ApiError {
    /// The `message` of the Status in the body, or else the body itself.
    pub fn message(&self) -> String {
        let message = Json(&self.body).get("message").text();
        if message.is_empty() { self.body.trim().to_owned() } else { message.into_owned() }
    }
}

impl Error {
    pub(crate) fn api(code: u16, body: String) -> Self {
        let reason = http::StatusCode::from_u16(code).ok().and_then(|code| code.canonical_reason()).unwrap_or("");
        Self::Api(Arc::new(ApiError { code, reason, body }))
    }

    /// The HTTP status, if the server answered.
    pub fn code(&self) -> Option<u16> {
        self.as_api().map(|error| error.code)
    }

    pub fn as_api(&self) -> Option<&ApiError> {
        match self {
            Self::Api(error) => Some(error),
            _ => None,
        }
    }

    pub fn is_not_found(&self) -> bool {
        self.code() == Some(404) || matches!(self, Self::Gone)
    }

    pub fn is_conflict(&self) -> bool {
        self.code() == Some(409)
    }

    /// What to try, where there is something.
    pub fn hint(&self) -> Option<&'static str> {
        match self {
            Self::Config(_) => {
                Some("set KUBECONFIG to a kubeconfig file, or start a throwaway cluster with `rolecall dev`")
            }
            Self::Unreachable { .. } => {
                Some("check that the cluster is running, and that KUBECONFIG names the right one")
            }
            Self::TooLarge => Some("narrow the request with a namespace or a selector"),
            _ => None,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Api(error) => write!(out, "{} ({} {})", error.message(), error.code, error.reason),
            Self::UnknownKind { api_version, kind } => write!(out, "the cluster has no kind {kind} in {api_version}"),
            Self::NamespaceRequired { api_version, kind } => {
                write!(out, "Namespace is required for {api_version}.{kind}")
            }
            Self::Invalid(message) | Self::Config(message) => out.write_str(message),
            Self::Unreachable { server, cause } => write!(out, "cannot reach the API server at {server}: {cause}"),
            Self::Timeout(limit) => {
                write!(out, "the API server did not answer within {}", value::duration::format(*limit))
            }
            Self::TooLarge => write!(out, "the answer is larger than the limit of {} MiB", MAX_RESPONSE_BYTES >> 20),
            Self::TooDeep => write!(out, "the object is nested deeper than the limit of {} levels", value::MAX_DEPTH),
            Self::Malformed(cause) => write!(out, "cannot read the API server's answer: {cause}"),
            Self::Gone => out.write_str("the resource was deleted, replaced or deselected"),
            Self::Fenced => out.write_str("this replica is not the leader, so it may not write"),
            Self::Cancelled => out.write_str("the run was cancelled"),
        }
    }
}

impl std::error::Error for Error {}

impl From<value::json::Error> for Error {
    fn from(error: value::json::Error) -> Self {
        if error.is_too_deep() { Self::TooDeep } else { Self::Malformed(error.to_string()) }
    }
}

/// The innermost cause, which is the one that names what happened to a connection.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().map(ToString::to_string).unwrap_or_default()
}
