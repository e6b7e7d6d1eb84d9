//! Destroying a cluster that has gathered load balancers, volumes and other resources while it ran.

use std::time::Duration;

use keelyard_fakes::aws::Options;
use keelyard_fakes::{Fault, Verdict};
use serde_json::{Value, json};

use super::SMALL;
use super::unmanaged::Unmanaged;
use crate::support::aws::{OnAws, REGION};
use crate::support::cloud::{DESTROY, Fake};
use crate::support::json::text;
use crate::support::recovery::assert_retries;

fn tags(key: &str, value: &str) -> Value {
    json!([{"Key": key, "Value": value}])
}

/// Creates the resources that the controllers of `cluster` would, in the VPC of the project's cluster.
pub(super) fn act_as_controllers(project: &OnAws, cluster: &str) {
    let network = project.cluster()["resourcesVpcConfig"].take();
    let (vpc, subnets) = (&network["vpcId"], &network["subnetIds"]);
    let (owned, by_v2) = (
        tags(&format!("kubernetes.io/cluster/{cluster}"), "owned"),
        json!([
            tags("elbv2.k8s.aws/cluster", cluster)[0],
            tags("service.k8s.aws/resource", "a")[0]
        ]),
    );
    let group = |name: &str, tags: &Value| {
        let tags = json!([{"ResourceType": "security-group", "Tags": tags}]);
        let params = json!({"VpcId": vpc, "GroupName": format!("{name}-{cluster}"), "Description": name, "TagSpecifications": tags});
        text(&project.call("ec2:CreateSecurityGroup", params)["GroupId"])
    };
    let (classic, v2) = (group("k8s-elb", &owned), group("k8s-traffic", &by_v2));
    let name = format!("of-{cluster}");
    let of_service = json!([owned[0], {"Key": "kubernetes.io/service-name", "Value": "shop/web"}]);
    let listener = json!({"Protocol": "TCP", "LoadBalancerPort": 80, "InstancePort": 30080});
    project.call(
        "elasticloadbalancing:CreateLoadBalancer",
        json!({"LoadBalancerName": name, "Listeners": [listener], "Subnets": subnets, "SecurityGroups": [classic], "Tags": of_service}),
    );
    project.call(
        "elasticloadbalancingv2:CreateLoadBalancer",
        json!({"Name": name, "Subnets": subnets, "SecurityGroups": [v2], "Tags": by_v2}),
    );
    project.call(
        "elasticloadbalancingv2:CreateTargetGroup",
        json!({"Name": name, "VpcId": vpc, "Protocol": "HTTP", "Port": 80, "Tags": by_v2}),
    );
    let by_vpc_cni = json!([{"ResourceType": "network-interface", "Tags": tags("cluster.k8s.amazonaws.com/name", cluster)}]);
    project.call(
        "ec2:CreateNetworkInterface",
        json!({"SubnetId": subnets[0], "TagSpecifications": by_vpc_cni}),
    );

    if project.cluster()["name"] == cluster {
        let nodes = &network["clusterSecurityGroupId"];
        let own = project.id("security-group", "pool-web");
        for (group, peer) in
            [(&json!(v2), &own), (nodes, &classic), (nodes, &v2), (&json!(classic), &v2)]
        {
            let rule = json!({"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": peer}]});
            project.call(
                "ec2:AuthorizeSecurityGroupIngress",
                json!({"GroupId": group, "IpPermissions": [rule]}),
            );
        }
        project.call(
            "ec2:CreateNetworkInterface",
            json!({"SubnetId": subnets[1], "Groups": [own, nodes]}),
        );
    }
}

#[test]
fn only_the_resources_of_this_clusters_controllers_are_deleted() {
    let existing = Unmanaged::new();
    let project = existing
        .project(&SMALL.replace(REGION, "us-east-1, vpc: {id: $vpc, privateSubnets: [$a, $c]}"));
    let mut rest = project.cloud.inventory();
    project.apply();
    let applied = project.cloud.inventory();
    act_as_controllers(&project, "dev2");
    // Terraform modules, eksctl and users put the cluster's tags on their own resources.
    let owned = json!([
        tags("kubernetes.io/cluster/dev", "owned")[0],
        tags("elbv2.k8s.aws/cluster", "dev")[0]
    ]);
    let tagged = json!([{"ResourceType": "security-group", "Tags": owned}]);
    project.call(
        "ec2:CreateSecurityGroup",
        json!({"VpcId": existing.vpc, "GroupName": "k8s-node", "Description": "a", "TagSpecifications": tagged}),
    );
    project.call(
        "elasticloadbalancingv2:CreateLoadBalancer",
        json!({"Name": "front", "Subnets": existing.private, "Tags": owned}),
    );
    project.call(
        "elasticloadbalancingv2:CreateTargetGroup",
        json!({"Name": "front", "VpcId": existing.vpc, "Protocol": "HTTP", "Port": 80, "Tags": owned}),
    );
    rest.extend(project.cloud.inventory().into_iter().filter(|item| !applied.contains(item)));
    rest.sort_unstable();
    act_as_controllers(&project, "dev");

    project.destroy_leaving(&rest);
    let all = project.mutations();
    let first = |action: &str| all.iter().position(|it| it.ends_with(action)).unwrap();
    let order = ["DeleteLoadBalancer", "DeleteNodegroup", "DeleteCluster", "DeleteTargetGroup"];
    assert!(order.map(first).is_sorted(), "{all:?}");
}

