//! The Auto Scaling groups behind node groups. They reach their desired capacity immediately.
//!
//! API reference: <https://docs.aws.amazon.com/autoscaling/ec2/APIReference/Welcome.html>

mod additions;
mod processes;
mod termination;

use serde_json::{Value, json};

use super::cloud::{Cloud, iso_now};
use super::ec2::instances;
use super::fault::{Fault, Reply, ensure};
use super::members::{Members, merge, push, scalars_at};
use super::resource::{Kind, Resource};
use super::tags::{self, Tags};

/// A larger group reports its desired capacity, but launches only this many instances.
const MAX_INSTANCES: usize = 50;

pub(super) fn handle(cloud: &mut Cloud, operation: &str, params: &Value) -> Reply {
    match operation {
        "DescribeAutoScalingGroups" => describe(cloud, params),
        "DescribeScalingActivities" => Ok(describe_activities(cloud, params)),
        "DescribeTags" => describe_tags(cloud, params),
        "CreateOrUpdateTags" => change_tags(cloud, params, |group, tag| {
            group.tags = tags::extended(&group.tags, &json!([tag]))?;
            group.internal["propagated"][tag.text("Key")] = tag.is_set("PropagateAtLaunch").into();
            Ok(())
        }),
        "DeleteTags" => change_tags(cloud, params, |group, tag| {
            group.tags.remove(tag.text("Key"));
            Ok(())
        }),
        "SetDesiredCapacity" => set_desired_capacity(cloud, params),
        "AttachLoadBalancerTargetGroups" => attach(cloud, params, "TargetGroupARNs"),
        "AttachLoadBalancers" => attach(cloud, params, "LoadBalancerNames"),
        "DescribeLifecycleHooks" => additions::describe(cloud, params, additions::HOOKS),
        "DescribeNotificationConfigurations" => {
            additions::describe(cloud, params, additions::NOTIFICATIONS)
        }
        "DescribeScheduledActions" => additions::describe(cloud, params, additions::ACTIONS),
        "DescribePolicies" => additions::describe(cloud, params, additions::POLICIES),
        "PutLifecycleHook" => additions::put_hook(cloud, params),
        "PutNotificationConfiguration" => additions::put_notifications(cloud, params),
        "PutScheduledUpdateGroupAction" => additions::put_action(cloud, params),
        "PutScalingPolicy" => additions::put_policy(cloud, params),
        "UpdateAutoScalingGroup" => additions::update_group(cloud, params),
        "SetInstanceProtection" => additions::protect_instances(cloud, params),
        "SuspendProcesses" => processes::suspend(cloud, params),
        "ResumeProcesses" => processes::resume(cloud, params),
        "TerminateInstanceInAutoScalingGroup" => termination::terminate(cloud, params),
        _ => Err(Fault::unimplemented(&format!("autoscaling:{operation}"))),
    }
}

pub(super) fn create(
    cloud: &mut Cloud,
    name: &str,
    node_group: &Resource,
    launch_spec: &Value,
    tags: Tags,
) {
    let subnets = node_group.texts("subnets");
    let zones = subnets
        .iter()
        .filter_map(|id| cloud.get(Kind::Subnet, id))
        .map(|subnet| subnet.text("AvailabilityZone"));
    let zones: Value = zones.collect();
    let path = format!("autoScalingGroup:{}:autoScalingGroupName/{name}", cloud.new_uuid());
    let body = json!({
        "AutoScalingGroupName": name,
        "AutoScalingGroupARN": cloud.arn("autoscaling", &path),
        "AvailabilityZones": zones,
        "VPCZoneIdentifier": subnets.join(","),
        "DefaultCooldown": 300,
        "HealthCheckType": "EC2",
        "CreatedTime": iso_now(),
        "Instances": [],
        "SuspendedProcesses": [],
    });
    let propagated: Value = tags.keys().map(|key| (key, true)).collect();
    let internal = json!({
        "nodeGroup": node_group.id,
        "launchSpec": launch_spec,
        "subnets": subnets,
        "propagated": propagated,
        additions::HOOKS: additions::hooks_of_eks(name),
    });
    cloud.put(
        Resource::new(Kind::AutoScalingGroup, name, body).tagged(tags).with_internal(internal),
    );
    resize(cloud, name, node_group.at("scalingConfig"));
}

