//! The graph of a destroy. It wants no resource, and also lists what the cluster's controllers have
//! created.

use std::rc::Rc;

use anyhow::anyhow;
use keelyard_addons::Bundle;
use keelyard_cloud::disks::{Disks, Provider};
use keelyard_engine::{Ownership, Result};
use keelyard_spec::eks::Eks;
use keelyard_target::Data;

use super::builder::Builder;
use crate::account::Account;
use crate::clients::ec2::owned_by;
use crate::clients::eks::cluster::LiveCluster;
use crate::clients::eks::node_group::NodeGroup;
use crate::kinds::cluster_vpc::ClusterVpc;
use crate::kinds::ec2::internet_gateway::InternetGateway;
use crate::kinds::ec2::kind::Resource;
use crate::kinds::ec2::security_group::{API, SecurityGroup};
use crate::kinds::ec2::subnet::Subnet;
use crate::kinds::leftovers::Leftovers;
use crate::kinds::load_balancer::{self, LoadBalancers};
use crate::kinds::volume::Volumes;
use crate::kinds::{ids, pool, role};
use crate::lookup::require_foreign;
use crate::tags::ownership;

impl Builder<'_> {
    pub(crate) fn describe_destroy(mut self, cluster_vpc: Option<ClusterVpc>, data: Data) {
        if cluster_vpc.is_none() {
            self.register_addon_kinds(&Bundle::default(), false);
        }
        let Self { graph, account, eks, .. } = self;
        let provider = Volumes { account: Rc::clone(account), owns_cluster: !*eks.existing };
        graph.register(Disks { provider, data });
        graph.delete_in_order(pool::KIND, Volumes::KIND);
        graph.delete_in_order(ids::CLUSTER, Volumes::KIND);
        let Some(cluster_vpc) = cluster_vpc.map(Rc::new) else { return };
        // EKS deletes the add-ons with the cluster, and they need their roles until then.
        graph.delete_in_order(ids::CLUSTER, role::KIND);
        graph.register(LoadBalancers::new(&cluster_vpc));
        graph.register(Leftovers(cluster_vpc));
        graph.delete_in_order(load_balancer::KIND, pool::KIND);
        graph.delete_in_order(load_balancer::KIND, ids::CLUSTER);
        graph.delete_in_order(ids::LEFTOVERS, Subnet::KIND);
        graph.delete_in_order(ids::LEFTOVERS, InternetGateway::KIND);
    }
}

/// `None` unless keelyard owns the cluster, or has just deleted it. Fails if the cluster cannot be
/// deleted.
pub(crate) async fn cluster_vpc(account: &Rc<Account>, eks: &Eks) -> Result<Option<ClusterVpc>> {
    let (cluster, groups) = futures::try_join!(
        LiveCluster::read(account),
        SecurityGroup::find(account, owned_by(&account.names))
    )?;
    if let Some(cluster) = &cluster {
        if *eks.existing {
            require_foreign(account, cluster)?;
        }
        if ownership(&account.names, &cluster.tags) == Ownership::Foreign {
            return Ok(None);
        }
        require_deletable(account, cluster).await?;
    }
    let api_security_group = groups.into_iter().find(|group| group.name() == API);
    let vpc =
        cluster.map(|it| it.vpc).or(api_security_group.as_ref().map(|it| it.state.vpc.clone()));
    Ok(vpc.map(|vpc| ClusterVpc {
        account: Rc::clone(account),
        vpc,
        api_security_group: api_security_group.map(|it| it.id),
    }))
}

/// Fails if the cluster has other people's node groups or Fargate profiles. EKS would refuse only
/// the deletion of the cluster itself, after keelyard's pools are gone:
/// <https://docs.aws.amazon.com/eks/latest/userguide/delete-cluster.html>
async fn require_deletable(account: &Account, cluster: &LiveCluster) -> Result<()> {
    let name = &cluster.name;
    let (groups, profiles) =
        futures::try_join!(NodeGroup::all(account), cluster.fargate_profiles(account))?;
    let groups =
        groups.iter().filter(|group| ownership(&account.names, &group.tags) == Ownership::Foreign);
    let others: Vec<_> = (groups.map(|group| format!("the node group {}", group.name)))
        .chain(profiles.iter().map(|profile| format!("the Fargate profile {profile}")))
        .collect();
    if others.is_empty() {
        return Ok(());
    }
    Err(anyhow!("the cluster {name} cannot be deleted while it has resources that this file did not create: {}", others.join(", "))
        .into())
}
