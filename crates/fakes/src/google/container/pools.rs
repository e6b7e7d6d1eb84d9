//! Creates and deletes node pools, and validates their zones, sizes and upgrade settings.

use serde_json::{Value, json};

use super::versions::{self, Channel};
use super::{
    cluster_of, endpoints, exclusions, find, link, location_of, networking, node_config, operations,
};
use crate::google::catalogue;
use crate::google::cloud::Cloud;
use crate::google::fault::{Fault, Reply, already_exists, ensure};
use crate::google::fields::Fields;
use crate::google::names::check_name;
use crate::google::request::Request;
use crate::google::resource::{Kind, Resource};
use crate::members::Members;

const MAX_PODS: &str = "maxPodsConstraint.maxPodsPerNode";

pub(super) fn create(cloud: &mut Cloud, request: &Request) -> Reply {
    let cluster = operations::changeable(cloud, cluster_of(&request.target))?;
    let others: Vec<_> = cloud.owned(Kind::NodePool, &cluster.path).cloned().collect();
    let pool = build(cloud, &cluster, &others, request.body["nodePool"].clone())?;
    Ok(operations::start_creation(cloud, request, "CREATE_NODE_POOL", vec![pool]))
}

pub(super) fn delete(cloud: &mut Cloud, request: &Request) -> Reply {
    operations::start_deletion(cloud, request, "DELETE_NODE_POOL", Cloud::remove)
}

/// Validates and builds the node pool in a request. `others` are the cluster's other pools.
pub(super) fn build(
    cloud: &Cloud,
    cluster: &Resource,
    others: &[Resource],
    mut pool: Value,
) -> Result<Resource, Fault> {
    check_name("node_pool.name", pool.text("name"), 40)?;
    let path = format!("{}/nodePools/{}", cluster.path, pool.text("name"));
    ensure!(
        others.iter().all(|other| other.path != path),
        already_exists(format!("Already exists: {path}."))
    );
    ensure!(
        pool.number("initialNodeCount").is_none_or(|count| count > 0),
        Fault::invalid("The initial node count must not be negative.")
    );
    let version = versions::for_nodes(&cluster.body, pool.optional("version").unwrap_or("-"))?;
    pool.put("version", version.to_string());
    pool.put("selfLink", link(&path));
    pool.set_default("locations", cluster.body["locations"].clone());
    pool.set_default("management", json!({"autoUpgrade": true, "autoRepair": true}));
    pool.set_default("upgradeSettings", json!({"maxSurge": 1}));
    let policy = pool["maintenancePolicy"].take();
    exclusions::set(&mut pool, &policy);
    normalize_networking(cloud, &cluster.body, &mut pool)?;
    node_config::prepare(cloud, cluster, &mut pool["config"])?;
    normalize(cloud, cluster, &mut pool)?;
    node_config::add_taints(others, &mut pool)?;
    Ok(Resource::new(Kind::NodePool, &path, pool).owned_by(&cluster.path))
}

fn normalize_networking(cloud: &Cloud, cluster: &Value, pool: &mut Value) -> Result<(), Fault> {
    // A limit applies only with alias IP ranges. See `Cluster.defaultMaxPodsConstraint`.
    if !cluster.is_set("ipAllocationPolicy.useIpAliases") {
        ensure!(
            !pool.has(MAX_PODS),
            Fault::invalid("A maximum number of pods per node needs IP aliases.")
        );
        return Ok(());
    }
    let max_pods =
        pool.number(MAX_PODS).or(cluster.number("defaultMaxPodsConstraint.maxPodsPerNode"));
    let max_pods = (max_pods.and_then(|count| u32::try_from(count).ok()))
        .filter(|count| (8..=256).contains(count))
        .ok_or_else(|| {
            Fault::invalid("The maximum number of pods per node must be from 8 to 256.")
        })?;
    pool.put(MAX_PODS, max_pods.to_string());
    pool.put("podIpv4CidrSize", 32 - (2 * max_pods).next_power_of_two().ilog2());
    let block = match pool.optional("networkConfig.podRange") {
        Some(name) => networking::secondary_range(
            find(cloud, cluster.text("networkConfig.subnetwork"))?,
            name,
        )?,
        None => cluster.text("clusterIpv4Cidr"),
    };
    pool.put("networkConfig.podIpv4CidrBlock", block);
    pool.set_default(
        "networkConfig.podRange",
        cluster.text("ipAllocationPolicy.clusterSecondaryRangeName"),
    );
    if cluster.is_set(endpoints::PRIVATE_NODES) {
        pool.set_default("networkConfig.enablePrivateNodes", true);
    }
    Ok(())
}

/// Validates a new or changed node pool, and fills in the derived fields.
pub(super) fn normalize(cloud: &Cloud, cluster: &Resource, pool: &mut Value) -> Result<(), Fault> {
    check_zones(&cluster.path, pool)?;
    check_management(&cluster.body, pool)?;
    normalize_autoscaling(pool)?;
    pool.set_default("upgradeSettings.strategy", "SURGE");
    let settings = &pool["upgradeSettings"];
    let at_once = ["maxSurge", "maxUnavailable"].map(|field| settings.number(field).unwrap_or(0));
    ensure!(
        settings["strategy"] != "SURGE"
            || (at_once != [0, 0] && at_once.iter().all(|count| *count >= 0)),
        Fault::invalid("max_surge and max_unavailable must not be negative, nor both be zero.")
    );
    node_config::normalize(cloud, cluster, pool)
}

/// Checks the `locations` of a cluster or a pool.
pub(super) fn check_zones(cluster: &str, body: &Value) -> Result<(), Fault> {
    let region = catalogue::region_of(location_of(cluster));
    let zones = body.texts("locations");
    for (index, zone) in zones.iter().enumerate() {
        ensure!(
            catalogue::zones_in(region).contains(zone),
            Fault::invalid(format!("Location \"{zone}\" is not a zone of region {region}."))
        );
        ensure!(
            !zones[..index].contains(zone),
            Fault::invalid(format!("Location \"{zone}\" is repeated."))
        );
    }
    Ok(())
}

pub(super) fn check_management(cluster: &Value, pool: &Value) -> Result<(), Fault> {
    let channel = Channel::of(cluster)?;
    ensure!(
        pool.is_set("management.autoUpgrade") || !channel.is_enrolled(),
        Fault::invalid(format!(
            "Auto_upgrade must be true when release_channel {} is set.",
            channel.name
        ))
    );
    ensure!(
        channel.is_enrolled() || !exclusions::is_enabled(pool),
        Fault::invalid("A node pool maintenance exclusion requires a release channel.")
    );
    Ok(())
}

fn normalize_autoscaling(pool: &mut Value) -> Result<(), Fault> {
    if !pool.is_set("autoscaling.enabled") {
        return Ok(());
    }
    let bounds =
        |fields: [&str; 2]| fields.map(|field| pool["autoscaling"].number(field).unwrap_or(0));
    let (([0, 0], [min, max]) | ([min, max], [0, 0])) = (
        bounds(["minNodeCount", "maxNodeCount"]),
        bounds(["totalMinNodeCount", "totalMaxNodeCount"]),
    ) else {
        return Err(Fault::invalid(
            "Node counts per zone and total node counts are mutually exclusive.",
        ));
    };
    ensure!(
        max > 0 && (0..=max).contains(&min),
        Fault::invalid("The maximum node count must be positive, and at least the minimum.")
    );
    let policy = if pool.is_set("config.spot") { "ANY" } else { "BALANCED" };
    pool.set_default("autoscaling.locationPolicy", policy);
    Ok(())
}
