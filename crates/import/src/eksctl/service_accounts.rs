//! The IAM roles of pods: `iam.serviceAccounts`, which use IRSA, and `iam.podIdentityAssociations`.

use std::collections::{BTreeMap, HashSet};

use super::addons::Addons;
use super::cluster::Cluster;
use super::reader::Key;
use super::roles::{Role, RoleKeys};
use crate::value::Value;

struct Account<'a> {
    key: Key<'a>,
    namespace: String,
    name: String,
    create: bool,
    role: Role,
}

/// Returns `namespaces`. The role of an add-on's ServiceAccount goes to that add-on instead.
pub(super) fn read(config: Key<'_>, cluster: &Cluster, addons: &mut Addons) -> Value {
    let accounts = accounts(config, cluster, addons);
    let (owners, mut seen) = (addons.owners(), HashSet::new());
    let mut namespaces = BTreeMap::<String, Vec<_>>::new();
    for Account { key, namespace, name, create, role } in accounts {
        let path = format!("{namespace}/{name}");
        if !seen.insert(path.clone()) {
            key.skip("an earlier entry gives this ServiceAccount a role");
        } else if let Some(addon) = owners.get(&path) {
            match addons.add(addon) {
                own if own.is_empty() => *own = role,
                _ => {
                    key.skip(format_args!("the add-on `{addon}` gives this ServiceAccount a role"));
                }
            }
        } else if create || !role.is_empty() {
            let eks = (!role.is_empty()).then(|| role.settings());
            let settings = Value::map([("create", create.into()), ("eks", eks.into())]);
            namespaces.entry(namespace).or_default().push((name, settings));
        } else {
            key.skip("it would give the ServiceAccount no permissions");
        }
    }
    let each = namespaces.into_iter();
    Value::map(each.map(|(name, all)| (name, Value::map([("serviceAccounts", Value::Map(all))]))))
}

fn accounts<'a>(config: Key<'a>, cluster: &Cluster, addons: &mut Addons) -> Vec<Account<'a>> {
    let irsa = config.get("iam.serviceAccounts").items().into_iter().map(|key| (key, true));
    let associations = config.get("iam.podIdentityAssociations").items().into_iter();
    let each = irsa.chain(associations.map(|key| (key, false))).filter_map(|(key, is_irsa)| {
        let (names, keys) = if is_irsa {
            (["metadata.namespace", "metadata.name"], RoleKeys::SERVICE_ACCOUNT)
        } else {
            (["namespace", "serviceAccountName"], RoleKeys::POD_IDENTITY)
        };
        let (namespace, name) = (key.get(names[0]).value().or("default"), key.required(names[1]));
        if let Some(cause) = namespace.first_unknown().or(name.first_unknown()) {
            key.skip(&cause.reason);
            return None;
        }
        let create = if is_irsa {
            !key.get("roleOnly").is_true()
        } else {
            key.get("createServiceAccount").is_true()
        };
        let mut role = Role::read(key, &keys, cluster, addons);
        role.is_irsa = is_irsa;
        Some(Account { key, namespace: namespace.string()?, name: name.string()?, create, role })
    });
    each.collect()
}
