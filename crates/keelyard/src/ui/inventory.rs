//! Renders the clusters that `list` has found.

use keelyard_engine::Monthly;
use keelyard_redact::printable;
use keelyard_target::{ClusterSummary, LocalSummary};
use serde_json::{Value, json};

use super::cost::{in_cents, range};

pub(crate) fn render(clusters: &[ClusterSummary]) -> String {
    if clusters.is_empty() {
        return "keelyard has no clusters there.\n".to_owned();
    }
    let is_local = clusters.iter().any(|it| it.local.is_some());
    let last = if is_local { &["STATE", "FILE"][..] } else { &["MONTHLY COST"] };
    let head =
        ["NAME", "LOCATION", "KUBERNETES", "NODES"].iter().chain(last).map(ToString::to_string);
    let rows = clusters.iter().map(|cluster| {
        let ClusterSummary { name, location, kubernetes, nodes, local, .. } = cluster;
        let last = match local {
            Some(LocalSummary { state, file }) => {
                vec![state.as_str().to_owned(), file.clone().unwrap_or("unknown".to_owned())]
            }
            None => vec![cost(cluster)],
        };
        [name, location, kubernetes, &nodes.to_string()]
            .into_iter()
            .chain(&last)
            .map(|it| printable(it))
            .collect()
    });
    super::table::rows("", [head.collect()].into_iter().chain(rows))
}

fn cost(cluster: &ClusterSummary) -> String {
    match range(monthly(cluster), false) {
        _ if cluster.charges.is_empty() => "none".to_owned(),
        cost if unpriced(cluster).is_empty() => cost,
        cost => format!("{cost}, not counting {}", unpriced(cluster).join(", ")),
    }
}

pub(crate) fn json(clusters: &[ClusterSummary]) -> Value {
    let each = clusters.iter().map(|cluster| {
        let ClusterSummary { name, location, kubernetes, nodes, charges, local } = cluster;
        let cost = (!charges.is_empty()).then(|| {
            json!({"currency": "USD", "monthly": in_cents(monthly(cluster)), "unpriced": unpriced(cluster)})
        });
        let mut members = json!({"name": name, "location": location, "kubernetes": kubernetes, "nodes": nodes, "cost": cost});
        if let Some(LocalSummary { state, file }) = local {
            (members["state"], members["file"]) = (json!(state.as_str()), json!(file));
        }
        members
    });
    json!({"clusters": each.collect::<Value>()})
}

fn monthly(cluster: &ClusterSummary) -> Monthly {
    Monthly::total(&cluster.charges)
}

fn unpriced(cluster: &ClusterSummary) -> Vec<&str> {
    cluster.charges.iter().filter(|it| it.monthly.is_none()).map(|it| &*it.what).collect()
}
