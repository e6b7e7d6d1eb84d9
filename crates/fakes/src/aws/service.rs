//! Routes each call to its service's module, and gives the errors that are common to each protocol.

use serde_json::Value;

use super::cloud::Cloud;
use super::fault::{Fault, Reply};
use super::{
    autoscaling, ec2, eks, elb, iam, logs, members, paging, quotas, replay, secrets, ssm, sts,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Protocol {
    Ec2Query,
    Query,
    RestJson,
    Json,
}

impl Protocol {
    pub(super) fn of(service: &str) -> Self {
        match service {
            "ec2" => Self::Ec2Query,
            "eks" => Self::RestJson,
            "logs" | "secretsmanager" | "servicequotas" | "ssm" => Self::Json,
            _ => Self::Query,
        }
    }

    pub(super) fn throttled(self) -> Fault {
        match self {
            Self::Ec2Query => Fault::new(503, "RequestLimitExceeded", "Request limit exceeded."),
            Self::Query => Fault::client("Throttling", "Rate exceeded"),
            Self::RestJson => Fault::new(429, "TooManyRequestsException", "Too Many Requests"),
            Self::Json => Fault::client("ThrottlingException", "Rate exceeded"),
        }
    }

    pub(super) fn failed(self) -> Fault {
        let code = match self {
            Self::Ec2Query => "InternalError",
            Self::RestJson => "ServerException",
            Self::Query | Self::Json => "InternalFailure",
        };
        Fault::new(500, code, "An internal error has occurred")
    }

    pub(super) fn denied(self, caller: &str, action: &str) -> Fault {
        // IAM policies use the same action prefix for Classic and v2 load balancers.
        let action = action.replace("elasticloadbalancingv2:", "elasticloadbalancing:");
        let reason = format!(
            "User: {caller} is not authorized to perform: {action} on resource: * \
             because no identity-based policy allows the {action} action"
        );
        match self {
            Self::Ec2Query => {
                let message =
                    format!("You are not authorized to perform this operation. {reason}.");
                Fault::new(403, "UnauthorizedOperation", message)
            }
            Self::Query => Fault::new(403, "AccessDenied", reason),
            Self::RestJson => Fault::new(403, "AccessDeniedException", reason),
            Self::Json => Fault::client("AccessDeniedException", reason),
        }
    }
}

pub(super) fn is_mutating(operation: &str) -> bool {
    !["Describe", "Get", "List", "AssumeRole", "Simulate"]
        .iter()
        .any(|verb| operation.starts_with(verb))
}

pub(super) fn handle(cloud: &mut Cloud, action: &str, params: &Value) -> Reply {
    let (service, operation) = action.split_once(':').unwrap_or((action, ""));
    let reply = replay::deduplicate(cloud, action, params, |cloud| {
        let mut result = dispatch(cloud, service, operation, params)?;
        members::drop_nulls(&mut result);
        paging::paginate(cloud, action, params, result)
    });
    reply.map_err(|fault| match fault.code.as_str() {
        Fault::INVALID => Fault::client(invalid_input_code(service), fault.message),
        _ => fault,
    })
}

fn dispatch(cloud: &mut Cloud, service: &str, operation: &str, params: &Value) -> Reply {
    let handle = match service {
        "autoscaling" => autoscaling::handle,
        "ec2" => ec2::handle,
        "eks" => eks::handle,
        "elasticloadbalancing" => elb::classic::handle,
        "elasticloadbalancingv2" => elb::v2::handle,
        "iam" => iam::handle,
        "logs" => logs::handle,
        "secretsmanager" => secrets::handle,
        "servicequotas" => quotas::handle,
        "ssm" => ssm::handle,
        "sts" => sts::handle,
        _ => return Err(Fault::unimplemented(&format!("{service}:{operation}"))),
    };
    handle(cloud, operation, params)
}

fn invalid_input_code(service: &str) -> &'static str {
    match service {
        "ec2" => Fault::INVALID,
        "eks" | "logs" => "InvalidParameterException",
        "ssm" => "ValidationException",
        _ => "ValidationError",
    }
}