#[test]
fn ebs_volumes_are_kept_and_listed() {
    let project = OnAws::new(SMALL);
    project.apply();
    let tags = json!([
        {"Key": "kubernetes.io/cluster/dev", "Value": "owned"},
        {"Key": "kubernetes.io/created-for/pvc/name", "Value": "data"},
    ]);
    let params = json!({"AvailabilityZone": "us-east-1a", "Size": 8, "TagSpecifications": [{"ResourceType": "volume", "Tags": tags}]});
    let id = text(&project.call("ec2:CreateVolume", params)["VolumeId"]);
    let output = project.destroy();
    assert!(output.contains(&format!("volume {id}, 8 GiB, of the PVC data")), "{output}");
    assert_eq!(project.cloud.inventory().into_iter().map(|item| item.id).collect::<Vec<_>>(), [id]);
}

#[test]
fn a_volume_that_has_only_the_clusters_tag_is_never_deleted() {
    let project = OnAws::new(SMALL);
    let tags =
        json!([{"ResourceType": "volume", "Tags": tags("kubernetes.io/cluster/dev", "owned")}]);
    project.call(
        "ec2:CreateVolume",
        json!({"AvailabilityZone": "us-east-1a", "Size": 8, "TagSpecifications": tags}),
    );
    let before = project.cloud.inventory();
    project.apply();
    project.keelyard("destroy --yes --cloud-only --allow-data-loss").ok();
    assert_eq!(project.cloud.inventory(), before);
}

#[test]
fn nothing_is_deleted_while_the_cluster_has_someone_elses_node_group() {
    let project = OnAws::new(SMALL);
    project.apply();
    let second_stack = project.beside(
        &(SMALL.replace(REGION, "us-east-1, existing: true").replace("web:", "jobs:")
            + "stack: guest"),
    );
    second_stack.apply();
    project
        .keelyard("destroy --yes")
        .exits(1, "that this file did not create: the node group jobs-1");
    assert_eq!(project.mutations(), [""; 0]);
    second_stack.destroy();
    project.destroy_leaving(&[]);
}

#[test]
fn a_file_that_breaks_rules_or_has_lost_its_pools_still_destroys_all() {
    let project = OnAws::new(SMALL);
    project.apply();
    project.write(
        "keelyard.yaml",
        "{name: dev, kubernetes: '1.34.1', eks: {region: us-east-1, zones: 1}}",
    );
    project.keelyard("check").exits(1, "single-az");
    project.destroy_leaving(&[]);
}

#[test]
fn a_guard_duty_endpoint_blocks_neither_subnet_nor_vpc_deletion() {
    let project = OnAws::new(SMALL);
    project.apply();
    project.change(REGION, "us-east-1, zones: 3");
    project.apply();
    let vpc = project.id("vpc", "dev");
    let subnets =
        ["a", "c", "d"].map(|zone| project.id("subnet", &format!("private-{REGION}{zone}")));
    let tagged = |kind| json!([{"ResourceType": kind, "Tags": tags("GuardDutyManaged", "true")}]);
    let group = json!({"VpcId": vpc, "GroupName": "guard", "Description": "guard", "TagSpecifications": tagged("security-group")});
    let endpoint = json!({
        "VpcId": vpc,
        "ServiceName": "com.amazonaws.us-east-1.guardduty-data",
        "SubnetIds": subnets,
        "SecurityGroupIds": [project.call("ec2:CreateSecurityGroup", group)["GroupId"]],
        "TagSpecifications": tagged("vpc-endpoint"),
    });
    project.call("ec2:CreateVpcEndpoint", endpoint);

    project.change("zones: 3", "zones: 2");
    let busy = Fault::new(400, "OperationInProgress", "The endpoint is being modified");
    assert_retries(&project, "ec2:ModifyVpcEndpoint", busy, OnAws::apply);
    let endpoints = project.call("ec2:DescribeVpcEndpoints", json!({}));
    assert_eq!(endpoints["VpcEndpoints"][0]["SubnetIds"], json!(subnets[..2]));

    project.cloud.fail_next_endpoint_deletion("InvalidParameter", "it is locked");
    project.keelyard(DESTROY).exits(1, "it is locked");
    project.cloud.fail_next_endpoint_deletion("OperationInProgress", "it is busy");
    project.destroy_leaving(&[]);
    assert_eq!(project.sent("ec2:DeleteVpcEndpoints").len(), 2);
}

#[test]
fn one_not_found_does_not_count_as_a_deleted_cluster() {
    let project = OnAws::with(
        Options { operation_time: Duration::from_secs(2), ..Options::default() },
        SMALL,
    );
    project.apply();
    let mut reads = None;
    project.cloud.intercept_actions(move |action| {
        match action {
            "eks:DeleteCluster" => reads = Some(0..6),
            "eks:DescribeCluster"
                if reads.as_mut().and_then(Iterator::next).is_some_and(|it| it % 2 == 0) =>
            {
                return Verdict::Refuse(Fault::new(
                    404,
                    "ResourceNotFoundException",
                    "No cluster found",
                ));
            }
            _ => {}
        }
        Verdict::Proceed
    });
    project.destroy_leaving(&[]);
    let calls = project.calls();
    let mut since = calls.iter().skip_while(|it| it.action != "eks:DeleteCluster");
    assert!(since.all(|it| it.error.as_deref() != Some("DependencyViolation")));
}
