//! The outputs of well-known remote modules that follow from their inputs, without the state.

use super::convert::EvalResult;
use super::instance::Instance;
use super::label::Label;
use super::version::{Version, v};
use crate::value::Value;

pub(super) const CLOUD_POSSE_CLUSTER: &str = "cloudposse/terraform-aws-eks-cluster";
pub(super) const COMMUNITY_CLUSTER: &str = "terraform-aws-modules/terraform-aws-eks";

/// The outputs that have the name and the Kubernetes version of a module's EKS cluster.
pub(super) fn of_cluster(origin: &str) -> Option<[&'static str; 2]> {
    match origin {
        CLOUD_POSSE_CLUSTER => Some(["eks_cluster_id", "eks_cluster_version"]),
        COMMUNITY_CLUSTER => Some(["cluster_name", "cluster_version"]),
        _ => None,
    }
}

/// The name under which the newest version of the module has the output `name`.
pub(super) fn current_name<'a>(instance: &Instance, origin: &str, name: &'a str) -> &'a str {
    let is_old = || instance.versions().is_some_and(|it| it.oldest < v(19, 0, 0));
    if origin == COMMUNITY_CLUSTER && name == "cluster_id" && is_old() {
        "cluster_name"
    } else {
        name
    }
}

/// Returns `Null` if the inputs do not decide the output.
pub(super) fn from_inputs(instance: &Instance, origin: &str, name: &str) -> EvalResult {
    let input = |name: &str| instance.argument(name).unwrap_or_default();
    Ok(match (origin, name) {
        (CLOUD_POSSE_CLUSTER, "eks_cluster_id") => {
            let label = Label::new(Version::NEWEST, input, &instance.parent.run.budget);
            label.with_attributes(&input("cluster_attributes").or(vec!["cluster"])).output("id")?
        }
        (CLOUD_POSSE_CLUSTER, "eks_cluster_version") => input("kubernetes_version"),
        // Version 21 renamed both inputs.
        (COMMUNITY_CLUSTER, "cluster_name") => input("cluster_name").or(input("name")),
        (COMMUNITY_CLUSTER, "cluster_version") => {
            input("cluster_version").or(input("kubernetes_version"))
        }
        _ => Value::Null,
    })
}
