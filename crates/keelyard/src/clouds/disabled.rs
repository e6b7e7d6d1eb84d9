//! Replaces the cloud targets in a build without the `clouds` feature.

#![expect(clippy::unused_async, reason = "the signatures are those of the real module")]

use std::rc::Rc;

use anyhow::{Result, bail};
use keelyard_cloud::api::Token;
use keelyard_spec::{Cluster, Name, eks, gke};
use keelyard_target::{ClusterSummary, Prompting, RunningCluster, Target};

use crate::arguments;

pub(crate) async fn eks(_: &Cluster, _: &eks::Eks, _: Prompting) -> Result<Rc<dyn Target>> {
    refuse()
}

pub(crate) fn gke(_: &Cluster, _: &gke::Gke) -> Result<Rc<dyn Target>> {
    refuse()
}

pub(crate) fn prepare_gke() {}

pub(crate) async fn eks_clusters(_: Vec<eks::Region>) -> Result<Vec<ClusterSummary>> {
    refuse()
}

pub(crate) async fn gke_clusters(_: &gke::Project) -> Result<Vec<ClusterSummary>> {
    refuse()
}

pub(crate) async fn import_eks(
    _: eks::Region,
    _: &str,
    _: Option<&Name>,
) -> Result<RunningCluster> {
    refuse()
}

pub(crate) async fn import_gke(_: &gke::Project, _: &str, _: &str) -> Result<RunningCluster> {
    refuse()
}

pub(crate) async fn token(_: arguments::Token) -> Result<Token> {
    refuse()
}

fn refuse<T>() -> Result<T> {
    bail!(
        "this keelyard binary was built without EKS and GKE support, as `make demo` does; run \
         `cargo install --locked --path crates/keelyard` to build one with every target"
    )
}
