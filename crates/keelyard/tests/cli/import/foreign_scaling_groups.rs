//! What others have added to a node group's Auto Scaling group is named, and survives the pool's
//! replacement.

use json_patch::merge;
use keelyard_fakes::{Fault, Verdict};
use serde_json::{Value, json};

use super::foreign_eks::{Foreign, adopt};
use crate::support::aws::OnAws;
use crate::support::cloud::APPLY;

const TARGETS: &str = "arn:aws:elasticloadbalancing:us-east-1:123456789012:targetgroup/front/0a";
const TOPIC: &str = "arn:aws:sns:us-east-1:123456789012:nodes";

fn call(project: &OnAws, node_group: &str, action: &str, mut params: Value) -> Value {
    let name = project.group(node_group)["resources"]["autoScalingGroups"][0]["name"].take();
    match action {
        "DescribeAutoScalingGroups" | "DescribeNotificationConfigurations" => {
            merge(&mut params, &json!({"AutoScalingGroupNames": [name]}));
        }
        _ => merge(&mut params, &json!({"AutoScalingGroupName": name})),
    }
    project.call(&format!("autoscaling:{action}"), params)
}

/// Every addition, without the name of its group. Scalars are text, as they are in a request.
fn additions(project: &OnAws, node_group: &str) -> Vec<Value> {
    let describe = |action: &str| call(project, node_group, action, json!({}));
    let group = &describe("DescribeAutoScalingGroups")["AutoScalingGroups"][0];
    let suspended = &group["SuspendedProcesses"][0]["ProcessName"];
    let mut all = vec![json!([group["TargetGroupARNs"], group["LoadBalancerNames"], suspended])];
    for (action, list) in [
        ("DescribeLifecycleHooks", "LifecycleHooks"),
        ("DescribeNotificationConfigurations", "NotificationConfigurations"),
        ("DescribeScheduledActions", "ScheduledUpdateGroupActions"),
        ("DescribePolicies", "ScalingPolicies"),
    ] {
        for mut item in describe(action)[list].as_array().unwrap().clone() {
            merge(&mut item, &json!({"AutoScalingGroupName": null}));
            all.push(item);
        }
    }
    all
}

