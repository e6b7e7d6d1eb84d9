//! The access entries, as `eks.admins` and `access`.

use std::collections::{BTreeMap, BTreeSet};

use keelyard_cloud::unless_empty;
use serde_json::{Map, Value, json};

use super::{Claim, Importer, free_name};
use crate::kinds::access_entry::{
    CLUSTER_ADMIN, LEVELS, LiveEntry, NAMESPACE_ADMIN, OWN_GROUPS, Scope, is_managed_policy,
};

/// An entry of `access`.
struct Grant<'a> {
    level: &'a str,
    scope: Scope,
    principals: Vec<&'a str>,
}

impl Grant<'_> {
    fn namespaces(&self) -> Option<&BTreeSet<String>> {
        if let Scope::Namespaces(all) = &self.scope { Some(all) } else { None }
    }

    fn settings(&self, has_rbac: bool) -> Value {
        json!({"principals": self.principals, "level": self.level, "namespaces": self.namespaces(), "rbac": has_rbac})
    }

    /// A principal's policy has the scopes of all its entries of one level, so an entry's scope is
    /// what its principals have in common.
    fn narrow(&mut self, scope: &Scope) {
        match (&mut self.scope, scope) {
            (_, Scope::Cluster) => {}
            (Scope::Namespaces(own), Scope::Namespaces(other)) => {
                own.retain(|it| other.contains(it));
            }
            (Scope::Cluster, _) => self.scope = scope.clone(),
        }
    }
}

impl Importer<'_> {
    pub(super) fn access(&self) -> Value {
        let (mut admins, mut named, mut unnamed) =
            (Vec::new(), BTreeMap::new(), Vec::<Grant<'_>>::new());
        for entry in self.live.entries.iter().filter(|it| self.has_setting(it)) {
            let (principal, policies) = (entry.principal.as_str(), &entry.rights.policies);
            admins.extend(entry.rights.is_admin().then_some(principal));
            let scope_of = |level: &str| {
                let (_, policy) = LEVELS.iter().find(|(it, _)| it.as_str() == level)?;
                policies.get(*policy)
            };
            for (name, level) in own_groups(entry) {
                let new = Grant { level, scope: Scope::Cluster, principals: Vec::new() };
                let grant = named.entry(name).or_insert(new);
                grant.narrow(scope_of(level).unwrap_or(&Scope::Cluster));
                grant.principals.push(principal);
            }
            let levels = LEVELS.iter().map(|(level, _)| level.as_str());
            for level in levels.filter(|level| own_groups(entry).all(|(_, it)| it != *level)) {
                let Some(scope) = scope_of(level) else { continue };
                match unnamed.iter_mut().find(|it| it.level == level && it.scope == *scope) {
                    Some(grant) => grant.principals.push(principal),
                    None => unnamed.push(Grant {
                        level,
                        scope: scope.clone(),
                        principals: vec![principal],
                    }),
                }
            }
        }
        let named = named.iter().map(|(name, grant)| ((*name).to_owned(), grant.settings(true)));
        let mut access: Map<_, _> = named.collect();
        for grant in unnamed {
            let first = grant.namespaces().and_then(BTreeSet::first);
            let name =
                first.map_or(grant.level.to_owned(), |it| format!("{it:.48}-{}", grant.level));
            access.insert(free_name(&name, |it| !access.contains_key(it)), grant.settings(false));
        }
        json!({"eks": {"admins": unless_empty(admins)}, "access": access})
    }

    /// Whether the file can describe `entry`. Notes what it cannot describe.
    fn has_setting(&self, entry: &LiveEntry) -> bool {
        let (what, rights) = (format!("the access entry of {}", entry.principal), &entry.rights);
        // EKS makes these entries itself. The one for the cluster's creator has no tags.
        let is_automatic = entry.principal.contains(":role/aws-service-role/")
            || self.live.groups.iter().any(|it| it.role == entry.principal)
            || self.scope.claim != Claim::Adopts && rights.is_admin() && entry.tags.is_empty();
        if is_automatic || !self.includes(&what, &entry.tags) {
            return false;
        }
        let policy = |name: &str| rights.policies.get(name);
        let obstacle = if entry.is_for_nodes {
            Some("it is for nodes that no pool has")
        } else if policy(NAMESPACE_ADMIN) == Some(&Scope::Cluster)
            || policy(CLUSTER_ADMIN).is_some_and(|it| *it != Scope::Cluster)
        {
            Some("no level of `access` gives its policy that scope")
        } else if rights.policies.values().any(Scope::has_wildcard) {
            Some("`access` takes no wildcard for a namespace")
        } else if !rights.policies.keys().any(|it| is_managed_policy(it))
            && own_groups(entry).next().is_none()
        {
            Some("it has none of the policies that the levels of `access` stand for")
        } else {
            None
        };
        if let Some(reason) = obstacle {
            self.leave_out(&what, reason);
            return false;
        }
        let policies = rights.policies.keys().filter(|it| !is_managed_policy(it));
        let groups = rights.groups.iter().filter(|it| !it.starts_with(OWN_GROUPS));
        let policies = policies.map(|it| format!("the policy {it}"));
        self.note_kept(&what, policies.chain(groups.map(|it| format!("the group {it}"))));
        true
    }
}

/// The name and the level of each entry of `access` whose group `entry` is in.
fn own_groups(entry: &LiveEntry) -> impl Iterator<Item = (&str, &str)> {
    entry.rights.groups.iter().filter_map(|group| {
        let mut parts = group.strip_prefix(OWN_GROUPS)?.rsplit(':');
        let (level, name) = (parts.next()?, parts.next()?);
        Some((name, level))
    })
}
