//! The VPC and its security groups.

use std::time::Duration;

use keelyard_fakes::aws::Options;
use serde_json::{Value, json};

use super::SMALL;
use super::unmanaged::Unmanaged;
use crate::support::aws::{OnAws, REGION};
use crate::support::json::{list, text};

fn subnet(project: &OnAws, name: &str) -> Value {
    let params = json!({"SubnetIds": [project.id("subnet", name)]});
    project.call("ec2:DescribeSubnets", params)["Subnets"][0].take()
}

/// The gateway through which a subnet reaches the internet.
fn default_gateway(project: &OnAws, subnet: &str) -> String {
    let tables = list(&project.call("ec2:DescribeRouteTables", json!({}))["RouteTables"]);
    let id = project.id("subnet", subnet);
    let table =
        tables.iter().find(|it| list(&it["Associations"]).iter().any(|it| it["SubnetId"] == id));
    let route = list(&table.unwrap()["Routes"])
        .into_iter()
        .find(|it| it["DestinationCidrBlock"] == "0.0.0.0/0");
    let route = route.unwrap();
    text(route.get("NatGatewayId").unwrap_or(&route["GatewayId"]))
}

#[test]
fn each_zone_has_two_subnets_with_a_route_to_the_internet() {
    let project = OnAws::new(&format!("{SMALL}  edge: {{public: true, zones: [us-east-1c]}}"));
    project.apply();
    // In the fake, us-east-1b is a zone that EKS does not support.
    for zone in ["us-east-1a", "us-east-1c"] {
        for (tier, role) in [("public", "elb"), ("private", "internal-elb")] {
            let subnet = subnet(&project, &format!("{tier}-{zone}"));
            assert_eq!(subnet["MapPublicIpOnLaunch"], tier == "public");
            let tag = json!({"Key": format!("kubernetes.io/role/{role}"), "Value": "1"});
            assert!(list(&subnet["Tags"]).contains(&tag), "{subnet}");
        }
        assert_eq!(
            default_gateway(&project, &format!("public-{zone}")),
            project.id("internet-gateway", "dev")
        );
        assert_eq!(
            default_gateway(&project, &format!("private-{zone}")),
            project.id("nat-gateway", "nat-us-east-1a")
        );
    }
    assert_eq!(
        project.group("edge-1")["subnets"],
        json!([project.id("subnet", "public-us-east-1c")])
    );
}

#[test]
fn nat_gateways_and_zones_can_be_added_and_removed() {
    let project = OnAws::new(SMALL);
    project.apply();
    let before = project.resources();
    project.change(REGION, "us-east-1, nat: per-zone");
    project.keelyard("apply --yes --cloud-only").exits(0, "is ready");
    assert_eq!(
        default_gateway(&project, "private-us-east-1c"),
        project.id("nat-gateway", "nat-us-east-1c")
    );
    project.change("per-zone", "single");
    project.apply();
    assert_eq!(
        project.mutations(),
        ["ec2:ReplaceRoute", "ec2:DeleteNatGateway", "ec2:ReleaseAddress"]
    );
    assert_eq!(project.resources(), before);

    let first = subnet(&project, "private-us-east-1a")["CidrBlock"].take();
    for (zones, pool) in [(5, "web-2"), (2, "web-3")] {
        project.write("keelyard.yaml", SMALL.replace(REGION, &format!("{REGION}, zones: {zones}")));
        project.apply();
        assert_eq!(list(&project.group(pool)["subnets"]).len(), zones);
        assert_eq!(subnet(&project, "private-us-east-1a")["CidrBlock"], first);
    }
}

#[test]
fn a_vpc_without_nat_gains_a_gateway_and_loses_it_after_its_private_nodes() {
    let without =
        SMALL.replace(REGION, "us-east-1, nat: none").replace("machine", "public: true, machine");
    let project = OnAws::new(&without);
    project.apply();
    let calls = project.mutations();
    assert!(!calls.iter().any(|it| it.contains("Nat") || it.contains("Address")), "{calls:?}");
    let before = project.resources();

    project.write("keelyard.yaml", SMALL);
    project.apply();
    assert_eq!(
        default_gateway(&project, "private-us-east-1c"),
        project.id("nat-gateway", "nat-us-east-1a")
    );
    let guest = SMALL.replace(REGION, "us-east-1, existing: true").replace("web", "jobs");
    let guest = project.beside(&(guest + "stack: guest"));
    guest.apply();
    project.write("keelyard.yaml", &without);
    project.refuses("would lose its NAT gateway, but someone else's node group jobs-1 is in it");

    guest.keelyard("destroy --yes --cloud-only").ok();
    project.apply();
    let calls = project.mutations();
    let position = |action| calls.iter().position(|it| it == action).unwrap();
    for action in ["ec2:DisassociateRouteTable", "ec2:DeleteNatGateway"] {
        assert!(position("eks:DeleteNodegroup") < position(action), "{calls:?}");
    }
    assert_eq!(project.resources().len(), before.len());
}

