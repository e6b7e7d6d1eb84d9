//! The resources that the cluster's controllers leave in its VPC. Some appear only as nodes
//! terminate, so one step of a destroy looks for them after the cluster is deleted. eksctl cleans
//! up the same:
//! <https://github.com/eksctl-io/eksctl/blob/99984ad/pkg/elb/cleanup.go>

use std::convert::Infallible;
use std::rc::Rc;

use keelyard_engine::{
    Consequences, Diff, Found, Inputs, Job, Kind, Listing, Ownership, Policy, Result,
};

use super::cluster_vpc::ClusterVpc;
use super::ec2::kind::{DELETE_TIMEOUT, Live, Resource};
use super::ec2::security_group::{SecurityGroup, State, revoke_references};
use super::ec2::vpc::Vpc;
use super::ec2::{guard_duty, network_interfaces};
use super::ids;
use super::load_balancer::LoadBalancers;
use crate::clients::ec2::{filter, owned_by};
use crate::tags::ownership;

pub(crate) struct Leftovers(pub(crate) Rc<ClusterVpc>);

impl Leftovers {
    async fn delete_security_groups(&self, job: &Job<'_>) -> Result<()> {
        let ClusterVpc { account, vpc, .. } = &*self.0;
        let all = SecurityGroup::find(account, filter("vpc-id", [vpc])).await?;
        let (groups, others): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|it| it.state.is_created_by_controller);
        // EC2 deletes no group that a rule refers to, and other people's rules must stay.
        let is_unused = |group: &&Live<State>| {
            let user = others.iter().find(|it| {
                ownership(&account.names, &it.tags) == Ownership::Foreign
                    && it.state.refers_to(&group.id)
            });
            user.inspect(|user| {
                tracing::warn!(
                    "the security group {} is kept, because a rule of {} refers to it",
                    group.id,
                    user.id
                );
            })
            .is_none()
        };
        let unused: Vec<_> = groups.iter().filter(is_unused).collect();
        // These groups refer to each other in their rules, which would block their deletion.
        let ids: Vec<_> = unused.iter().map(|group| &group.id).collect();
        revoke_references(account, &groups, &ids).await?;
        for group in unused {
            job.note(format!("deleting {}", group.id));
            SecurityGroup::delete(account, group, job).await?;
        }
        Ok(())
    }
}

impl Kind for Leftovers {
    type Spec = Infallible;
    type Observed = ();

    fn name(&self) -> &'static str {
        ids::LEFTOVERS
    }

    fn policy(&self, _: &str) -> Policy {
        Policy::within(DELETE_TIMEOUT)
    }

    async fn list(&self, _: &[(&str, &Infallible)]) -> Result<Listing<()>> {
        let uses = self.0.api_security_group.iter().chain([&self.0.vpc]).cloned().collect();
        Ok(Listing::Complete(vec![Found {
            uses,
            ..Found::new("of controllers", ids::LEFTOVERS, ())
        }]))
    }

    fn diff(&self, never: &Infallible, _: Option<&()>, _: Inputs<'_>) -> Diff {
        match *never {}
    }

    fn deletion_consequences(&self, (): &()) -> Consequences {
        Consequences::default()
    }

    async fn create(&self, never: &Infallible, _: &Job<'_>) -> Result<()> {
        match *never {}
    }

    async fn update(&self, never: &Infallible, (): &(), _: &Job<'_>) -> Result<()> {
        match *never {}
    }

    async fn await_ready(&self, (): &(), _: &Job<'_>) -> Result<()> {
        Ok(())
    }

    async fn delete(&self, (): &(), job: &Job<'_>) -> Result<()> {
        let ClusterVpc { account, vpc, .. } = &*self.0;
        // A controller may have created a load balancer again before it stopped.
        let load_balancers = LoadBalancers::new(&self.0);
        for load_balancer in load_balancers.all().await? {
            job.note(format!("deleting {}", load_balancer.name()));
            load_balancers.delete_one(&load_balancer).await?;
        }
        load_balancers.delete_target_groups(job).await?;
        let by_vpc_cni = filter("tag:cluster.k8s.amazonaws.com/name", [&account.names.cluster]);
        network_interfaces::delete_detached(account, vec![filter("vpc-id", [vpc]), by_vpc_cni])
            .await?;
        self.delete_security_groups(job).await?;
        if Vpc::find(account, owned_by(&account.names)).await?.iter().any(|it| it.id == *vpc) {
            guard_duty::delete(account, vpc, job).await?;
        }
        Ok(())
    }
}
