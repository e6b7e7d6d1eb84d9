//! EKS, against the fake AWS.

mod access;
mod addons;
#[cfg(target_os = "linux")]
mod api;
mod cluster;
pub(crate) mod core_addons;
mod destroy;
mod fields;
pub(crate) mod first_apply;
mod foreign_resources;
mod key_pairs;
mod lifecycle;
mod network;
#[cfg(target_os = "linux")]
mod platform;
mod policy;
mod pools;
mod quirks;
mod recovery;
mod rules;
mod terraform_module;
pub(crate) mod unmanaged;
mod user_data;

/// The resource types that get their tags from a launch template, which changes only with new nodes.
const TAGGED_AT_LAUNCH: [&str; 3] = ["instance", "volume", "network-interface"];

/// The smallest useful file.
pub(crate) const SMALL: &str = "
name: dev
kubernetes: '1.34'
eks: {region: us-east-1}
pools:
  web: {machine: m6i.large, size: {min: 1, max: 5, initial: 2}}
";