#[test]
fn a_zone_stays_while_the_control_plane_or_someone_elses_nodes_are_in_it() {
    let project = OnAws::new(SMALL);
    project.apply();
    let with_zones = |zones: &str| {
        project.write("keelyard.yaml", SMALL.replace(REGION, &format!("{REGION}, zones: {zones}")));
    };
    with_zones("[us-east-1c, us-east-1d]");
    project.refuses("the file must keep us-east-1a, us-east-1c");

    with_zones("3");
    project.apply();
    let pool =
        format!("jobs: {{eks: {{subnets: [{}]}}, ", project.id("subnet", "private-us-east-1d"));
    project
        .beside(
            &(SMALL.replace(REGION, "us-east-1, existing: true").replace("web: {", &pool)
                + "stack: guest"),
        )
        .apply();
    with_zones("2");
    project.refuses("someone else's node group jobs-1 is in it");
}

#[test]
fn a_nat_gateway_that_is_being_deleted_is_created_again() {
    let project = OnAws::with(
        Options { operation_time: Duration::from_secs(2), ..Options::default() },
        SMALL,
    );
    project.apply();
    let old = project.id("nat-gateway", "nat-us-east-1a");
    project.cloud.call(REGION, "ec2:DeleteNatGateway", json!({"NatGatewayId": old})).unwrap();
    project.apply();
    assert_ne!(default_gateway(&project, "private-us-east-1a"), old);
}

#[test]
fn a_nat_gateway_that_has_failed_is_left_to_ec2() {
    let project = OnAws::new(SMALL);
    project.apply();
    let ours = project.call("ec2:DescribeNatGateways", json!({}))["NatGateways"][0].take();
    let duplicate = json!({
        "SubnetId": ours["SubnetId"],
        "AllocationId": ours["NatGatewayAddresses"][0]["AllocationId"],
        "TagSpecifications": [{"ResourceType": "natgateway", "Tags": ours["Tags"]}],
    });
    project.call("ec2:CreateNatGateway", duplicate);
    assert_eq!(
        project.call("ec2:DescribeNatGateways", json!({}))["NatGateways"][1]["State"],
        "failed"
    );
    assert_eq!(project.plan(), [""; 0]);
    project.destroy_leaving(&[]);
}

#[test]
fn a_subnet_that_lost_its_route_table_is_associated_again() {
    let project = OnAws::new(SMALL);
    project.apply();
    let tables = json!({"RouteTableIds": [project.id("route-table", "public")]});
    let id = &project.call("ec2:DescribeRouteTables", tables)["RouteTables"][0]["Associations"][0]
        ["RouteTableAssociationId"];
    project.call("ec2:DisassociateRouteTable", json!({"AssociationId": id}));
    project.apply();
    assert_eq!(project.mutations(), ["ec2:AssociateRouteTable"]);
}

#[test]
fn zones_that_cannot_work_stop_the_plan() {
    let project = OnAws::new(SMALL);
    let cases = [
        ("6", "lower `zones`"),
        ("[us-east-1a, us-east-1b]", "EKS cannot run a control plane in us-east-1b"),
        ("[us-east-1a, us-east-1z]", "has no zone us-east-1z"),
    ];
    for (zones, message) in cases {
        project.write("keelyard.yaml", SMALL.replace(REGION, &format!("{REGION}, zones: {zones}")));
        project.refuses(message);
    }
}

