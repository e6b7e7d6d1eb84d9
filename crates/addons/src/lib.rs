//! The chart, the values and the needs of each add-on, as a pure function of the cluster file.
//!
//! The target provides what an add-on needs from the cloud, and `incluster` provides the rest.

mod access;
mod aws;
mod catalogue;
mod charts;
mod context;
mod firewall;
mod load_balancer;
mod managed;
mod needs;
mod network_policy;
mod objects;
mod presets;
mod recovery;
mod release;
mod service_accounts;
mod storage_class;
mod tls;
mod values_from;

pub use access::access_group;
pub use aws::ROLE_ANNOTATION;
pub use catalogue::{
    CNI_POLICY, LOAD_BALANCER_CONTROLLER, Pods, agones, certificate_settings, has_autoscaler,
    has_node_for_dns, pods, published_repository, settings_in,
};
pub use charts::charts_in_order;
pub use firewall::Webhook;
pub use objects::GeneratedObject;
pub use presets::StatedPermissions;
pub use service_accounts::GOOGLE_ACCOUNT_ANNOTATION;
use std::collections::BTreeMap;
pub use values_from::ValuesFrom;

use keelyard_spec::Cluster;
use keelyard_spec::contents::Contents;
pub use managed::{Managed, ManagedStage, POD_IDENTITY_AGENT};
pub use needs::{CloudNeed, GoogleIdentity, GoogleRights, LogGroup, OpenPorts, WorkloadIdentity};
pub use network_policy::{how_to_enforce_network_policies, is_network_policy_enforcer};
pub use recovery::{irsa_role_in, pool_in};
pub use release::{Release, ResourceOutput, Stage};
pub use storage_class::StorageClass;
pub use tls::{Certificate, CertificateSubject, SecretEntry};

use crate::context::Context;

const KUBE_SYSTEM: &str = "kube-system";

/// The add-ons, charts, ServiceAccounts and RBAC objects of a cluster file, with all that they need.
#[derive(Default)]
pub struct Bundle {
    /// The Helm releases, in the order in which they are installed.
    pub releases: Vec<Release>,
    /// The EKS managed add-ons, in the order in which they are created.
    pub managed: Vec<Managed>,
    pub needs: Vec<CloudNeed>,
    pub objects: Vec<GeneratedObject>,
    /// What the file adds to the role of each EKS pool's nodes, by the pool's name.
    pub node_permissions: BTreeMap<String, StatedPermissions>,
    /// The StorageClass to create if the cluster has no default one.
    pub default_storage_class: Option<StorageClass>,
}

impl Bundle {
    pub fn of(file: &Cluster, contents: &Contents) -> Self {
        let (context, mut bundle) = (Context { file, contents }, Self::default());
        bundle.extend(catalogue::bundles(context).chain(managed::others(context)));
        bundle.extend(service_accounts::bundles(context));
        bundle.default_storage_class = storage_class::default_for(context, &bundle);
        bundle.objects.extend(access::objects(file));
        if let Some(eks) = context.eks() {
            for (name, pool) in file.pools.iter() {
                let settings = &eks.role_of(&pool.eks).permissions;
                let stated = StatedPermissions::of(settings, &eks.region, contents);
                bundle.node_permissions.insert(name.to_string(), stated);
            }
        }
        bundle.managed.extend(managed::implied_agent(context, &bundle));
        bundle.managed.sort_by_key(|addon| addon.stage);
        bundle.releases.extend(charts::releases(context));
        bundle.releases.sort_by_key(|release| release.stage);
        bundle
    }

    /// Whether anything in the bundle may bring CRDs or controllers that a new cluster lacks.
    pub fn extends_cluster(&self) -> bool {
        !self.releases.is_empty() || self.managed.iter().any(|addon| !addon.is_implied)
    }

    pub fn identities(&self) -> impl Iterator<Item = &WorkloadIdentity> {
        self.needs.iter().filter_map(|need| match need {
            CloudNeed::Identity(identity) => Some(&**identity),
            _ => None,
        })
    }

    pub fn google_identities(&self) -> impl Iterator<Item = &GoogleIdentity> {
        self.needs.iter().filter_map(|need| match need {
            CloudNeed::GoogleIdentity(identity) => Some(identity),
            _ => None,
        })
    }

    /// The outputs that `valuesFrom` refers to.
    pub fn referenced_outputs(&self) -> impl Iterator<Item = &ResourceOutput> {
        let of_releases = self.releases.iter().map(|it| &it.values_from);
        of_releases
            .chain(self.managed.iter().map(|it| &it.values_from))
            .flat_map(ValuesFrom::outputs)
    }

    pub fn open_ports(&self) -> impl Iterator<Item = &OpenPorts> {
        self.needs.iter().filter_map(|need| match need {
            CloudNeed::Ports(ports) => Some(ports),
            _ => None,
        })
    }

    fn needing(mut self, needs: impl IntoIterator<Item = CloudNeed>) -> Self {
        self.needs.extend(needs);
        self
    }
}

impl From<Release> for Bundle {
    fn from(release: Release) -> Self {
        Self { releases: vec![release], ..Self::default() }
    }
}

impl From<Managed> for Bundle {
    fn from(addon: Managed) -> Self {
        Self { managed: vec![addon], ..Self::default() }
    }
}

impl Extend<Self> for Bundle {
    fn extend<All: IntoIterator<Item = Self>>(&mut self, all: All) {
        for Self { releases, managed, needs, objects, node_permissions, .. } in all {
            self.releases.extend(releases);
            self.managed.extend(managed);
            self.needs.extend(needs);
            self.objects.extend(objects);
            self.node_permissions.extend(node_permissions);
        }
    }
}
