//! Renders the clusters that `list` has found.

use keelyard_engine::Monthly;
use keelyard_redact::printable;
use keelyard_target::ClusterSummary;
use serde_json::{Value, json};

use super::cost::{in_cents, range};

pub(crate) fn render(clusters: &[ClusterSummary]) -> String {
    if clusters.is_empty() {
        return "keelyard has no clusters there.\n".to_owned();
    }
    let head =
        ["NAME", "LOCATION", "KUBERNETES", "NODES", "MONTHLY COST"].map(str::to_owned).to_vec();
    let rows = clusters.iter().map(|cluster| {
        let ClusterSummary { name, location, kubernetes, nodes, charges } = cluster;
        let cost = match range(monthly(cluster), false) {
            _ if charges.is_empty() => "none".to_owned(),
            cost if unpriced(cluster).is_empty() => cost,
            cost => format!("{cost}, not counting {}", unpriced(cluster).join(", ")),
        };
        [name, location, kubernetes, &nodes.to_string(), &cost].map(|it| printable(it)).to_vec()
    });
    super::table::rows("", [head].into_iter().chain(rows))
}

pub(crate) fn json(clusters: &[ClusterSummary]) -> Value {
    let each = clusters.iter().map(|cluster| {
        let ClusterSummary { name, location, kubernetes, nodes, charges } = cluster;
        let cost = (!charges.is_empty()).then(|| {
            json!({"currency": "USD", "monthly": in_cents(monthly(cluster)), "unpriced": unpriced(cluster)})
        });
        json!({"name": name, "location": location, "kubernetes": kubernetes, "nodes": nodes, "cost": cost})
    });
    json!({"clusters": each.collect::<Value>()})
}

fn monthly(cluster: &ClusterSummary) -> Monthly {
    Monthly::total(&cluster.charges)
}

fn unpriced(cluster: &ClusterSummary) -> Vec<&str> {
    cluster.charges.iter().filter(|it| it.monthly.is_none()).map(|it| &*it.what).collect()
}
