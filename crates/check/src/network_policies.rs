//! The rule for NetworkPolicies that nothing enforces.

use keelyard_addons::{Bundle, how_to_enforce_network_policies, is_network_policy_enforcer};
use keelyard_spec::contents::Contents;
use keelyard_spec::{Cluster, Diagnostic, Diagnostics, quoted, rules};

pub(crate) fn check(file: &Cluster, contents: &Contents, report: &mut Diagnostics) {
    let mut policies = (contents.manifests.iter())
        .filter(|it| it.group == "networking.k8s.io" && it.kind == "NetworkPolicy");
    let Some(first) = policies.next() else { return };
    let charts = file.charts.iter().flat_map(|(name, it)| [name.as_str(), it.chart.as_str()]);
    let workloads = contents.manifests.iter().filter(|it| it.group == "apps").map(|it| &*it.name);
    if charts.chain(workloads).any(is_network_policy_enforcer) {
        return;
    }
    let Some(remedy) = how_to_enforce_network_policies(file, &Bundle::of(file, contents)) else {
        return;
    };
    let others = match policies.count() {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    let message = format!(
        "nothing in this cluster enforces the NetworkPolicy {}{others}",
        quoted(&first.name)
    );
    let span = file.position_of(["manifests"]);
    report.push(
        Diagnostic::warning(rules::NETWORK_POLICY_NOT_ENFORCED, span, message)
            .help(format!("all traffic between pods stays allowed; {remedy}")),
    );
}
