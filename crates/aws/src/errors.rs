//! Sorts AWS's errors into those that fail a step and those that the engine retries.

use std::error::Error;
use std::fmt;

use anyhow::anyhow;
use aws_credential_types::provider::error::CredentialsError;
use aws_sdk_sts::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_sts::operation::assume_role::AssumeRoleError;
pub(crate) use keelyard_cloud::errors::IfFound;
use keelyard_cloud::errors::NotFound;
use keelyard_engine::{Failure, Outage};
use keelyard_requests::{NoAnswer, causes, root_cause};

/// The start of the message for a call that IAM has denied.
pub(crate) const DENIED: &str = "AWS denied";
const ACCESS_DENIED_CODES: [&str; 3] =
    ["AccessDenied", "AccessDeniedException", "UnauthorizedOperation"];

/// Error codes of requests that were not carried out, and may succeed later.
const RETRYABLE_CODES: [&str; 15] = [
    "ConcurrentModification",
    "DeleteConflict",
    "DependencyViolation",
    "InvalidGroup.InUse",
    "InvalidIPAddress.InUse",
    "OperationAbortedException",
    "OperationInProgress",
    "RequestLimitExceeded",
    "ResourceContention",
    "ResourceInUse",
    "VolumeInUse",
    "ScalingActivityInProgress",
    "Throttling",
    "ThrottlingException",
    "TooManyRequestsException",
];

/// Error codes which show that the last listing is stale: an earlier attempt, or another client,
/// has already made the change.
const STALE_LISTING_CODES: [&str; 8] = [
    "EntityAlreadyExists",
    "InvalidGroup.Duplicate",
    "InvalidLaunchTemplateName.AlreadyExistsException",
    "InvalidPermission.Duplicate",
    "Resource.AlreadyAssociated",
    "ResourceAlreadyExistsException",
    "ResourceInUseException",
    "RouteAlreadyExists",
];

/// Fragments of messages that show a stale listing or a busy resource, where the error code does
/// not.
const RETRYABLE_MESSAGES: [&str; 4] = [
    "already at the desired configuration",
    "No changes needed",
    "No managed instance found",
    "not in ACTIVE",
];

/// A call that failed. `?` turns it into a transient or a fatal [`Failure`].
#[derive(Debug)]
pub(crate) struct CallError {
    /// The call's name in an IAM policy, such as `ec2:CreateVpc`.
    action: &'static str,
    cause: Cause,
}

#[derive(Debug)]
enum Cause {
    Refused {
        code: String,
        message: String,
    },
    /// The response does not say whether the call took effect.
    Indeterminate(String),
    /// No response arrived, so the call may have taken effect.
    NoAnswer(NoAnswer),
    /// The request was never sent.
    Unsent(String),
}

/// Attaches a call's IAM action to its error.
pub(crate) trait WithAction<T> {
    fn action(self, action: &'static str) -> Result<T, CallError>;
}

impl<T, E: ProvideErrorMetadata + Error + 'static> WithAction<T> for Result<T, SdkError<E>> {
    fn action(self, action: &'static str) -> Result<T, CallError> {
        self.map_err(|error| CallError { action, cause: cause(&error) })
    }
}

fn cause<E: ProvideErrorMetadata + Error + 'static>(error: &SdkError<E>) -> Cause {
    if let Some(credentials) = causes(error).find_map(|it| it.downcast_ref::<CredentialsError>()) {
        return Cause::Unsent(without_credentials(credentials));
    }
    if let Some(no_answer) = causes(error).find_map(|it| it.downcast_ref::<NoAnswer>()) {
        return Cause::NoAnswer(no_answer.clone());
    }
    let status = error.raw_response().map(|reply| reply.status().as_u16());
    // 501 Not Implemented is left out, because a retry cannot fix it.
    let is_server_fault = matches!(status, Some(500 | 502..));
    let message = error.message().unwrap_or_default();
    match (error, error.code()) {
        (_, Some(code)) if !is_server_fault || RETRYABLE_CODES.contains(&code) => {
            Cause::Refused { code: code.to_owned(), message: message.to_owned() }
        }
        (_, Some(code)) => Cause::Indeterminate(format!("{code}: {message}")),
        (SdkError::ConstructionFailure(_), _) => Cause::Unsent(root_cause(error)),
        (SdkError::ServiceError(reply), _) if !is_server_fault => Cause::Refused {
            code: format!("HTTP {}", reply.raw().status()),
            message: message.to_owned(),
        },
        _ => Cause::Indeterminate(root_cause(error)),
    }
}

pub(crate) fn without_credentials(error: &CredentialsError) -> String {
    if let Some(refusal) = causes(error).find_map(|it| it.downcast_ref::<AssumeRoleError>()) {
        return format!("AWS refused sts:AssumeRole: {}", refusal.message().unwrap_or_default());
    }
    if let CredentialsError::CredentialsNotLoaded(_) = error {
        "there are no AWS credentials; set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY".to_owned()
    } else {
        // The root cause alone may be "No such file", without the file's name.
        let first = causes(error).find(|it| !it.is::<CredentialsError>());
        let mut reasons: Vec<_> = first.iter().map(ToString::to_string).collect();
        reasons.push(root_cause(error));
        reasons.dedup();
        format!("cannot get AWS credentials: {}", reasons.join(": "))
    }
}

