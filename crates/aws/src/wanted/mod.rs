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
pub(crate) use self::teardown::cluster_vpc;
