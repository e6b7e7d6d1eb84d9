//! Rules that find mistakes in a cluster file. Each is a pure function of the settings and the date.

mod access;
mod addons;
mod adoption;
mod calendar;
mod charts;
mod components;
mod eks;
pub mod explanations;
mod findings;
mod firewall;
mod gke;
mod ignition;
mod kubelet;
mod labels;
mod local;
mod machine_types;
mod network;
mod network_policies;
mod node_ports;
mod pools;
mod reachability;
mod same_cluster;
mod scheduling;
mod secrets;
mod service_accounts;
mod syntax;
mod values_from;
mod version;

use keelyard_addons::Bundle;
use keelyard_facts::Date;
use keelyard_spec::contents::Contents;
use keelyard_spec::eks::Permissions;
use keelyard_spec::{Cluster, Diagnostics, Target};

pub use crate::kubelet::is_reserved_kubelet_flag;
pub use crate::same_cluster::same_cluster;

/// Runs every rule that needs no network.
pub fn check(cluster: &Cluster, today: Date, report: &mut Diagnostics) {
    report.extend(cluster.unsupported_settings());
    report.silence(&cluster.silence);
    report.extend(cluster.misindented_keys(|name| keelyard_facts::eks::ADDONS.contains(name)));
    report.extend(cluster.misplaced_references());
    calendar::check(cluster, today, report);
    reachability::check(cluster, report);
    scheduling::check(cluster, report);
    labels::check(cluster, report);
    pools::check(cluster, report);
    adoption::check(cluster, report);
    kubelet::check(cluster, report);
    network::check(cluster, report);
    firewall::check(cluster, report);
    node_ports::check(cluster, report);
    secrets::check(cluster, report);
    charts::check(cluster, report);
    values_from::check(cluster, report);
    access::check(cluster, report);
    service_accounts::check(cluster, report);
    addons::check(cluster, report);
    match &cluster.target {
        Target::Eks(settings) => eks::check(cluster, settings, report),
        Target::Gke(settings) => gke::check(cluster, settings, report),
        Target::Ignition(settings) => ignition::check(cluster, settings, report),
        Target::Local(settings) => local::check(cluster, settings, report),
    }
}

/// Runs the rules that need the files that the cluster file refers to.
pub fn check_contents(cluster: &Cluster, contents: &Contents, report: &mut Diagnostics) {
    addons::check_contents(cluster, contents, report);
    network_policies::check(cluster, contents, report);
    if cluster.access.values().any(|it| it.namespaces.is_some())
        || cluster.service_accounts().next().is_some()
        || cluster.roles().any(|(_, it)| *it != Permissions::default())
    {
        let bundle = Bundle::of(cluster, contents);
        access::check_namespaces(cluster, contents, &bundle, report);
        service_accounts::check_bundle(cluster, &bundle, report);
    }
    if let (Target::Ignition(settings), Some(file)) = (&cluster.target, &contents.scheduler) {
        components::scheduler::check(cluster, settings, file, report);
    }
}
