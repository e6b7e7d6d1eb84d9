//! The Google identities of the nodes and of the pods.

use keelyard_cloud::{sorted, unless_empty};
use serde_json::{Value, json};

use super::inventory::Inventory;
use super::pool::ImportedPool;
use super::unless_default;
use crate::kinds::pool::fields;
use crate::kinds::service_account::needed_roles;

/// The service account of the pools that name none.
pub(super) struct NodeAccount {
    pub(super) email: String,
    /// The value of `gke.serviceAccount`.
    pub(super) settings: Value,
}

/// Someone else's account is only named, because anything in the project may use it too.
pub(super) fn node_account(inventory: &Inventory, pools: &[ImportedPool<'_>]) -> NodeAccount {
    let uses = |email: &str| pools.iter().filter(|it| it.live.account() == email).count();
    let Some(own) = inventory.own_accounts.iter().max_by_key(|it| uses(&it.id)) else {
        let emails = pools.iter().rev().map(|it| it.live.account());
        let email = emails.max_by_key(|it| uses(it)).unwrap_or_else(|| "default".to_owned());
        return NodeAccount { settings: json!({"email": email}), email };
    };
    let streams =
        |it: &ImportedPool<'_>| fields::value_of(&it.live.model, "gke.imageStreaming") == true;
    let needed = needed_roles(pools.iter().any(streams));
    let settings = json!({
        "name": unless_default(&*own.name, &inventory.names.service_account_id()),
        "roles": unless_empty(sorted(own.observed.granted_roles().filter(|it| !needed.contains(it)))),
    });
    NodeAccount { email: own.id.clone(), settings }
}

/// The namespaces of the `ServiceAccounts` to which keelyard has given an identity.
pub(super) fn namespaces(inventory: &Inventory) -> Value {
    let mut namespaces = json!({});
    for (path, identity) in &inventory.identities {
        let Some((namespace, name)) = path.split_once('/') else { continue };
        let account = identity.accounts.iter().max_by_key(|(_, is_granted)| **is_granted);
        namespaces[namespace]["serviceAccounts"][name]["gke"] = match account {
            Some((email, _)) => json!({"account": email}),
            None => json!({"roles": sorted(&identity.roles)}),
        };
    }
    namespaces
}
