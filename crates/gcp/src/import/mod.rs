//! Reads a running cluster into the settings of a cluster file. It changes nothing.

mod access;
mod addons;
mod addresses;
mod cluster;
mod firewall;
mod identities;
mod inventory;
mod network;
mod pool;

use anyhow::{Context, Result, bail, ensure};
use google_cloud_container_v1::model::cluster::Status;
use keelyard_engine::{Outage, retry_read};
use keelyard_facts::Date;
use keelyard_spec::Name;
use keelyard_spec::gke::{self, Location};
use keelyard_target::{ApiAccess, RunningCluster};
use serde_json::{Map, Value, json};

use self::inventory::Inventory;
use crate::kubernetes;
use crate::live_cluster::{self, LiveCluster};
use crate::names::Names;
use crate::project::Project;

pub async fn import(
    id: &gke::Project,
    location: &str,
    name: &str,
    today: Date,
) -> Result<RunningCluster> {
    Location::new(location).with_context(|| {
        format!(
            "`{location}` is neither a region such as `us-west1` nor a zone such as `us-west1-b`"
        )
    })?;
    Name::new(name).with_context(|| format!("`{name}` is not a valid name for a GKE cluster"))?;
    let project = Project::new(Names::of_live(id.as_str(), location, name), today);
    let cluster = find(&project).await?;
    let read = retry_read(async || Box::pin(Inventory::read(&project, &cluster)).await);
    let (inventory, api) = futures::join!(read, Box::pin(kubernetes::connect(&project)));
    let inventory = inventory?;
    let api = api.unwrap_or_else(|it| ApiAccess::Unreachable(Outage::temporary(format!("{it:#}"))));
    let mut notes = Vec::new();
    let access = access::settings(&inventory.users, api.clone(), &mut notes).await;
    let mut settings = settings(&inventory, &mut notes);
    settings["access"] = access;
    let (owner, is_to_adopt) = (project.names.owner.clone(), inventory.is_adoption());
    Ok(RunningCluster { settings, notes, owner, is_to_adopt, api })
}

async fn find(project: &Project) -> Result<LiveCluster> {
    let Names { cluster: name, project: id, location, .. } = &project.names;
    let Some(cluster) = retry_read(async || LiveCluster::read(project).await).await? else {
        let all = live_cluster::all_in_project(project).await.unwrap_or_default();
        let elsewhere = all.iter().find(|it| it.name == *name);
        let hint = elsewhere.map(|it| format!("; there is one in {}", it.location));
        bail!("no cluster named {name} in project {id}, {location}{}", hint.unwrap_or_default());
    };
    ensure!(
        cluster.model.autopilot.as_ref().is_none_or(|it| !it.enabled),
        "{name} is an Autopilot cluster, and keelyard manages only Standard clusters"
    );
    ensure!(cluster.model.status != Status::Stopping, "GKE is deleting the cluster {name}");
    Ok(cluster)
}

fn settings(inventory: &Inventory, notes: &mut Vec<String>) -> Value {
    notes.extend(cluster::notes(inventory));
    let pools = pool::select(inventory, notes);
    let mut rules = firewall::select(inventory, &pools, notes);
    let addons = addons::take_rules(&mut rules, inventory, &pools);
    let addresses = addresses::select(inventory, notes);
    let account = identities::node_account(inventory, &pools);
    let (vpc, network) = network::settings(inventory);

    let mut gke = cluster::settings(inventory);
    gke["vpc"] = vpc;
    gke["serviceAccount"] = account.settings;
    gke["addresses"] = addresses::settings(&addresses);
    let pool_settings = pools.iter().map(|it| {
        let hosts_games = addons.game_pools.contains(&it.name);
        notes.extend(pool::notes(it, hosts_games));
        (it.name.clone(), pool::settings(it, inventory, &account.email, hosts_games))
    });
    json!({
        "name": inventory.names.cluster,
        "pools": pool_settings.collect::<Map<_, _>>(),
        "kubernetes": cluster::version(inventory, &pools, notes),
        "tags": cluster::tags(inventory, &addresses),
        "gke": gke,
        "network": network,
        "api": cluster::api(&inventory.cluster),
        "firewall": firewall::settings(&rules, inventory),
        "namespaces": identities::namespaces(inventory),
        "addons": addons.settings,
    })
}

/// `value`, or null if it is what keelyard uses when the setting is left out.
fn unless_default<T: Into<Value> + PartialEq<D>, D>(value: T, default: &D) -> Value {
    if value == *default { Value::Null } else { value.into() }
}
