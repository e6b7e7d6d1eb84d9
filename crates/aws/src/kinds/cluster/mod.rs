//! The control plane.

mod fields;
mod spec;

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use aws_sdk_eks::types::{AuthenticationMode, ClusterStatus, CreateAccessConfigRequest};
use keelyard_engine::waiting::{poll, retry_until_propagated};
use keelyard_engine::{
    Charge, Consequence, Consequences, Deadlines, Diff, Found, Inputs, Job, Kind, Listing, Phase,
    Policy, Result,
};

use self::fields::{Call, Compared};
pub(crate) use self::spec::ClusterSpec;
use super::ids;
use crate::account::Account;
use crate::clients::eks::cluster::LiveCluster;
use crate::clients::eks::tags::retag_eks;
use crate::clients::eks::updates::{UpdateTarget, wait_for_update};
use crate::clients::iam::IAM_LAG;
use crate::errors::{IfFound, WithAction};
use crate::tags::{Tags, ownership, with_origin};

/// Fragments of the errors that EKS gives for an IAM role that has not propagated yet:
/// <https://github.com/hashicorp/terraform-provider-aws/blob/main/internal/service/eks/cluster.go>
const ROLE_NOT_PROPAGATED: [&str; 5] = [
    "does not exist",
    "Error in role params",
    "could not be assumed",
    "doesn't have the Amazon EKS Managed Policies",
    "IAM role's policy must include",
];

/// How many reads in a row must miss a cluster before it counts as deleted. EKS can report "not
/// found" for a cluster that it is still deleting:
/// <https://github.com/hashicorp/terraform-provider-aws/blob/main/internal/service/eks/cluster.go>
const CONSECUTIVE_MISSES: u32 = 3;

pub(crate) struct Clusters {
    pub(crate) account: Rc<Account>,
    pub(crate) tags: Tags,
}

impl Kind for Clusters {
    type Spec = ClusterSpec;
    type Observed = LiveCluster;

    fn name(&self) -> &'static str {
        ids::CLUSTER
    }

    fn policy(&self, _: &str) -> Policy {
        let hour = Duration::from_hours(1);
        Policy {
            deadlines: Deadlines { create: hour, update: 2 * hour, delete: hour },
            ..Policy::within(hour)
        }
    }

    async fn list(&self, _: &[(&str, &ClusterSpec)]) -> Result<Listing<LiveCluster>> {
        let names = &self.account.names;
        let found = LiveCluster::read(&self.account).await?.map(|cluster| {
            let log_group = (!cluster.logs.is_empty()).then(|| names.log_group());
            let network = cluster.subnets.iter().chain(&cluster.security_groups).cloned();
            Found {
                ownership: ownership(names, &cluster.tags),
                uses: network
                    .chain(log_group)
                    .chain([cluster.role.clone(), ids::LEFTOVERS.to_owned()])
                    .collect(),
                phase: match cluster.status {
                    ClusterStatus::Active => Phase::Ready,
                    ClusterStatus::Deleting => Phase::Deleting,
                    _ => Phase::Pending(cluster.status.to_string()),
                },
                ..Found::new(&names.cluster, ids::CLUSTER, cluster)
            }
        });
        Ok(Listing::Complete(Vec::from_iter(found)))
    }

    fn diff(&self, spec: &ClusterSpec, current: Option<&LiveCluster>, inputs: Inputs<'_>) -> Diff {
        let mut diff = Diff::default();
        for (field, call) in fields::differences(Compared { spec, live: current, inputs }) {
            diff.extend(field);
            if current.is_some() && call == Some(Call::EndpointAccess) {
                diff.declare(Consequence::ChangesApiAccess);
            }
        }
        let Some(cluster) = current else {
            diff.declare(Consequence::CreatesCluster);
            return diff;
        };
        for insight in &spec.insights {
            diff.note(insight.clone());
        }
        with_origin(self.tags.clone(), &cluster.tags).diff("tags", &cluster.tags, &mut diff);
        diff
    }

    fn deletion_consequences(&self, _: &LiveCluster) -> Consequences {
        Consequence::DeletesCluster.into()
    }

    fn charges_for(&self, spec: &ClusterSpec) -> Vec<Charge> {
        self.account.prices.control_plane(spec.minor)
    }

    fn charges_of(&self, cluster: &LiveCluster) -> Vec<Charge> {
        self.account.prices.control_plane(cluster.minor)
    }

    async fn create(&self, spec: &ClusterSpec, job: &Job<'_>) -> Result<LiveCluster> {
        // The creator needs admin access in order to install add-ons and manifests.
        let access = CreateAccessConfigRequest::builder()
            .authentication_mode(AuthenticationMode::Api)
            .bootstrap_cluster_creator_admin_permissions(true);
        let request = (self.account.eks.create_cluster())
            .name(job.name())
            .access_config(access.build())
            .set_tags(Some(self.tags.to_map()));
        let request = fields::fill(request, spec, job);
        let reply = retry_until_propagated(job, IAM_LAG, &ROLE_NOT_PROPAGATED, async || {
            request.clone().send().await.action("eks:CreateCluster")
        });
        LiveCluster::new(reply.await?.cluster)
    }

    async fn update(
        &self,
        spec: &ClusterSpec,
        _: &LiveCluster,
        job: &Job<'_>,
    ) -> Result<LiveCluster> {
        // An update that an earlier run started may be the very change that is wanted, so wait and
        // compare again.
        let cluster = LiveCluster::wait_until_idle(&self.account, job).await?;
        let tags = with_origin(self.tags.clone(), &cluster.tags);
        retag_eks(&self.account.eks, &cluster.arn, &cluster.tags, &tags).await?;
        let compared = Compared { spec, live: Some(&cluster), inputs: job.inputs() };
        let calls: BTreeSet<_> =
            fields::differences(compared).filter_map(|(_, call)| call).collect();
        // EKS runs one update at a time: https://github.com/aws/aws-cdk/issues/33452
        for call in calls {
            let update = call.send(&self.account.eks, spec, &cluster, job.inputs()).await?;
            wait_for_update(&self.account, UpdateTarget::Cluster, update, job).await?;
        }
        Ok(cluster)
    }

    async fn await_ready(&self, _: &LiveCluster, job: &Job<'_>) -> Result<LiveCluster> {
        LiveCluster::wait_until_idle(&self.account, job).await
    }

    async fn delete(&self, cluster: &LiveCluster, job: &Job<'_>) -> Result<()> {
        if cluster.status != ClusterStatus::Deleting {
            let request = self.account.eks.delete_cluster().name(&cluster.name);
            request.send().await.action("eks:DeleteCluster").if_found()?;
        }
        job.note("EKS is deleting the cluster");
        let mut misses = 0;
        poll(job, async || {
            misses = LiveCluster::read(&self.account).await?.map_or(misses + 1, |_| 0);
            Ok((misses == CONSECUTIVE_MISSES).then_some(()))
        })
        .await
    }
}
