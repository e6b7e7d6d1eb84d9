//! An access entry, which lets an IAM principal use the cluster, with its access policies.

mod live;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use aws_sdk_eks::types::{AccessScope, AccessScopeType};
use keelyard_engine::waiting::{read_concurrently, retry_until_propagated};
use keelyard_engine::{
    Consequence, Consequences, Diff, DisplayValue, Effect, Found, Inputs, Job, Kind, Listing,
    Ownership, Policy, Result,
};
use keelyard_spec::AccessLevel;
use keelyard_target::Goal;

pub(crate) use self::live::LiveEntry;
use super::ids;
use crate::account::Account;
use crate::clients::eks::tags::retag_eks;
use crate::errors::{IfFound, WithAction};
use crate::tags::{Tags, ownership};

pub(crate) const CLUSTER_ADMIN: &str = "AmazonEKSClusterAdminPolicy";
pub(crate) const NAMESPACE_ADMIN: &str = "AmazonEKSAdminPolicy";
/// The policy of each level of `access`, for anyone but the cluster's administrators. The policy
/// that reads everything has `get` on `pods/exec` too, so RBAC grants the level `plan`:
/// <https://docs.aws.amazon.com/eks/latest/userguide/access-policy-permissions.html>
pub(crate) const LEVELS: [(AccessLevel, &str); 3] = [
    (AccessLevel::Admin, NAMESPACE_ADMIN),
    (AccessLevel::Edit, "AmazonEKSEditPolicy"),
    (AccessLevel::View, "AmazonEKSViewPolicy"),
];
/// The prefix of the Kubernetes groups that keelyard manages.
pub(crate) const OWN_GROUPS: &str = "keelyard:";

pub(crate) struct AccessEntries {
    pub(crate) account: Rc<Account>,
    pub(crate) tags: Tags,
    pub(crate) goal: Goal,
    pub(crate) owns_cluster: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Rights {
    /// The scope of each access policy, by the policy's name.
    pub(crate) policies: BTreeMap<String, Scope>,
    pub(crate) groups: BTreeSet<String>,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Scope {
    Cluster,
    Namespaces(BTreeSet<String>),
}

pub(crate) struct EntrySpec {
    pub(crate) principal: String,
    pub(crate) rights: Rights,
    /// Whether someone else's entry will do for an administrator. In an adopted cluster, such an
    /// entry is adopted too.
    pub(crate) reuses_admin: bool,
}

/// Whether a level of `access` uses the policy. keelyard leaves any other on an entry.
pub(crate) fn is_managed_policy(name: &str) -> bool {
    name == CLUSTER_ADMIN || LEVELS.iter().any(|(_, policy)| *policy == name)
}

impl Rights {
    pub(crate) fn is_admin(&self) -> bool {
        self.policies.get(CLUSTER_ADMIN) == Some(&Scope::Cluster)
    }

    fn stale_policies<'a>(
        &'a self,
        wanted: &Self,
    ) -> impl Iterator<Item = (&'a String, &'a Scope)> {
        let is_stale = |name: &str| is_managed_policy(name) && !wanted.policies.contains_key(name);
        self.policies.iter().filter(move |(name, _)| is_stale(name))
    }

    /// The groups that an entry with these rights is to have, including those that others added.
    fn groups_for(&self, wanted: &Self) -> BTreeSet<String> {
        let others = self.groups.iter().filter(|it| !it.starts_with(OWN_GROUPS));
        others.chain(&wanted.groups).cloned().collect()
    }
}

impl Scope {
    pub(crate) fn has_wildcard(&self) -> bool {
        matches!(self, Self::Namespaces(all) if all.iter().any(|it| it.contains('*')))
    }

    fn describe(&self, policy: &str) -> String {
        match self {
            Self::Cluster => format!("{policy} in the whole cluster"),
            Self::Namespaces(all) => {
                format!("{policy} in {}", Vec::from_iter(all.clone()).join(", "))
            }
        }
    }