#[test]
fn drift_is_reverted() {
    let project =
        OnAws::new(&format!("{SMALL}firewall: {{a: {{ports: [53/udp], from: [control-plane]}}}}"));
    project.apply();
    let group = project.id("security-group", "pool-web");
    let open = json!([{"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}]);
    project.call(
        "ec2:AuthorizeSecurityGroupIngress",
        json!({"GroupId": group, "IpPermissions": open}),
    );
    project.call(
        "ec2:DeleteNatGateway",
        json!({"NatGatewayId": project.id("nat-gateway", "nat-us-east-1a")}),
    );

    project.apply();
    let cluster = text(&project.cluster()["resourcesVpcConfig"]["clusterSecurityGroupId"]);
    assert_eq!(project.ingress_rules(&group), [format!("53-53/udp from {cluster}")]);
    assert_eq!(
        default_gateway(&project, "private-us-east-1c"),
        project.id("nat-gateway", "nat-us-east-1a")
    );
    assert_eq!(project.groups(), ["web-1"]);
    project.destroy_leaving(&[]);
}

#[test]
fn an_existing_vpc_is_only_read() {
    let existing = Unmanaged::new();
    let vpc = "us-east-1, vpc: {id: $vpc, privateSubnets: [$a, $c], publicSubnets: [$public]}";
    let file = SMALL.replace(REGION, vpc) + "  edge: {public: true}";
    let project = existing.project(&file);
    let before = project.cloud.inventory();
    project.apply();
    assert_eq!(project.group("edge-1")["subnets"], json!([existing.public]));
    assert_eq!(project.cluster()["resourcesVpcConfig"]["vpcId"], existing.vpc);
    existing
        .project(&file.replace("$c]", "$public]"))
        .refuses("the file must keep us-east-1a, us-east-1c");
    project.destroy_leaving(&before);

    let mistakes = [
        ("$c]", "subnet-0123]", "us-east-1 has no subnet-0123"),
        ("$c]", "$public]", "these have only us-east-1a"),
        ("[$public]", "[$c]", "does not auto-assign public IP addresses"),
        ("$vpc", "vpc-0123", "but the cluster is in vpc-0123"),
    ];
    for (from, to, message) in mistakes {
        existing.project(&file.replace(from, to)).refuses(message);
    }
}

#[test]
fn a_pool_that_turns_public_or_private_shows_that_and_no_subnet_ids() {
    let project = OnAws::new(&format!("{SMALL}  edge: {{public: true}}"));
    project.apply();
    for (from, to) in [(true, false), (false, true)] {
        project.change(&format!("edge: {{public: {from}"), &format!("edge: {{public: {to}"));
        let plan = project.keelyard("plan --cloud-only").ok();
        assert!(plan.contains(&format!("public: {from} → {to}  forces replacement")), "{plan}");
        assert!(!plan.contains("subnet-"), "{plan}");
        project.apply();
    }
}

#[test]
fn a_tag_that_a_controller_reads_stays_off_the_resources_where_it_does_harm() {
    const KEYS: [&str; 6] = [
        "kubernetes.io/cluster/dev",
        "kubernetes.io/role/elb",
        "kubernetes.io/role/internal-elb",
        "karpenter.sh/discovery",
        "karpenter.sh/nodepool",
        "elbv2.k8s.aws/cluster",
    ];
    let tags = KEYS.map(|key| format!("{key}: owned")).join(", ");
    let project = OnAws::new(&format!("{SMALL}tags: {{{tags}}}"));
    project.apply();
    let inventory = project.cloud.inventory();
    let left_off = |kind: &str, name: &str| {
        let is_named = |tags: &std::collections::BTreeMap<String, String>| {
            tags.get("Name").is_some_and(|it| it == name)
        };
        let item = inventory.iter().find(|it| it.kind == kind && is_named(&it.tags)).expect(name);
        KEYS.into_iter().filter(|key| !item.tags.contains_key(*key)).collect::<Vec<_>>()
    };
    let [cluster, public, internal, discovery, node_pool, controller] = KEYS;
    assert_eq!(left_off("security-group", "dev-pool-web"), [cluster, discovery, controller]);
    assert_eq!(left_off("subnet", "dev-private-us-east-1a"), [public]);
    assert_eq!(left_off("subnet", "dev-public-us-east-1a"), [internal, discovery]);
    assert_eq!(left_off("auto-scaling-group", "dev-web"), [node_pool]);
    assert_eq!(left_off("vpc", "dev"), [""; 0]);
    assert_eq!(project.plan(), [""; 0]);
}
