//! GKE, against the fake Google Cloud.

mod access;
mod account;
#[cfg(target_os = "linux")]
mod api;
mod channel;
mod cluster;
mod destroy;
mod lifecycle;
mod logs;
mod network;
mod ownership;
mod pools;
mod recovery;
mod rules;
mod terraform_modules;
pub(crate) mod unmanaged;

use crate::support::google::OnGoogle;

const EXAMPLE: &str = include_str!("../../../../../examples/gke.yaml");

/// The smallest useful file.
pub(crate) const SMALL: &str = "
name: dev
kubernetes: '1.34'
gke: {project: demo-project, location: us-west1-b}
pools:
  web: {machine: e2-standard-4, size: {min: 1, max: 5, initial: 2}}
";

/// [`SMALL`], with more settings under `gke`.
fn small_with(settings: &str) -> String {
    SMALL.replace("us-west1-b", &format!("us-west1-b, {settings}"))
}

#[track_caller]
fn applied(file: &str) -> OnGoogle {
    let project = OnGoogle::new(file);
    project.apply();
    project
}
