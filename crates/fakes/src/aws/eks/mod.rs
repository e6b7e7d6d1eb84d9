//! EKS: clusters, node groups, add-ons, Pod Identity, access entries and Fargate profiles.
//!
//! API reference: <https://docs.aws.amazon.com/eks/latest/APIReference/API_Operations.html>

mod access;
mod addon_catalogue;
mod addon_health;
mod addon_identities;
mod addon_schemas;
mod addons;
mod cluster_changes;
mod clusters;
mod control_plane;
mod fargate;
mod identity_providers;
mod insights;
mod launch_specs;
mod node_group_changes;
mod node_groups;
mod pod_identities;
mod tagging;
mod updates;
mod versions;

use serde_json::{Value, json};

use super::cloud::Cloud;
use super::fault::{Fault, Reply, ensure};
use super::iam;
use super::members::Members;
use super::resource::{Kind, Resource};
use super::tags::{self, Tags};

pub(super) use addon_health::degrade as degrade_addon;
pub(super) use insights::add as add_insight;
pub(super) use node_groups::degrade as degrade_node_group;
pub(super) use updates::start_maintenance;

pub(super) fn handle(cloud: &mut Cloud, operation: &str, params: &Value) -> Reply {
    match operation {
        "CreateCluster" => clusters::create(cloud, params),
        "DescribeCluster" => {
            Ok(json!({"cluster": view(&clusters::find(cloud, params.required("name")?)?)}))
        }
        "ListClusters" => Ok(json!({"clusters": members(cloud.all(Kind::Cluster), "name")})),
        "DeleteCluster" => clusters::delete(cloud, params),
        "UpdateClusterConfig" => cluster_changes::update_config(cloud, params),
        "UpdateClusterVersion" => cluster_changes::update_version(cloud, params),
        "AssociateEncryptionConfig" => cluster_changes::associate_encryption(cloud, params),
        "DescribeClusterVersions" => Ok(versions::describe(params)),
        "ListInsights" => insights::list(cloud, params),
        "CreateNodegroup" => node_groups::create(cloud, params),
        "DescribeNodegroup" => Ok(json!({"nodegroup": view(&node_groups::named(cloud, params)?)})),
        "ListNodegroups" => {
            Ok(json!({"nodegroups": children(cloud, Kind::NodeGroup, "nodegroupName", params)?}))
        }
        "DeleteNodegroup" => node_groups::delete(cloud, params),
        "UpdateNodegroupConfig" => node_group_changes::update_config(cloud, params),
        "UpdateNodegroupVersion" => node_group_changes::update_version(cloud, params),
        "DescribeUpdate" => updates::describe(cloud, params),
        "ListUpdates" => updates::list(cloud, params),
        "CreateAccessEntry" => access::create(cloud, params),
        "DescribeAccessEntry" => Ok(json!({"accessEntry": view(&access::named(cloud, params)?)})),
        "ListAccessEntries" => access::list(cloud, params),
        "UpdateAccessEntry" => access::update(cloud, params),
        "DeleteAccessEntry" => access::delete(cloud, params),
        "AssociateAccessPolicy" => access::associate(cloud, params),
        "DisassociateAccessPolicy" => access::disassociate(cloud, params),
        "ListAssociatedAccessPolicies" => access::list_associated(cloud, params),
        "AssociateIdentityProviderConfig" => identity_providers::associate(cloud, params),
        "ListIdentityProviderConfigs" => identity_providers::list(cloud, params),
        "CreateFargateProfile" => fargate::create(cloud, params),
        "DescribeFargateProfile" => {
            Ok(json!({"fargateProfile": view(&fargate::named(cloud, params)?)}))
        }
        "ListFargateProfiles" => Ok(
            json!({"fargateProfileNames": children(cloud, Kind::FargateProfile, "fargateProfileName", params)?}),
        ),
        "DeleteFargateProfile" => fargate::delete(cloud, params),
        "DescribeAddonVersions" => Ok(addon_catalogue::describe(params)),
        "DescribeAddonConfiguration" => addon_schemas::describe(params),
        "CreateAddon" => addons::create(cloud, params),
        "DescribeAddon" => Ok(addons::described(cloud, &addons::named(cloud, params)?)),
        "ListAddons" => Ok(json!({"addons": children(cloud, Kind::Addon, "addonName", params)?})),
        "UpdateAddon" => addons::update(cloud, params),
        "DeleteAddon" => addons::delete(cloud, params),
        "CreatePodIdentityAssociation" => pod_identities::create(cloud, params),
        "DescribePodIdentityAssociation" => {
            Ok(json!({"association": view(&pod_identities::named(cloud, params)?)}))
        }
        "ListPodIdentityAssociations" => pod_identities::list(cloud, params),
        "UpdatePodIdentityAssociation" => pod_identities::update(cloud, params),
        "DeletePodIdentityAssociation" => pod_identities::delete(cloud, params),
        "TagResource" => tagging::tag(cloud, params),
        "UntagResource" => tagging::untag(cloud, params),
        "ListTagsForResource" => Ok(json!({"tags": tagging::named(cloud, params)?.tags})),
        _ => Err(Fault::unimplemented(&format!("eks:{operation}"))),
    }
}