/// `scaling` is a node group's `scalingConfig`, or part of one.
pub(super) fn resize(cloud: &mut Cloud, name: &str, scaling: &Value) {
    let Ok(mut group) = find(cloud, name) else { return };
    let sizes = json!({"MinSize": scaling["minSize"], "MaxSize": scaling["maxSize"], "DesiredCapacity": scaling["desiredSize"]});
    merge(&mut group.body, &sizes);
    scale_to_desired(cloud, group);
}

pub(super) fn replace_instances(cloud: &mut Cloud, name: &str, launch_spec: &Value) {
    let Ok(mut group) = find(cloud, name) else { return };
    group.internal["launchSpec"] = launch_spec.clone();
    scale_in(cloud, &mut group, 0);
    scale_to_desired(cloud, group);
}

pub(super) fn delete(cloud: &mut Cloud, name: &str) {
    let Ok(mut group) = find(cloud, name) else { return };
    scale_in(cloud, &mut group, 0);
    cloud.remove(Kind::AutoScalingGroup, name);
}

fn find(cloud: &Cloud, name: &str) -> Result<Resource, Fault> {
    let group = cloud.get(Kind::AutoScalingGroup, name).cloned();
    group.ok_or_else(|| Fault::invalid(format!("AutoScalingGroup name not found - {name}")))
}

/// Scales a group to its desired capacity, unless a suspended process prevents that, and stores it.
fn scale_to_desired(cloud: &mut Cloud, mut group: Resource) {
    let desired = group
        .number("DesiredCapacity")
        .and_then(|size| usize::try_from(size).ok())
        .unwrap_or(0)
        .min(MAX_INSTANCES);
    if !processes::is_suspended(&group, "Terminate") {
        scale_in(cloud, &mut group, desired);
    }
    if processes::is_suspended(&group, "Launch") {
        return cloud.put(group);
    }
    let subnets: Vec<_> = group
        .internal
        .texts("subnets")
        .iter()
        .filter_map(|id| cloud.get(Kind::Subnet, id).cloned())
        .collect();
    for subnet in subnets.iter().cycle().take(desired).skip(group.list("Instances").len()) {
        let launch_spec = &group.internal["launchSpec"];
        let mut tags = tags::read(&launch_spec["Tags"]);
        tags.extend(
            group
                .tags
                .clone()
                .into_iter()
                .filter(|(key, _)| group.internal["propagated"][key] == true),
        );
        tags.insert("aws:autoscaling:groupName".to_owned(), group.id.clone());
        let id = instances::launch(cloud, subnet, launch_spec, tags);
        let member = json!({
            "InstanceId": id,
            "InstanceType": launch_spec["InstanceType"],
            "AvailabilityZone": subnet.text("AvailabilityZone"),
            "LifecycleState": "InService",
            "HealthStatus": "Healthy",
            "ProtectedFromScaleIn": false,
        });
        push(&mut group.body["Instances"], member);
        record_activity(cloud, &mut group, &format!("Launching a new EC2 instance: {id}"));
    }
    cloud.put(group);
}

fn scale_in(cloud: &mut Cloud, group: &mut Resource, size: usize) {
    for id in scalars_at(&group.body, "Instances.InstanceId").iter().skip(size) {
        instances::terminate(cloud, id);
        record_activity(cloud, group, &format!("Terminating EC2 instance: {id}"));
    }
    if let Some(members) = group.body["Instances"].as_array_mut() {
        members.truncate(size);
    }
}

fn record_activity(cloud: &mut Cloud, group: &mut Resource, description: &str) -> Value {
    let activity = json!({
        "ActivityId": cloud.new_uuid(),
        "AutoScalingGroupName": group.id,
        "Description": description,
        "Cause": "A difference between desired and actual capacity",
        "StartTime": iso_now(),
        "EndTime": iso_now(),
        "StatusCode": "Successful",
        "Progress": 100,
    });
    push(&mut group.internal["activities"], activity.clone());
    activity
}

fn attach(cloud: &mut Cloud, params: &Value, member: &str) -> Reply {
    let mut group = find(cloud, params.required("AutoScalingGroupName")?)?;
    let names = params.texts(member);
    ensure!(
        (1..=10).contains(&names.len()),
        Fault::invalid(format!("{member} takes from 1 to 10 items"))
    );
    for name in names {
        if !group.texts(member).contains(&name) {
            push(&mut group.body[member], name.into());
        }
    }
    cloud.put(group);
    Ok(json!({}))
}

