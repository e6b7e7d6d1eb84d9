//! An EKS Pod Identity association, which gives an IAM role to the pods of one service account.

use std::rc::Rc;
use std::time::Duration;

use aws_sdk_eks::types::{PodIdentityAssociation, PodIdentityAssociationSummary};
use keelyard_engine::waiting::{read_concurrently, retry_until_propagated};
use keelyard_engine::{
    Consequences, Diff, Effect, Found, Inputs, Job, Kind, Listing, Policy, Result,
};

use super::ids;
use super::link::Link;
use super::role::LiveRole;
use crate::account::Account;
use crate::clients::eks::tags::retag_eks;
use crate::clients::iam::IAM_LAG;
use crate::errors::{IfFound, WithAction, required};
use crate::tags::{TagMap, Tags, ownership};

/// Fragments of the errors that EKS gives for a role or a trust policy that has not propagated yet.
pub(super) const ROLE_NOT_PROPAGATED: &[&str] = &["does not exist", "Trust policy"];
/// A pod that starts before its association has propagated gets no credentials, and no call tells
/// when that is over. Users have reported 5 to 10 seconds:
/// <https://github.com/aws/eks-pod-identity-agent/issues/52>
const PROPAGATION_DELAY: Duration = Duration::from_secs(15);

pub(crate) struct Associations {
    pub(crate) account: Rc<Account>,
    pub(crate) tags: Tags,
    /// Whether this run may go on to start pods.
    pub(crate) precede_pods: bool,
}

pub(crate) struct AssociationSpec {
    pub(crate) namespace: String,
    pub(crate) service_account: String,
    pub(crate) role: Link<LiveRole>,
}

#[derive(Clone)]
pub(crate) struct LiveAssociation {
    id: String,
    arn: String,
    pub(crate) namespace: String,
    pub(crate) service_account: String,
    pub(crate) role: String,
    pub(crate) created: Option<jiff::Timestamp>,
    pub(crate) tags: TagMap,
    /// The members that have no setting, as EKS names them.
    pub(crate) without_setting: Vec<&'static str>,
}

impl LiveAssociation {
    fn new(association: Option<PodIdentityAssociation>) -> Result<Self> {
        let it = required(association, "association")?;
        let members = [
            ("disableSessionTags", it.disable_session_tags == Some(true)),
            ("policy", it.policy().is_some_and(|it| !it.is_empty())),
            ("targetRoleArn", it.target_role_arn().is_some_and(|it| !it.is_empty())),
        ];
        Ok(Self {
            without_setting: members.into_iter().filter(|it| it.1).map(|(name, _)| name).collect(),
            id: required(it.association_id, "id")?,
            arn: required(it.association_arn, "ARN")?,
            namespace: required(it.namespace, "namespace")?,
            service_account: required(it.service_account, "service account")?,
            role: required(it.role_arn, "role")?,
            created: it.created_at.and_then(|it| jiff::Timestamp::from_second(it.secs()).ok()),
            tags: it.tags.into_iter().flatten().collect(),
        })
    }

    /// `NAMESPACE/NAME`
    pub(crate) fn name(&self) -> String {
        format!("{}/{}", self.namespace, self.service_account)
    }

    /// The associations that are not part of an add-on.
    pub(crate) async fn all(account: &Account) -> Result<Vec<Self>> {
        Self::matching(account, |it| it.owner_arn.is_none()).await
    }

    pub(crate) async fn with_those_of_addons(account: &Account) -> Result<Vec<Self>> {
        Self::matching(account, |_| true).await
    }

    async fn matching(
        account: &Account,
        is_wanted: fn(&&PodIdentityAssociationSummary) -> bool,
    ) -> Result<Vec<Self>> {
        let pages = account
            .eks
            .list_pod_identity_associations()
            .cluster_name(&account.names.cluster)
            .into_paginator();
        let all = pages
            .items()
            .send()
            .try_collect()
            .await
            .action("eks:ListPodIdentityAssociations")
            .if_found()?;
        let ids = all.iter().flatten().filter(is_wanted).filter_map(|it| it.association_id());
        Ok(read_concurrently(ids.map(|id| Self::read(account, id)))
            .await?
            .into_iter()
            .flatten()
            .collect())
    }

