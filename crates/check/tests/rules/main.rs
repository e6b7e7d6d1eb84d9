//! Feeds cluster files to the rules, and checks what they find.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail it by panicking")]

mod access;
mod addons;
mod any_target;
mod catalogue;
mod components;
mod eks;
mod eks_launch;
mod eks_user_data;
mod gke;
mod identities;
mod ignition;
mod node_ports;
mod references;
mod support;