    fn to_model(&self) -> AccessScope {
        let scope = AccessScope::builder();
        match self {
            Self::Cluster => scope.r#type(AccessScopeType::Cluster).build(),
            Self::Namespaces(all) => (scope.r#type(AccessScopeType::Namespace))
                .set_namespaces(Some(all.iter().cloned().collect()))
                .build(),
        }
    }
}

impl AccessEntries {
    fn policy_arn(&self, name: &str) -> String {
        let partition = self.account.names.region.partition();
        format!("arn:{partition}:eks::aws:cluster-access-policy/{name}")
    }

    /// Whether someone else's entry already makes its principal the administrator that the file
    /// asks for, as the cluster creator's does. Such an entry is left as it is.
    fn is_reused(&self, entry: &LiveEntry, spec: &EntrySpec) -> bool {
        spec.reuses_admin
            && entry.rights.is_admin()
            && spec.rights.is_admin()
            && ownership(&self.account.names, &entry.tags) == Ownership::Foreign
    }

    /// What it means for `principal` to be no administrator, if the run has its credentials.
    fn lockout(&self, principal: &str) -> Option<Consequence> {
        let is_caller = self.account.known_caller().is_some_and(|it| it.is(principal));
        (is_caller && matches!(self.goal, Goal::Apply(_)))
            .then(|| Consequence::LocksOutCaller(principal.to_owned()))
    }

    async fn read(
        &self,
        principal: &str,
        wanted: Option<&EntrySpec>,
    ) -> Result<Option<Found<LiveEntry>>> {
        let (account, names) = (&*self.account, &self.account.names);
        let read_policies = async || LiveEntry::policies(account, principal).await;
        let policies_if_wanted =
            async { if wanted.is_some() { read_policies().await } else { Ok(BTreeMap::new()) } };
        let (Some(mut entry), policies) =
            futures::try_join!(LiveEntry::read(account, principal), policies_if_wanted)?
        else {
            return Ok(None);
        };
        let owner = ownership(names, &entry.tags);
        let is_leaving = wanted.is_none() && owner == Ownership::Ours;
        entry.rights.policies = if is_leaving { read_policies().await? } else { policies };
        let is_reused = wanted.is_some_and(|it| self.is_reused(&entry, it));
        Ok(Some(Found {
            ownership: if is_reused { Ownership::Ours } else { owner },
            uses: vec![ids::CLUSTER.to_owned()],
            ..Found::new(principal, entry.arn.clone(), entry)
        }))
    }
}

impl Kind for AccessEntries {
    type Spec = EntrySpec;
    type Observed = LiveEntry;

    fn name(&self) -> &'static str {
        "access"
    }

    fn policy(&self, _: &str) -> Policy {
        Policy::within(Duration::from_mins(20))
    }

    async fn list(&self, wanted: &[(&str, &EntrySpec)]) -> Result<Listing<LiveEntry>> {
        let (mut principals, caller) =
            futures::try_join!(LiveEntry::principals(&self.account), self.account.caller())?;
        // A destroy needs its own access until the end, and EKS deletes the entry with the cluster.
        let deletes_cluster = self.owns_cluster && matches!(self.goal, Goal::Destroy(_));
        principals.retain(|it| !(deletes_cluster && caller.is(it)));
        let entries = principals.iter().map(|principal| {
            let spec = wanted.iter().find(|(name, _)| name == principal);
            self.read(principal, spec.map(|(_, it)| *it))
        });
        Ok(Listing::Complete(read_concurrently(entries).await?.into_iter().flatten().collect()))
    }

