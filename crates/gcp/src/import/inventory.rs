//! Everything that an import reads from Google Cloud.

use std::collections::BTreeMap;
use std::rc::Rc;

use google_cloud_compute_v1::model::{Address, Firewall, Subnetwork};
use google_cloud_container_v1::model::Cluster;
use keelyard_cloud::tags::{TagMap, ownership};
use keelyard_engine::{Found, Kind, Listing, Ownership, Result};

use crate::kinds::access::{self, ClusterUser};
use crate::kinds::address;
use crate::kinds::pool::{self, LivePool};
use crate::kinds::service_account::{LiveServiceAccount, ServiceAccounts};
use crate::kinds::vpc::resource::VpcResource;
use crate::kinds::vpc::subnet::Subnet;
use crate::kinds::vpc::{VpcKind, firewall};
use crate::kinds::workload_identity::{self, LiveIdentity};
use crate::live_cluster::{self, LiveCluster};
use crate::names::{Names, resource_path, short_name};
use crate::project::Project;

pub(super) struct Inventory {
    pub(super) names: Names,
    pub(super) cluster: LiveCluster,
    pub(super) pools: Vec<LivePool>,
    /// The project's other clusters.
    pub(super) neighbours: Vec<Cluster>,
    /// The nodes' subnet, if keelyard has created it.
    pub(super) own_subnet: Option<Subnetwork>,
    /// The firewall rules of the cluster's network, or `None` if the host project denies listing them.
    pub(super) rules: Option<Vec<Firewall>>,
    pub(super) addresses: Vec<Address>,
    pub(super) own_accounts: Vec<Found<LiveServiceAccount>>,
    pub(super) users: Vec<ClusterUser>,
    pub(super) identities: BTreeMap<String, LiveIdentity>,
}

impl Inventory {
    pub(super) async fn read(project: &Project, cluster: &LiveCluster) -> Result<Self> {
        let config = cluster.model.network_config.clone().unwrap_or_default();
        let (network, subnet) = (resource_path(&config.network), resource_path(&config.subnetwork));
        let host = network.split('/').nth(1).unwrap_or(&project.names.project);
        let names =
            project.names.clone().in_network(host, short_name(&network), short_name(&subnet));
        let project = &Rc::new(project.for_cluster(names.clone()));
        let rules = async {
            match firewall::Firewall::list(project).await {
                Err(error) if error.is_denied() && names.has_shared_vpc() => Ok(None),
                all => {
                    let all = all?.into_iter();
                    Ok(Some(all.filter(|it| resource_path(&it.network) == network).collect()))
                }
            }
        };
        let (pools, mut neighbours, rules, addresses) = futures::try_join!(
            Box::pin(pool::read_all(project)),
            Box::pin(live_cluster::all_in_project(project)),
            Box::pin(rules),
            Box::pin(address::in_reach(project)),
        )?;
        neighbours.retain(|it| (&it.name, &it.location) != (&names.cluster, &names.location));
        let mut inventory = Self {
            names,
            cluster: cluster.clone(),
            pools,
            neighbours,
            own_subnet: None,
            rules,
            addresses,
            own_accounts: Vec::new(),
            users: Vec::new(),
            identities: BTreeMap::new(),
        };
        // Only a cluster of keelyard's has the rest, so importing another needs no right to read IAM.
        if inventory.owns(&cluster.labels()) {
            let (subnets, accounts) =
                (VpcKind::<Subnet>::new(project), ServiceAccounts(Rc::clone(project)));
            let (subnets, accounts, users, identities) = futures::try_join!(
                Box::pin(subnets.list(&[])),
                Box::pin(accounts.list(&[])),
                Box::pin(access::all(project)),
                Box::pin(workload_identity::all(project)),
            )?;
            let own_subnet = found(subnets).into_iter().find(|it| it.id == subnet);
            inventory.own_subnet = own_subnet.and_then(|it| it.observed);
            (inventory.own_accounts, inventory.users) = (found(accounts), users);
            inventory.identities = identities;
        }
        Ok(inventory)
    }

    pub(super) fn owns(&self, labels: &TagMap) -> bool {
        ownership(&self.names.owner, labels) == Ownership::Ours
    }

    /// Whether the file is to name other people's resources for `--adopt`. The file of a cluster that
    /// keelyard already manages leaves them out, so that it plans no change.
    pub(super) fn is_adoption(&self) -> bool {
        !self.owns(&self.cluster.labels()) || !self.pools.iter().any(|it| self.owns(&it.labels()))
    }

    /// Whether `name` has the start of the cluster's ID, as the names of GKE's own firewall rules and
    /// network tag do.
    /// <https://cloud.google.com/kubernetes-engine/docs/concepts/firewall-rules>
    pub(super) fn is_named_by_gke(&self, name: &str) -> bool {
        let id = self.cluster.model.id.get(..8);
        name.starts_with("gke-") && name.split('-').any(|part| Some(part) == id)
    }
}

fn found<T>(listing: Listing<T>) -> Vec<Found<T>> {
    if let Listing::Complete(all) = listing { all } else { Vec::new() }
}
