//! What others have added to the Auto Scaling group of a node group. EKS deletes all of it with the
//! node group.

use std::collections::BTreeMap;
use std::fmt;

use aws_sdk_autoscaling::types::{LifecycleHook, ScalingPolicy, ScheduledUpdateGroupAction};
use jiff::Timestamp;
use keelyard_engine::Result;

use super::auto_scaling::{AutoScalingGroup, REBALANCING, SUSPENDED_TAG};
use super::scaling_attributes::Attribute;
use crate::account::Account;
use crate::errors::{WithAction, empty_if_unimplemented};

/// EKS gives every node group's Auto Scaling group these lifecycle hooks.
const HOOKS_OF_EKS: [&str; 2] = ["Launch-LC-Hook", "Terminate-LC-Hook"];

pub(crate) enum Addition {
    TargetGroup(String),
    ClassicLoadBalancer(String),
    LifecycleHook(Box<LifecycleHook>),
    Notifications { topic: String, types: Vec<String> },
    SuspendedProcess(String),
    ScheduledAction(Box<ScheduledUpdateGroupAction>),
    ScalingPolicy(Box<ScalingPolicy>),
    Attribute(Attribute),
}

impl Addition {
    pub(crate) async fn all(account: &Account, groups: &[AutoScalingGroup]) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for group in groups {
            let name = &group.name;
            let (hooks, notifications, actions, policies) = futures::try_join!(
                hooks(account, name),
                notifications(account, name),
                scheduled_actions(account, name),
                policies(account, name),
            )?;
            let is_ours = |it: &str| it == REBALANCING && group.tags.contains_key(SUSPENDED_TAG);
            let suspended = group.suspended_processes.iter().filter(|it| !is_ours(it));
            all.extend(group.target_groups.iter().cloned().map(Self::TargetGroup));
            all.extend(group.load_balancers.iter().cloned().map(Self::ClassicLoadBalancer));
            all.extend(suspended.cloned().map(Self::SuspendedProcess));
            all.extend(group.changed_attributes.iter().cloned().map(Self::Attribute));
            all.extend([hooks, notifications, actions, policies].into_iter().flatten());
        }
        Ok(all)
    }

    /// Whether this can terminate instances that run no pods yet.
    pub(crate) fn removes_idle_nodes(&self) -> bool {
        matches!(
            self,
            Self::ScheduledAction(_)
                | Self::ScalingPolicy(_)
                | Self::Attribute(Attribute::HealthChecks { .. })
        )
    }

    /// Why a copy would not work on another group, as a phrase that follows the addition.
    pub(crate) fn obstacle(&self) -> Option<String> {
        let Self::ScalingPolicy(policy) = self else { return None };
        let has_custom_metric = match (
            policy.target_tracking_configuration(),
            policy.predictive_scaling_configuration(),
        ) {
            (Some(tracking), _) => tracking.customized_metric_specification.is_some(),
            (_, Some(predictive)) => predictive.metric_specifications().iter().any(|it| {
                it.customized_scaling_metric_specification.is_some()
                    || it.customized_load_metric_specification.is_some()
                    || it.customized_capacity_metric_specification.is_some()
            }),
            // Only the other two types of policy create their own alarms.
            (None, None) => {
                let alarm = policy.alarms().first()?.alarm_name()?;
                return Some(format!("which the CloudWatch alarm {alarm} invokes by its ARN"));
            }
        };
        has_custom_metric.then(|| "whose custom metric may measure the old group".to_owned())
    }

    /// Adds a copy to `target`. A second call does no harm.
    pub(crate) async fn copy_to(self, account: &Account, target: &AutoScalingGroup) -> Result<()> {
        let (client, group) = (&account.auto_scaling, &target.name);
        match self {
            Self::Attribute(attribute) => attribute.set_on(account, target).await?,
            Self::TargetGroup(arn) => {
                let request = client.attach_load_balancer_target_groups();
                let request = request.auto_scaling_group_name(group).target_group_arns(arn);
                request.send().await.action("autoscaling:AttachLoadBalancerTargetGroups")?;
            }
            Self::ClassicLoadBalancer(name) => {
                let request = client.attach_load_balancers();
                let request = request.auto_scaling_group_name(group).load_balancer_names(name);
                request.send().await.action("autoscaling:AttachLoadBalancers")?;
            }
            Self::LifecycleHook(hook) => {
                let request = (client.put_lifecycle_hook().auto_scaling_group_name(group))
                    .set_lifecycle_hook_name(hook.lifecycle_hook_name)
                    .set_lifecycle_transition(hook.lifecycle_transition)
                    .set_role_arn(hook.role_arn)
                    .set_notification_target_arn(hook.notification_target_arn)
                    .set_notification_metadata(hook.notification_metadata)
                    .set_heartbeat_timeout(hook.heartbeat_timeout)
                    .set_default_result(hook.default_result);
                request.send().await.action("autoscaling:PutLifecycleHook")?;
            }
            Self::Notifications { topic, types } => {
                let request = client.put_notification_configuration();
                let request = (request.auto_scaling_group_name(group).topic_arn(topic))
                    .set_notification_types(Some(types));
                request.send().await.action("autoscaling:PutNotificationConfiguration")?;
            }
            Self::SuspendedProcess(name) => {
                let request = client.suspend_processes();
                let request = request.auto_scaling_group_name(group).scaling_processes(name);
                request.send().await.action("autoscaling:SuspendProcesses")?;
            }
            Self::ScheduledAction(action) => {
                // AWS refuses a start time in the past, and a recurring action needs none.
                let now = Timestamp::now().as_second();
                let start =
                    action.start_time.filter(|it| action.recurrence.is_none() || it.secs() > now);
                let request = client.put_scheduled_update_group_action();
                let request = (request.auto_scaling_group_name(group))
                    .set_scheduled_action_name(action.scheduled_action_name)
                    .set_start_time(start)
                    .set_end_time(action.end_time)
                    .set_recurrence(action.recurrence)
                    .set_time_zone(action.time_zone)
                    .set_min_size(action.min_size)
                    .set_max_size(action.max_size)
                    .set_desired_capacity(action.desired_capacity);
                request.send().await.action("autoscaling:PutScheduledUpdateGroupAction")?;
            }
            Self::ScalingPolicy(policy) => {
                let request = (client.put_scaling_policy().auto_scaling_group_name(group))
                    .set_policy_name(policy.policy_name)
                    .set_policy_type(policy.policy_type)
                    .set_enabled(policy.enabled)
                    .set_adjustment_type(policy.adjustment_type)
                    .set_min_adjustment_magnitude(policy.min_adjustment_magnitude)
                    .set_scaling_adjustment(policy.scaling_adjustment)
                    .set_cooldown(policy.cooldown)
                    .set_metric_aggregation_type(policy.metric_aggregation_type)
                    .set_step_adjustments(policy.step_adjustments.filter(|it| !it.is_empty()))
                    .set_estimated_instance_warmup(policy.estimated_instance_warmup)
                    .set_target_tracking_configuration(policy.target_tracking_configuration)
                    .set_predictive_scaling_configuration(policy.predictive_scaling_configuration);
                request.send().await.action("autoscaling:PutScalingPolicy")?;
            }
        }
        Ok(())
    }
}

