//! The errors that several of Google's APIs give.

pub(super) use crate::fault::{Fault, Reply, ensure};

pub(super) const SERVICE_DISABLED: &str = "SERVICE_DISABLED";
pub(super) const TOO_MANY_OPERATIONS: &str = "CONCURRENT_OPERATIONS_QUOTA_EXCEEDED";

pub(super) fn not_found(message: impl Into<String>) -> Fault {
    Fault::new(404, "NOT_FOUND", message)
}

pub(super) fn already_exists(message: impl Into<String>) -> Fault {
    Fault::new(409, "ALREADY_EXISTS", message)
}

pub(super) fn aborted(message: impl Into<String>) -> Fault {
    Fault::new(409, "ABORTED", message)
}

pub(super) fn permission_denied(message: impl Into<String>) -> Fault {
    Fault::new(403, "PERMISSION_DENIED", message)
}

pub(super) fn failed_precondition(message: impl Into<String>) -> Fault {
    Fault::client("FAILED_PRECONDITION", message)
}

pub(super) fn unimplemented(what: &str) -> Fault {
    Fault::new(501, "UNIMPLEMENTED", format!("The fake Google Cloud does not implement {what}"))
}
