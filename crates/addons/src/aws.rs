//! IAM roles and policies for the add-ons that call AWS.

use keelyard_spec::addons::{AwsAddon, Identity, WorkloadRole};
use keelyard_spec::eks::{Eks, Region};
use serde_json::{Value, json};

use crate::context::Context;
use crate::release::ValuesFor;
use crate::{Bundle, CloudNeed, Release, ResourceOutput, StatedPermissions, WorkloadIdentity};

pub(crate) const EKS_CHARTS: &str = "https://aws.github.io/eks-charts";

/// The annotation from which IRSA takes a `ServiceAccount`'s role.
pub const ROLE_ANNOTATION: &str = "eks.amazonaws.com/role-arn";

impl WorkloadIdentity {
    pub(crate) fn new(
        context: Context<'_>,
        purpose: String,
        namespace: &str,
        service_account: &str,
        settings: &WorkloadRole,
    ) -> Self {
        let stated =
            |eks: &Eks| StatedPermissions::of(&settings.permissions, &eks.region, context.contents);
        Self {
            purpose,
            namespace: namespace.to_owned(),
            service_account: service_account.to_owned(),
            managed_addon: None,
            policies: Vec::new(),
            statements: Vec::new(),
            stated: context.eks().map(stated).unwrap_or_default(),
            settings: settings.clone(),
        }
    }

    pub(crate) fn of_addon(
        context: Context<'_>,
        addon: &str,
        namespace: &str,
        service_account: &str,
        settings: &AwsAddon,
    ) -> Self {
        Self::new(context, format!("addon-{addon}"), namespace, service_account, &settings.role)
    }
}

impl Release {
    /// Gives an IAM role to the service account that is named after the release. With IRSA,
    /// `for_irsa` returns the Helm values that annotate the service account with the role's ARN.
    pub(crate) fn with_role(
        mut self,
        context: Context<'_>,
        settings: &AwsAddon,
        policies: &[&'static str],
        statements: Vec<Value>,
        for_irsa: ValuesFor,
    ) -> Bundle {
        let identity = WorkloadIdentity {
            policies: policies.to_vec(),
            statements,
            ..WorkloadIdentity::of_addon(context, &self.name, &self.namespace, &self.name, settings)
        };
        if identity.settings.identity == Identity::Irsa {
            self.outputs.push((ResourceOutput::Role(identity.purpose.clone()), for_irsa));
        }
        Bundle::from(self).needing([CloudNeed::Identity(identity.into())])
    }
}

pub(crate) fn annotated_account(role: &str) -> Value {
    json!({"serviceAccount": {"annotations": {ROLE_ANNOTATION: role}}})
}

/// A pod gets its credentials when it starts, so this annotation restarts the pods if the role
/// changes.
pub(crate) fn pod_annotations(AwsAddon { role, .. }: &AwsAddon) -> Value {
    let arn = role.role.arn.as_ref().map_or("own", |arn| arn.as_str());
    json!({"keelyard/role": format!("{} {arn}", role.identity.as_str())})
}

/// An IAM statement that allows some `actions` of one service. Whitespace separates the actions.
pub(crate) fn allow(service: &str, actions: &str, resource: impl Into<Value>) -> Value {
    let actions: Value =
        actions.split_whitespace().map(|action| format!("{service}:{action}")).collect();
    json!({"Effect": "Allow", "Action": actions, "Resource": resource.into()})
}

pub(crate) fn only_if(mut statement: Value, condition: Value) -> Value {
    statement["Condition"] = condition;
    statement
}

/// An ARN with a wildcard for the account. That is safe, because a role's policy alone grants no
/// access to another account.
pub(crate) fn arn(region: &Region, service: &str, resource: &str) -> String {
    format!("arn:{}:{service}:{region}:*:{resource}", region.partition())
}
