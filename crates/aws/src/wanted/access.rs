//! One access entry for each principal in `eks.admins` and `access`.

use std::collections::BTreeMap;

use keelyard_addons::access_group;
use keelyard_engine::ResourceId;
use keelyard_spec::Access;

use super::builder::Builder;
use crate::clients::eks::cluster::LiveCluster;
use crate::kinds::access_entry::{CLUSTER_ADMIN, EntrySpec, LEVELS, Rights, Scope};
use crate::kinds::link::Link;
use crate::lookup::Lookups;

impl Builder<'_> {
    pub(super) fn access_entries(
        &mut self,
        cluster: &Link<LiveCluster>,
        lookups: &Lookups,
    ) -> Vec<ResourceId> {
        let mut all = BTreeMap::<String, Rights>::new();
        for admin in &self.eks.admins {
            let rights = all.entry(admin.to_string()).or_default();
            rights.policies.insert(CLUSTER_ADMIN.to_owned(), Scope::Cluster);
        }
        for (name, access) in self.file.access.iter() {
            for principal in access.principals.iter() {
                let rights = all.entry(principal.to_string()).or_default();
                let group = access_group(self.file, name, access);
                rights.groups.extend(access.has_eks_group().then_some(group));
                if let Some(policy) = policy(access) {
                    let none = Scope::Namespaces([].into());
                    widen(rights.policies.entry(policy.to_owned()).or_insert(none), access);
                }
            }
        }
        let added = all.into_iter().map(|(principal, rights)| {
            let (name, reuses_admin) = (principal.clone(), !lookups.is_adopted);
            let spec = EntrySpec { principal, rights, reuses_admin };
            self.graph.add(&self.access_entries, name, spec, cluster.need()).id()
        });
        added.collect()
    }
}

fn policy(access: &Access) -> Option<&'static str> {
    let of_level = LEVELS.iter().find(|(level, _)| *level == *access.level);
    if access.is_cluster_admin() { Some(CLUSTER_ADMIN) } else { of_level.map(|(_, it)| *it) }
}

/// An entry has each policy only once, so several entries of `access` may share its scope.
fn widen(scope: &mut Scope, access: &Access) {
    match (scope, &access.namespaces) {
        (Scope::Namespaces(all), Some(more)) => all.extend(more.0.iter().map(ToString::to_string)),
        (scope, _) => *scope = Scope::Cluster,
    }
}
