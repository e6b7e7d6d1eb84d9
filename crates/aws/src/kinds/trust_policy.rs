//! A role's trust policy, which says who may assume the role.

use keelyard_cloud::sorted;
use keelyard_engine::{Inputs, Ref, ResourceId};
use keelyard_spec::eks::Region;
use serde_json::{Value, json};

use super::oidc_provider::{AUDIENCE, OidcProviders};
use crate::clients::eks::cluster::LiveCluster;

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
    pub(super) fn trusted<'a>(&'a self, inputs: Inputs<'a>) -> Option<Trusted<'a>> {
        Some(match self {
            Self::Service(service) => Trusted::Service(service),
            Self::PodIdentity => Trusted::PodIdentity,
            Self::WebIdentity { provider, namespace, service_account } => Trusted::WebIdentity {
                provider: &inputs.get(*provider)?.arn,
                namespace,
                service_account,
            },
        })
    }
}

/// A [`TrustPolicy`] whose OIDC provider is known by its ARN.
#[derive(Clone, Copy)]
pub(crate) enum Trusted<'a> {
    Service(&'a str),
    PodIdentity,
    WebIdentity { provider: &'a str, namespace: &'a str, service_account: &'a str },
}

impl<'a> Trusted<'a> {
    /// The namespace and the name of the `ServiceAccount`, if the policy names one.
    pub(crate) fn service_account(self) -> Option<(&'a str, &'a str)> {
        match self {
            Self::WebIdentity { namespace, service_account, .. } if !namespace.is_empty() => {
                Some((namespace, service_account))
            }
            _ => None,
        }
    }

    pub(super) fn document(self, region: &Region) -> Value {
        let mut statement = match self {
            Self::Service(service) => {
                // In the China regions, EC2's service principal has been used with both domains.
                let has_two = service == "ec2" && region.partition() == "aws-cn";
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
                let host = provider.split_once(":oidc-provider/").map_or(provider, |(_, it)| it);
                json!({
                    "Principal": {"Federated": provider},
                    "Action": "sts:AssumeRoleWithWebIdentity",
                    "Condition": {"StringEquals": {
                        format!("{host}:aud"): AUDIENCE,
                        format!("{host}:sub"): format!("system:serviceaccount:{namespace}:{service_account}"),
                    }},
                })
            }
        };
        statement["Effect"] = json!("Allow");
        json!({"Version": "2012-10-17", "Statement": [statement]})
    }

    /// IAM rewrites the documents that it stores, so only their meaning is compared.
    pub(crate) fn matches(self, live: &Value, region: &Region) -> bool {
        let statements = as_list(&live["Statement"]);
        let Self::Service(service) = self else {
            let wanted = self.document(region);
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

/// Whom the trust policy `live` trusts through the OIDC provider of `cluster`, if anyone. The names
/// are empty unless its first such statement is for exactly one `ServiceAccount`.
pub(crate) fn web_identity<'a>(live: &'a Value, cluster: &LiveCluster) -> Option<Trusted<'a>> {
    let (arn, host) = (cluster.oidc_provider()?, cluster.issuer_host()?);
    let statement =
        as_list(&live["Statement"]).iter().find(|it| it["Principal"]["Federated"] == *arn)?;
    let subject = match as_list(&statement["Condition"]["StringEquals"][format!("{host}:sub")]) {
        [only] => only.as_str().and_then(|it| it.strip_prefix("system:serviceaccount:")),
        _ => None,
    };
    let (namespace, service_account) =
        subject.and_then(|it| it.split_once(':')).unwrap_or_default();
    Some(Trusted::WebIdentity {
        provider: statement["Principal"]["Federated"].as_str()?,
        namespace,
        service_account,
    })
}

/// A policy may have a single value in place of a list of one.
pub(super) fn as_list(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
