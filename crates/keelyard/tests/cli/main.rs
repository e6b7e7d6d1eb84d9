//! Drives the shipped binary as users do.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail it by panicking")]

mod addon_rules;
mod catalogue;
mod commands;
mod compatibility;
mod cost;
mod eks;
mod file;
mod gke;
mod import;
mod logs;
mod mutations;
mod rules;
mod support;
mod teams;

#[cfg(target_os = "linux")]
mod cluster;
#[cfg(target_os = "linux")]
mod ignition;
#[cfg(target_os = "linux")]
mod operations;
#[cfg(target_os = "linux")]
mod tools;