/// The text is unique among the additions of one group.
impl fmt::Display for Addition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, name) = match self {
            Self::Attribute(attribute) => return attribute.fmt(formatter),
            Self::TargetGroup(arn) => ("target group", Some(&**arn)),
            Self::ClassicLoadBalancer(name) => ("load balancer", Some(&**name)),
            Self::LifecycleHook(hook) => ("lifecycle hook", hook.lifecycle_hook_name()),
            Self::Notifications { topic, .. } => ("notifications to", Some(&**topic)),
            Self::SuspendedProcess(name) => ("suspension of", Some(&**name)),
            Self::ScheduledAction(action) => ("scheduled action", action.scheduled_action_name()),
            Self::ScalingPolicy(policy) => ("scaling policy", policy.policy_name()),
        };
        write!(formatter, "the {kind} {}", name.unwrap_or_default())
    }
}

async fn hooks(account: &Account, group: &str) -> Result<Vec<Addition>> {
    let request = account.auto_scaling.describe_lifecycle_hooks().auto_scaling_group_name(group);
    let hooks = request.send().await.map(|it| it.lifecycle_hooks.unwrap_or_default());
    let mut hooks = empty_if_unimplemented(hooks.action("autoscaling:DescribeLifecycleHooks"))?;
    hooks.retain(|it| it.lifecycle_hook_name().is_some_and(|name| !HOOKS_OF_EKS.contains(&name)));
    Ok(hooks.into_iter().map(|it| Addition::LifecycleHook(it.into())).collect())
}

async fn notifications(account: &Account, group: &str) -> Result<Vec<Addition>> {
    let request = account.auto_scaling.describe_notification_configurations();
    let pages = request.auto_scaling_group_names(group).into_paginator();
    let all = pages.items().send().try_collect().await;
    let mut by_topic = BTreeMap::<_, Vec<_>>::new();
    for it in empty_if_unimplemented(all.action("autoscaling:DescribeNotificationConfigurations"))?
    {
        by_topic.entry(it.topic_arn.unwrap_or_default()).or_default().extend(it.notification_type);
    }
    Ok(by_topic
        .into_iter()
        .map(|(topic, types)| Addition::Notifications { topic, types })
        .collect())
}

async fn scheduled_actions(account: &Account, group: &str) -> Result<Vec<Addition>> {
    let request = account.auto_scaling.describe_scheduled_actions().auto_scaling_group_name(group);
    let all = request.into_paginator().items().send().try_collect().await;
    let all = empty_if_unimplemented(all.action("autoscaling:DescribeScheduledActions"))?;
    Ok(all.into_iter().map(|it| Addition::ScheduledAction(it.into())).collect())
}

async fn policies(account: &Account, group: &str) -> Result<Vec<Addition>> {
    let request = account.auto_scaling.describe_policies().auto_scaling_group_name(group);
    let all = request.into_paginator().items().send().try_collect().await;
    let all = empty_if_unimplemented(all.action("autoscaling:DescribePolicies"))?;
    Ok(all.into_iter().map(|it| Addition::ScalingPolicy(it.into())).collect())
}
