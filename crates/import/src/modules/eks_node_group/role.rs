//! The IAM role of the nodes.

use super::{Inputs, section};
use crate::value::Value;

/// The inputs for the role that the module creates, each with its name before the rewrite.
const CREATED_ROLE_INPUTS: [[&str; 2]; 3] = [
    ["node_role_policy_arns", "existing_workers_role_policy_arns"],
    ["node_role_permissions_boundary", "permissions_boundary"],
    ["node_role_cni_policy_enabled", "worker_role_cni_iam_enabled"],
];

pub(super) fn settings(inputs: &Inputs<'_>) -> Value {
    inputs.leave_out("existing_workers_role_policy_arns_count", "the module ignores it");
    let live_arn = &inputs.call.live_node_group()["node_role_arn"];
    let arn = inputs.get("node_role_arn").first().or_live(live_arn);
    if !arn.is_empty() {
        for name in CREATED_ROLE_INPUTS.as_flattened() {
            inputs.leave_out(name, "the module does not change the role in `node_role_arn`");
        }
        return section([("arn", arn)]);
    }
    let [policies, boundary, cni] =
        CREATED_ROLE_INPUTS.map(|[name, older]| inputs.get(name).or(inputs.get(older)));
    let scales = inputs.get("worker_role_autoscale_iam_enabled").unless("false");
    if let Some(live) = inputs.adopt("aws_iam_role").pop() {
        return live_role(inputs, live);
    }
    if !scales.is_empty() {
        let reason = "the add-on `cluster-autoscaler` has an IAM role of its own";
        inputs.leave_out("worker_role_autoscale_iam_enabled", reason);
    }
    section([
        ("policies", policies),
        ("permissionsBoundary", boundary.unless("")),
        ("cniPolicy", cni.unless("true")),
    ])
}

/// The existing IAM role with exactly its current policies, including the module's own policy for the VPC
/// CNI plugin.
fn live_role(inputs: &Inputs<'_>, role: &Value) -> Value {
    let attached = inputs.adopt("aws_iam_role_policy_attachment");
    // `managed_policy_arns` also lists the policies that were attached outside the module.
    let all = attached
        .iter()
        .map(|it| it.get("policy_arn"))
        .chain(role.get("managed_policy_arns").items());
    let mut policies: Vec<_> = all.filter_map(|it| it.string()).collect();
    policies.sort_unstable();
    policies.dedup();
    let mut take = |name: &str| {
        policies.extract_if(.., |arn| arn.ends_with(&format!(":aws:policy/{name}"))).count() > 0
    };
    let [.., has_cni] =
        ["AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryReadOnly", "AmazonEKS_CNI_Policy"]
            .map(&mut take);
    section([
        ("cloudName", role.get("name")),
        ("policies", policies.into()),
        ("permissionsBoundary", role.get("permissions_boundary").unless("")),
        // The default depends on the add-ons, and adoption must not detach a policy.
        ("cniPolicy", has_cni.into()),
    ])
}