    pub(super) async fn read(account: &Account, id: &str) -> Result<Option<Self>> {
        let request =
            account.eks.describe_pod_identity_association().cluster_name(&account.names.cluster);
        let reply =
            request.association_id(id).send().await.action("eks:DescribePodIdentityAssociation");
        reply.if_found()?.map(|reply| Self::new(reply.association)).transpose()
    }
}

impl Kind for Associations {
    type Spec = AssociationSpec;
    type Observed = LiveAssociation;

    fn name(&self) -> &'static str {
        "pod-identity"
    }

    fn policy(&self, _: &str) -> Policy {
        Policy::within(Duration::from_mins(5))
    }

    async fn list(&self, _: &[(&str, &AssociationSpec)]) -> Result<Listing<LiveAssociation>> {
        let (all, names) = (LiveAssociation::all(&self.account).await?, &self.account.names);
        let found = all.into_iter().map(|it| Found {
            ownership: ownership(names, &it.tags),
            uses: vec![ids::CLUSTER.to_owned(), it.role.clone()],
            ..Found::new(it.name(), it.arn.clone(), it)
        });
        Ok(Listing::Complete(found.collect()))
    }

    fn diff(
        &self,
        spec: &AssociationSpec,
        current: Option<&LiveAssociation>,
        inputs: Inputs<'_>,
    ) -> Diff {
        let mut diff = Diff::default();
        diff.input(
            "role",
            current.map(|it| &*it.role),
            spec.role.known(inputs).cloned(),
            Effect::InPlace,
        );
        if let Some(association) = current {
            self.tags.diff("tags", &association.tags, &mut diff);
        }
        diff
    }

    fn deletion_consequences(&self, _: &LiveAssociation) -> Consequences {
        Consequences::default()
    }

    async fn create(&self, spec: &AssociationSpec, job: &Job<'_>) -> Result<LiveAssociation> {
        let request = (self.account.eks.create_pod_identity_association())
            .cluster_name(&self.account.names.cluster)
            .namespace(&spec.namespace)
            .service_account(&spec.service_account)
            .role_arn(spec.role.ready(job))
            .set_tags(Some(self.tags.to_map()));
        let send = async || request.clone().send().await.action("eks:CreatePodIdentityAssociation");
        LiveAssociation::new(
            retry_until_propagated(job, IAM_LAG, ROLE_NOT_PROPAGATED, send).await?.association,
        )
    }

    async fn update(
        &self,
        spec: &AssociationSpec,
        current: &LiveAssociation,
        job: &Job<'_>,
    ) -> Result<LiveAssociation> {
        let (eks, role) = (&self.account.eks, spec.role.ready(job));
        retag_eks(eks, &current.arn, &current.tags, &self.tags).await?;
        if *role != current.role {
            let request =
                eks.update_pod_identity_association().cluster_name(&self.account.names.cluster);
            let request = request.association_id(&current.id).role_arn(role);
            let send =
                async || request.clone().send().await.action("eks:UpdatePodIdentityAssociation");
            retry_until_propagated(job, IAM_LAG, ROLE_NOT_PROPAGATED, send).await?;
        }
        Ok(current.clone())
    }

    async fn await_ready(
        &self,
        current: &LiveAssociation,
        job: &Job<'_>,
    ) -> Result<LiveAssociation> {
        if self.precede_pods {
            job.note("waiting for the association to take effect");
            job.pause(PROPAGATION_DELAY).await?;
        }
        Ok(current.clone())
    }

    async fn delete(&self, current: &LiveAssociation, _: &Job<'_>) -> Result<()> {
        let request = self
            .account
            .eks
            .delete_pod_identity_association()
            .cluster_name(&self.account.names.cluster);
        request
            .association_id(&current.id)
            .send()
            .await
            .action("eks:DeletePodIdentityAssociation")
            .if_found()?;
        Ok(())
    }
}
