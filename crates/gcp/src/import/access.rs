//! The entries of `access`. IAM has their principals, and only RBAC has their names, levels and
//! namespaces.

use std::collections::BTreeMap;

use k8s_openapi::api::rbac::v1::{ClusterRoleBinding, RoleBinding, Subject};
use keelyard_cloud::{sorted, unless_empty};
use keelyard_target::ApiAccess;
use kube::api::{Api, ListParams, ObjectMeta};
use serde_json::{Value, json};

use crate::kinds::access::ClusterUser;

#[derive(Default)]
struct Entry {
    level: String,
    principals: Vec<String>,
    namespaces: Vec<String>,
}

type Binding = (ObjectMeta, Option<Vec<Subject>>);

pub(super) async fn settings(
    users: &[ClusterUser],
    api: ApiAccess,
    notes: &mut Vec<String>,
) -> Value {
    let bindings = match api.if_connected().filter(|_| !users.is_empty()) {
        Some(client) => bindings(client).await.unwrap_or_else(|error| {
            notes.push(format!("keelyard cannot list the RBAC bindings of `access`: {error}"));
            Vec::new()
        }),
        None => Vec::new(),
    };
    let mut entries = from_bindings(users, bindings);
    let is_bound =
        |user: &ClusterUser| entries.values().flat_map(|it| &it.principals).any(|it| user.is(it));
    let unbound: Vec<_> = users.iter().filter(|it| !is_bound(it)).collect();
    for (is_admin, name, level) in [(true, "admins", "admin"), (false, "viewers", "view")] {
        let members =
            unbound.iter().filter(|it| it.is_admin == is_admin).map(|it| it.member.clone());
        let Some(principals) = unless_empty(members.collect()) else { continue };
        let mut name = name.to_owned();
        while entries.contains_key(&name) {
            name.push_str("-2");
        }
        if !is_admin {
            notes.push(format!(
                "Only the Kubernetes API knows the levels and the namespaces of the principals in \
                 `access.{name}`. The file gives them `view` in the whole cluster, so check that entry \
                 before you apply it."
            ));
        }
        entries.insert(name, Entry { level: level.to_owned(), principals, ..Entry::default() });
    }
    let entries = entries.into_iter().map(|(name, Entry { level, principals, namespaces })| {
        let namespaces = unless_empty(sorted(namespaces));
        (name, json!({"principals": principals, "level": level, "namespaces": namespaces}))
    });
    Value::Object(entries.collect())
}

async fn bindings(client: kube::Client) -> kube::Result<Vec<Binding>> {
    let everything = ListParams::default();
    let in_cluster = Api::<ClusterRoleBinding>::all(client.clone()).list(&everything).await?;
    let in_namespaces = Api::<RoleBinding>::all(client).list(&everything).await?;
    let in_cluster = in_cluster.into_iter().map(|it| (it.metadata, it.subjects));
    Ok(in_cluster.chain(in_namespaces.into_iter().map(|it| (it.metadata, it.subjects))).collect())
}

/// keelyard names an entry's bindings `keelyard:ENTRY:LEVEL`.
fn from_bindings(users: &[ClusterUser], bindings: Vec<Binding>) -> BTreeMap<String, Entry> {
    let mut entries = BTreeMap::<_, Entry>::new();
    for (ObjectMeta { name, namespace, .. }, subjects) in bindings {
        let parts = name.as_deref().and_then(|it| it.strip_prefix("keelyard:")?.split_once(':'));
        let principals = subjects.iter().flatten().filter_map(|it| principal(it, users));
        if let Some(((name, level), principals)) = parts.zip(unless_empty(principals.collect())) {
            let entry = entries.entry(name.to_owned()).or_default();
            (entry.level, entry.principals) = (level.to_owned(), principals);
            entry.namespaces.extend(namespace);
        }
    }
    entries
}

/// RBAC knows users and service accounts alike as `User`, so the prefix comes from IAM.
fn principal(subject: &Subject, users: &[ClusterUser]) -> Option<String> {
    users.iter().find_map(|ClusterUser { member, .. }| {
        let (prefix, email) = member.split_once(':')?;
        if *member == subject.name {
            return Some(member.clone());
        }
        email.eq_ignore_ascii_case(&subject.name).then(|| format!("{prefix}:{}", subject.name))
    })
}
