//! Sorts the API server's errors into those that a step retries and those that end it.

use anyhow::anyhow;
use keelyard_engine::Failure;
use keelyard_redact::{RedactionLevel, redact};
use kube::core::Status;

use crate::objects::Category;

/// Classifies `error` as transient or fatal, and redacts secrets from the API server's message.
pub fn failure(error: kube::Error) -> Failure {
    match error {
        kube::Error::Api(status) if is_transient(&status) => {
            Failure::Transient(anyhow!(redact(&status.message, RedactionLevel::ExternalOutput)))
        }
        kube::Error::Api(status) => {
            Failure::Fatal(anyhow!(redact(&status.message, RedactionLevel::ExternalOutput)))
        }
        kube::Error::HyperError(_) | kube::Error::Service(_) => {
            keelyard_target::outage(&error).into()
        }
        _ => Failure::Fatal(error.into()),
    }
}

/// Treats 404 as success, for calls that have nothing to do if the object no longer exists.
pub fn if_found<T>(outcome: kube::Result<T>) -> Result<(), Failure> {
    match outcome {
        Err(kube::Error::Api(status)) if status.is_not_found() => Ok(()),
        outcome => outcome.map(drop).map_err(failure),
    }
}

/// Whether the API server has judged the request itself, so that an immediate retry would get the
/// same answer.
pub(crate) fn is_final_answer(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Api(status) if !matches!(status.code, 401 | 429))
}

/// Why a plan lacks a dry run, which needs the same permission as the write itself.
pub(crate) const DRY_RUN_DENIED: &str =
    "these credentials may not ask the API server for a dry run";

/// Whether RBAC has refused the request, and not a quota or an admission policy.
pub(crate) fn is_denied(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == 403 && is_denial(&status.message))
}

/// Whether `message` has the words with which the API server's authorization refuses a request.
pub(crate) fn is_denial(message: &str) -> bool {
    message.contains("is forbidden: User ") && message.contains(" cannot ")
}

/// Why the object failed validation. `None` if `error` has any other cause.
pub(crate) fn rejection(error: &kube::Error, category: Category) -> Option<String> {
    let kube::Error::Api(status) = error else { return None };
    if !is_validation_error(status) {
        return None;
    }
    let is_secret = category == Category::Secret;
    let causes = status.details.iter().flat_map(|details| &details.causes);
    let causes: Vec<_> = causes
        .filter(|cause| !cause.field.is_empty())
        .map(|cause| {
            // The API server quotes the invalid value in the middle of its message, and the value
            // may be secret or pages long.
            let last_clause = cause.message.rsplit(": ").next().unwrap_or_default();
            let is_quotable = !is_secret && cause.message.len() < 300;
            let why = match last_clause {
                _ if is_quotable => &cause.message,
                // This reason quotes no value, but a diff of the whole field may follow its first line.
                _ if !is_secret && cause.reason == "FieldValueForbidden" => {
                    cause.message.lines().next().unwrap_or_default()
                }
                _ if !is_secret || last_clause.starts_with("field is immutable") => last_clause,
                _ => &cause.reason,
            };
            format!("{}: {}", cause.field, redact(why, RedactionLevel::ExternalOutput))
        })
        .collect();
    Some(match (causes.is_empty(), is_secret) {
        (false, _) => causes.join("; "),
        (true, false) => redact(&status.message, RedactionLevel::ExternalOutput),
        (true, true) => {
            "the Secret has an unknown field, a value that is not a string, or `data` that is not base64".into()
        }
    })
}

fn is_validation_error(status: &Status) -> bool {
    // Server-side apply reports an object that does not match its schema as an internal error.
    const SCHEMA_ERRORS: [&str; 2] = ["failed to create typed patch object", "failed to convert"];
    matches!(status.code, 400 | 413 | 422)
        || SCHEMA_ERRORS.iter().any(|it| status.message.contains(it))
}

fn is_transient(status: &Status) -> bool {
    // A new namespace gets its default ServiceAccount only after a moment.
    let awaits_service_account =
        status.code == 403 && status.message.contains("looking up service account");
    // 401 means that the token has expired, and the next client gets a new token. 410 means that a
    // paginated list has expired.
    (matches!(status.code, 401 | 409 | 410 | 429 | 500..) && !is_validation_error(status))
        || awaits_service_account
}
