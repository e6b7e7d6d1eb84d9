//! The load balancers that the cluster's controllers have created. Only a destroy looks for them,
//! because any that remain keep the VPC from being deleted:
//! <https://docs.aws.amazon.com/eks/latest/userguide/delete-cluster.html>

use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use keelyard_engine::{Consequences, Diff, Found, Inputs, Job, Kind, Listing, Policy, Result};

use super::cluster_vpc::ClusterVpc;
use crate::errors::{IfFound, WithAction};
use crate::tags;

pub(crate) const KIND: &str = "load-balancer";

/// The most resources that one `DescribeTags` call takes.
const TAG_BATCH: usize = 20;

pub(crate) struct LoadBalancers {
    cluster_vpc: Rc<ClusterVpc>,
    classic: aws_sdk_elasticloadbalancing::Client,
    v2: aws_sdk_elasticloadbalancingv2::Client,
}

#[derive(Clone)]
pub(crate) enum LoadBalancer {
    Classic { name: String },
    V2 { arn: String },
}

impl LoadBalancer {
    pub(super) fn name(&self) -> &str {
        match self {
            Self::Classic { name } => name,
            Self::V2 { arn } => arn.split_once('/').map_or(arn, |(_, name)| name),
        }
    }
}

impl LoadBalancers {
    pub(crate) fn new(cluster_vpc: &Rc<ClusterVpc>) -> Self {
        let config = &cluster_vpc.account.config;
        Self {
            cluster_vpc: Rc::clone(cluster_vpc),
            classic: aws_sdk_elasticloadbalancing::Client::new(config),
            v2: aws_sdk_elasticloadbalancingv2::Client::new(config),
        }
    }

    pub(super) async fn all(&self) -> Result<Vec<LoadBalancer>> {
        let v2 = async {
            let pages = self.v2.describe_load_balancers().into_paginator();
            let all = pages
                .items()
                .send()
                .try_collect()
                .await
                .action("elasticloadbalancing:DescribeLoadBalancers")?;
            let in_vpc = all.into_iter().filter(|it| it.vpc_id() == Some(&self.cluster_vpc.vpc));
            self.created_by_controllers(in_vpc.filter_map(|it| it.load_balancer_arn).collect())
                .await
        };
        let (classic, v2) = futures::try_join!(self.all_classic(), v2)?;
        Ok(v2.into_iter().map(|arn| LoadBalancer::V2 { arn }).chain(classic).collect())
    }

    async fn all_classic(&self) -> Result<Vec<LoadBalancer>> {
        let pages = self.classic.describe_load_balancers().into_paginator();
        let all = pages
            .items()
            .send()
            .try_collect()
            .await
            .action("elasticloadbalancing:DescribeLoadBalancers")?;
        let in_vpc = all.into_iter().filter(|it| it.vpc_id() == Some(&self.cluster_vpc.vpc));
        let mut ours = Vec::new();
        for names in
            in_vpc.filter_map(|it| it.load_balancer_name).collect::<Vec<_>>().chunks(TAG_BATCH)
        {
            let request =
                self.classic.describe_tags().set_load_balancer_names(Some(names.to_vec()));
            let reply = request.send().await.action("elasticloadbalancing:DescribeTags")?;
            let ours_in_batch = reply.tag_descriptions().iter().filter(|it| {
                tags::is_controllers_load_balancer(
                    &self.cluster_vpc.account.names,
                    &tags::collect(it.tags().iter().map(|tag| (Some(tag.key()), tag.value()))),
                )
            });
            ours.extend(ours_in_batch.filter_map(|it| {
                Some(LoadBalancer::Classic { name: it.load_balancer_name.clone()? })
            }));
        }
        Ok(ours)
    }

    /// Keeps the `arns` whose tags show that one of the cluster's controllers created them.
    async fn created_by_controllers(&self, arns: Vec<String>) -> Result<Vec<String>> {
        let mut ours = Vec::new();
        for arns in arns.chunks(TAG_BATCH) {
            let request = self.v2.describe_tags().set_resource_arns(Some(arns.to_vec()));
            let reply = request.send().await.action("elasticloadbalancing:DescribeTags")?;
            let ours_in_batch = reply.tag_descriptions().iter().filter(|it| {
                tags::is_controllers_load_balancer(
                    &self.cluster_vpc.account.names,
                    &tags::collect(it.tags().iter().map(|tag| (tag.key(), tag.value()))),
                )
            });
            ours.extend(ours_in_batch.filter_map(|it| it.resource_arn.clone()));
        }
        Ok(ours)
    }

    pub(super) async fn delete_one(&self, load_balancer: &LoadBalancer) -> Result<()> {
        const ACTION: &str = "elasticloadbalancing:DeleteLoadBalancer";
        match load_balancer {
            LoadBalancer::Classic { name } => {
                self.classic
                    .delete_load_balancer()
                    .load_balancer_name(name)
                    .send()
                    .await
                    .action(ACTION)
                    .if_found()?;
            }
            LoadBalancer::V2 { arn } => {
                self.v2
                    .delete_load_balancer()
                    .load_balancer_arn(arn)
                    .send()
                    .await
                    .action(ACTION)
                    .if_found()?;
            }
        }
        Ok(())
    }

    pub(super) async fn delete_target_groups(&self, job: &Job<'_>) -> Result<()> {
        let pages = self.v2.describe_target_groups().into_paginator();
        let all = pages
            .items()
            .send()
            .try_collect()
            .await
            .action("elasticloadbalancing:DescribeTargetGroups")?;
        let in_vpc = all.into_iter().filter(|it| it.vpc_id() == Some(&self.cluster_vpc.vpc));
        for arn in self
            .created_by_controllers(in_vpc.filter_map(|it| it.target_group_arn).collect())
            .await?
        {
            job.note(format!("deleting {arn}"));
            let request = self.v2.delete_target_group().target_group_arn(arn);
            request.send().await.action("elasticloadbalancing:DeleteTargetGroup").if_found()?;
        }
        Ok(())
    }
}

impl Kind for LoadBalancers {
    type Spec = Infallible;
    type Observed = LoadBalancer;

    fn name(&self) -> &'static str {
        KIND
    }

    fn policy(&self, _: &str) -> Policy {
        Policy::within(Duration::from_mins(5))
    }

    async fn list(&self, _: &[(&str, &Infallible)]) -> Result<Listing<LoadBalancer>> {
        let found = self
            .all()
            .await?
            .into_iter()
            .map(|it| Found::new(it.name(), format!("{KIND} {}", it.name()), it.clone()));
        Ok(Listing::Complete(found.collect()))
    }

    fn diff(&self, never: &Infallible, _: Option<&LoadBalancer>, _: Inputs<'_>) -> Diff {
        match *never {}
    }

    fn deletion_consequences(&self, _: &LoadBalancer) -> Consequences {
        Consequences::default()
    }

    async fn create(&self, never: &Infallible, _: &Job<'_>) -> Result<LoadBalancer> {
        match *never {}
    }

    async fn update(
        &self,
        never: &Infallible,
        _: &LoadBalancer,
        _: &Job<'_>,
    ) -> Result<LoadBalancer> {
        match *never {}
    }

    async fn await_ready(&self, load_balancer: &LoadBalancer, _: &Job<'_>) -> Result<LoadBalancer> {
        Ok(load_balancer.clone())
    }

    async fn delete(&self, load_balancer: &LoadBalancer, _: &Job<'_>) -> Result<()> {
        self.delete_one(load_balancer).await
    }
}
