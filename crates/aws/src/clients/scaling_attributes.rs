//! The attributes of a node group's Auto Scaling group that others have changed.

use std::fmt;

use aws_sdk_autoscaling::types;
use keelyard_engine::Result;

use super::auto_scaling::AutoScalingGroup;
use crate::account::Account;
use crate::errors::WithAction;

const INSTANCES_PER_CALL: usize = 50;
/// A group has only these termination policies unless someone has edited it:
/// <https://github.com/aws/containers-roadmap/issues/1311>
const USUAL_POLICIES: [&str; 4] =
    ["AllocationStrategy", "Default", "OldestInstance", "OldestLaunchTemplate"];

/// Durations are in seconds.
#[derive(Clone)]
pub(crate) enum Attribute {
    ScaleInProtection,
    TerminationPolicies(Vec<String>),
    MaxInstanceLifetime(i32),
    DefaultInstanceWarmup(i32),
    HealthChecks { types: String, grace_period: Option<i32> },
}

impl Attribute {
    pub(super) fn changed_in(group: &types::AutoScalingGroup) -> Vec<Self> {
        let policies = group.termination_policies();
        let is_edited = policies.iter().any(|it| !USUAL_POLICIES.contains(&it.as_str()));
        let health_checks = group.health_check_type.clone().filter(|it| it != "EC2");
        let grace_period = group.health_check_grace_period;
        let all = [
            (group.new_instances_protected_from_scale_in == Some(true))
                .then_some(Self::ScaleInProtection),
            is_edited.then(|| Self::TerminationPolicies(policies.to_vec())),
            group.max_instance_lifetime.filter(|it| *it > 0).map(Self::MaxInstanceLifetime),
            group.default_instance_warmup.filter(|it| *it >= 0).map(Self::DefaultInstanceWarmup),
            health_checks.map(|types| Self::HealthChecks { types, grace_period }),
        ];
        all.into_iter().flatten().collect()
    }

    pub(super) async fn set_on(self, account: &Account, group: &AutoScalingGroup) -> Result<()> {
        // The group's attribute protects only the instances that it launches later. These go first,
        // because only the attribute tells the next run that work is left.
        if let Self::ScaleInProtection = self {
            for ids in group.instances.chunks(INSTANCES_PER_CALL) {
                let request = (account.auto_scaling.set_instance_protection())
                    .auto_scaling_group_name(&group.name)
                    .set_instance_ids(Some(ids.to_vec()))
                    .protected_from_scale_in(true);
                request.send().await.action("autoscaling:SetInstanceProtection")?;
            }
        }
        let request = account.auto_scaling.update_auto_scaling_group();
        let request = match self {
            Self::ScaleInProtection => request.new_instances_protected_from_scale_in(true),
            Self::TerminationPolicies(all) => request.set_termination_policies(Some(all)),
            Self::MaxInstanceLifetime(seconds) => request.max_instance_lifetime(seconds),
            Self::DefaultInstanceWarmup(seconds) => request.default_instance_warmup(seconds),
            Self::HealthChecks { types, grace_period } => {
                request.health_check_type(types).set_health_check_grace_period(grace_period)
            }
        };
        let request = request.auto_scaling_group_name(&group.name);
        request.send().await.action("autoscaling:UpdateAutoScalingGroup")?;
        Ok(())
    }
}

impl fmt::Display for Attribute {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::ScaleInProtection => "the scale-in protection",
            Self::TerminationPolicies(_) => "the termination policies",
            Self::MaxInstanceLifetime(_) => "the maximum instance lifetime",
            Self::DefaultInstanceWarmup(_) => "the default instance warmup",
            Self::HealthChecks { .. } => "the health checks",
        })
    }
}
