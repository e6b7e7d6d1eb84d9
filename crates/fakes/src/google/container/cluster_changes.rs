//! Updates a cluster in place.
//!
//! API reference:
//! <https://cloud.google.com/kubernetes-engine/docs/reference/rest/v1/projects.locations.clusters/update>

use serde_json::{Value, json};

use super::versions::{Channel, Version};
use super::{clusters, endpoints, maintenance, operations, pool_changes, pools, telemetry, views};
use crate::google::cloud::Cloud;
use crate::google::fault::{Fault, Reply, aborted, ensure, failed_precondition, unimplemented};
use crate::google::fields::{Fields, entries};
use crate::google::names::check_labels;
use crate::google::request::Request;
use crate::google::resource::{Kind, Resource};
use crate::members::Members;

/// A `ClusterUpdate` may set only one field, or one of these pairs. Each pair is in alphabetical
/// order.
const PAIRS: [[&str; 2]; 3] = [
    ["desiredImageType", "desiredNodeVersion"],
    ["desiredLoggingConfig", "desiredMonitoringConfig"],
    ["desiredLoggingService", "desiredMonitoringService"],
];

/// The fields that apply to the node pool in `desiredNodePoolId`, each with its name in a node pool
/// update.
const POOL_CHANGES: [(&str, &str); 3] = [
    ("desiredImageType", "imageType"),
    ("desiredNodePoolAutoscaling", "autoscaling"),
    ("desiredNodeVersion", "nodeVersion"),
];

/// The update fields that simply overwrite a field of the cluster, each with that field's path.
const REPLACEMENTS: [(&str, &str); 20] = [
    ("desiredAuthenticatorGroupsConfig", "authenticatorGroupsConfig"),
    ("desiredBinaryAuthorization", "binaryAuthorization"),
    ("desiredClusterAutoscaling", "autoscaling"),
    ("desiredCostManagementConfig", "costManagementConfig"),
    ("desiredDatabaseEncryption", "databaseEncryption"),
    ("desiredDefaultEnablePrivateNodes", endpoints::PRIVATE_NODES),
    ("desiredDefaultSnatStatus", "networkConfig.defaultSnatStatus"),
    ("desiredDnsConfig", "networkConfig.dnsConfig"),
    ("desiredGatewayApiConfig", "networkConfig.gatewayApiConfig"),
    ("desiredGcfsConfig", "nodePoolDefaults.nodeConfigDefaults.gcfsConfig"),
    ("desiredMasterAuthorizedNetworksConfig", endpoints::AUTHORIZED),
    ("desiredMeshCertificates", "meshCertificates"),
    ("desiredNotificationConfig", "notificationConfig"),
    ("desiredResourceUsageExportConfig", "resourceUsageExportConfig"),
    ("desiredSecretManagerConfig", "secretManagerConfig"),
    ("desiredSecurityPostureConfig", "securityPostureConfig"),
    ("desiredShieldedNodes", "shieldedNodes"),
    ("desiredAuthenticatorGroupsConfig", "authenticatorGroupsConfig"),
    ("desiredVerticalPodAutoscaling", "verticalPodAutoscaling"),
    ("desiredWorkloadIdentityConfig", "workloadIdentityConfig"),
];

pub(super) fn update(cloud: &mut Cloud, request: &Request) -> Reply {
    let mut cluster = operations::changeable(cloud, &request.target)?;
    let update = &request.body["update"];
    ensure!(
        update.optional("etag").is_none_or(|etag| etag == views::etag(&cluster.body)),
        aborted("The etag does not match the cluster's current one.")
    );
    let changes = named_changes(&request.body)?;
    if POOL_CHANGES.iter().any(|(change, _)| update.has(change)) {
        return update_pool(cloud, request);
    }
    let mut pools: Vec<_> = cloud.owned(Kind::NodePool, &cluster.path).cloned().collect();
    for change in &changes {
        apply(&mut cluster.body, &pools, change, &update[change])?;
    }
    endpoints::normalize_authorized_networks(&mut cluster.body)?;
    clusters::check_zones(&cluster.path, &cluster.body)?;
    clusters::check_workload_pool(&cluster.path, &cluster.body)?;
    if update.has("desiredLocations") {
        pools.retain(|pool| pool.body["status"] != "ERROR");
        for pool in &mut pools {
            pool.body.put("locations", update["desiredLocations"].clone());
            pools::normalize(cloud, &cluster, &mut pool.body)?;
        }
    } else {
        pools.clear();
    }
    let operation_type =
        if update.has("desiredMasterVersion") { "UPGRADE_MASTER" } else { "UPDATE_CLUSTER" };
    Ok(operations::start_change(cloud, request, operation_type, &[vec![cluster], pools].concat()))
}

fn named_changes(body: &Value) -> Result<Vec<&str>, Fault> {
    let mut changes: Vec<_> = entries(body, "update").map(|(name, _)| name.as_str()).collect();
    changes.retain(|name| !matches!(*name, "etag" | "desiredNodePoolId"));
    changes.sort_unstable();
    ensure!(!changes.is_empty(), Fault::invalid("Must specify a field to update."));
    ensure!(
        changes.len() == 1 || PAIRS.iter().any(|pair| changes == pair),
        Fault::invalid(format!(
            "Only one field can be updated at a time, not {}.",
            changes.join(" and ")
        ))
    );
    Ok(changes)
}