impl CallError {
    /// Builds the error for a refusal that arrives inside a successful response.
    pub(crate) fn refused(action: &'static str, code: Option<&str>, message: Option<&str>) -> Self {
        let [code, message] = [code, message].map(|it| it.unwrap_or_default().to_owned());
        Self { action, cause: Cause::Refused { code, message } }
    }

    pub(crate) fn code(&self) -> &str {
        if let Cause::Refused { code, .. } = &self.cause { code } else { "" }
    }

    pub(crate) fn message_contains(&self, fragment: &str) -> bool {
        matches!(&self.cause, Cause::Refused { message, .. } if message.contains(fragment))
    }

    pub(crate) fn is_denial(&self) -> bool {
        ACCESS_DENIED_CODES.contains(&self.code())
    }

    pub(crate) fn may_have_acted(&self) -> bool {
        matches!(self.cause, Cause::Indeterminate(_) | Cause::NoAnswer(_))
    }

    fn is_transient(&self) -> bool {
        // EC2 and IAM are eventually consistent, and may deny knowing a resource that they have
        // just created:
        // https://docs.aws.amazon.com/ec2/latest/devguide/eventual-consistency.html
        let is_lag = self.is_not_found() && self.action.starts_with("ec2:")
            || self.code() == "NoSuchEntity" && self.message_contains("role with name")
            || self.message_contains("Invalid principal in policy")
            || self.message_contains("principalArn could not be found");
        // An Elastic IP stays in use for a while after its NAT gateway is deleted, and a load
        // balancer may be deleted between two reads.
        let is_race = self.action == "ec2:ReleaseAddress" && self.code() == "AuthFailure"
            || self.action == "elasticloadbalancing:DescribeTags" && self.is_not_found();
        is_lag
            || is_race
            || self.may_have_acted()
            || RETRYABLE_CODES.iter().chain(&STALE_LISTING_CODES).any(|code| *code == self.code())
            || RETRYABLE_MESSAGES.iter().any(|fragment| self.message_contains(fragment))
    }

    /// Fails the step, even if this error would usually be retried.
    pub(crate) fn fatal(self) -> Failure {
        Failure::Fatal(anyhow!(self.to_string()))
    }
}

impl NotFound for CallError {
    /// Goes by the error code and never by the HTTP status, since a proxy's 404 is not a missing
    /// cluster. EKS can also report a missing cluster as a `ClientException` that only the message
    /// identifies:
    /// <https://github.com/hashicorp/terraform-provider-aws/blob/main/internal/service/eks/cluster.go>
    fn is_not_found(&self) -> bool {
        self.code().contains("NotFound")
            || matches!(
                self.code(),
                "NoSuchEntity" | "NoSuchResourceException" | "Gateway.NotAttached"
            )
            || self.message_contains("No cluster found")
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let action = self.action;
        match &self.cause {
            Cause::Refused { message, .. } if self.is_denial() => {
                // EC2 appends a long encoded authorization message, which a user cannot read.
                let message = message.split(" Encoded authorization").next().unwrap_or_default();
                write!(formatter, "{DENIED} {action}: {message}")
            }
            Cause::Refused { code, message } => write!(formatter, "{action}: {message} ({code})"),
            Cause::Indeterminate(reason) => write!(formatter, "{action}: {reason}"),
            // The action is left out, so that all the calls that one outage fails give the same
            // message.
            Cause::NoAnswer(error) => error.fmt(formatter),
            Cause::Unsent(reason) => reason.fmt(formatter),
        }
    }
}

impl From<CallError> for Failure {
    fn from(error: CallError) -> Self {
        match error.cause {
            Cause::NoAnswer(error) => Outage::from(error).into(),
            _ if error.is_transient() => Self::Transient(anyhow!(error.to_string())),
            _ => error.fatal(),
        }
    }
}

pub(crate) fn is_denial(failure: &Failure) -> bool {
    matches!(failure, Failure::Fatal(error) if error.to_string().starts_with(DENIED))
}

/// An emulator of AWS may lack a whole feature. It then has no resources of that feature to list.
pub(crate) fn empty_if_unimplemented<T: Default>(
    listing: Result<T, CallError>,
) -> Result<T, CallError> {
    listing.or_else(
        |error| if error.code() == "NotImplemented" { Ok(T::default()) } else { Err(error) },
    )
}

/// Unwraps a field that the SDK declares optional, but that every response carries.
pub(crate) fn required<T>(value: Option<T>, name: &str) -> Result<T, Failure> {
    value.ok_or_else(|| anyhow!("AWS's response has no {name}").into())
}
