//! The records in the cluster's folder. Later releases must be able to read all of them.

use std::net::Ipv4Addr;
use std::path::Path;

use anyhow::Result;
use keelyard_bootstrap::node::KubeletSettings;
use keelyard_bootstrap::{ControlPlane, Etcd, NewCertificates, Pki, Subject, User, kubeconfig};
use keelyard_spec::{Labels, Taint};
use semver::Version;
use serde::{Deserialize, Serialize};

use crate::layout::{Layout, Slot};

/// A cluster exists for as long as this record does. It has no `Debug`, because it holds the keys.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ClusterRecord {
    /// The format version of the whole folder.
    pub(crate) format: u32,
    pub(crate) kubernetes: Version,
    pub(crate) etcd: Version,
    pub(crate) layout: Layout,
    pub(crate) pki: Pki,
    #[serde(default, rename = "deletionProtection", skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_protected: bool,
}

impl ClusterRecord {
    pub(crate) const FORMAT: u32 = 1;

    pub(crate) fn control_plane<'a>(&'a self, etcd_data: &'a Path) -> ControlPlane<'a> {
        ControlPlane {
            pki: &self.pki,
            issuer: &NewCertificates,
            listen: Ipv4Addr::LOCALHOST,
            advertise: Some(self.layout.gateway()),
            host: None,
            serving: None,
            api_url: self.api_url(),
            ports: self.layout.ports,
            services: self.layout.services,
            domain: Layout::DOMAIN,
            etcd: Etcd::Member { name: "etcd", address: Ipv4Addr::LOCALHOST, data: etcd_data },
        }
    }

    /// A kubeconfig with a newly issued certificate for `user`.
    pub(crate) fn kubeconfig(
        &self,
        name: &str,
        server: &str,
        user: Subject,
    ) -> Result<serde_json::Value> {
        let ca = &self.pki.cluster;
        Ok(kubeconfig(name, server, ca, User::Certificate(&ca.issue(user)?)))
    }

    /// The URL at which the host reaches the API server.
    pub(crate) fn api_url(&self) -> String {
        format!("https://{}:{}", Ipv4Addr::LOCALHOST, self.layout.ports.api)
    }
}

/// One generation of a pool. A node is listed here before any part of it is created.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PoolRecord {
    pub(crate) name: String,
    pub(crate) generation: u32,
    pub(crate) kubernetes: Version,
    #[serde(flatten)]
    pub(crate) settings: PoolSettings,
    pub(crate) nodes: Vec<NodeRecord>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PoolSettings {
    pub(crate) kubelet: KubeletSettings,
    /// The labels that keelyard has set, and removes when they leave the cluster file.
    pub(crate) labels: Labels,
    pub(crate) taints: Vec<Taint>,
    /// In a rehearsal, the labels of each zone. The nodes take the zones in turn.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) zones: Vec<Labels>,
}

impl PoolSettings {
    /// The labels that keelyard gives to the pool's node number `index`.
    pub(crate) fn labels_of(&self, index: usize) -> Labels {
        let mut labels = self.zones.iter().cycle().nth(index).cloned().unwrap_or_default();
        labels.extend(self.labels.clone());
        labels
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct NodeRecord {
    pub(crate) name: String,
    pub(crate) slot: Slot,
}

impl PoolRecord {
    pub(crate) fn id(&self) -> String {
        format!("{}-{}", self.name, self.generation)
    }
}
