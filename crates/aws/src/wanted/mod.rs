//! Turns the file and the lookups into a graph of resources.

mod access;
mod addons;
mod apply;
mod builder;
mod control_plane;
mod network;
mod pools;
mod teardown;

pub(crate) use self::builder::{Builder, RoleSource, RoleUse};
pub(crate) use self::control_plane::cluster_policies;
pub(crate) use self::pools::{node_policies, node_role_purpose};
pub(crate) use self::teardown::cluster_vpc;