fn adopted_with(calls: impl IntoIterator<Item = (&'static str, Value)>) -> (OnAws, String) {
    let foreign = Foreign::new("API");
    foreign.group("web", &json!({}));
    for (action, params) in calls {
        call(&foreign.project(), "web", action, params);
    }
    let (project, notes) = foreign.import();
    adopt(&project);
    (project, notes)
}

#[test]
fn a_new_node_group_gets_the_additions_of_the_old() {
    let hook = json!({
        "LifecycleHookName": "flush", "LifecycleTransition": "autoscaling:EC2_INSTANCE_TERMINATING",
        "HeartbeatTimeout": "90", "DefaultResult": "CONTINUE", "NotificationMetadata": "<a & b>",
        "NotificationTargetARN": TOPIC, "RoleARN": "arn:aws:iam::123456789012:role/publisher",
    });
    let events = ["autoscaling:EC2_INSTANCE_LAUNCH", "autoscaling:EC2_INSTANCE_TERMINATE"];
    let night = json!({
        "ScheduledActionName": "night", "Recurrence": "0 22 * * *", "TimeZone": "Europe/Paris",
        "StartTime": "2999-01-01T21:00:00Z", "EndTime": "2999-06-01T00:00:00Z",
        "MinSize": "0", "MaxSize": "4", "DesiredCapacity": "1",
    });
    let cpu = json!({
        "PolicyName": "cpu", "PolicyType": "TargetTrackingScaling", "Enabled": "false",
        "EstimatedInstanceWarmup": "120",
        "TargetTrackingConfiguration": {
            "PredefinedMetricSpecification": {"PredefinedMetricType": "ASGAverageCPUUtilization"},
            "TargetValue": "62.5",
        },
    });
    let (project, notes) = adopted_with([
        ("AttachLoadBalancerTargetGroups", json!({"TargetGroupARNs": [TARGETS]})),
        ("AttachLoadBalancers", json!({"LoadBalancerNames": ["classic"]})),
        ("SuspendProcesses", json!({"ScalingProcesses": ["ReplaceUnhealthy"]})),
        ("PutLifecycleHook", hook),
        ("PutNotificationConfiguration", json!({"TopicARN": TOPIC, "NotificationTypes": events})),
        ("PutScheduledUpdateGroupAction", night),
        ("PutScalingPolicy", cpu),
    ]);
    let named = format!(
        "the target group {TARGETS}, the load balancer classic, the suspension of ReplaceUnhealthy, \
         the lifecycle hook flush, the notifications to {TOPIC}, the scheduled action night, the \
         scaling policy cpu"
    );
    assert!(
        notes.contains(&format!("the pool web keeps what has no setting: {named}\n")),
        "{notes}"
    );
    let before = additions(&project, "web");

    project.change(
        "cloudName: web",
        "cloudName: web\n    capacity: spot\n    rollout: {order: delete-first}",
    );
    project.keelyard(APPLY).exits(1, "which `rollout.order: delete-first` would lose");
    project.change("delete-first", "create-first");
    project.keelyard("plan --cloud-only").exits(0, &format!("what the old one has: {named}"));
    project.apply();
    assert_eq!(project.groups(), ["web-2"]);
    assert_eq!(additions(&project, "web-2"), before);
    let all = project.mutations();
    let last = |action: &str| all.iter().rposition(|it| it.ends_with(action)).unwrap();
    let order = ["AttachLoadBalancers", "PutScalingPolicy", "DeleteNodegroup"];
    assert!(order.map(last).is_sorted(), "{all:?}");

    project.change("  web:", "  front:\n    renamedFrom: web");
    project.change("    cloudName: web\n", "");
    project.change("create-first", "delete-first");
    project.keelyard(APPLY).exits(1, "which `rollout.order: delete-first` would lose");
    project.change("delete-first", "create-first");
    project.apply();
    assert_eq!(additions(&project, &project.groups()[0]), before);
}

#[test]
fn a_pool_is_not_replaced_if_a_scaling_policy_would_stop_working() {
    let step = json!({
        "PolicyName": "up", "AdjustmentType": "ChangeInCapacity", "ScalingAdjustment": 1,
        "Alarms": [{"AlarmName": "busy"}],
    });
    let metric = json!({"MetricName": "backlog", "Namespace": "app", "Statistic": "Average"});
    let tracking = json!({
        "PolicyName": "up", "PolicyType": "TargetTrackingScaling",
        "TargetTrackingConfiguration": {"CustomizedMetricSpecification": metric, "TargetValue": 5},
    });
    for (policy, reason) in
        [(step, "which the CloudWatch alarm busy invokes"), (tracking, "whose custom metric")]
    {
        let (project, _) = adopted_with([("PutScalingPolicy", policy)]);
        project.change("\"1.33\"", "\"1.34\"");
        project.refuses(&format!("has the scaling policy up, {reason}"));
        project.change("\"1.34\"", "\"1.33\"");
        project.change("cloudName: web", "cloudName: web\n    labels: {in: place}");
        project.apply();
    }
}

#[test]
fn a_pool_is_not_replaced_if_its_additions_cannot_be_read() {
    const READ: &str = "autoscaling:DescribeScheduledActions";
    let (project, _) = adopted_with([]);
    project.change("\"1.33\"", "\"1.34\"");
    project.stops_when_denied(READ, READ);
    assert_eq!(project.groups(), ["web"]);
    // An emulator that lacks the feature has nothing to lose.
    project.cloud.intercept(|call| match &*call.action {
        READ => Verdict::Refuse(Fault::new(501, "NotImplemented", "not modelled")),
        _ => Verdict::Proceed,
    });
    project.apply();
    assert_eq!(project.groups(), ["web-2"]);
}

#[test]
fn a_new_node_group_gets_the_edited_attributes_of_the_old() {
    let edits = json!({
        "NewInstancesProtectedFromScaleIn": "true", "TerminationPolicies": ["NewestInstance", "Default"],
        "MaxInstanceLifetime": "86400", "DefaultInstanceWarmup": "0",
        "HealthCheckType": "ELB", "HealthCheckGracePeriod": "600",
    });
    let (project, notes) = adopted_with([("UpdateAutoScalingGroup", edits.clone())]);
    let named = "the scale-in protection, the termination policies, the maximum instance lifetime, \
                 the default instance warmup, the health checks";
    assert!(notes.contains(named), "{notes}");
    project.change("\"1.33\"", "\"1.34\"");
    project.apply();
    let described = call(&project, "web-2", "DescribeAutoScalingGroups", json!({}));
    let new = &described["AutoScalingGroups"][0];
    for (name, value) in edits.as_object().unwrap() {
        assert_eq!(&new[name], value, "{name}");
    }
    let protected =
        new["Instances"].as_array().unwrap().iter().map(|it| &it["ProtectedFromScaleIn"]);
    assert_eq!(protected.collect::<Vec<_>>(), [true, true]);
}
