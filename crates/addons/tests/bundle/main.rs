//! The releases, managed add-ons and cloud needs that a cluster file leads to.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail it by panicking")]

mod needs;
mod order;
mod presets;
mod values;

use keelyard_addons::{Bundle, Release};
use keelyard_spec::contents::Contents;
use keelyard_spec::{Cluster, Diagnostics, Source};

const EKS: &str = "eks: {region: us-east-1}";
const GKE: &str = "gke: {project: demo-project, location: us-west1}";
const LOCAL: &str = "local: {}";

/// A cluster on `target` with a public pool `games`, a tainted pool `system`, and the settings `rest`.
#[track_caller]
fn cluster(target: &str, rest: &str) -> Cluster {
    let pools = "pools: {games: {public: true}, system: {taints: 'role=system:NoSchedule'}}";
    let text = format!("name: dev\nkubernetes: '1.34'\n{target}\n{pools}\n{rest}");
    let mut report = Diagnostics::default();
    let cluster =
        keelyard_spec::Sources::new(Source::new("keelyard.yaml", &text)).parse(&mut report);
    assert_eq!(report.iter().next(), None);
    cluster.unwrap()
}

#[track_caller]
fn bundle(target: &str, rest: &str) -> Bundle {
    Bundle::of(&cluster(target, rest), &Contents::default())
}

#[track_caller]
fn release<'a>(bundle: &'a Bundle, name: &str) -> &'a Release {
    bundle.releases.iter().find(|release| release.name == name).unwrap()
}