    fn diff(&self, spec: &EntrySpec, current: Option<&LiveEntry>, _: Inputs<'_>) -> Diff {
        let (mut diff, wanted) = (Diff::default(), &spec.rights);
        if current.is_some_and(|entry| self.is_reused(entry, spec)) {
            return diff;
        }
        let live = current.map(|it| it.rights.clone()).unwrap_or_default();
        for (policy, scope) in &wanted.policies {
            let from = live.policies.get(policy).map(|it| it.describe(policy));
            diff.field("policies", from, Some(scope.describe(policy)), Effect::InPlace);
        }
        for (policy, scope) in live.stale_policies(wanted) {
            diff.revoke("policies", scope.describe(policy));
        }
        let groups = live.groups_for(wanted);
        for group in groups.difference(&live.groups) {
            diff.changed("groups", DisplayValue::UNSET, DisplayValue::text(group), Effect::InPlace);
        }
        live.groups.difference(&groups).for_each(|group| diff.revoke("groups", group));
        if let Some(entry) = current {
            self.tags.diff("tags", &entry.tags, &mut diff);
        }
        // A new entry takes the place of the creator's, and overrides a mapping in `aws-auth`.
        let loses_admin = !wanted.is_admin() && current.is_none_or(|it| it.rights.is_admin());
        if let Some(lockout) = self.lockout(&spec.principal).filter(|_| loses_admin) {
            diff.declare(lockout);
        }
        diff
    }

    fn deletion_consequences(&self, entry: &LiveEntry) -> Consequences {
        self.lockout(&entry.principal).filter(|_| entry.rights.is_admin()).into_iter().collect()
    }

    async fn create(&self, spec: &EntrySpec, job: &Job<'_>) -> Result<LiveEntry> {
        let groups = Vec::from_iter(spec.rights.groups.clone());
        let request = (self.account.eks.create_access_entry())
            .cluster_name(&self.account.names.cluster)
            .principal_arn(&spec.principal)
            .set_kubernetes_groups(Some(groups).filter(|it| !it.is_empty()))
            .set_tags(Some(self.tags.to_map()));
        let reply = retry_until_propagated(
            job,
            Duration::from_secs(20),
            &["invalid principal"],
            async || request.clone().send().await.action("eks:CreateAccessEntry"),
        );
        self.update(spec, &LiveEntry::new(reply.await?.access_entry)?, job).await
    }

    /// Grants before it revokes, so that nobody loses in between what they are to keep.
    async fn update(&self, spec: &EntrySpec, entry: &LiveEntry, _: &Job<'_>) -> Result<LiveEntry> {
        let (eks, cluster) = (&self.account.eks, &self.account.names.cluster);
        let (live, wanted) = (&entry.rights, &spec.rights);
        if self.is_reused(entry, spec) {
            return Ok(entry.clone());
        }
        retag_eks(eks, &entry.arn, &entry.tags, &self.tags).await?;
        for (policy, scope) in &wanted.policies {
            if live.policies.get(policy) != Some(scope) {
                let request = (eks.associate_access_policy().cluster_name(cluster))
                    .principal_arn(&spec.principal)
                    .policy_arn(self.policy_arn(policy))
                    .access_scope(scope.to_model());
                request.send().await.action("eks:AssociateAccessPolicy")?;
            }
        }
        let groups = live.groups_for(wanted);
        if groups != live.groups {
            // EKS resets a user name that is left out:
            // https://github.com/hashicorp/terraform-provider-aws/pull/36484
            let request = (eks.update_access_entry().cluster_name(cluster))
                .principal_arn(&spec.principal)
                .set_username(entry.username.clone())
                .set_kubernetes_groups(Some(groups.into_iter().collect()));
            request.send().await.action("eks:UpdateAccessEntry")?;
        }
        for (policy, _) in live.stale_policies(wanted) {
            let request = (eks.disassociate_access_policy().cluster_name(cluster))
                .principal_arn(&spec.principal)
                .policy_arn(self.policy_arn(policy));
            request.send().await.action("eks:DisassociateAccessPolicy").if_found()?;
        }
        Ok(entry.clone())
    }

    async fn await_ready(&self, entry: &LiveEntry, _: &Job<'_>) -> Result<LiveEntry> {
        Ok(entry.clone())
    }

    async fn delete(&self, entry: &LiveEntry, _: &Job<'_>) -> Result<()> {
        let request =
            self.account.eks.delete_access_entry().cluster_name(&self.account.names.cluster);
        let reply = request.principal_arn(&entry.principal).send().await;
        reply.action("eks:DeleteAccessEntry").if_found()?;
        Ok(())
    }
}
