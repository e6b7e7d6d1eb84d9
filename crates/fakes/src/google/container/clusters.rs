//! Creates and deletes clusters.

use serde_json::{Value, json};

use super::versions::Channel;
use super::{
    endpoints, firewalls, link, location_of, maintenance, networking, operations, pools, telemetry,
};
use crate::google::catalogue;
use crate::google::cloud::Cloud;
use crate::google::fault::{Fault, Reply, already_exists, ensure, unimplemented};
use crate::google::fields::{Fields, now, short_digest};
use crate::google::names::{check_labels, check_name, project_of};
use crate::google::request::Request;
use crate::google::resource::{Kind, Resource};
use crate::members::Members;

pub(super) fn create(cloud: &mut Cloud, request: &Request) -> Reply {
    let mut cluster = request.body["cluster"].clone();
    check_name("cluster.name", cluster.text("name"), 40)?;
    // A test may create one, to see that keelyard refuses it.
    ensure!(cloud.is_test() || !cluster.is_set("autopilot.enabled"), unimplemented("Autopilot"));
    let path = format!("{}/{}", request.target, cluster.text("name"));
    ensure!(!cloud.is_taken(&path), already_exists(format!("Already exists: {path}.")));
    let sent_pools = take_pools(&mut cluster)?;

    let serial = cloud.next_serial();
    cluster.put("id", (0..8).map(|part| short_digest((serial, part))).collect::<String>());
    fill_defaults(&path, &mut cluster);
    check_labels(&cluster, "resourceLabels")?;
    check_zones(&path, &cluster)?;
    check_workload_pool(&path, &cluster)?;
    choose_version(&mut cluster)?;
    maintenance::normalize(&mut cluster["maintenancePolicy"])?;
    telemetry::SIGNALS.iter().try_for_each(|signal| telemetry::normalize(&mut cluster, signal))?;
    endpoints::normalize(cloud, &mut cluster)?;
    let ranges = networking::normalize(cloud, &path, &mut cluster)?;

    let mut resources = vec![Resource::new(Kind::Cluster, &path, cluster.clone())];
    for sent in sent_pools {
        let pool = pools::build(cloud, &resources[0], &resources[1..], sent)?;
        resources.push(pool);
    }
    networking::add_ranges(cloud, &cluster, ranges);
    firewalls::create(cloud, &path, &cluster);
    Ok(operations::start_creation(cloud, request, "CREATE_CLUSTER", resources))
}

fn take_pools(cluster: &mut Value) -> Result<Vec<Value>, Fault> {
    let [pools, config] = ["nodePools", "nodeConfig"].map(|field| cluster[field].take());
    // `initialNodeCount` stays in the cluster, because GKE returns it even after the default pool
    // is deleted.
    let count = &cluster["initialNodeCount"];
    match pools {
        Value::Array(pools) if count.is_null() && config.is_null() => Ok(pools),
        Value::Null if count.is_null() => {
            Err(Fault::invalid("Cluster.initial_node_count must be greater than zero."))
        }
        Value::Null => {
            Ok(vec![json!({"name": "default-pool", "initialNodeCount": count, "config": config})])
        }
        _ => Err(Fault::invalid(
            "Cluster.node_pools cannot be used with initial_node_count or node_config.",
        )),
    }
}

fn fill_defaults(path: &str, cluster: &mut Value) {
    let location = location_of(path);
    let zones = if catalogue::is_zone(location) {
        vec![location.to_owned()]
    } else {
        catalogue::zones_in(location).into_iter().take(3).collect()
    };
    cluster.put("location", location);
    cluster.put("zone", location);
    cluster.put("selfLink", link(path));
    cluster.put("createTime", now());
    cluster.set_default("locations", zones);
    let max_pods = cluster.number("defaultMaxPodsConstraint.maxPodsPerNode").unwrap_or(110);
    cluster.put("defaultMaxPodsConstraint.maxPodsPerNode", max_pods.to_string());
    cluster.set_default("addonsConfig.gcePersistentDiskCsiDriverConfig", json!({"enabled": true}));
    cluster.set_default("addonsConfig.kubernetesDashboard", json!({"disabled": true}));
    cluster.set_default("addonsConfig.networkPolicyConfig", json!({"disabled": true}));
    cluster.set_default("autoscaling.autoscalingProfile", "BALANCED");
    cluster.set_default("databaseEncryption.state", "DECRYPTED");
    cluster.set_default("legacyAbac", json!({}));
    cluster.set_default("shieldedNodes", json!({"enabled": true}));
}

fn choose_version(cluster: &mut Value) -> Result<(), Fault> {
    let alias = cluster.optional("initialClusterVersion").unwrap_or("-").to_owned();
    cluster.set_default("releaseChannel", json!({"channel": Channel::for_version(&alias).name}));
    let version = Channel::of(cluster)?.resolve(&alias)?.to_string();
    cluster.put("initialClusterVersion", version.as_str());
    cluster.put("currentMasterVersion", version);
    Ok(())
}

pub(super) fn check_zones(path: &str, cluster: &Value) -> Result<(), Fault> {
    let location = location_of(path);
    ensure!(
        catalogue::is_region(location) || cluster.lists("locations", location),
        Fault::invalid(format!(
            "The cluster's locations must include its primary zone {location}."
        ))
    );
    pools::check_zones(path, cluster)
}

pub(super) fn check_workload_pool(path: &str, cluster: &Value) -> Result<(), Fault> {
    let only = format!("{}.svc.id.goog", project_of(path));
    ensure!(
        cluster.optional("workloadIdentityConfig.workloadPool").is_none_or(|pool| pool == only),
        Fault::invalid(format!("The only supported workload pool is \"{only}\"."))
    );
    Ok(())
}

pub(super) fn delete(cloud: &mut Cloud, request: &Request) -> Reply {
    operations::start_deletion(cloud, request, "DELETE_CLUSTER", |cloud, path| {
        if let Some(cluster) = cloud.find(path).cloned() {
            networking::remove_managed_ranges(cloud, &cluster.body);
        }
        cloud.remove(path);
    })
}