/// Why a node group or an add-on is unhealthy, or why an update failed.
pub(super) struct Issue {
    code: String,
    message: String,
}

impl Issue {
    pub(super) fn new(code: &str, message: &str) -> Self {
        Self { code: code.to_owned(), message: message.to_owned() }
    }
}

fn visible(cloud: &Cloud, kind: Kind, id: &str) -> Option<Resource> {
    cloud.get(kind, id).filter(|resource| cloud.is_visible(resource)).cloned()
}

fn view(resource: &Resource) -> Value {
    let mut view = resource.body.clone();
    view["tags"] = json!(resource.tags);
    view
}

fn arn(resource: &Resource) -> &str {
    resource.text(match resource.kind {
        Kind::NodeGroup => "nodegroupArn",
        Kind::AccessEntry => "accessEntryArn",
        Kind::FargateProfile => "fargateProfileArn",
        Kind::Addon => "addonArn",
        Kind::PodIdentity => "associationArn",
        _ => "arn",
    })
}

/// The id of a resource inside a cluster, whose name is unique only within that cluster.
fn child_id(cluster: &str, name: &str) -> String {
    format!("{cluster}/{name}")
}

fn members<'a>(resources: impl Iterator<Item = &'a Resource>, member: &str) -> Vec<String> {
    resources.map(|resource| resource.text(member).to_owned()).collect()
}

fn children(cloud: &Cloud, kind: Kind, member: &str, params: &Value) -> Result<Vec<String>, Fault> {
    let cluster = clusters::named(cloud, params)?;
    Ok(members(cloud.owned(kind, arn(&cluster)), member))
}

fn requested_tags(current: &Tags, params: &Value) -> Result<Tags, Fault> {
    ensure!(params["tags"] != json!({}), Fault::invalid("tags must have at least 1 entry"));
    tags::extended(current, &params["tags"])
}

fn check_name(name: &str, max_length: usize) -> Result<(), Fault> {
    let is_well_formed = name.starts_with(|character: char| character.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "-_".contains(character));
    ensure!(
        is_well_formed && name.len() <= max_length,
        Fault::invalid(format!(
            "The name {name} must match ^[0-9A-Za-z][A-Za-z0-9\\-_]*$ and have at most {max_length} characters"
        ))
    );
    Ok(())
}

fn visible_role<'a>(cloud: &'a Cloud, arn: &str) -> Result<&'a Resource, Fault> {
    let role = iam::role_by_arn(cloud, arn).filter(|role| cloud.is_visible(role));
    role.ok_or_else(|| {
        Fault::invalid(format!(
            "Role with arn: {arn}, could not be assumed because it does not exist"
        ))
    })
}

/// Checks that EKS can see the role, that `service` may assume it, and that it has `policy`.
fn check_role(cloud: &Cloud, arn: &str, service: &str, policy: &str) -> Result<(), Fault> {
    let role = visible_role(cloud, arn)?;
    ensure!(
        role.text("AssumeRolePolicyDocument").contains(service),
        Fault::invalid("Role could not be assumed because the trusted entity is not correct")
    );
    ensure!(
        iam::may_grant(role, policy),
        Fault::invalid(format!(
            "The provided role doesn't have the Amazon EKS Managed Policies associated with it. \
             Please ensure the following policy is attached: {policy}"
        ))
    );
    Ok(())
}

fn not_found(message: String) -> Fault {
    Fault::new(404, "ResourceNotFoundException", message)
}

/// EKS returns this code both for a busy resource and for one that already exists.
fn in_use(message: impl Into<String>) -> Fault {
    Fault::new(409, "ResourceInUseException", message)
}

fn invalid_request(message: impl Into<String>) -> Fault {
    Fault::client("InvalidRequestException", message)
}
