//! A namespace, with its Secrets and its ServiceAccounts.

use std::time::Duration;

use keelyard_spec_derive::Setting;

use super::addons::WorkloadRole;
use super::{SecretSource, TextMap, gke};
use crate::read::Setting;
use crate::shape::Shape;
use crate::yaml::{Entry, Node, Value};
use crate::{Cluster, Diagnostics, Map, Name, Spanned};

#[derive(Clone, Debug, PartialEq, Setting)]
pub struct Namespace {
    /// The namespace's labels. keelyard does not touch labels that others add.
    #[setting(targets(all))]
    pub labels: TextMap,
    /// The namespace's Secrets, by name. Each Secret is a map from keys to values. A `type` that
    /// begins with `kubernetes.io/` is the Secret's type, and not one of its keys.
    #[setting(targets(all))]
    pub secrets: Map<String, Secret>,
    /// The namespace's ServiceAccounts and their [cloud identities](identities.md), by name.
    #[setting(targets(all))]
    pub service_accounts: Map<Name, ServiceAccount>,
    /// How long to wait for the namespace to be created, updated or deleted.
    #[setting(default = "5m", targets(all))]
    pub timeout: Spanned<Duration>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Secret {
    /// `None` for an Opaque Secret.
    pub r#type: Option<Spanned<String>>,
    pub data: Map<String, Spanned<SecretSource>>,
}

impl Secret {
    /// The type that `entry` gives its Secret, unless it is one of the Secret's values.
    pub(crate) fn type_in(entry: &Entry) -> Option<&str> {
        entry.node.text().filter(|it| &**entry.key == "type" && it.starts_with("kubernetes.io/"))
    }
}

impl Setting for Secret {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        let Value::Map(entries) = &node.value else {
            return Some(Self { r#type: None, data: Map::read(node, report)? });
        };
        let r#type = entries.iter().find_map(|entry| {
            Some(Spanned { value: Self::type_in(entry)?.to_owned(), span: entry.node.span })
        });
        let values = entries.iter().filter(|it| Self::type_in(it).is_none()).cloned().collect();
        let data = Map::read(&Node { value: Value::Map(values), span: node.span }, report)?;
        Some(Self { r#type, data })
    }

    fn shape() -> Shape {
        Map::<String, SecretSource>::shape()
    }
}

#[derive(Clone, Debug, PartialEq, Setting)]
pub struct ServiceAccount {
    /// Whether keelyard creates the ServiceAccount. Set it to false if a chart creates it.
    #[setting(default = "true", targets(all))]
    pub create: Spanned<bool>,
    /// The IAM role that the ServiceAccount's pods assume.
    #[setting(targets(eks), reason = "only EKS gives pods an IAM role")]
    pub eks: Option<Spanned<WorkloadRole>>,
    /// What the ServiceAccount's pods may do in Google Cloud, through Workload Identity.
    #[setting(targets(gke), reason = "only GKE has Workload Identity")]
    pub gke: Option<Spanned<gke::WorkloadIdentity>>,
}

/// An entry of `namespaces.NAME.serviceAccounts`.
#[derive(Clone, Copy)]
pub struct NamedServiceAccount<'a> {
    pub namespace: &'a Name,
    pub name: &'a Spanned<Name>,
    pub settings: &'a ServiceAccount,
}

impl NamedServiceAccount<'_> {
    /// `NAMESPACE/NAME`
    pub fn path(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }
}

impl Cluster {
    pub fn service_accounts(&self) -> impl Iterator<Item = NamedServiceAccount<'_>> {
        self.namespaces.iter().flat_map(|(namespace, it)| {
            let accounts = it.service_accounts.iter();
            accounts.map(|(name, settings)| NamedServiceAccount { namespace, name, settings })
        })
    }
}
