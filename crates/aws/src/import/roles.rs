//! The IAM roles. A destroy deletes an adopted role, so the file adopts only a role that is this
//! cluster's alone. It names any other by its ARN.

use std::collections::BTreeMap;

use keelyard_cloud::{sorted, unless_empty};
use keelyard_engine::Result;
use keelyard_engine::waiting::read_concurrently;
use serde_json::{Value, json};

use super::pools::without_terraform_suffix;
use super::{Claim, Importer, Scope};
use crate::account::Account;
use crate::clients::eks::cluster::LiveCluster;
use crate::clients::eks::node_group::NodeGroup;
use crate::clients::iam::role_name;
use crate::kinds::pod_identity::LiveAssociation;
use crate::kinds::role::{self, LiveRole};
use crate::kinds::trust_policy::{Trusted, web_identity};
use crate::tags::NAME;

pub(super) struct Roles {
    /// The roles that keelyard owns, that the cluster uses or that trust its pods, by their ARNs.
    all: BTreeMap<String, LiveRole>,
    /// The roles that nothing outside the cluster appears to use, by their ARNs, each with the names
    /// of its inline policies.
    exclusive: BTreeMap<String, Vec<String>>,
}

/// What a role is used for, and what keelyard would give a role for that.
pub(super) struct Use<'a> {
    purpose: &'a str,
    trusted: Trusted<'a>,
    policies: &'a [&'a str],
    pub(super) statements: &'a [Value],
    /// Whether another setting of the file has the same role.
    pub(super) is_shared: bool,
}

impl<'a> Use<'a> {
    pub(super) fn new(purpose: &'a str, trusted: Trusted<'a>, policies: &'a [&'a str]) -> Self {
        Self { purpose, trusted, policies, statements: &[], is_shared: false }
    }
}

impl Roles {
    pub(super) async fn read(
        account: &Account,
        cluster: &LiveCluster,
        groups: &[NodeGroup],
        in_use: Vec<String>,
        scope: &Scope,
    ) -> Result<Self> {
        let adopts = scope.claim == Claim::Adopts;
        let for_irsa =
            async { if adopts { trusting(account, cluster).await } else { Ok(Vec::new()) } };
        let (ours, for_irsa) = futures::try_join!(role::all(account, &[]), for_irsa)?;
        let mut all: BTreeMap<_, _> = ours.into_iter().map(|it| (it.id, it.observed)).collect();
        let mut others = sorted(in_use.iter().chain(&for_irsa));
        others.retain(|arn| !all.contains_key(arn));
        let others =
            read_concurrently(others.iter().map(|arn| LiveRole::read(account, role_name(arn))));
        all.extend(others.await?.into_iter().flatten().map(|it| (it.arn.clone(), it)));

        let elsewhere = if adopts { used_by_other_clusters(account).await? } else { Vec::new() };
        let candidates =
            all.values().filter(|it| adopts && !scope.owns(&it.tags) && scope.takes(&it.tags));
        let exclusive = read_concurrently(candidates.map(async |role| {
            let node_groups = groups.iter().filter(|it| it.role == role.arn).count();
            let is_exclusive = if node_groups > 0 {
                // EKS makes an instance profile for each node group, in whichever region it is.
                let profiles = role.instance_profiles(account).await?;
                profiles.len() <= node_groups && profiles.iter().all(|it| it.starts_with("eks-"))
            } else {
                for_irsa.contains(&role.arn) || is_named_after(role, cluster, account)
            };
            let is_exclusive = is_exclusive && !elsewhere.contains(&role.arn);
            let policies =
                if is_exclusive { Some(role.inline_policies(account).await?) } else { None };
            Ok(policies.map(|it| (role.arn.clone(), it)))
        }));
        let exclusive = exclusive.await?.into_iter().flatten().collect();
        Ok(Self { all, exclusive })
    }

