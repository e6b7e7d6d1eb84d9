//! What a team needs: access, identities for pods, references, pull requests and several clusters.

mod access;
#[cfg(target_os = "linux")]
mod examples;
mod identities;
#[cfg(target_os = "linux")]
mod pull_requests;
#[cfg(target_os = "linux")]
mod references;
mod several;
