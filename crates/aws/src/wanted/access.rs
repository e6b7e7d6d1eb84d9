//! One access entry for each principal in `eks.admins` and `access`.

use std::collections::BTreeMap;

use keelyard_addons::access_group;
use keelyard_engine::ResourceId;
use keelyard_spec::{Access, AccessLevel};

use super::builder::Builder;
use crate::clients::eks::cluster::LiveCluster;
use crate::kinds::access_entry::{CLUSTER_ADMIN, EntrySpec, Rights, Scope};
use crate::kinds::link::Link;

impl Builder<'_> {
    pub(super) fn access_entries(&mut self, cluster: &Link<LiveCluster>) -> Vec<ResourceId> {
        let mut all = BTreeMap::<String, Rights>::new();
        for admin in &self.eks.admins {
            let rights = all.entry(admin.to_string()).or_default();
            rights.policies.insert(CLUSTER_ADMIN.to_owned(), Scope::Cluster);
        }
        for (name, access) in self.file.access.iter() {
            for principal in access.principals.iter() {
                let rights = all.entry(principal.to_string()).or_default();
                let group = access_group(self.file, name, access);
                rights.groups.extend((!access.is_cluster_admin()).then_some(group));
                if let Some(policy) = policy(access) {
                    let none = Scope::Namespaces([].into());
                    widen(rights.policies.entry(policy.to_owned()).or_insert(none), access);
                }
            }
        }
        let added = all.into_iter().map(|(principal, rights)| {
            let (name, spec) = (principal.clone(), EntrySpec { principal, rights });
            self.graph.add(&self.access_entries, name, spec, cluster.need()).id()
        });
        added.collect()
    }
}

/// <https://docs.aws.amazon.com/eks/latest/userguide/access-policy-permissions.html>
fn policy(access: &Access) -> Option<&'static str> {
    match *access.level {
        AccessLevel::Admin if access.is_cluster_admin() => Some(CLUSTER_ADMIN),
        AccessLevel::Admin => Some("AmazonEKSAdminPolicy"),
        AccessLevel::Edit => Some("AmazonEKSEditPolicy"),
        AccessLevel::View => Some("AmazonEKSViewPolicy"),
        // The policy that reads everything has `get` on `pods/exec` too, so RBAC grants this level.
        AccessLevel::Plan => None,
    }
}

/// An entry has each policy only once, so several entries of `access` may share its scope.
fn widen(scope: &mut Scope, access: &Access) {
    match (scope, &access.namespaces) {
        (Scope::Namespaces(all), Some(more)) => all.extend(more.0.iter().map(ToString::to_string)),
        (scope, _) => *scope = Scope::Cluster,
    }
}
