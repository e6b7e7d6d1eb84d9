//! EC2: VPC networking, launch templates, Availability Zones, instance types and AMIs.
//!
//! API reference: <https://docs.aws.amazon.com/AWSEC2/latest/APIReference/Welcome.html>

mod elastic_ips;
mod endpoints;
mod filters;
pub(super) mod images;
pub(super) mod instance_types;
pub(super) mod instances;
pub(super) mod interfaces;
mod internet_gateways;
mod key_pairs;
mod nat_gateways;
mod network_acls;
mod route_tables;
mod rules;
mod schema;
pub(super) mod security_groups;
mod store;
mod subnets;
mod tagging;
pub(super) mod templates;
mod volumes;
mod vpcs;
pub(super) mod zones;

use serde_json::{Value, json};

use super::cloud::Cloud;
use super::fault::{Fault, Reply, ensure};
use super::members::Members;
use super::resource::Kind;
use rules::Direction;

pub(super) use store::find;
pub(super) use subnets::free_addresses;

pub(super) fn handle(cloud: &mut Cloud, operation: &str, params: &Value) -> Reply {
    ensure!(
        !params.is_set("DryRun"),
        Fault::new(412, "DryRunOperation", "Request would have succeeded, but DryRun flag is set.")
    );
    match operation {
        "DescribeAvailabilityZones" => zones::describe(cloud, params),
        "DescribeInstanceTypes" => instance_types::describe(params),
        "DescribeInstanceTypeOfferings" => instance_types::describe_offerings(cloud, params),
        "DescribeImages" => images::describe(cloud, params),
        "RegisterImage" => images::register(cloud, params),
        "DeregisterImage" => store::delete(cloud, Kind::Image, params),
        "CreateKeyPair" => key_pairs::create(cloud, params, None),
        "ImportKeyPair" => key_pairs::import(cloud, params),
        "DescribeKeyPairs" => key_pairs::describe(cloud, params),
        "DeleteKeyPair" => Ok(key_pairs::delete(cloud, params)),
        "CreateVpc" => vpcs::create(cloud, params),
        "DescribeVpcs" => store::describe(cloud, Kind::Vpc, params),
        "DescribeVpcAttribute" => vpcs::describe_attribute(cloud, params),
        "ModifyVpcAttribute" => vpcs::modify_attribute(cloud, params),
        "DeleteVpc" => vpcs::delete(cloud, params),
        "CreateSubnet" => subnets::create(cloud, params),
        "DescribeSubnets" => store::describe(cloud, Kind::Subnet, params),
        "ModifySubnetAttribute" => subnets::modify_attribute(cloud, params),
        "DeleteSubnet" => subnets::delete(cloud, params),
        "CreateInternetGateway" => internet_gateways::create(cloud, params),
        "DescribeInternetGateways" => store::describe(cloud, Kind::InternetGateway, params),
        "AttachInternetGateway" => internet_gateways::attach(cloud, params),
        "DetachInternetGateway" => internet_gateways::detach(cloud, params),
        "DeleteInternetGateway" => internet_gateways::delete(cloud, params),
        "AllocateAddress" => elastic_ips::allocate(cloud, params),
        "DescribeAddresses" => store::describe(cloud, Kind::ElasticIp, params),
        "DescribeAddressesAttribute" => elastic_ips::describe_attribute(cloud, params),
        "ReleaseAddress" => elastic_ips::release(cloud, params),
        "CreateNatGateway" => nat_gateways::create(cloud, params),
        "DescribeNatGateways" => store::describe(cloud, Kind::NatGateway, params),
        "DeleteNatGateway" => nat_gateways::delete(cloud, params),
        "CreateRouteTable" => route_tables::create(cloud, params),
        "DescribeRouteTables" => store::describe(cloud, Kind::RouteTable, params),
        "DeleteRouteTable" => route_tables::delete(cloud, params),
        "CreateRoute" => route_tables::create_route(cloud, params),
        "ReplaceRoute" => route_tables::replace_route(cloud, params),
        "DeleteRoute" => route_tables::delete_route(cloud, params),
        "AssociateRouteTable" => route_tables::associate(cloud, params),
        "ReplaceRouteTableAssociation" => route_tables::replace_association(cloud, params),
        "DisassociateRouteTable" => route_tables::disassociate(cloud, params),
        "CreateVpcEndpoint" => endpoints::create(cloud, params),
        "DescribeVpcEndpoints" => store::describe(cloud, Kind::VpcEndpoint, params),
        "ModifyVpcEndpoint" => endpoints::modify(cloud, params),
        "DeleteVpcEndpoints" => Ok(endpoints::delete(cloud, params)),
        "DescribeNetworkAcls" => network_acls::describe(cloud, params),
        "CreateSecurityGroup" => security_groups::create(cloud, params),
        "DescribeSecurityGroups" => store::describe(cloud, Kind::SecurityGroup, params),
        "DeleteSecurityGroup" => security_groups::delete(cloud, params),
        "AuthorizeSecurityGroupIngress" => rules::authorize(cloud, Direction::Ingress, params),
        "AuthorizeSecurityGroupEgress" => rules::authorize(cloud, Direction::Egress, params),
        "RevokeSecurityGroupIngress" => rules::revoke(cloud, Direction::Ingress, params),
        "RevokeSecurityGroupEgress" => rules::revoke(cloud, Direction::Egress, params),
        "DescribeSecurityGroupRules" => store::describe(cloud, Kind::SecurityGroupRule, params),
        "CreateNetworkInterface" => interfaces::create(cloud, params),
        "DescribeNetworkInterfaces" => store::describe(cloud, Kind::NetworkInterface, params),
        "AttachNetworkInterface" => interfaces::attach(cloud, params),
        "DetachNetworkInterface" => interfaces::detach(cloud, params),
        "DeleteNetworkInterface" => interfaces::delete(cloud, params),
        "CreateVolume" => volumes::create(cloud, params),
        "DescribeVolumes" => store::describe(cloud, Kind::Volume, params),
        "DeleteVolume" => store::delete(cloud, Kind::Volume, params),
        "DescribeInstances" => instances::describe(cloud, params),
        "CreateTags" => tagging::create(cloud, params),
        "DeleteTags" => tagging::delete(cloud, params),
        "CreateLaunchTemplate" => templates::create(cloud, params),
        "CreateLaunchTemplateVersion" => templates::create_version(cloud, params),
        "DescribeLaunchTemplates" => templates::describe(cloud, params),
        "DescribeLaunchTemplateVersions" => templates::describe_versions(cloud, params),
        "ModifyLaunchTemplate" => templates::modify(cloud, params),
        "DeleteLaunchTemplate" => templates::delete(cloud, params),
        _ => Err(Fault::unimplemented(&format!("ec2:{operation}"))),
    }
}

pub(super) fn kind_of(id: &str) -> Option<Kind> {
    schema::Schema::of_id(id).map(|schema| schema.kind)
}

fn success() -> Value {
    json!({"Return": true})
}

fn has_dependencies(what: &str, id: &str) -> Fault {
    Fault::client(
        "DependencyViolation",
        format!("The {what} '{id}' has dependencies and cannot be deleted."),
    )
}