fn set_desired_capacity(cloud: &mut Cloud, params: &Value) -> Reply {
    let group = find(cloud, params.required("AutoScalingGroupName")?)?;
    let desired = params.number("DesiredCapacity");
    ensure!(
        (group.number("MinSize")..=group.number("MaxSize")).contains(&desired),
        Fault::invalid(
            "New SetDesiredCapacity value is outside the min and max values for the AutoScalingGroup."
        )
    );
    set_desired(cloud, &group, desired);
    Ok(json!({}))
}

/// Also updates the node group's `desiredSize`, unless a test has called `Aws::hide_next_resize`.
fn set_desired(cloud: &mut Cloud, group: &Resource, desired: Option<i64>) {
    let scaling = json!({"desiredSize": desired});
    resize(cloud, &group.id, &scaling);
    if std::mem::take(&mut cloud.hides_next_resize) {
        return;
    }
    cloud.edit(Kind::NodeGroup, group.internal.text("nodeGroup"), |group| {
        merge(&mut group.body["scalingConfig"], &scaling);
    });
}

fn tag_views(group: &Resource) -> impl Iterator<Item = Value> {
    group.tags.iter().map(|(key, value)| {
        json!({
            "ResourceId": group.id,
            "ResourceType": "auto-scaling-group",
            "Key": key,
            "Value": value,
            "PropagateAtLaunch": group.internal["propagated"][key],
        })
    })
}

/// An unknown group name is skipped, and is not an error.
fn describe(cloud: &Cloud, params: &Value) -> Reply {
    let names = params.texts("AutoScalingGroupNames");
    let mut groups: Vec<_> = cloud
        .all(Kind::AutoScalingGroup)
        .filter(|group| names.is_empty() || names.contains(&group.id))
        .collect();
    for filter in params.list("Filters") {
        let (name, values) = (filter.text("Name"), filter.texts("Values"));
        match (name, name.strip_prefix("tag:")) {
            (_, Some(key)) => groups
                .retain(|group| group.tags.get(key).is_some_and(|value| values.contains(value))),
            ("tag-key", _) => {
                groups.retain(|group| group.tags.keys().any(|key| values.contains(key)));
            }
            ("tag-value", _) => {
                groups.retain(|group| group.tags.values().any(|value| values.contains(value)));
            }
            _ => return Err(unknown_filter(name)),
        }
    }
    let views = groups.into_iter().map(|group| {
        let mut view = group.body.clone();
        view["Tags"] = tag_views(group).collect();
        view
    });
    Ok(json!({"AutoScalingGroups": views.collect::<Value>()}))
}

fn describe_activities(cloud: &Cloud, params: &Value) -> Value {
    let wanted = params.optional("AutoScalingGroupName");
    let groups = cloud
        .all(Kind::AutoScalingGroup)
        .filter(|group| wanted.is_none_or(|name| group.id == name));
    let activities = groups.flat_map(|group| group.internal.list("activities").iter().rev());
    json!({"Activities": activities.cloned().collect::<Value>()})
}

fn describe_tags(cloud: &Cloud, params: &Value) -> Reply {
    let mut views: Vec<_> = cloud.all(Kind::AutoScalingGroup).flat_map(tag_views).collect();
    for filter in params.list("Filters") {
        let member = match filter.text("Name") {
            "auto-scaling-group" => "ResourceId",
            "key" => "Key",
            "value" => "Value",
            "propagate-at-launch" => "PropagateAtLaunch",
            other => return Err(unknown_filter(other)),
        };
        let values = filter.texts("Values");
        views.retain(|view| scalars_at(view, member).iter().any(|value| values.contains(value)));
    }
    Ok(json!({"Tags": views}))
}

fn change_tags(
    cloud: &mut Cloud,
    params: &Value,
    change: fn(&mut Resource, &Value) -> Result<(), Fault>,
) -> Reply {
    ensure!(
        (1..=25).contains(&params.list("Tags").len()),
        Fault::invalid("A request takes from 1 to 25 tags")
    );
    for tag in params.list("Tags") {
        let mut group = find(cloud, tag.required("ResourceId")?)?;
        change(&mut group, tag)?;
        cloud.put(group);
    }
    Ok(json!({}))
}

fn unknown_filter(name: &str) -> Fault {
    Fault::invalid(format!("Filter type {name} is not correct."))
}