    pub(super) fn get(&self, arn: &str) -> Option<&LiveRole> {
        self.all.get(arn)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &LiveRole> {
        self.all.values()
    }
}

/// Whether the role's name or a tag says that it was made for `cluster`. A cluster of the same name in
/// another region may share a role, unless the role's name has the region or is generated.
fn is_named_after(role: &LiveRole, cluster: &LiveCluster, account: &Account) -> bool {
    let is_named = format!("-{}-", role.name).contains(&format!("-{}-", cluster.name))
        || role.tags.values().any(|it| *it == cluster.name);
    let region = account.names.region.as_str();
    let is_unique = role.name.contains(region)
        || role.name.starts_with("eksctl-")
        || without_terraform_suffix(&role.name) != role.name;
    is_named && is_unique && role.last_region.as_deref().is_none_or(|it| it == region)
}

/// The ARNs of the roles that trust the cluster's OIDC provider.
async fn trusting(account: &Account, cluster: &LiveCluster) -> Result<Vec<String>> {
    let all = LiveRole::list(account).await?.into_iter();
    Ok(all.filter(|it| web_identity(&it.trust, cluster).is_some()).map(|it| it.arn).collect())
}

/// The ARNs of the roles that the region's other clusters have for their control planes, node groups
/// and Pod Identity associations.
async fn used_by_other_clusters(account: &Account) -> Result<Vec<String>> {
    let others = account.other_clusters().await?;
    let each = read_concurrently(others.iter().map(async |other| {
        let (cluster, groups, associations) = futures::try_join!(
            LiveCluster::read(other),
            NodeGroup::all(other),
            LiveAssociation::with_those_of_addons(other),
        )?;
        let roles =
            cluster.into_iter().map(|it| it.role).chain(groups.into_iter().map(|it| it.role));
        Ok(roles.chain(associations.into_iter().map(|it| it.role)).collect::<Vec<_>>())
    }));
    Ok(Box::pin(each).await?.concat())
}

impl Importer<'_> {
    /// The purpose of the role `arn`, if keelyard owns it.
    pub(super) fn purpose_of(&self, arn: &str) -> Option<&str> {
        let role = self.live.roles.get(arn).filter(|it| self.scope.owns(&it.tags))?;
        role.tags.get(NAME).map(String::as_str)
    }

    /// The settings for the role `arn`. Notes a role that an adoption leaves alone.
    pub(super) fn role(&self, arn: &str, r#use: &Use<'_>) -> Value {
        self.managed_role(arn, r#use).unwrap_or_else(|reason| {
            if self.scope.claim == Claim::Adopts {
                let name = role_name(arn);
                self.note(format!("the IAM role {name} is only referred to, because {reason}"));
            }
            json!({"arn": arn})
        })
    }

    /// The settings with which keelyard manages the role `arn`, or the reason why it must not.
    pub(super) fn managed_role(&self, arn: &str, r#use: &Use<'_>) -> Result<Value, String> {
        let role = self.live.roles.get(arn).ok_or("IAM does not have it")?;
        let needed: Vec<_> =
            r#use.policies.iter().map(|it| self.names.managed_policy(it)).collect();
        let is_ours = self.purpose_of(arn) == Some(r#use.purpose);
        if !is_ours {
            self.require_adoptable(role, r#use, &needed)?;
            let inline = self.live.roles.exclusive[arn].iter();
            let inline = inline.map(|it| format!("the inline policy {it}"));
            self.note_kept(&format!("the IAM role {}", role.name), inline);
        }
        let statements = role.statements_besides(r#use.statements);
        Ok(json!({
            "cloudName": (role.name != self.names.role(r#use.purpose)).then_some(&role.name),
            "policies": unless_empty(role.policies.iter().filter(|it| !needed.contains(it)).collect()),
            "permissionsBoundary": role.boundary,
            "inlinePolicy": unless_empty(statements).map(|it| json!({"Statement": it})),
        }))
    }

    fn require_adoptable(
        &self,
        role: &LiveRole,
        r#use: &Use<'_>,
        needed: &[String],
    ) -> Result<(), String> {
        let lacking = needed.iter().find(|it| !role.policies.contains(it));
        if r#use.is_shared || !self.live.roles.exclusive.contains_key(&role.arn) {
            Err("something else may use it too".to_owned())
        } else if let Some(policy) = lacking {
            Err(format!("keelyard would attach {} to it", role_name(policy)))
        } else if !r#use.trusted.matches(&role.trust, &self.names.region) {
            Err("keelyard would rewrite its trust policy".to_owned())
        } else if self.live.cluster.is_ipv6 && r#use.policies.contains(&keelyard_addons::CNI_POLICY)
        {
            Err("keelyard would add a policy for IPv6 to it".to_owned())
        } else {
            Ok(())
        }
    }
}
