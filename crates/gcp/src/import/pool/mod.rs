//! Chooses the node pools that the file describes, and their names in it.

mod settings;

use std::collections::BTreeMap;

use google_cloud_container_v1::model::NodeConfig;
use google_cloud_container_v1::model::node_pool::Status;
use keelyard_cloud::pools::recorded;
use keelyard_spec::gke::Gke;
use keelyard_spec::names::shortened;

pub(super) use self::settings::settings;
use super::inventory::Inventory;
use crate::kinds::pool::LivePool;
use crate::live_cluster::LiveCluster;
use crate::unmanaged;

pub(super) struct ImportedPool<'a> {
    /// The pool's key in the file.
    pub(super) name: String,
    pub(super) live: &'a LivePool,
    pub(super) config: &'a NodeConfig,
    /// Whether keelyard has yet to adopt the node pool.
    pub(super) is_foreign: bool,
}

impl<'a> ImportedPool<'a> {
    fn new(name: String, live: &'a LivePool, is_foreign: bool) -> Option<Self> {
        Some(Self { name, live, config: live.model.config.as_ref()?, is_foreign })
    }
}

pub(super) fn select<'a>(
    inventory: &'a Inventory,
    notes: &mut Vec<String>,
) -> Vec<ImportedPool<'a>> {
    let mut ours = BTreeMap::<_, Vec<_>>::new();
    let (mut pools, mut automatic) = (Vec::new(), Vec::new());
    for pool in inventory.pools.iter().filter(|it| it.model.status != Status::Stopping) {
        let cloud_name = &pool.model.name;
        match recorded(&inventory.names.owner, &pool.labels()) {
            Some((name, generation)) => ours.entry(name).or_default().push((generation, pool)),
            None if LiveCluster::is_autoprovisioned(&pool.model) => automatic.push(&**cloud_name),
            None if !inventory.is_adoption() || !pool.is_healthy() => notes.push(format!(
                "The node pool {cloud_name} is left out, because {}. To adopt it, add a pool with \
                 `cloudName: {cloud_name}`.",
                if pool.is_healthy() { "keelyard did not create it" } else { "it is not running" }
            )),
            None => pools.extend(ImportedPool::new(name_for(cloud_name, inventory), pool, true)),
        }
    }
    for (name, generations) in ours {
        if generations.len() > 1 || generations.iter().any(|(_, it)| it.is_retiring()) {
            notes.push(format!(
                "A change to the pool {name} was interrupted, so the next plan is not empty. The file \
                 describes the newest generation that has not failed."
            ));
        }
        let best = generations.into_iter().max_by_key(|(number, it)| (!it.has_failed(), *number));
        pools.extend(best.and_then(|(_, pool)| ImportedPool::new(name, pool, false)));
    }
    if !automatic.is_empty() {
        notes.push(format!(
            "Node auto-provisioning manages these node pools, and keelyard leaves them alone: {}.",
            automatic.join(", ")
        ));
    }
    if pools.is_empty() {
        notes.push("A cluster file for GKE needs a pool, so add one to `pools`.".to_owned());
    }
    pools
}

/// The pool's generations are named `NAME-1`, `NAME-2` and so on, which no other node pool may be.
fn name_for(cloud_name: &str, inventory: &Inventory) -> String {
    let is_taken = |name: &str| {
        let others = inventory.pools.iter().map(|it| &it.model.name).filter(|it| *it != cloud_name);
        let mut suffixes = others.filter_map(|it| it.strip_prefix(name));
        suffixes.any(|it| {
            it.is_empty() || it.strip_prefix('-').is_some_and(|it| it.parse::<u32>().is_ok())
        })
    };
    let mut name = cloud_name.to_owned();
    while is_taken(&name) {
        name.push_str("-nodes");
    }
    shortened(name, Gke::LONGEST_POOL_NAME)
}

pub(super) fn notes(pool: &ImportedPool<'_>, hosts_games: bool) -> Option<String> {
    let mut unmanaged = unmanaged::of_pool(pool.live);
    if hosts_games {
        unmanaged.remove("maintenancePolicy");
    }
    let paths = unmanaged.paths();
    (!paths.is_empty()).then(|| {
        format!(
            "keelyard has no setting for these fields of the node pool {}. It leaves them as they are, \
             and copies them when it replaces the pool: {}.",
            pool.live.model.name,
            paths.join(", ")
        )
    })
}