fn update_pool(cloud: &mut Cloud, request: &Request) -> Reply {
    let update = &request.body["update"];
    let pools: Vec<_> = cloud.owned(Kind::NodePool, &request.target).collect();
    let path = match (update.optional("desiredNodePoolId"), &pools[..]) {
        (Some(name), _) => format!("{}/nodePools/{name}", request.target),
        (None, [only]) => only.path.clone(),
        (None, _) => {
            return Err(Fault::invalid(
                "desiredNodePoolId is required unless the cluster has one pool.",
            ));
        }
    };
    let mut changes = json!({});
    for (change, field) in POOL_CHANGES {
        changes.put(field, update[change].clone());
    }
    pool_changes::change(cloud, request, &path, "UPDATE_CLUSTER", &changes)
}

fn apply(
    cluster: &mut Value,
    pools: &[Resource],
    change: &str,
    desired: &Value,
) -> Result<(), Fault> {
    match change {
        "desiredAddonsConfig" => {
            for (addon, config) in desired.as_object().into_iter().flatten() {
                cluster.field_mut("addonsConfig").put(addon, config.clone());
            }
        }
        "desiredControlPlaneEndpointsConfig" => endpoints::update(cluster, desired),
        "desiredEnablePrivateEndpoint" => cluster.put(endpoints::PUBLIC, *desired == false),
        "desiredIntraNodeVisibilityConfig" => {
            cluster.put("networkConfig.enableIntraNodeVisibility", desired.is_set("enabled"));
        }
        "desiredLocations" => move_zones(cluster, desired)?,
        "desiredLoggingConfig" => telemetry::set_config(cluster, "logging", desired)?,
        "desiredLoggingService" => telemetry::set_service(cluster, "logging", desired)?,
        "desiredMasterVersion" => upgrade(cluster, pools, desired.as_str().unwrap_or_default())?,
        "desiredMonitoringConfig" => telemetry::set_config(cluster, "monitoring", desired)?,
        "desiredMonitoringService" => telemetry::set_service(cluster, "monitoring", desired)?,
        "desiredReleaseChannel" => {
            cluster.put("releaseChannel", desired.clone());
            Channel::of(cluster)?.check_offers_minor(Version::of_control_plane(cluster)?)?;
            pools.iter().try_for_each(|pool| pools::check_management(cluster, &pool.body))?;
        }
        _ => {
            let (_, field) = (REPLACEMENTS.iter().find(|(known, _)| *known == change))
                .ok_or_else(|| unimplemented(&format!("the cluster update {change}")))?;
            cluster.put(field, desired.clone());
        }
    }
    Ok(())
}

fn move_zones(cluster: &mut Value, desired: &Value) -> Result<(), Fault> {
    let old = cluster.texts("locations");
    cluster.put("locations", desired.clone());
    let new = cluster.texts("locations");
    ensure!(
        old.iter().all(|zone| new.contains(zone)) || new.iter().all(|zone| old.contains(zone)),
        Fault::invalid("Cannot add and remove locations in the same update.")
    );
    Ok(())
}

fn upgrade(cluster: &mut Value, pools: &[Resource], alias: &str) -> Result<(), Fault> {
    let wanted = Channel::of(cluster)?.resolve(alias)?;
    Version::of_control_plane(cluster)?.check_control_plane_upgrade_to(wanted)?;
    for pool in pools {
        wanted.check_nodes(Version::parse(pool.body.text("version"))?)?;
    }
    cluster.put("currentMasterVersion", wanted.to_string());
    Ok(())
}

pub(super) fn set_labels(cloud: &mut Cloud, request: &Request) -> Reply {
    let mut cluster = operations::changeable(cloud, &request.target)?;
    ensure!(
        cloud.accepts_fingerprint(
            request.body.text("labelFingerprint"),
            &views::label_fingerprint(&cluster.body)
        ),
        failed_precondition("Labels could not be set due to fingerprint mismatch.")
    );
    check_labels(&request.body, "resourceLabels")?;
    cluster.body.put("resourceLabels", request.body["resourceLabels"].clone());
    Ok(operations::start_change(cloud, request, "SET_LABELS", &[cluster]))
}

pub(super) fn set_maintenance_policy(cloud: &mut Cloud, request: &Request) -> Reply {
    let mut cluster = operations::changeable(cloud, &request.target)?;
    let mut policy = request.body["maintenancePolicy"].clone();
    let version = policy.text("resourceVersion");
    let is_first_policy = version.is_empty() && !cluster.body.has("maintenancePolicy.window");
    ensure!(
        is_first_policy
            || cloud.accepts_fingerprint(version, &views::maintenance_version(&cluster.body)),
        failed_precondition("The maintenance policy's resourceVersion is not the current one.")
    );
    maintenance::normalize(&mut policy)?;
    cluster.body.put("maintenancePolicy", policy);
    Ok(operations::start_change(cloud, request, "SET_MAINTENANCE_POLICY", &[cluster]))
}
