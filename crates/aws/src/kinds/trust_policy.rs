//! A role's trust policy, which says who may assume the role.

use keelyard_cloud::sorted;
use keelyard_engine::{Inputs, Ref, ResourceId};
use keelyard_spec::eks::Region;
use serde_json::{Value, json};

use super::oidc_provider::{AUDIENCE, OidcProviders};

pub(crate) enum TrustPolicy {
    /// An AWS service: `eks` or `ec2`.
    Service(&'static str),
    /// The pods that an EKS Pod Identity association gives the role to.
    PodIdentity,
    /// The pods of one service account, through IRSA.
    WebIdentity { provider: Ref<OidcProviders>, namespace: String, service_account: String },
}

impl TrustPolicy {
    pub(crate) fn need(&self) -> Option<ResourceId> {
        if let Self::WebIdentity { provider, .. } = self { Some(provider.id()) } else { None }
    }

    /// The service to which keelyard passes the role, as `iam:PassedToService` names it.
    pub(crate) fn passed_to(&self) -> &'static str {
        match self {
            Self::PodIdentity => "pods.eks.amazonaws.com",
            Self::Service(_) | Self::WebIdentity { .. } => "eks.amazonaws.com",
        }
    }

    /// `None` until apply, if the OIDC provider does not exist yet.
    pub(super) fn document(&self, region: &Region, inputs: Inputs<'_>) -> Option<Value> {
        let mut statement = match self {
            Self::Service(service) => {
                // In the China regions, EC2's service principal has been used with both domains.
                let has_two = *service == "ec2" && region.partition() == "aws-cn";
                let local = has_two.then(|| region.domain());
                let domains = local.into_iter().chain(["amazonaws.com"]);
                let services = sorted(domains.map(|domain| format!("{service}.{domain}")));
                json!({"Principal": {"Service": services}, "Action": "sts:AssumeRole"})
            }
            Self::PodIdentity => json!({
                "Principal": {"Service": "pods.eks.amazonaws.com"},
                "Action": ["sts:AssumeRole", "sts:TagSession"],
            }),
            Self::WebIdentity { provider, namespace, service_account } => {
                let provider = inputs.get(*provider)?;
                json!({
                    "Principal": {"Federated": provider.arn},
                    "Action": "sts:AssumeRoleWithWebIdentity",
                    "Condition": {"StringEquals": {
                        format!("{}:aud", provider.host): AUDIENCE,
                        format!("{}:sub", provider.host): format!("system:serviceaccount:{namespace}:{service_account}"),
                    }},
                })
            }
        };
        statement["Effect"] = json!("Allow");
        Some(json!({"Version": "2012-10-17", "Statement": [statement]}))
    }

    /// IAM rewrites the documents that it stores, so only their meaning is compared.
    pub(super) fn matches(&self, live: &Value, region: &Region, inputs: Inputs<'_>) -> bool {
        let statements = as_list(&live["Statement"]);
        let Self::Service(service) = self else {
            let Some(wanted) = self.document(region, inputs) else { return false };
            let meaning = |it: &Value| {
                let actions = sorted(as_list(&it["Action"]).iter().map(Value::to_string));
                (actions, ["Effect", "Principal", "Condition"].map(|key| it[key].clone()))
            };
            return statements.iter().map(meaning).eq([meaning(&wanted["Statement"][0])]);
        };
        let is_service = |it: &Value| {
            it.as_str().is_some_and(|it| it.starts_with(&format!("{service}.amazonaws.com")))
        };
        !statements.is_empty()
            && statements.iter().all(|statement| {
                let principal = &statement["Principal"];
                statement["Effect"] == "Allow"
                    && principal.as_object().is_some_and(|kinds| kinds.len() == 1)
                    && as_list(&principal["Service"]).iter().all(is_service)
            })
    }
}

/// A policy may have a single value in place of a list of one.
pub(super) fn as_list(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
