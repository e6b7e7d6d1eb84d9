//! Lifecycle hooks, notifications, scheduled actions, scaling policies and edited attributes. The
//! fake stores them with their group, and they have no effect.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::find;
use crate::aws::cloud::Cloud;
use crate::aws::fault::{Fault, Reply, ensure};
use crate::aws::members::{Members, merge, push, retain};

pub(super) const HOOKS: &str = "LifecycleHooks";
pub(super) const NOTIFICATIONS: &str = "NotificationConfigurations";
pub(super) const ACTIONS: &str = "ScheduledUpdateGroupActions";
pub(super) const POLICIES: &str = "ScalingPolicies";

/// The lifecycle hooks with which EKS creates the group `name`.
pub(super) fn hooks_of_eks(name: &str) -> Value {
    let hooks = [("Launch-LC-Hook", "LAUNCHING"), ("Terminate-LC-Hook", "TERMINATING")];
    let hooks = hooks.map(|(hook, transition)| {
        json!({
            "AutoScalingGroupName": name,
            "LifecycleHookName": hook,
            "LifecycleTransition": format!("autoscaling:EC2_INSTANCE_{transition}"),
            "HeartbeatTimeout": 1800,
            "DefaultResult": "CONTINUE",
        })
    });
    json!(hooks)
}

/// `list` is the member of the response.
pub(super) fn describe(cloud: &Cloud, params: &Value, list: &str) -> Reply {
    let mut names = params.texts("AutoScalingGroupNames");
    names.extend(params.optional("AutoScalingGroupName").map(str::to_owned));
    ensure!(!names.is_empty(), Fault::unimplemented(&format!("{list} of all groups")));
    let mut all = Vec::new();
    for name in names {
        all.extend_from_slice(find(cloud, &name)?.internal.list(list));
    }
    Ok(json!({list: all}))
}

pub(super) fn put_hook(cloud: &mut Cloud, params: &Value) -> Reply {
    params.required("LifecycleTransition")?;
    ensure!(
        params.has("RoleARN") == params.has("NotificationTargetARN"),
        Fault::invalid("RoleARN and NotificationTargetARN must be given together")
    );
    let mut hook = json!({"HeartbeatTimeout": 3600, "DefaultResult": "ABANDON"});
    merge(&mut hook, params);
    replace(cloud, params, HOOKS, "LifecycleHookName", [hook])
}

pub(super) fn put_notifications(cloud: &mut Cloud, params: &Value) -> Reply {
    let items = params.list("NotificationTypes").iter().map(|it| {
        json!({
            "AutoScalingGroupName": params["AutoScalingGroupName"],
            "TopicARN": params["TopicARN"],
            "NotificationType": it,
        })
    });
    replace(cloud, params, NOTIFICATIONS, "TopicARN", items)
}

pub(super) fn put_action(cloud: &mut Cloud, params: &Value) -> Reply {
    ensure!(
        ["MinSize", "MaxSize", "DesiredCapacity"].iter().any(|it| params.has(it)),
        Fault::invalid("You must specify at least one of MinSize, MaxSize and DesiredCapacity")
    );
    let start = params.optional("StartTime").and_then(|it| it.parse::<Timestamp>().ok());
    ensure!(
        start.map_or(params.has("Recurrence"), |it| it > Timestamp::now()),
        Fault::invalid("A scheduled action needs a start time in the future, or a recurrence")
    );
    replace(cloud, params, ACTIONS, "ScheduledActionName", [params.clone()])
}

/// There is no fake of CloudWatch, so a test gives the policy's `Alarms` in this request.
pub(super) fn put_policy(cloud: &mut Cloud, params: &Value) -> Reply {
    let mut policy = json!({"PolicyType": "SimpleScaling", "Enabled": true, "StepAdjustments": []});
    merge(&mut policy, params);
    let required = match policy.text("PolicyType") {
        "SimpleScaling" => "ScalingAdjustment",
        "StepScaling" => "StepAdjustments",
        "TargetTrackingScaling" => "TargetTrackingConfiguration",
        "PredictiveScaling" => "PredictiveScalingConfiguration",
        other => return Err(Fault::invalid(format!("{other} is not a policy type"))),
    };
    ensure!(params.has(required), Fault::invalid(format!("This policy type needs {required}")));
    ensure!(
        required == "StepAdjustments" || !params.has("StepAdjustments"),
        Fault::invalid("Only a policy of the type StepScaling takes StepAdjustments")
    );
    replace(cloud, params, POLICIES, "PolicyName", [policy])
}

pub(super) fn update_group(cloud: &mut Cloud, params: &Value) -> Reply {
    let mut group = find(cloud, params.required("AutoScalingGroupName")?)?;
    ensure!(
        !["MinSize", "MaxSize", "DesiredCapacity"].iter().any(|it| params.has(it)),
        Fault::unimplemented("resizing a group with UpdateAutoScalingGroup")
    );
    merge(&mut group.body, params);
    cloud.put(group);
    Ok(json!({}))
}

pub(super) fn protect_instances(cloud: &mut Cloud, params: &Value) -> Reply {
    let mut group = find(cloud, params.required("AutoScalingGroupName")?)?;
    let ids = params.texts("InstanceIds");
    ensure!((1..=50).contains(&ids.len()), Fault::invalid("InstanceIds takes from 1 to 50 items"));
    for id in ids {
        let mut members = group.body["Instances"].as_array_mut().into_iter().flatten();
        let member = (members.find(|it| it["InstanceId"] == id))
            .ok_or_else(|| Fault::invalid(format!("The instance {id} is not part of the group")))?;
        member["ProtectedFromScaleIn"] = params.is_set("ProtectedFromScaleIn").into();
    }
    cloud.put(group);
    Ok(json!({}))
}

/// Puts `items` in place of those members of the group's `list` that have the request's `key`.
fn replace(
    cloud: &mut Cloud,
    params: &Value,
    list: &str,
    key: &str,
    items: impl IntoIterator<Item = Value>,
) -> Reply {
    let mut group = find(cloud, params.required("AutoScalingGroupName")?)?;
    let name = params.required(key)?;
    retain(&mut group.internal[list], |it| it[key] != name);
    for item in items {
        push(&mut group.internal[list], item);
    }
    cloud.put(group);
    Ok(json!({}))
}
