//! Access entries and identity mappings. No principal gets more access than the file gives it.

use std::collections::HashSet;

use keelyard_spec::Name;

use super::cluster::{LONGEST_NAME, Names};
use super::reader::Key;
use crate::value::Value;

/// Each access policy that has a level, with that level.
const LEVELS: [(&str, &str); 4] = [
    ("AmazonEKSClusterAdminPolicy", "admin"),
    ("AmazonEKSAdminPolicy", "admin"),
    ("AmazonEKSEditPolicy", "edit"),
    ("AmazonEKSViewPolicy", "view"),
];

/// Returns `eks.admins` and `access`.
pub(super) fn read(config: Key<'_>) -> (Value, Value) {
    let (mut admins, mut entries, mut names) = (Vec::new(), Vec::new(), Names::up_to(LONGEST_NAME));
    for mapping in config.get("iamIdentityMappings").items() {
        let groups = mapping.get("groups").items();
        match groups.into_iter().find(|it| it.peek().as_deref() == Some("system:masters")) {
            Some(masters) => {
                masters.ignore();
                admins.push(mapping.required("arn"));
            }
            None => mapping
                .skip("only `system:masters` has an equivalent; choose a level under `access`"),
        }
    }
    for entry in config.get("accessConfig.accessEntries").items() {
        let grants: Vec<_> =
            entry.get("accessPolicies").items().into_iter().filter_map(grant).collect();
        if grants.is_empty() {
            entry.skip("it has no access policy that matches a level of `access`");
            continue;
        }
        let principal = entry.required("principalARN");
        let name = principal.as_str().and_then(|arn| arn.rsplit('/').next()).unwrap_or("principal");
        for (level, namespaces) in grants {
            if level == "admin" && namespaces.is_empty() {
                admins.push(principal.clone());
                continue;
            }
            let settings = Value::map([
                ("principals", vec![principal.clone()].into()),
                ("level", level.into()),
                ("namespaces", namespaces.into()),
                // An access policy alone covers no custom resources.
                ("rbac", false.into()),
            ]);
            entries.push((names.unique(&format!("{name}-{level}")), settings));
        }
    }
    let mut seen = HashSet::new();
    admins.retain(|it| it.string().is_none_or(|arn| seen.insert(arn)));
    (admins.into(), Value::Map(entries))
}

/// The level of an access policy, and its namespaces. There are none if it covers the cluster.
fn grant(policy: Key<'_>) -> Option<(&'static str, Vec<Value>)> {
    let (arn, scope) = (policy.get("policyARN"), policy.get("accessScope"));
    let written = arn.peek().unwrap_or_default();
    let Some(&(name, level)) = LEVELS.iter().find(|(it, _)| written.rsplit('/').next() == Some(it))
    else {
        policy.skip("no level of `access` matches this policy");
        return None;
    };
    arn.ignore();
    if scope.get("type").text().is_some_and(|it| it.eq_ignore_ascii_case("cluster")) {
        if name == "AmazonEKSAdminPolicy" {
            arn.note("becomes the level `edit`, because `admin` in the whole cluster allows more");
            return Some(("edit", Vec::new()));
        }
        return Some((level, Vec::new()));
    }
    let namespaces = scope.get("namespaces").items().into_iter().filter_map(|key| {
        if key.peek().is_some_and(|it| Name::new(&it).is_none()) {
            key.skip("`access` takes the names of namespaces, and no patterns");
            return None;
        }
        Some(key.value())
    });
    let namespaces: Vec<_> = namespaces.collect();
    if namespaces.is_empty() {
        policy.skip("its scope has no namespace");
        return None;
    }
    if name == "AmazonEKSClusterAdminPolicy" {
        arn.note("becomes `AmazonEKSAdminPolicy`, which is the level `admin` in a namespace");
    }
    Some((level, namespaces))
}
